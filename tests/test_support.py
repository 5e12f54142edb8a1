"""The fast stand-ins for NumPy's own arithmetic."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from groundswell.support.arrays import median, quantiles_of_sorted
from groundswell.support.lanes import LANES, branchless_log, filled, load, log, scratch, store


@njit
def logs(values):
    return np.array([branchless_log(value) for value in values])


def test_the_branchless_logarithm_is_the_logarithm():
    values = np.concatenate([np.geomspace(1e-307, 1e308, 20_001), 1 + np.linspace(-0.5, 1, 3001) ** 5])
    assert_allclose(logs(values), np.log(values), rtol=6e-16)
    assert_array_equal(logs(np.array([0, np.inf, -1, np.nan])), [-np.inf, np.inf, np.nan, np.nan])


def test_lanes_compute_what_arrays_do_and_touch_nothing_beside_them():
    @njit
    def mix(table):
        a, b = load(table, (0, 1)), load(table, (1, 2))
        store(table, (2, 1), (2.0 - a) * b / (a + filled(3.0)) - log(b) / 4.0)

    table = np.random.default_rng(0).uniform(1, 2, (3, LANES + 2))
    a, b, expected = table[0, 1:-1], table[1, 2:], table.copy()
    expected[2, 1:-1] = (2 - a) * b / (a + 3) - np.log(b) / 4
    mix(table)
    assert_allclose(table, expected, atol=1e-15)


def test_scratch_starts_a_line_of_the_cache():
    arrays = [scratch(rows, 3) for rows in range(1, 20)]
    assert {array.ctypes.data % (8 * LANES) for array in arrays} == {0}


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=40), st.lists(st.floats(0, 1), min_size=1))
def test_quantiles_of_sorted_values_are_numpys(values, shares):
    assert_allclose(quantiles_of_sorted(np.sort(values), shares), np.quantile(values, shares), atol=1e-8)
    assert_allclose(median(np.array(values)), np.median(values), atol=1e-8)
