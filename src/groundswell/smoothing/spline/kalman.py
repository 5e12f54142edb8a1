"""Kalman's filter and smoother for block means, run under many Gaussian models at once.

The state is a cubic spline's coefficient with its first three differences, then two states of ARMA(2,1)
noise. Models lie side by side in the lanes of one array, so that each step is a vector operation. Several
columns of data share the gains, which is how unknown constants are estimated (de Jong 1991). The backward
pass is that of Durbin and Koopman (2012), section 4.4.
"""

import numpy as np

from groundswell.support.compiled import Floats, compiled, stepwise

State = tuple[float, float, float, float, float, float]

LANES = 32
CUBIC = 4
"""How many states the spline has."""
LEVEL = 0
"""The state whose shock is a step."""
_STATES = CUBIC + 2

# The rows of a table of models: the two autoregressions, the covariance of their shocks and of their states
# before the first shock, and the variance of the white noise.
TRANSITION, SPLINE_SHOCK, NOISE_SHOCK, SPLINE_START, NOISE_START, WHITE, ROWS = 0, 4, 5, 8, 11, 14, 15
# The rows of the workspace, which follow them. Each column of data then has its states and its innovation.
_COVARIANCE = ROWS
_GAIN = _COVARIANCE + _STATES * _STATES
_PRECISION = _GAIN + _STATES
_COLUMNS = _PRECISION + 1
_WIDTH = _STATES + 1
# A product of this many variances neither overflows nor underflows.
_RUN = 8


def history_for(blocks: int, columns: int) -> Floats:
    return np.empty((blocks, (_COLUMNS + _WIDTH * columns) * LANES))


@stepwise
def _at(row: int, lane: int) -> int:
    return np.uint64(row) * np.uint64(LANES) + np.uint64(lane)  # type: ignore[return-value]


@stepwise
def _between(i: int, j: int, lane: int) -> int:
    """Only the upper triangle of the states' covariance is read."""
    return _at(_COVARIANCE + _STATES * min(i, j) + max(i, j), lane)


@stepwise
def _loadings(design: Floats, block: int) -> State:
    return design[block, 0], design[block, 1], design[block, 2], design[block, 3], 1.0, 0.0


@stepwise
def _state(rows: Floats, first: int, step: int, k: int) -> State:
    a, b, c = rows[_at(first, k)], rows[_at(first + step, k)], rows[_at(first + 2 * step, k)]
    d, s = rows[_at(first + 3 * step, k)], rows[_at(first + 4 * step, k)]
    return a, b, c, d, s, rows[_at(first + 5 * step, k)]


@stepwise
def _covariances(work: Floats, i: int, k: int) -> State:
    a, b, c = work[_between(i, 0, k)], work[_between(i, 1, k)], work[_between(i, 2, k)]
    return a, b, c, work[_between(i, 3, k)], work[_between(i, 4, k)], work[_between(i, 5, k)]


@stepwise
def _dot(u: State, v: State) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2] + u[3] * v[3] + u[4] * v[4] + u[5] * v[5]


@stepwise
def _plus(u: State, factor: float, v: State) -> State:
    a, b, c = u[0] + factor * v[0], u[1] + factor * v[1], u[2] + factor * v[2]
    return a, b, c, u[3] + factor * v[3], u[4] + factor * v[4], u[5] + factor * v[5]


@stepwise
def _advanced(state: State, model: State) -> State:
    a, b, c, d, s, t = state
    return a + b, b + c, c + d, model[0] * c + model[1] * d, model[2] * s + t, model[3] * s


@stepwise
def _retreated(state: State, past: Floats, k: int, z: State) -> State:
    """Times the transposes of the transition and then of the update."""
    (a, b, c, d, s, t), model = state, _state(past, TRANSITION, 1, k)
    moved = a, a + b, b + c + model[0] * d, c + model[1] * d, model[2] * s + model[3] * t, s
    return _plus(moved, -_dot(_state(past, _GAIN, 1, k), moved) * past[_at(_PRECISION, k)], z)


@stepwise
def _put(rows: Floats, first: int, step: int, k: int, state: State) -> None:
    rows[_at(first, k)], rows[_at(first + step, k)], rows[_at(first + 2 * step, k)] = state[:3]
    rows[_at(first + 3 * step, k)], rows[_at(first + 4 * step, k)], rows[_at(first + 5 * step, k)] = state[3:]


@stepwise
def _step_covariance(work: Floats, k: int, z: State, white: float, coming: float) -> float:
    """Update and advance it, in registers. Returns the variance of the block's mean, or 1 if it is empty."""
    model = _state(work, TRANSITION, 1, k)
    p0, p1, p2 = _covariances(work, 0, k), _covariances(work, 1, k), _covariances(work, 2, k)
    p3, p4, p5 = _covariances(work, 3, k), _covariances(work, 4, k), _covariances(work, 5, k)
    gain = _dot(p0, z), _dot(p1, z), _dot(p2, z), _dot(p3, z), _dot(p4, z), _dot(p5, z)
    variance = _dot(gain, z) + white * work[_at(WHITE, k)] if white else 1.0
    precision = work[_at(_PRECISION, k)] = (white > 0) / variance
    _put(work, _GAIN, 1, k, gain)
    p0 = _advanced(_plus(p0, -precision * gain[0], gain), model)
    p1 = _advanced(_plus(p1, -precision * gain[1], gain), model)
    p2 = _advanced(_plus(p2, -precision * gain[2], gain), model)
    p3 = _advanced(_plus(p3, -precision * gain[3], gain), model)
    p4 = _advanced(_plus(p4, -precision * gain[4], gain), model)
    p5 = _advanced(_plus(p5, -precision * gain[5], gain), model)
    # A loop over the columns would index tuples by a variable, which keeps the lanes from being a vector.
    _put(work, _COVARIANCE, _STATES, k, _advanced((p0[0], p1[0], p2[0], p3[0], p4[0], p5[0]), model))
    _put(work, _COVARIANCE + 1, _STATES, k, _advanced((p0[1], p1[1], p2[1], p3[1], p4[1], p5[1]), model))
    _put(work, _COVARIANCE + 2, _STATES, k, _advanced((p0[2], p1[2], p2[2], p3[2], p4[2], p5[2]), model))
    _put(work, _COVARIANCE + 3, _STATES, k, _advanced((p0[3], p1[3], p2[3], p3[3], p4[3], p5[3]), model))
    _put(work, _COVARIANCE + 4, _STATES, k, _advanced((p0[4], p1[4], p2[4], p3[4], p4[4], p5[4]), model))
    _put(work, _COVARIANCE + 5, _STATES, k, _advanced((p0[5], p1[5], p2[5], p3[5], p4[5], p5[5]), model))
    work[_between(3, 3, k)] += work[_at(SPLINE_SHOCK, k)]
    work[_between(4, 4, k)] += coming * work[_at(NOISE_SHOCK, k)]
    work[_between(4, 5, k)] += coming * work[_at(NOISE_SHOCK + 1, k)]
    work[_between(5, 5, k)] += coming * work[_at(NOISE_SHOCK + 2, k)]
    return variance


@stepwise
def _step_mean(work: Floats, states: Floats, first: int, k: int, z: State) -> None:
    """Replace a column's value by its innovation, and update and advance its states."""
    state, place = _state(states, first, 1, k), _at(first + _STATES, k)
    innovation = states[place] = states[place] - _dot(state, z)
    state = _plus(state, innovation * work[_at(_PRECISION, k)], _state(work, _GAIN, 1, k))
    _put(states, first, 1, k, _advanced(state, _state(work, TRANSITION, 1, k)))


@compiled
def run_filter(
    models: Floats,
    flexibility: Floats,
    design: Floats,
    data: Floats,
    tilt: Floats,
    history: Floats,
    gram: Floats,
    log_determinant: Floats,
) -> None:
    """Write D' V⁻¹ D and log |V| for `LANES` models, where V is the covariance of the block means.

    A row of `design` holds a block's loadings on the spline, then what multiplies the variance of its noise's
    shock and of its white noise. The last is 0 where the block is empty. `data` has shape (blocks, columns, 1
    or LANES). `flexibility`, unless empty, multiplies the variance of each block's shock to the spline.

    Unless `tilt` is empty, the last column is for the linear function Σ tilt × spline states. With zero data,
    its row of `gram` becomes minus the function's mean given each column, and minus its posterior variance.
    """
    columns = data.shape[1]
    work, states = np.zeros(_COLUMNS * LANES), np.zeros(_WIDTH * columns * LANES)
    sums, product, last = np.zeros(columns * columns * LANES), np.ones(LANES), _WIDTH * (columns - 1)
    for row in range(ROWS):
        for k in range(LANES):
            work[_at(row, k)] = models[row, k]
    for k in range(LANES):
        log_determinant[k] = 0.0
        for place, (i, j) in enumerate(((0, 0), (0, 1), (1, 1))):
            work[_between(2 + i, 2 + j, k)] = models[SPLINE_START + place, k]
            shock = design[0, CUBIC] * models[NOISE_SHOCK + place, k]
            work[_between(CUBIC + i, CUBIC + j, k)] = models[NOISE_START + place, k] + shock
    for block in range(len(design)):
        for i in range(CUBIC if len(tilt) else 0):
            for column in range(columns):
                weight = tilt[block, i] * (2.0 if column == columns - 1 else 1.0)
                for k in range(LANES):
                    mean = states[_at(_WIDTH * column + i, k)]
                    sums[_at((columns - 1) * columns + column, k)] -= weight * mean
        for i in range(CUBIC if len(tilt) else 0):
            for j in range(_STATES):
                weight = tilt[block, j] if j < CUBIC else 0.0
                for k in range(LANES):
                    shift = tilt[block, i] * work[_between(i, j, k)]
                    states[_at(last + j, k)] += shift
                    sums[_at(columns * columns - 1, k)] -= weight * shift
        for i in range(len(work) if len(history) else 0):
            history[block, i] = work[i]
        for i in range(len(states) if len(history) else 0):
            history[block, _COLUMNS * LANES + i] = states[i]

        z, white = _loadings(design, block), design[block, CUBIC + 1]
        coming = design[min(block + 1, len(design) - 1), CUBIC]
        for k in range(LANES if len(flexibility) else 0):
            work[_at(SPLINE_SHOCK, k)] = flexibility[block, k] * models[SPLINE_SHOCK, k]
        for k in range(LANES):
            product[k] *= _step_covariance(work, k, z, white, coming)
        if block % _RUN == _RUN - 1 or block == len(design) - 1:
            for k in range(LANES):
                log_determinant[k] += np.log(product[k])
                product[k] = 1.0
        for column in range(columns):
            first, value = _WIDTH * column, data[block, column, 0]
            for k in range(LANES):
                states[_at(first + _STATES, k)] = value
            for k in range(1, data.shape[2]):
                states[_at(first + _STATES, k)] = data[block, column, k]
            for k in range(LANES):
                _step_mean(work, states, first, k, z)
            for other in range(column + 1):
                for k in range(LANES):
                    weighted = states[_at(first + _STATES, k)] * work[_at(_PRECISION, k)]
                    sums[_at(column * columns + other, k)] += (
                        weighted * states[_at(_WIDTH * other + _STATES, k)]
                    )
            for k in range(LANES if len(history) else 0):
                history[block, _at(_COLUMNS + first + _STATES, k)] = states[_at(first + _STATES, k)]
        for i in range(_GAIN * LANES, _COLUMNS * LANES if len(history) else 0):
            history[block, i] = work[i]
    for column in range(columns):
        for other in range(column + 1):
            for k in range(LANES):
                gram[column, other, k] = gram[other, column, k] = sums[_at(column * columns + other, k)]


@compiled
def run_smoother(
    design: Floats, history: Floats, shocked: int, scores: Floats, means: Floats, covariances: Floats
) -> None:
    """From the filter's `history`, write what all the blocks say about each one. Empty outputs are skipped.

    `means` has shape (columns, blocks, CUBIC, LANES) and `covariances` (blocks, CUBIC, CUBIC, LANES).
    `scores` has shape (columns + 1, blocks, LANES): each column's score for a shock to the state `shocked`
    after each block, then its variance.
    """
    columns = (history.shape[1] // LANES - _COLUMNS) // _WIDTH
    backward, information = np.zeros((columns, _STATES * LANES)), np.zeros(_STATES * _STATES * LANES)
    moved = np.zeros(_STATES * LANES)
    for block in range(len(design) - 1, -1, -1):
        z, past = _loadings(design, block), history[block]
        for column in range(len(scores)):
            source = backward[column] if column < columns else information[shocked * _STATES * LANES :]
            for k in range(LANES):
                scores[column, block, k] = source[_at(shocked, k)]
        for column in range(columns):
            own, forward = backward[column], past[(_COLUMNS + _WIDTH * column) * LANES :]
            for k in range(LANES):
                weighted = forward[_at(_STATES, k)] * past[_at(_PRECISION, k)]
                _put(own, 0, 1, k, _plus(_retreated(_state(own, 0, 1, k), past, k, z), weighted, z))
            for i in range(CUBIC if len(means) else 0):
                for k in range(LANES):
                    correction = _dot(_covariances(past, i, k), _state(own, 0, 1, k))
                    means[column, block, i, k] = forward[_at(i, k)] + correction
        if not (len(scores) or len(covariances)):
            continue
        for j in range(_STATES):
            own = information[j * LANES :]
            for k in range(LANES):
                _put(own, 0, _STATES, k, _retreated(_state(own, 0, _STATES, k), past, k, z))
        for i in range(_STATES):
            own, loading = information[i * _STATES * LANES :], z[i]
            for k in range(LANES):
                row = _retreated(_state(own, 0, 1, k), past, k, z)
                _put(own, 0, 1, k, _plus(row, loading * past[_at(_PRECISION, k)], z))
        for i in range(CUBIC if len(covariances) else 0):
            for j in range(_STATES):
                for k in range(LANES):
                    moved[_at(j, k)] = _dot(_covariances(past, i, k), _state(information, _STATES * j, 1, k))
            for j in range(CUBIC):
                for k in range(LANES):
                    learnt = _dot(_covariances(past, j, k), _state(moved, 0, 1, k))
                    covariances[block, i, j, k] = past[_between(i, j, k)] - learnt
