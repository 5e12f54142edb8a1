"""A number type for compiled code that holds several floats, so that one recursion runs many models at once.

The compiler vectorises only loops that keep their state in memory. These stay in the processor's registers.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from groundswell.support.compiled import Floats, compiled, stepwise

LANES = 8
Lanes = Any
"""`+`, `-`, `*` and `/` act on each lane, and take a float for either side."""

_VECTOR, _BYTES = ir.VectorType(ir.DoubleType(), LANES), 8 * LANES
_ROOT_HALF_BITS, _MANTISSA_BITS = 0x3FE6A09E667F3BCD, 52


class _LanesType(types.Type):
    """Its name is part of the cache's keys."""


_TYPE = _LanesType(f"lanes{LANES}")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _as_vector(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(operation: Any, instruction: str) -> None:
    pairs = (_TYPE, _TYPE), (_TYPE, types.float64), (types.float64, _TYPE)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*(_as_vector(builder, value) for value in values))

    type_callable(operation)(lambda _: lambda left, right: _TYPE if (left, right) in pairs else None)
    for pair in pairs:
        lower_builtin(operation, *pair)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, place = signature.args[:2]
    assert kind.layout == "C"
    index = cgutils.unpack_tuple(builder, values[1])
    index = [context.cast(builder, value, own, types.intp) for value, own in zip(index, place, strict=True)]
    array = context.make_array(kind)(context, builder, values[0])
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, array, index), _VECTOR.as_pointer()
    )


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The entry at this tuple of indices, and those that follow it on the last axis."""
    return _TYPE(array, index), lambda *call: call[1].load(_pointer(*call), align=8)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(_as_vector(builder, values[2]), _pointer(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.void(array, index, value), lower


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    return _TYPE(types.float64), lambda context, builder, signature, values: _as_vector(builder, values[0])


@intrinsic
def log(typing: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.log.v{LANES}f64"), values
        )

    return _TYPE(_TYPE), lower


def scratch(*shape: int) -> Floats:
    """An empty array that starts a line of the processor's cache. Lanes that straddle two are slow."""
    spare = np.empty(math.prod(shape) + LANES)
    return np.ndarray(shape, buffer=spare, offset=-_address(spare) % _BYTES)


@compiled
def _address(array: Floats) -> int:
    """In a tenth of Python's time."""
    return array.ctypes.data


@stepwise
def branchless_log(x: float) -> float:
    """Within two roundings of `math.log` from 1e-307 up. A loop that calls it vectorises."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    near_one = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    s = (near_one - 1) / (near_one + 1)
    z = s * s
    rest = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z / 19)))
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * rest))))
    logarithm = 2 * s * series + exponent * math.log(2)
    return logarithm if 0 < x < math.inf else x if x > 0 else -math.inf if x == 0 else math.nan  # type: ignore[return-value]
