"""How the numerical core is compiled, and the one array type that it takes.

Numba compiles a function again for each layout and for read-only arrays, so everything passed to
a compiled function is a writable, C-ordered float64 array, a Python float or a Python int.
"""

import gc
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}

_SUPPORT, _PACKAGE = Path(__file__).parents[:2]
_DECORATED = re.compile(rb"@(compiled|helper|stepwise|template)|= slot\(|def slot")


def compiled(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """Compile on first call, cache on disk, and release the GIL while running."""
    import numba

    from groundswell.support.caching import DispensableCache

    # Numba's cache watches only a function's own file, and would keep old code from the others after an
    # upgrade. The cache is named after the function, so the name is made to change with them.
    function.__qualname__ += _fingerprint(Path(function.__code__.co_filename).parent)
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    # Numba refuses to make a cache where no folder can be written.
    with suppress(RuntimeError):
        dispatcher._cache = DispensableCache(function)
    dispatcher.compile = _without_collection()(dispatcher.compile)
    return dispatcher


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for garbage takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def helper(function: "Callable[Arguments, Returned]", **options: bool) -> "Callable[Arguments, Returned]":
    """Compiled as a part of its compiled callers, which is quicker. Python runs it as it is written."""
    from numba.extending import register_jitable

    return register_jitable(**_OPTIONS, **options)(function)


def stepwise(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """A `helper` for every step of a hot loop, which neither makes nor returns an array.

    It is inlined and keeps no reference counts, which would cost more than the step.
    """
    return helper(function, forceinline=True, _nrt=False)


def template(function: "Callable[Arguments, Returned]") -> "Callable[Arguments, Returned]":
    """Mark a function that calls a `stepwise` part through a global name, which `specialised` fills in."""
    return function


@cache
def specialised(function: Any, **parts: Any) -> Any:
    """A template compiled with its parts. As arguments or in a closure, they would defeat the cache."""
    copy = FunctionType(function.__code__, function.__globals__ | parts)
    names = " ".join(f"{part.__module__}.{part.__qualname__}" for part in parts.values())
    copy.__qualname__ += f"_{zlib.crc32(names.encode()):08x}"
    return compiled(copy)


def slot(returned: Any, *arguments: Any) -> Any:
    """A way to call any part of these Numba types, as `call(part, *arguments)`.

    For compiled code the part is its `call.address`, so the caller is compiled once for all parts, and holds
    no copy of them. Numba's own first-class functions do the same, at a cost of microseconds a call.
    """
    from numba import types
    from numba.core import cgutils
    from numba.core.typing.templates import ConcreteTemplate, infer_global
    from numba.extending import lower_builtin

    def call(part: Any, *values: Any) -> Any:
        return part(*values)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        pointer = builder.inttoptr(values[0], convention.get_function_type(returned, arguments).as_pointer())
        status, result = convention.call_function(builder, pointer, returned, arguments, values[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    @cache
    def address(part: Any) -> int:
        part.compile(arguments)
        code = part.overloads[arguments]
        assert code.signature.return_type == returned
        return code.library.get_pointer_to_function(code.fndesc.llvm_func_name)

    # Declared as a template, so that Numba casts and checks the values at each call.
    typing = type("Slot", (ConcreteTemplate,), {"key": call, "cases": [returned(types.intp, *arguments)]})
    infer_global(call, types.Function(typing))
    lower_builtin(call, types.intp, *arguments)(lower)
    call.address = address  # type: ignore[attr-defined]
    return call


@cache
def _fingerprint(folder: Path) -> str:
    """Of the compiled code in a subpackage, at any depth, and in this one. It calls no other."""
    if folder.parent != _PACKAGE and (folder.parent / "__init__.py").exists():
        return _fingerprint(folder.parent)
    sources = (path.read_bytes() for path in sorted([*folder.rglob("*.py"), *_SUPPORT.glob("*.py")]))
    return f"_{zlib.crc32(b''.join(filter(_DECORATED.search, sources))):08x}"
