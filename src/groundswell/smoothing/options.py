"""The options that say how a trend is smoothed, checked against each other and against the times."""

import math
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np

from groundswell.data.durations import describe, measure
from groundswell.data.periods import bounds
from groundswell.data.timeline import Timeline
from groundswell.smoothing.kernel.criteria import CRITERIA
from groundswell.smoothing.kernel.local import DEGREES
from groundswell.smoothing.kernel_curves import Chooser
from groundswell.smoothing.spline.tuning import BLOCKS_PER_TIMESCALE, MOST_BLOCKS
from groundswell.support.errors import InputError, check_choice, check_positive
from groundswell.support.kernels import Kernel, kernel_named

METHODS = ("auto", *DEGREES)
_RULES = ("auto", *CRITERIA)


class Smoothing(NamedTuple):
    method: str
    kernel: Kernel
    chooser: Chooser | None = None
    bandwidth: float = math.nan
    """Where the caller fixed it."""


def smoothing_options(
    timeline: Timeline, method: str, bandwidth: Any, window: Any, kernel: str, variance: Any, search: Any
) -> Smoothing:
    method, shape = check_choice("method", method, METHODS), kernel_named(kernel)
    rule = check_choice("bandwidth", bandwidth, _RULES) if isinstance(bandwidth, str) else None
    if variance is not None and rule != "mallows":
        raise InputError(
            f"variance={variance!r} is used only by bandwidth='mallows': add that, or leave it out."
        )
    if method == rule == "auto" and window is None and search is None:
        return Smoothing(method, shape)
    method = "local-linear" if method == "auto" else method
    if rule and window is None:
        known = None if variance is None else check_positive("variance", variance)
        return Smoothing(
            method, shape, Chooser(rule, known, None if search is None else _range(timeline, search))
        )
    if search is not None or (window is not None and rule != "auto"):
        raise InputError(
            "A fixed width leaves nothing to choose: pass only one of bandwidth, window and search."
        )
    if window is None:
        return Smoothing(
            method,
            shape,
            None,
            _within_limits(timeline, "bandwidth", bandwidth, check_positive("bandwidth", bandwidth)),
        )
    share = measure(timeline, "window", window) / timeline.extent
    return Smoothing(method, shape, None, _within_limits(timeline, "window", window, share))


def _within_limits(timeline: Timeline, option: str, value: Any, share: float) -> float:
    if share > 1:
        way_out = (
            "for a half-width in the units of time, use window" if option == "bandwidth" else "narrow it"
        )
        raise InputError(
            f"{option}={value!r} is wider than the whole span of {describe(timeline, timeline.extent)}, "
            f"which is a bandwidth of 1: {way_out}."
        )
    if share * timeline.extent <= timeline.step * (1 + 1e-9):
        raise InputError(
            f"{option}={value!r} reaches no further than one step of {describe(timeline, timeline.step)}, "
            f"so it would smooth nothing: use a bandwidth over {timeline.step / timeline.extent:.3g}."
        )
    return share


def _range(timeline: Timeline, search: Any) -> tuple[float, float]:
    if isinstance(search, str) or not hasattr(search, "__len__") or len(search) != 2:
        raise InputError(f"search={search!r} must be a (low, high) pair of bandwidths, such as (0.01, 0.2).")
    low, high = (check_positive("search", end) for end in search)
    if low >= high:
        raise InputError(f"search={search!r} must have its low end first.")
    return low, _within_limits(timeline, "search", search, high)


def break_positions(timeline: Timeline, breaks: Any, smoothing: Smoothing) -> list[float] | None:
    """None where they are to be looked for. A kernel smoother has none."""
    word = breaks.lower() if isinstance(breaks, str) else None
    if word == "auto" or breaks is True:
        return None if smoothing.method == "auto" else []
    if word == "none" or breaks is None or breaks is False:
        return []
    times = list(breaks) if np.ndim(breaks) or isinstance(breaks, Set) else [breaks]
    if times and smoothing.method != "auto":
        raise InputError("Only the default method takes breaks: leave out method, bandwidth and window.")
    try:
        return sorted(bounds(timeline, time).start for time in times)
    except InputError as error:
        raise InputError(
            f"breaks={str(breaks)[:60]} must be 'auto', None or times within the series. {error}"
        ) from None


def timescale_share(timeline: Timeline, timescale: Any, smoothing: Smoothing) -> float | None:
    """As a share of the span. A fixed window smooths away what is faster than its full width."""
    least = BLOCKS_PER_TIMESCALE / MOST_BLOCKS
    if timescale is None:
        return None if math.isnan(smoothing.bandwidth) else max(2 * smoothing.bandwidth, least)
    share = measure(timeline, "timescale", timescale) / timeline.span
    least = max(least, 2 * timeline.step / timeline.span)
    if share < least * (1 - 1e-9):
        raise InputError(
            f"timescale={timescale!r} is under {describe(timeline, least * timeline.span)}, the least for "
            "this series: lengthen it, analyse a shorter stretch, or smooth with a fixed window."
        )
    return share
