"""Reading the names of models and laws. Those on offer are whatever their folders hold."""

import importlib
import pkgutil
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

from groundswell.models import shocks, volatility
from groundswell.models.mean.arma import Arma
from groundswell.models.shocks.base import ShockLaw
from groundswell.models.specification import NamedModel, model_of
from groundswell.models.volatility.base import Volatility
from groundswell.models.volatility.garch import CONSTANT
from groundswell.support.errors import InputError, suggestion

MAX_PARAMETERS = 36
_MOST_LAGS = (30, 12, 20, 5)
_ALIASES = {
    r"gjr-garch": "gjr",
    r"\bar\((\d+)\)": r"arma(\1,0)",
    r"\bma\((\d+)\)": r"arma(0,\1)",
    r"\barch\((\d+)\)": r"garch(\1,0)",
}
_EXAMPLES = ("auto", "white", "ar(1)", "ma(1)", "arma(1,1)", "arch(1)")


@cache
def laws() -> dict[str, ShockLaw]:
    found = sorted((kind() for kind in _kinds(shocks, ShockLaw)), key=lambda law: len(law.parameter_names))
    return {law.name: law for law in found}


@cache
def volatilities() -> dict[str, Any]:
    """Each process's class, by its form."""
    return {kind.form: kind for kind in _kinds(volatility, Volatility) if kind.form}


def _kinds(folder: ModuleType, base: type) -> Iterator[Any]:
    for file in pkgutil.iter_modules(folder.__path__):
        module = importlib.import_module(f"{folder.__name__}.{file.name}")
        for value in vars(module).values():
            is_own = isinstance(value, type) and value.__module__ == module.__name__
            if is_own and issubclass(value, base) and value is not base:
                yield value


@lru_cache(maxsize=256)
def parse_model(text: str, mean: bool = True) -> NamedModel:
    """Read a name such as "ar(1)-gjr(1,1)". Case and spaces do not matter."""
    compact = "".join(text.lower().split())
    for alias, meaning in _ALIASES.items():
        compact = re.sub(alias, meaning, compact)
    kinds = {"arma(P,Q)": Arma, **volatilities()}
    parts: dict[type, Any] = {}
    for part in re.split(r"(?<=\))[-+]", compact) if compact != "white" else ():
        kind = kinds.get(re.sub(r"\([0-9]{1,9},[0-9]{1,9}\)$", "(P,Q)", part))
        role = Arma if kind is Arma else Volatility
        if kind is None or role in parts:
            examples = (*_EXAMPLES, *(form.replace("P,Q", "1,1") for form in volatilities()))
            raise InputError(
                f"{text!r} is not a model. Write 'auto', 'white', ar(p), ma(q), arma(p,q), arch(P), "
                f"{', '.join(volatilities())}, or join two as in 'ar(1)-garch(1,1)'."
                + suggestion(part, examples)
            )
        lags = [int(number) for number in re.findall(r"(?<=[(,])[0-9]+", part)]
        if kind is Arma:
            parts[role] = Arma(lags[0], lags[1], mean)
        else:
            parts[role] = CONSTANT if lags == [0, 0] else kind(*lags)
    process = parts.get(Volatility, CONSTANT)
    return _checked(text, model_of(parts.get(Arma, Arma(0, 0, mean)), process, laws()[process.usual_law]))


def _checked(text: str, model: NamedModel) -> NamedModel:
    alphas, _, betas = model.volatility.lags
    if betas and not alphas:
        raise InputError(f"{text!r} has variance lags and no shock lag to drive them: use garch(1,1).")
    lags = (model.mean.ar, model.mean.ma, alphas, betas)
    if any(count > most for count, most in zip(lags, _MOST_LAGS, strict=True)) or model.size > MAX_PARAMETERS:
        raise InputError(
            "{!r} is too large. The limits are arma({},{}), garch({},{}) and {} parameters in all: "
            "use lower orders.".format(text, *_MOST_LAGS, MAX_PARAMETERS)
        )
    return model
