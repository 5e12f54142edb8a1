"""Compilation is paid once: for every kind of input, across processes, and again only when code changes."""

import subprocess
import sys

import numpy as np
import pandas as pd
from numba.core.dispatcher import Dispatcher
from samples import returns

import groundswell as gs

CALLER = """
from groundswell.support.compiled import compiled
from parts.inner.callee import number

@compiled
def twice():
    return 2 * number()

print(twice(), sum(twice.stats.cache_hits.values()))
"""
CALLEE = "from groundswell.support.compiled import compiled\n\n@compiled\ndef number():\n    return {}\n"
COMPILES = """
import numpy as np
from numba.core import event
import groundswell as gs

x = np.random.default_rng(0).standard_t(5, 400)
with event.install_recorder("numba:compile") as recorder:
    fit = gs.fit(x, "ar(1)-ewma", shocks="t")
    repr(fit), repr(fit.forecast(3))
print(len(recorder.buffer))
"""


def test_no_input_or_option_compiles_a_function_again():
    x = returns(n=600).to_numpy()
    forms = [
        x.astype(np.float32),
        np.repeat(x, 2)[::2],
        np.broadcast_to(x, x.shape),
        (1e4 * x).astype(int),
        pd.Series(x),
    ]
    for form, model in zip(forms, ["auto", "ar(3)", "gjr(2,1)", "ma(2)-arch(1)", "white"], strict=True):
        analysis = gs.analyze(form, model=model)
        repr(analysis)
        analysis.fit.forecast(3).value_at_risk()
        analysis.trend.band(analysis.smooth.band().at[:5])
        analysis.density.band(form[:5])
        gs.density(form, model, method="convolution").pdf(form)
        for method in ("local-linear", "local-cubic", "priestley-chao"):
            gs.trend(form, method=method, bandwidth="cv", noise=model).slope().band()
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("groundswell.")]
    functions = {
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    }
    for name in ("gjr(1,1)", "egarch(1,1)"):
        fit = gs.fit(x, name, shocks="t")
        again = gs.fit(x, name, params=fit.params).extend([0.1])
        repr(again), repr(again.forecast(2)), again.simulate(5)
        model = fit._core.model
        functions |= {model.volatility.variance_block}
    assert len(functions) > 10
    repeated = {function.__name__ for function in functions if len(function.signatures) > 1}
    assert repeated == set()


def test_the_cache_is_reused_until_any_compiled_file_changes(tmp_path):
    for folder in ("parts", "parts/inner", "parts/outer"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "__init__.py").touch()
    (tmp_path / "parts/outer/caller.py").write_text(CALLER)
    printed = []
    for value in (1, 1, 21):
        (tmp_path / "parts/inner/callee.py").write_text(CALLEE.format(value))
        printed.append(
            subprocess.check_output(
                [sys.executable, "-B", "-m", "parts.outer.caller"], cwd=tmp_path, text=True
            ).split()
        )
    assert printed == [["2", "0"], ["2", "1"], ["42", "0"]]


def test_a_model_built_from_templates_is_compiled_by_one_process_only():
    counts = [subprocess.check_output([sys.executable, "-c", COMPILES], text=True) for _ in range(2)]
    assert int(counts[1]) == 0
