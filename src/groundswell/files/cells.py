"""What a cell or a header looks like: the vocabulary by which tables are recognised."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache

Kind = Enum("Kind", ["DATE", "CLOCK", "NUMBER", "MISSING", "TEXT"])

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = f"(?:{'|'.join(MONTHS)})"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?[a-z]{1,4})?(?: ?[-+]\d\d(?::?\d\d)?)?"
MINUS = "[-−–]"
SPACERS = "' \u2019\xa0\u202f\u2009"
CURRENCY_SIGNS, CURRENCY_CODES = "$€£¥₹₩₽", "USD|EUR|GBP|CHF|JPY"
_CURRENCY = f"(?:[A-Z]{{0,2}}[{CURRENCY_SIGNS}]|{CURRENCY_CODES})"
SHEET_ERROR = r"#(?:N/A(?: N/A)?|NV|[A-Z/0]+[!?])"
MISSING = rf"(?i)^(?:[-−–—.*:?_/]*|-?nan|n[./]?[ad]\.?|<na>|null|none|missing|\\N|{SHEET_ERROR})$"

YEAR_NAME = "year|yr|yyyy|yy|jahr|année|annee|año|ano|anno"
DATE_NAME = r"\w*date|datum|fecha|datetime|timestamp|unix|epoch|yyyymm\w*"
TIME_NAME = re.compile(
    rf"(?:.* )?(?:{DATE_NAME})(?: .*)?|(?:time|{YEAR_NAME})(?: .*)?|(?:open|start) time"
    "|t|ts|zeit|period|season|quarter|month|week|day|hour"
)
# Best first: an adjusted close allows for splits and dividends.
CLOSING_NAMES = (
    re.compile(r"(?:.* )?adj(?:usted)? ?close(?: .*)?|\w+ adjusted"),
    re.compile(
        r"(?!prev)(?:.* )?(?:clos(?:e|ing)|schluss(?:kurs)?|cierre|clôture|zamkniecie)(?! time)(?: .*)?"
    ),
)


def _number_pattern(mark: str) -> str:
    """A whole cell that holds a number with this decimal mark, in any of the usual dresses."""
    group = f"[{',' if mark == '.' else '.'}{SPACERS}]"
    whole = rf"(?:\d+|[1-9]\d?\d?(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+|[KMB])?"
    before = f"(?:{_CURRENCY}[{SPACERS}]*)?"
    amount = f"{before}{digits}(?:[{SPACERS}]?(?:[%{CURRENCY_SIGNS}]|{CURRENCY_CODES}))?"
    return rf"^(?:{before}(?:\+|{MINUS})?{amount}|{amount}{MINUS}|{before}\({amount}\)%?)[*#]?$"


NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
_DAY = (
    r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}[- ]?[qmw]\d\d?|q\d[-/ ]?\d{4}"
    rf"|\d\d?[-/. ]*[^\W\d]{{3,9}}[-/., ]*\d{{2,4}}|\d{{4}}[-/ ]?{MONTH}[a-z]*(?:[-/ ]\d\d?)?"
    rf"|{MONTH}[a-z]*[-/. ]+(?:\d\d?[-/, ]+)?\d{{2,4}}|\d{{8}}(?=[t ]\d\d?:)"
)
_PATTERNS = {
    Kind.MISSING: re.compile(MISSING),
    Kind.DATE: re.compile(rf"(?i)(?:{WEEKDAY})?(?:{_DAY})(?:(?:t|,? +){CLOCK})?$"),
    Kind.CLOCK: re.compile(rf"(?i){CLOCK}$"),
    Kind.NUMBER: re.compile(rf"{NUMBER['.']}|{NUMBER[',']}|(?i:[-+]?inf(?:inity)?)$"),
}
_SAME_DIGITS = str.maketrans("23456789０１２３４５６７８９．－", "11111111" + "0111111111.-")  # noqa: RUF001
_LONGEST_VALUE = 80


def shape_of(text: str) -> str:
    """With every digit but zero as a 1, which leaves few different texts to look at."""
    return text.translate(_SAME_DIGITS)


def kind(cell: str) -> Kind:
    return Kind.TEXT if len(cell) > _LONGEST_VALUE else _kind_of_shape(shape_of(cell))


@lru_cache(maxsize=4096)
def _kind_of_shape(shape: str) -> Kind:
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.match(shape)), Kind.TEXT)


def column_kind(cells: Iterable[str]) -> Kind:
    """What most of a column's cells hold. Among numbers, one code counts once however often it stands."""
    counts = Counter(map(kind, set(cells)))
    commonest = max((Kind.DATE, Kind.NUMBER, Kind.CLOCK, Kind.TEXT), key=counts.__getitem__)
    return commonest if counts[commonest] else Kind.MISSING


def words(name: str) -> str:
    """A header in lower case, without its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def is_time_name(name: str) -> bool:
    return TIME_NAME.fullmatch(words(name)) is not None
