import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import norm

from groundswell.studies.densities import POINTS, Setup, density_study

SMALL = dict(replicates=30, default_replicates=3, slope_sizes=(100, 400))


def test_the_truth_of_a_gaussian_autoregression_is_its_normal_law():
    truth = Setup("ar(1)", dict(ar1=0.6, omega=2.0), None, {}).true_density(seed=0)
    assert_allclose(truth, norm.pdf(POINTS, scale=np.sqrt(2 / 0.64)), rtol=0.03)


def test_results_do_not_depend_on_the_workers_and_the_model_helps_in_the_tail():
    one, many = (
        density_study(model="ar(1)", executor=ThreadPoolExecutor(workers), **SMALL) for workers in (1, 3)
    )
    assert_frame_equal(one.tables["errors"], many.tables["errors"])
    summary = one.tables["summary"]
    assert summary["rule"].tolist() == ["silverman", "cv", "plain"]
    assert summary["published_gain_beyond_3"].min() > 1.1


def test_the_command_studies_a_users_model_and_writes_everything(cli, tmp_path):
    model = ["--model", "ma(1)", "--params", "ma1=0.5,omega=2", "--df", 8, "--sizes", 150]
    code, output, _ = cli(
        "study", "density", *model, "--replicates", 2, "--output", tmp_path / "new", "--json"
    )
    assert code == 0
    assert {(row["model"], row["n"]) for row in json.loads(output)["tables"]["summary"]} == {("ma(1)", 150)}
    written = {path.name for path in (tmp_path / "new").iterdir()}
    assert {"study.json", "summary.csv", "errors.png", "growth.png"} <= written
