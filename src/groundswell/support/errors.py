"""The error that bad input raises, and the checks of options that raise it."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message names the value, the rule and the way out."""


def suggestion(value: object, choices: Collection[str]) -> str:
    """A sentence that names the nearest choice, or nothing where none is near."""
    nearest = get_close_matches(str(value).lower(), choices, n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def check_choice(option: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    listed = ", ".join(map(repr, choices))
    raise InputError(f"{option}={value!r} is not one of {listed}.{suggestion(value, choices)}")


def check_positive(option: str, value: object, advice: str = "") -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf:
        return float(value)
    raise InputError(f"{option}={value!r} must be a positive, finite number. {advice}".rstrip())


def check_probability(option: str, value: object) -> float:
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(f"{option}={value!r} must lie strictly between 0 and 1: write 95% as 0.95.")


def check_level(option: str, value: object) -> float:
    """Of a risk, which R users often write as the tail's share."""
    level = check_probability(option, value)
    if level < 0.5:
        raise InputError(
            f"{option}={value!r} is a tail's share, and a level is needed: write {1 - level:.10g}, "
            "with tail='upper' for rises."
        )
    return level


def check_count(option: str, value: object, most: int, least: int = 1) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    raise InputError(f"{option}={value!r} must be a whole number from {least} to {most:,}.")
