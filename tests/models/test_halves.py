"""A long series gets the same fit on two cores as on one."""

import numpy as np
import pytest

import groundswell as gs
from groundswell.models import halves

LENGTH = 51_200
MEETING = LENGTH * 2 // 5
X = gs.simulate("ar(1)-garch(1,1)", dict(ar1=0.4, omega=0.1, alpha1=0.1, beta1=0.8), LENGTH, df=6)


@pytest.fixture
def both_ways(monkeypatch):
    """Also gives how many values the last pass took, over the length."""
    sweep, lengths = halves.sweep, []

    def counted(parts, x, *others):
        lengths.append(others[-1].shape[1] or len(x) - others[-4])
        return sweep(parts, x, *others)

    def fit(x, model):
        alone = gs.fit(x, model)
        monkeypatch.setattr(halves, "_LEAST_LENGTH", 0)
        monkeypatch.setattr(halves, "cores", lambda: 2)
        monkeypatch.setattr(halves, "sweep", counted)
        shared = gs.fit(x, model)
        assert shared.loglik == pytest.approx(alone.loglik, abs=1e-6)
        assert shared.params == pytest.approx(alone.params, rel=1e-4, abs=1e-6)
        return sum(lengths[-5:]) / len(x)

    return fit


@pytest.mark.parametrize("model", ["arma(1,1)", "ar(1)-gjr(1,1)", "egarch(1,1)", "ewma", "two-speed"])
def test_the_second_thread_catches_up(both_ways, model):
    x = np.where(np.random.default_rng(0).random(LENGTH) < 0.01, np.nan, X)
    assert both_ways(x, model) == pytest.approx(1.325)


def test_a_memory_too_long_to_forget_is_followed_in_order(both_ways):
    steady = np.random.default_rng(1).standard_normal(LENGTH) * np.linspace(1, 1.02, LENGTH)
    assert both_ways(steady, "ewma") > 1.4


def test_a_gap_where_the_threads_meet_proves_nothing(both_ways):
    x = X.copy()
    x[MEETING - 20_000 : MEETING + 300] = np.nan
    assert both_ways(x, "ewma") > 1.4
