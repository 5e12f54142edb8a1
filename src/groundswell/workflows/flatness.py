"""When a trend counts for nothing."""

from groundswell.smoothing.curves import Curve, SplineCurve

_TEST_LEVEL = 0.05


def is_taken_as_flat(flat_pvalue: float) -> bool:
    """The pre-test: a trend that cannot be told from a constant gives way to one."""
    return flat_pvalue > _TEST_LEVEL


def gives_way(curve: Curve) -> bool:
    """Only the default trend is tested, and a constant would lose its steps."""
    is_tested = isinstance(curve, SplineCurve) and not curve.breaks
    return is_tested and is_taken_as_flat(curve.problem.claims.test_flat[1])
