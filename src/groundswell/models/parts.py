"""The compiled parts of a model, and the slots through which one likelihood and one climb call them."""

from typing import Any, NamedTuple

from numba import boolean, float64, int64, typeof, types, void

from groundswell.models.blocks import Layout
from groundswell.support.compiled import slot


class Parts(NamedTuple):
    """Each is the address for the slot of its name, or a Python function where the interpreter calls it."""

    sweep: Any
    to_parameters: Any
    mean: Any = 0
    presample: Any = 0
    variance: Any = 0
    likelihood: Any = 0
    log_density: Any = 0
    to_volatility: Any = 0
    to_shape: Any = 0


_VECTOR, _MATRIX, _LAYOUT, _PARTS = float64[::1], float64[:, ::1], typeof(Layout(0, 0)), typeof(Parts(0, 0))

call_sweep = slot(
    float64, _PARTS, _VECTOR, _VECTOR, _LAYOUT, int64, _MATRIX, _MATRIX, int64, _VECTOR, _MATRIX, _MATRIX
)
call_to_parameters = slot(void, _PARTS, _VECTOR, _LAYOUT, _VECTOR, _MATRIX)
call_mean = slot(types.Tuple((int64, boolean)), _VECTOR, _VECTOR, _LAYOUT, _MATRIX, int64)
call_presample = slot(void, int64, _VECTOR, _VECTOR, _LAYOUT, _MATRIX, _VECTOR)
call_variance = slot(void, _VECTOR, _LAYOUT, _MATRIX, _MATRIX, int64, int64, boolean, int64)
call_likelihood = slot(float64, int64, _VECTOR, _LAYOUT, _MATRIX, int64, _VECTOR, _MATRIX)
call_log_density = slot(void, _VECTOR, _VECTOR, _MATRIX)
call_to_own = slot(void, _VECTOR, _LAYOUT, _VECTOR, float64[:, :])
"""For `to_volatility` and `to_shape`."""
