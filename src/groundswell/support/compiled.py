"""How the numerical core is compiled, and the one array type that it takes.

Numba compiles a function again for each layout and for read-only arrays, so everything passed to
a compiled function is a writable, C-ordered float64 array, a Python float or a Python int.
"""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

if TYPE_CHECKING:
    Arguments = ParamSpec("Arguments")
    Returned = TypeVar("Returned")

# Sums may be reordered so that they vectorise, while NaN and infinity keep their meaning.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}
_PACKAGE = Path(__file__).parents[1]
_DECORATED = re.compile(rb"@(compiled|inlined|stepwise|template)")


def compiled(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """Compile on first call, cache on disk, and release the GIL while running."""
    return _jit(function)


def inlined(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """`compiled`, for a small helper that must not remain a call inside a hot loop."""
    return _jit(function, forceinline=True)


def stepwise(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """`inlined`, for code that takes arrays at every time step, and neither makes nor returns one.

    It keeps no reference counts, which would cost more than the step.
    """
    return _jit(function, forceinline=True, _nrt=False)


def template(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """Mark a function that calls parts through global names, which `specialised` fills in."""
    return function


def bound(function: Any, **parts: Any) -> Any:
    """A copy of a template in which those names mean these parts."""
    return FunctionType(function.__code__, function.__globals__ | parts)


@cache
def specialised(function: Any, **parts: Any) -> Any:
    """A template compiled with compiled parts. As arguments or in a closure, they would defeat the cache."""
    copy = bound(function, **parts)
    names = " ".join(f"{part.__module__}.{part.__qualname__}" for part in parts.values())
    copy.__qualname__ += f"_{zlib.crc32(names.encode()):08x}"
    return _jit(copy)


def _jit(function: "Callable[Arguments, Returned]", **extra: bool) -> "Callable[Arguments, Returned]":
    import numba

    from groundswell.support.caching import DispensableCache

    # Numba's cache watches only a function's own file, and would keep old code from the others after an
    # upgrade. The cache is named after the function, so the name is made to change with them.
    function.__qualname__ += _fingerprint(Path(function.__code__.co_filename).parent)
    options = {"error_model": "numpy", "fastmath": _VECTOR_MATH, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(nogil=True, **options, **extra)(function)
    # Numba refuses to make a cache where no folder can be written.
    with suppress(RuntimeError):
        dispatcher._cache = DispensableCache(function)
    return dispatcher


@cache
def _fingerprint(folder: Path) -> str:
    """Of the compiled code in a whole subpackage, at any depth. Compiled calls never cross subpackages."""
    if folder.parent != _PACKAGE and (folder.parent / "__init__.py").exists():
        return _fingerprint(folder.parent)
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return f"_{zlib.crc32(b''.join(filter(_DECORATED.search, sources))):08x}"
