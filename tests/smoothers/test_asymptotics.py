import numpy as np
import pytest
from smoothers import literal

from groundswell.smoothing.kernel.asymptotics import Asymptotics, bandwidth_interval, estimate_asymptotics
from groundswell.smoothing.kernel.criteria import select_bandwidth, select_on_curve
from groundswell.smoothing.kernel.local import Design, Smoother, edge_weight
from groundswell.smoothing.kernel.residuals import ResidualCurve
from groundswell.support.errors import InputError
from groundswell.support.kernels import KERNELS

KERNEL, SIGMA = KERNELS["biweight"], 0.32
LINEAR = Smoother("local-linear", KERNEL)


@pytest.fixture(scope="module")
def published():
    x = Design(None, 100_000).points
    second_derivative = np.gradient(np.gradient(literal.bump(x), x), x)
    return Asymptotics.from_curvature(KERNEL, second_derivative, edge_weight(x))


def test_the_check_values(published):
    assert published.bias_constant == pytest.approx(140.386, rel=1e-5)
    assert published.variance_constant == pytest.approx(0.557143, rel=1e-5)
    assert published.best_bandwidth(1, SIGMA**2) == pytest.approx(0.209792, rel=1e-5)
    assert published.gap_constant(SIGMA**2) == pytest.approx(0.088994, rel=1e-5)


def test_the_asymptotic_error_is_least_at_the_best_bandwidth(published):
    grid = np.geomspace(0.01, 0.2, 3001)
    least = grid[published.mase(grid, 4096, 0.4).argmin()]
    assert least == pytest.approx(published.best_bandwidth(4096, 0.4), rel=1e-3)


def test_the_estimated_constants_approach_the_true_ones(published):
    design = Design(None, 500_000)
    y = literal.bump(design.points) + SIGMA * np.random.default_rng(0).normal(size=design.n)
    estimated = estimate_asymptotics(design, y, Smoother("priestley-chao", KERNEL))
    assert estimated.gap_constant(SIGMA**2) == pytest.approx(published.gap_constant(SIGMA**2), rel=0.05)


@pytest.mark.parametrize("method", ["priestley-chao", "local-linear"])
def test_the_interval_covers_the_bandwidth_with_the_least_error(method):
    design, smoother, rng = Design(None, 4096), Smoother(method, KERNEL), np.random.default_rng(1)
    truth, covered = literal.bump(design.points), []
    for _ in range(300):
        y = truth + SIGMA * rng.normal(size=design.n)
        chosen = select_bandwidth(design, y, smoother, "gcv").bandwidth
        low, high = bandwidth_interval(design, y, smoother, chosen)
        best = select_on_curve(ResidualCurve(design, y, smoother, truth), "error").bandwidth
        covered.append(low <= best <= high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_a_line_leaves_the_interval_open_above():
    design = Design(None, 2000)
    y = design.points + SIGMA * np.random.default_rng(2).normal(size=design.n)
    assert bandwidth_interval(design, y, LINEAR, 0.8)[1] == np.inf
    assert bandwidth_interval(design, np.ones(design.n), LINEAR, 1.0) == (0.0, np.inf)


def test_the_theorem_does_not_cover_a_cubic():
    with pytest.raises(InputError, match="bootstrap"):
        bandwidth_interval(Design(None, 50), np.arange(50.0), Smoother("local-cubic", KERNEL), 0.3)
