"""The default estimate: its accuracy, its weights, and hard input."""

import numpy as np
import pytest
from density.samples import PARAMS, normal, simulated, two_regimes
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import groundswell as gs
from groundswell.api.densities import stationary_density

SHARES = np.array([0.01, 0.1, 0.5, 0.9, 0.99])


def gain(samples, law):
    """The squared error of a Sheather-Jones kernel estimate, over the default's."""
    points = np.linspace(*law.ppf([0.002, 0.998]), 100)
    kernel, default = (
        np.mean([(gs.density(x, method=method).pdf(points) - law.pdf(points)) ** 2 for x in samples])
        for method in ("kde", "auto")
    )
    return kernel / default


def test_gains_under_a_true_model():
    assert gain([simulated("ar(1)", 3000, seed) for seed in range(25)], stats.norm(0, 0.75**-0.5)) > 1.8


@pytest.mark.parametrize(
    "law",
    [
        stats.t(3),
        stats.gamma(3, -3),
        stats.lognorm(0.8),
        stats.expon(),
        stats.uniform(-1, 2),
        stats.laplace(),
    ],
)
def test_beats_a_kernel_estimate_without_a_model(law):
    assert gain([law.rvs(1500, random_state=seed) for seed in range(12)], law) > 1.1


def test_a_wrong_model_is_set_aside():
    x, points = two_regimes(3000), np.linspace(-2.5, 2.5, 41)
    true = np.mean(x > 0) * stats.norm.pdf(points, 1.2, 0.5) + np.mean(x < 0) * stats.norm.pdf(
        points, -1.2, 0.5
    )
    default, forced = (gs.density(x, "ar(1)-garch(1,1)", method=method) for method in ("auto", "convolution"))
    assert (default.reliance, forced.reliance) == (0, 1)
    assert np.abs(default.pdf(points) - true).max() < 0.04 < np.abs(forced.pdf(points) - true).max() / 3
    assert "departs from the data" in default.notes[0]


@pytest.mark.parametrize("model", PARAMS)
def test_a_right_model_is_relied_on(model):
    assert np.mean([gs.density(simulated(model, 2000, seed, 6)).reliance for seed in range(8)]) > 0.55


def test_a_rule_for_the_shocks_keeps_the_weights():
    right, wrong = (
        gs.density(x, "ar(1)", bandwidth="rate") for x in (simulated("ar(1)", 2000), two_regimes(2000))
    )
    assert wrong.reliance == 0
    assert right.reliance > 0.5
    assert right.bandwidth == gs.density(right.fit._core.data, "ar(1)", method="convolution").bandwidth


@pytest.mark.parametrize("model", ["white", "ar(1)"])
def test_a_given_half_width_holds_whether_or_not_the_model_does(model):
    x = two_regimes(2000)
    fine, wide = (gs.density(x, model, bandwidth=width) for width in (0.3, 5))
    assert wide.bandwidth == 5
    assert fine.pdf(0) < fine.pdf(1.2) / 3
    assert wide.pdf(0) > wide.pdf(1.2)


def test_positive_skewed_data_follow_their_law():
    d = gs.density(np.exp(0.8 * simulated("ar(1)", 3000)))
    assert d.ppf(SHARES) == pytest.approx(stats.lognorm(0.8 / 0.75**0.5).ppf(SHARES), rel=0.1)


@pytest.mark.parametrize("shape", [0.3, 1, 4])
@pytest.mark.parametrize("model", ["auto", "ar(1)-garch(1,1)"])
def test_positive_data_have_no_mass_below_zero(shape, model):
    d = gs.density(np.random.default_rng(1).gamma(shape, size=400), model)
    assert d.cdf(-1e-9) == d.pdf(-1e-9) == 0


@pytest.mark.parametrize("method", ["auto", "convolution", "kde"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e12)])
def test_units(method, scale, shift):
    x, points = simulated("ar(1)-garch(1,1)", 800, df=6), np.array([-2.0, 0.25, 1.0])
    plain, moved = gs.density(x, method=method), gs.density(shift + scale * x, method=method)
    tolerance = 3e-3 if shift else 1e-6
    assert moved.pdf(shift + scale * points) * scale == pytest.approx(plain.pdf(points), rel=tolerance)
    assert (moved.expected_shortfall() + shift) / scale == pytest.approx(
        plain.expected_shortfall(), rel=tolerance
    )
    assert moved.band(shift + scale * points).high * scale == pytest.approx(plain.band(points).high, rel=0.01)


@given(st.integers(0, 10_000), st.integers(40, 1500), st.sampled_from([1.0, 2.5, 30.0]), st.floats(0, 0.5))
def test_any_sample_gives_a_distribution_close_to_its_own(seed, n, df, skew):
    x = np.random.default_rng(seed).standard_t(df, n)
    x += skew * np.abs(x)
    d = gs.density(x)
    assert d.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert d.cdf(d.ppf(SHARES)) == pytest.approx(SHARES, abs=1e-10)
    fresh = np.random.default_rng(seed + 1).standard_t(df, 20_000)
    assert stats.kstest(fresh + skew * np.abs(fresh), d.cdf).statistic < 1.4 / np.sqrt(n)


def test_independent_values_give_the_same_law_in_any_order():
    x = np.random.default_rng(2).gamma(2, size=500)
    forward, backward = gs.density(x, "white"), gs.density(x[::-1], "white")
    assert forward.ppf(SHARES) == pytest.approx(backward.ppf(SHARES), rel=1e-12)


def test_cauchy_mode():
    d = gs.density(np.random.default_rng(0).standard_cauchy(5000))
    assert d.pdf([-1, 0, 1]) == pytest.approx(stats.cauchy.pdf([-1, 0, 1]), rel=0.05)


@pytest.mark.parametrize("wild", [1e7, -1e50])
@pytest.mark.parametrize("model", ["auto", "ar(1)-garch(1,1)"])
def test_a_wild_value_keeps_its_share_and_spares_the_centre(wild, model):
    x = normal(3000)
    x[1000] = wild
    d = gs.density(x, model)
    assert d.pdf([-1, 0, 1]) == pytest.approx(stats.norm.pdf([-1, 0, 1]), rel=0.06)
    assert d.sf(100) + d.cdf(-100) == pytest.approx(1 / 3000, rel=1e-3)
    assert any("far from all the rest" in note for note in d.notes)


def test_a_point_mass_is_reported_and_counted():
    x = normal(4000) * (np.random.default_rng(5).random(4000) < 0.2)
    d, share = gs.density(x), np.mean(x == 0)
    assert d.point_masses == {0: pytest.approx(share)}
    assert d.cdf(0) - d.cdf(-1e-9) == pytest.approx(share)
    assert d.cdf(0) + d.sf(0) == pytest.approx(1)
    assert d.ppf([0.2, 0.8]).tolist() == [0, 0]
    assert d.pdf(0.5) == pytest.approx(0.2 * stats.norm.pdf(0.5), rel=0.15)
    assert d.value_at_risk(0.99) == pytest.approx(stats.norm.ppf(0.95), rel=0.1)
    assert any("point mass" in note for note in d.notes)


def test_nothing_lies_past_a_cap():
    d = gs.density(np.minimum(normal(2000), 1))
    assert d.sf(1) == 0
    assert d.expected_shortfall(0.95, tail="upper") == pytest.approx(1)


def test_rounded_values_are_spread_over_their_steps():
    x = np.round(1.5 * normal(3000))
    d, edges = gs.density(x), np.arange(-3.5, 4)
    assert not d.point_masses
    assert d.cdf(edges) == pytest.approx(np.mean(x[:, None] < edges, axis=0), abs=2 * 0.5 / 3000**0.5)
    assert d.pdf(0.5) == pytest.approx(stats.norm.pdf(0.5, scale=1.5), rel=0.15)
    assert "rounded in steps of 1" in d.notes[-1]


def test_changes_of_a_rounded_price_count_as_rounded():
    changes = np.diff(np.round(5 + np.cumsum(0.05 * normal(4000)), 2))
    d = gs.density(changes)
    assert len(np.unique(changes)) > 2 * len(np.unique(changes.round(6)))
    assert not d.point_masses
    assert d.pdf([0, 0.005, 0.05]) == pytest.approx(stats.norm.pdf([0, 0.005, 0.05], scale=0.05), rel=0.06)


def test_distant_narrow_clusters_are_resolved():
    x = normal(3000) + 1000 * (normal(3000, 1) > 0)
    assert gs.density(x).cdf([-1, 1, 999, 1001]) == pytest.approx([0.08, 0.42, 0.58, 0.92], abs=0.03)


def test_infinite_edges_leave_the_middle_smooth():
    law, points = stats.beta(0.5, 0.5), np.linspace(0.1, 0.9, 100)
    ratios = gs.density(law.rvs(5000, random_state=0)).pdf(points) / law.pdf(points)
    assert np.sqrt(np.mean((ratios - 1) ** 2)) < 0.15


def test_the_exponential_of_a_wild_tail_stays_finite():
    law = gs.density(np.random.default_rng(0).standard_cauchy(2000)).shifted(0, exponentiate=True)
    assert law.cdf([1 / np.e, 1, np.e]) == pytest.approx([0.25, 0.5, 0.75], abs=0.03)


def test_half_missing():
    x = simulated("ar(1)", 6000)
    x[normal(6000, 9) > 0] = np.nan
    band = gs.density(x).band([-1, 0, 1], simultaneous=True)
    true = stats.norm.pdf(band.at, scale=0.75**-0.5)
    assert np.all((band.low < true) & (true < band.high) & (band.high - band.low < 0.07))


def test_integrated_garch_with_very_heavy_shocks():
    x = gs.simulate("garch(1,1)", {"omega": 0.01, "alpha1": 0.2, "beta1": 0.8}, 4000, df=2.5)
    assert stats.kstest(x[1::2], gs.density(x[::2]).cdf).statistic < 0.03


@pytest.mark.parametrize("n", [5, 8, 13, 30])
@pytest.mark.parametrize("method", ["auto", "convolution", "kde"])
def test_a_short_series_gets_wide_intervals(n, method):
    d = stationary_density(normal(n, 4), method=method)
    low, high = d.interval("ppf", 0.5)
    assert low < d.ppf(0.5) < high
    assert high - low > 1 / n**0.5
    assert d.interval("value_at_risk", 0.99).high == np.inf


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1.0, 2.0, 4.0], {}, "at least 5"),
        (np.ones(50), {}, "Every value is 1"),
        (np.cumsum(normal(1000)), {}, "returns or differences, or use analyze"),
        (normal(100), {"method": "convolve"}, "Did you mean 'convolution'"),
        (normal(100), {"bandwidth": "rat"}, "Did you mean 'rate'"),
        (normal(100), {"bandwidth": "silverman"}, "rule for method='kde'"),
        (normal(100), {"bandwidth": "rate", "method": "kde"}, "rule for method='convolution'"),
        (normal(100), {"bandwidth": -1}, "positive"),
        (normal(100), {"bandwidth": 1e-12}, "units of the standardised shocks"),
        (normal(100), {"bandwidth": 1e9, "method": "kde"}, "units of the data"),
        (normal(100), {"kernel": "gauss"}, "biweight"),
    ],
)
def test_refusals(x, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.density(x, **options)


def test_counts_have_whole_quantiles_and_a_stepped_cdf():
    d, truth = gs.density(np.random.default_rng(0).poisson(0.7, 4000)), stats.poisson(0.7)
    at = np.array([-0.5, 0, 0.9, 1, 2.5])
    assert d.cdf(at) == pytest.approx(truth.cdf(at), abs=0.02)
    assert d.cdf(at) + d.sf(at) == pytest.approx(1)
    assert d.ppf([0.3, 0.7, 0.9, 0.98]).tolist() == [0, 1, 2, 3]


def test_a_series_of_two_values_is_its_point_masses():
    d = gs.density(np.append(np.ones(300), 2.0))
    assert d.point_masses == pytest.approx({1: 300 / 301, 2: 1 / 301})
    assert d.ppf([0.01, 0.99, 0.999]).tolist() == [1, 1, 2]


def test_a_probability_has_an_interval_within_the_data_and_beyond_them():
    d = gs.density(normal(1000))
    low, high = d.interval("sf", 1.0)
    assert 0.1 < low < stats.norm.sf(1) < high < 0.2
    assert d.interval("cdf", 1.0) == pytest.approx((1 - high, 1 - low))
    low, high = d.interval("sf", 7.0)
    assert low < 1e-11
    assert 0.001 < high < 0.01


def test_a_shift_less_sure_than_the_noise_is_wide_gives_its_own_interval():
    shifted = gs.density(normal(5000)).shifted(100.0, std_error=3.0)
    assert shifted.interval("ppf", 0.99) == pytest.approx((102.33 - 5.88, 102.33 + 5.88), abs=0.2)


@pytest.mark.parametrize("risk", ["value_at_risk", "expected_shortfall"])
def test_a_tails_share_is_not_taken_for_a_level(risk):
    d = gs.density(normal(500))
    for call in (lambda: getattr(d, risk)([0.99, 0.025]), lambda: d.interval(risk, 0.025)):
        with pytest.raises(gs.InputError, match=r"tail's share.*write 0\.975"):
            call()
