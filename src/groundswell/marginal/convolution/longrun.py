"""The long-run covariance of serially correlated influences.

What the model's states predict is carried forward by a vector autoregression, and the rest is measured
by the lowest cosine frequencies, weighted equally.
"""

import numpy as np
from scipy.fft import dct

from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats

_MAX_BLOCKS = 1024
_MAX_COSINES = 256
_LEAST_FREEDOM = 4.0
# A state that hardly returns within the series would be correlated with anything by chance.
_LEAST_RETURNS = 6
_BLOCKS_PER_PREDICTOR = 10


def block_bounds(count: int) -> Indices:
    blocks = min(count, _MAX_BLOCKS)
    return np.arange(blocks + 1) * count // blocks


def state_predictors(means: Floats, scales: Floats) -> Floats:
    """Bounded functions of the states, a row for each time, as uncorrelated columns of variance 1."""
    columns = [np.zeros(len(means))]
    for state in (means, np.log(scales)):
        centred = state - np.median(state)
        if spread := np.mean(np.abs(centred)):
            columns.append(np.tanh(centred / (3 * spread)))
            if state is means:
                columns.append(columns[-1] ** 2)
    table = np.column_stack(columns)
    vectors, sizes, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    kept = np.flatnonzero(sizes > 1e-6)[: len(means) // _BLOCKS_PER_PREDICTOR]
    return vectors[:, kept] * np.sqrt(len(means))


def longrun_factor(sums: Floats, predictors: Floats, count: int) -> tuple[Floats, float]:
    """Rows whose cross products are the covariance of the mean influence, and their degrees of freedom.

    `predictors` are known at the start of each block.
    """
    blocks = len(sums)
    cosines = int(min(0.8 * count ** (2 / 3), _MAX_COSINES, blocks - 1))
    doubt = 0.0
    if predictors.size:
        # Yule and Walker's equations give a stable autoregression whatever the data.
        transition = predictors[:-1].T @ predictors[1:] / blocks
        # A short series understates its own memory, by about this much.
        memory = max(np.linalg.eigvals(transition).real.max(), 1e-9)
        corrected = min(memory * (1 + 2 / blocks), 1 - _LEAST_RETURNS / blocks)
        transition, memory = transition * (corrected / memory), corrected
        carried = np.linalg.solve(np.eye(len(transition)) - transition, predictors.T @ sums / blocks)
        # This telescopes to nothing over the series, and cancels what is predictable at each step.
        sums = sums + np.diff(predictors, axis=0, append=predictors[-1:]) @ carried
        doubt = 2 * memory / (blocks * (1 - memory))
    rows = dct(sums, axis=0, norm="ortho")[1 : cosines + 1] * (np.sqrt(blocks / cosines) / count)
    return rows, max(1 / (1 / cosines + doubt), min(_LEAST_FREEDOM, cosines))
