"""Kalman's filter and smoother for block means, run under many Gaussian models at once.

The state is a cubic spline's coefficient with its first three differences, then two states of ARMA(2,1)
noise. Each lane of a number is one model. Several columns of data share the gains, which is how unknown
constants are estimated (de Jong 1991). The backward pass is that of Durbin and Koopman (2012), section 4.4.
"""

from collections.abc import Callable

from groundswell.support.compiled import Floats, compiled, stepwise
from groundswell.support.lanes import LANES, Lanes, filled, load, log, store

State = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]
Matrix = tuple[State, State, State, State, State, State]
Four = tuple[Lanes, Lanes, Lanes, Lanes]

CUBIC = 4
"""How many states the spline has."""
LEVEL, BEND = 0, CUBIC - 1
"""The state whose shock is a step, and the one that takes the spline's own shocks."""
STATES = CUBIC + 2

# The rows of a table of models: the two autoregressions, the covariance of their shocks and of their states
# before the first shock, and the variance of the white noise.
TRANSITION, SPLINE_SHOCK, NOISE_SHOCK, SPLINE_START, NOISE_START, WHITE, ROWS = 0, 4, 5, 8, 11, 14, 15
# What the filter keeps of a block: its gain, its precision, and from there on an innovation for each column.
_PRECISION = STATES
INNOVATIONS = _PRECISION + 1

# A product of this many variances neither overflows nor underflows.
_RUN = 8


@stepwise
def _four(table: Floats, row: int, k: int) -> Four:
    return (
        load(table, (row, k)),
        load(table, (row + 1, k)),
        load(table, (row + 2, k)),
        load(table, (row + 3, k)),
    )


@stepwise
def _read(rows: Floats, block: int, first: int) -> State:
    a, b, c = (
        load(rows, (block, first, 0)),
        load(rows, (block, first + 1, 0)),
        load(rows, (block, first + 2, 0)),
    )
    d, s, t = (
        load(rows, (block, first + 3, 0)),
        load(rows, (block, first + 4, 0)),
        load(rows, (block, first + 5, 0)),
    )
    return a, b, c, d, s, t


@stepwise
def _write(rows: Floats, block: int, first: int, state: State) -> None:
    for i in range(STATES):
        store(rows, (block, first + i, 0), state[i])


@stepwise
def _spline_weights(table: Floats, block: int, noise: float) -> State:
    a, b, c, d = (
        filled(table[block, 0]),
        filled(table[block, 1]),
        filled(table[block, 2]),
        filled(table[block, 3]),
    )
    return a, b, c, d, filled(noise), filled(0.0)


@stepwise
def _zeros() -> State:
    zero = filled(0.0)
    return zero, zero, zero, zero, zero, zero


@stepwise
def _dot(u: State, v: State) -> Lanes:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2] + u[3] * v[3] + u[4] * v[4] + u[5] * v[5]


@stepwise
def _times(p: Matrix, v: State) -> State:
    return _dot(p[0], v), _dot(p[1], v), _dot(p[2], v), _dot(p[3], v), _dot(p[4], v), _dot(p[5], v)


@stepwise
def _seen(u: State, z: State) -> Lanes:
    """Its product with a block's loadings, the last of which are 1 and 0."""
    return u[4] + u[0] * z[0] + u[1] * z[1] + (u[2] * z[2] + u[3] * z[3])


@stepwise
def _less(u: State, factor: Lanes, v: State) -> State:
    a, b, c = u[0] - factor * v[0], u[1] - factor * v[1], u[2] - factor * v[2]
    return a, b, c, u[3] - factor * v[3], u[4] - factor * v[4], u[5] - factor * v[5]


@stepwise
def _less_outer(p: Matrix, factor: Lanes, u: State, v: State) -> Matrix:
    a, b, c = _less(p[0], factor * u[0], v), _less(p[1], factor * u[1], v), _less(p[2], factor * u[2], v)
    return (
        a,
        b,
        c,
        _less(p[3], factor * u[3], v),
        _less(p[4], factor * u[4], v),
        _less(p[5], factor * u[5], v),
    )


@stepwise
def _symmetric(p: Matrix) -> Matrix:
    """From the upper triangle, so that the compiler drops the work on the lower one."""
    a, b, c, d, s, t = p
    return (
        a,
        (a[1], b[1], b[2], b[3], b[4], b[5]),
        (a[2], b[2], c[2], c[3], c[4], c[5]),
        (a[3], b[3], c[3], d[3], d[4], d[5]),
        (a[4], b[4], c[4], d[4], s[4], s[5]),
        (a[5], b[5], c[5], d[5], s[5], t[5]),
    )


@stepwise
def _advanced(state: State, model: Four) -> State:
    a, b, c, d, s, t = state
    return a + b, b + c, c + d, model[0] * c + model[1] * d, model[2] * s + t, model[3] * s


@stepwise
def _retreated(state: State, model: Four) -> State:
    """Times the transpose of the transition."""
    a, b, c, d, s, t = state
    return a, a + b, b + c + model[0] * d, c + model[1] * d, model[2] * s + model[3] * t, s


@stepwise
def _moved(p: Matrix, model: Four, move: Callable[[State, Four], State]) -> Matrix:
    """`move` on both sides of a symmetric matrix."""
    a, b, c, d, s, t = p
    a, b, c, d, s, t = (
        move(a, model),
        move(b, model),
        move(c, model),
        move(d, model),
        move(s, model),
        move(t, model),
    )
    return (
        move((a[0], b[0], c[0], d[0], s[0], t[0]), model),
        move((a[1], b[1], c[1], d[1], s[1], t[1]), model),
        move((a[2], b[2], c[2], d[2], s[2], t[2]), model),
        move((a[3], b[3], c[3], d[3], s[3], t[3]), model),
        move((a[4], b[4], c[4], d[4], s[4], t[4]), model),
        move((a[5], b[5], c[5], d[5], s[5], t[5]), model),
    )


@stepwise
def _filter(
    models: Floats,
    flexibility: Floats,
    design: Floats,
    data: Floats,
    k: int,
    states: Floats,
    history: Floats,
    kept: Floats,
    means: Floats,
) -> None:
    """Unless `means` is empty, it gets the spline's states as they were predicted."""
    model, (bend, shock0, shock1, shock2) = _four(models, TRANSITION, k), _four(models, SPLINE_SHOCK, k)
    (c2, c3, d3, _), (s4, s5, t5, noise) = _four(models, SPLINE_START, k), _four(models, NOISE_START, k)
    nil, none = filled(0.0), _zeros()
    p = (
        none,
        none,
        (nil, nil, c2, c3, nil, nil),
        (nil, nil, c3, d3, nil, nil),
        (nil, nil, nil, nil, s4, s5),
        (nil, nil, nil, nil, s5, t5),
    )
    for column in range(len(states)):
        _write(states, column, 0, none)
    for block in range(len(design)):
        z, relative, white = (
            _spline_weights(design, block, 1.0),
            design[block, CUBIC],
            design[block, CUBIC + 1],
        )
        a, b, c, d, s, t = p
        s = s[0], s[1], s[2], s[3], s[4] + relative * shock0, s[5] + relative * shock1
        t = t[0], t[1], t[2], t[3], s[5], t[5] + relative * shock2
        if len(kept):
            _write(kept, block, 0, a)
            _write(kept, block, STATES, b)
            _write(kept, block, 2 * STATES, c)
            _write(kept, block, 3 * STATES, d)
        gain = _seen(a, z), _seen(b, z), _seen(c, z), _seen(d, z), _seen(s, z), _seen(t, z)
        precision = 1.0 / (_seen(gain, z) + white * noise) if white else nil
        _write(history, block, 0, gain)
        store(history, (block, _PRECISION, 0), precision)
        a, b, c, d, s, t = _moved(
            _symmetric(_less_outer((a, b, c, d, s, t), precision, gain, gain)), model, _advanced
        )
        shock = bend * load(flexibility, (block, k)) if len(flexibility) else bend
        p = _symmetric((a, b, c, (d[0], d[1], d[2], d[3] + shock, d[4], d[5]), s, t))
        for column in range(len(states)):
            state = _read(states, column, 0)
            for i in range(CUBIC if len(means) else 0):
                store(means, (column, block, i, k), load(states, (column, i, 0)))
            value = load(data, (block, column, k)) if data.shape[2] > 1 else filled(data[block, column, 0])
            excess = _seen(state, z) - value
            store(history, (block, INNOVATIONS + column, 0), 0.0 - excess)
            _write(states, column, 0, _advanced(_less(state, excess * precision, gain), model))


@stepwise
def _smooth(
    models: Floats,
    design: Floats,
    column: int,
    k: int,
    history: Floats,
    kept: Floats,
    shocked: int,
    scores: Floats,
    means: Floats,
) -> None:
    model, later = _four(models, TRANSITION, k), _zeros()
    for block in range(len(design) - 1, -1, -1):
        if len(scores):
            store(scores, (column, block, k), later[LEVEL] if shocked == LEVEL else later[BEND])
        later = _retreated(later, model)
        excess = _dot(_read(history, block, 0), later) - load(history, (block, INNOVATIONS + column, 0))
        later = _less(
            later, excess * load(history, (block, _PRECISION, 0)), _spline_weights(design, block, 1.0)
        )
        for i in range(CUBIC if len(means) else 0):
            place = column, block, i, k
            store(means, place, load(means, place) + _dot(_read(kept, block, i * STATES), later))


@stepwise
def _smooth_variances(
    models: Floats,
    design: Floats,
    k: int,
    history: Floats,
    kept: Floats,
    shocked: int,
    scores: Floats,
    covariances: Floats,
) -> None:
    model, none = _four(models, TRANSITION, k), _zeros()
    n = none, none, none, none, none, none
    for block in range(len(design) - 1, -1, -1):
        if len(scores):
            store(scores, (len(scores) - 1, block, k), n[LEVEL][LEVEL] if shocked == LEVEL else n[BEND][BEND])
        n, z = _symmetric(_moved(n, model, _retreated)), _spline_weights(design, block, 1.0)
        gain, precision = _read(history, block, 0), load(history, (block, _PRECISION, 0))
        pull = _times(n, gain)
        pull = _less(pull, 0.5 + 0.5 * precision * _dot(gain, pull), z)
        n = _symmetric(_less_outer(_less_outer(n, precision, z, pull), precision, pull, z))
        for i in range(CUBIC if len(covariances) else 0):
            learnt = _times(n, _read(kept, block, i * STATES))
            for j in range(CUBIC):
                before = load(kept, (block, i * STATES + j, 0))
                store(covariances, (block, i, j, k), before - _dot(learnt, _read(kept, block, j * STATES)))


@stepwise
def _variance_of_sum(
    models: Floats, design: Floats, tilt: Floats, k: int, history: Floats, kept: Floats
) -> Lanes:
    """The sum so far is one more state, of which only the covariance with the others is needed."""
    model, covariance, variance = _four(models, TRANSITION, k), _zeros(), filled(0.0)
    for block in range(len(design)):
        weights = _spline_weights(tilt, block, 0.0)
        variance = variance + _dot(weights, covariance)
        for i in range(CUBIC):
            covariance = _less(covariance, filled(-tilt[block, i]), _read(kept, block, i * STATES))
        seen = _seen(covariance, _spline_weights(design, block, 1.0))
        weighted = seen * load(history, (block, _PRECISION, 0))
        variance = variance + _dot(weights, covariance) - seen * weighted
        covariance = _advanced(_less(covariance, weighted, _read(history, block, 0)), model)
    return variance


@compiled
def run(
    models: Floats,
    flexibility: Floats,
    design: Floats,
    data: Floats,
    states: Floats,
    history: Floats,
    kept: Floats,
    shocked: int,
    tilt: Floats,
    gram: Floats,
    log_determinant: Floats,
    scores: Floats,
    means: Floats,
    covariances: Floats,
    variances: Floats,
) -> None:
    """Write D' V⁻¹ D and log |V|, where V is the covariance of the block means, and any output that has rows.

    The last axis counts the models, in whole sets of lanes. A row of `design` holds a block's loadings on the
    spline, then what multiplies the variance of its noise's shock and of its white noise. The last is 0 where
    the block is empty. `data` has shape (blocks, columns, 1 or models). `flexibility`, unless empty,
    multiplies the variance of each block's shock to the spline. The next three are workspace, of
    which `kept` takes the covariances of the spline's states with all, before each block is seen.

    `scores` (columns + 1, blocks) has each column's score for a shock to the state `shocked` after each
    block, then its variance. `means` (columns, blocks, CUBIC) and `covariances` (blocks, CUBIC, CUBIC) are of
    the spline's states given all blocks, and `variances` of Σ `tilt` × those states. These three need `kept`.
    """
    blocks = len(design)
    for k in range(0, models.shape[1], LANES):
        _filter(models, flexibility, design, data, k, states, history, kept, means)
        for column in range(data.shape[1]):
            for other in range(column + 1):
                total = filled(0.0)
                for block in range(blocks):
                    weighted = load(history, (block, INNOVATIONS + column, 0)) * load(
                        history, (block, _PRECISION, 0)
                    )
                    total = total + weighted * load(history, (block, INNOVATIONS + other, 0))
                store(gram, (column, other, k), total)
                store(gram, (other, column, k), total)
            if len(scores) or len(means):
                _smooth(models, design, column, k, history, kept, shocked, scores, means)
        if len(scores) or len(covariances):
            _smooth_variances(models, design, k, history, kept, shocked, scores, covariances)
        if len(variances):
            store(variances, (k,), _variance_of_sum(models, design, tilt, k, history, kept))
        total = filled(0.0)
        for start in range(0, blocks, _RUN):
            product = filled(1.0)
            for block in range(start, min(start + _RUN, blocks)):
                if design[block, CUBIC + 1]:
                    product = product * load(history, (block, _PRECISION, 0))
            total = total - log(product)
        store(log_determinant, (k,), total)
