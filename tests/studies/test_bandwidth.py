import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from smoothers import literal

import groundswell as gs
from groundswell.studies import bandwidth
from groundswell.studies.bandwidth import bandwidth_study
from groundswell.studies.bandwidth_trials import SELECTORS, SMOOTHER, Setting, noise_model

SMALL = {"replicates": 30, "sizes": (200, 512), "alphas": (0.01, 0.9), "default_replicates": 2}


@pytest.fixture(scope="module")
def small():
    return bandwidth_study(**SMALL)


def test_a_replicate_matches_the_literal_formulas_and_the_public_estimator():
    noise = noise_model("", "arch(1)", {"omega": 0.05, "alpha1": 0.5}, None)
    setting = Setting("bump", 400, noise, (0.0025, 0.1), seed=0)
    found, x, e = setting.measure(3, with_default=True), setting.design.points, setting.draw(3)
    truth, u = literal.bump(x), literal.u_of(x, SMOOTHER)
    for place in (2, 9, 20):
        h = setting.grid[place]
        error = np.mean(u * (literal.hat(x, h, SMOOTHER) @ (truth + e) - truth) ** 2)
        mallows = literal.criteria(x, truth + e, h, SMOOTHER, 0.1)["mallows"] - np.mean(u * e**2)
        assert found.error_curve[place] == pytest.approx(error, rel=2e-3)
        assert found.mallows_curve[place] == pytest.approx(mallows, abs=2e-3 * error)
    public = gs.trend(truth + e, method="priestley-chao", bandwidth="gcv", noise="white")
    assert found.bandwidths[SELECTORS.index("gcv")] == pytest.approx(public.bandwidth)
    assert found.errors[0] <= min(*found.errors[:-1], *found.error_curve) * 1.001
    assert found.errors[-1] == pytest.approx(np.mean(u * (gs.trend(truth + e).values - truth) ** 2))


def test_the_theory_holds_for_nearly_independent_noise():
    study = bandwidth_study(replicates=300, sizes=[4096], alphas=[0.01], default_replicates=0)
    gaps, ratios, curves = (
        study.tables["gaps"].iloc[0],
        study.tables["ratios"].iloc[0],
        study.tables["curves"],
    )
    assert gaps["sd_theory"] == pytest.approx(0.088994 * 4096**-0.3, rel=1e-4)
    assert gaps["sd_gap"] == pytest.approx(0.0085, rel=0.15)
    assert ratios["h_star"] * ratios["h_n"] == pytest.approx(0.209792 * 4096**-0.2, rel=1e-4)
    np.testing.assert_allclose(ratios[list(SELECTORS)].astype(float), 1, atol=0.06)
    np.testing.assert_allclose(curves["mean_ase"], curves["exact_mase"], rtol=0.05)
    np.testing.assert_allclose(curves["cl_mean"], curves["exact_mase"], rtol=0.2)


def test_a_correlated_model_uses_its_own_variance_and_claims_no_normal_law():
    params = {"ar1": 0.5, "omega": 0.03}
    study = bandwidth_study(replicates=150, sizes=[2000], model="ar(1)", params=params, default_replicates=0)
    assert study.settings["sigma"] == pytest.approx(0.2)
    curves = study.tables["curves"]
    np.testing.assert_allclose(curves["mean_ase"], curves["exact_mase"], rtol=0.08)
    np.testing.assert_allclose(study.tables["ratios"][["mallows", "gcv", "cv"]], 1, atol=0.1)
    assert study.tables["gaps"][["sd_theory", "inside_95", "distance"]].isna().all(axis=None)
    assert all(draw().axes for draw in study.figures.values())


def test_results_depend_on_neither_workers_nor_chunks_nor_other_settings(small, monkeypatch):
    monkeypatch.setattr(bandwidth, "_REPLICATES_PER_TASK", 7)
    progress = []
    with ThreadPoolExecutor(1) as pool:
        options = {**SMALL, "sizes": [512], "alphas": [0.9]}
        alone = bandwidth_study(**options, executor=pool, on_progress=lambda *done: progress.append(done))
    for name, table in alone.tables.items():
        pd.testing.assert_frame_equal(table, small.tables[name].tail(len(table)).reset_index(drop=True))
    assert progress[-1] == (5, 5)
    assert not bandwidth_study(**options, seed=1).tables["gaps"].equals(alone.tables["gaps"])


def test_the_study_prints_pickles_and_draws(small):
    assert "Theorem 3.1" in repr(small)
    assert len(json.loads(json.dumps(small.to_dict()))["tables"]["gaps"]) == 4
    bars = small.tables["histograms"]
    assert (bars["density"] * (bars["high"] - bars["low"])).sum() == pytest.approx(4)
    for draw in pickle.loads(pickle.dumps(small)).figures.values():
        assert len(draw().axes) == 4


def test_a_wider_range_frees_the_bell_from_the_edge():
    options = {"replicates": 20, "sizes": [512], "alphas": [0.01], "trend": "bell", "default_replicates": 0}
    assert bandwidth_study(**options).tables["gaps"]["at_edge"].item() > 0.5
    assert bandwidth_study(**options, search=(0.01, 0.3)).tables["gaps"]["at_edge"].item() == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trend": "bumpy"}, "Did you mean 'bump'"),
        ({"alphas": [1.0]}, "under 1"),
        ({"alphas": []}, "at least one"),
        ({"sizes": [20]}, "sizes=20"),
        ({"sigma": 0}, "sigma=0"),
        ({"replicates": 1}, "replicates=1"),
        ({"search": (0.1, 0.01)}, "low < high"),
        ({"params": {"ar1": 0.5}}, "give model="),
        ({"model": "ar(1)", "params": {"ar1": 0.5, "omega": 1, "mean": 2}}, "mean of zero"),
        ({"model": "garch(1,1)", "params": {"omega": 1, "alpha1": 0.2, "beta1": 0.8}}, "no variance"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gs.InputError, match=message):
        bandwidth_study(**options)
