"""The one-step rules of Póczos and Lőrincz (2009), on the state of a posterior.

The regressor is x = [past outputs | past inputs | next input | 1 if there is an intercept], oldest first.
"""

import math

import numpy as np

from hedgeprobe.kernels.jit import SUMS, Floats, Ints, driver, step
from hedgeprobe.kernels.posterior import FACTOR, PIVOTS, absorb, back_substitute, eliminate, load_row, sizes
from hedgeprobe.kernels.probing.box import (
    A_OPTIMAL,
    JOINT,
    NOISE,
    enumerate_corners,
    evaluate,
    follow_signs,
    minimise,
    score,
    search_corners,
)
from hedgeprobe.kernels.probing.limits import HIGH, LOW, REST

ENUMERATE, SEARCH, SIGNS = range(3)
ZERO, UNIFORM, BINARY = -1, -2, -3  # the baselines, which consult no model


@step
def _baseline(rule: int, box: Floats, u: Floats) -> None:
    for k in range(len(u)):
        if rule == UNIFORM:
            u[k] = box[LOW, k] + u[k] * (box[HIGH, k] - box[LOW, k])
        else:
            u[k] = box[REST if rule == ZERO else LOW if u[k] < 0.5 else HIGH, k]


@step(math=SUMS)
def _leverage_form(state: Floats, x: Floats, free: int, vectors: Floats, form: Floats) -> None:
    """S, from the vectors U'^-1 b, where b is each input's unit vector and then x with no next input."""
    m, _ = sizes(state)
    inputs = len(vectors) - 1
    for k in range(inputs + 1):
        for j in range(vectors.shape[1]):
            vectors[k, j] = 0.0
    for j in range(m):
        if not free <= j < free + inputs:
            vectors[inputs, j] = x[j]
    form[inputs, inputs] = eliminate(state, vectors[inputs])
    pivots = state[PIVOTS]
    for k in range(inputs - 1, -1, -1):
        vector = vectors[k]
        vector[free + k] = 1.0
        for i in range(free + k, m):
            value, line = vector[i], state[FACTOR + i]
            for j in range(np.uint64(i + 1), np.uint64(m)):
                vector[j] -= value * line[j]
        for other in range(k, inputs + 1):
            total = 0.0
            for j in range(np.uint64(free + (other if other < inputs else k)), np.uint64(m)):
                total += vector[j] * pivots[j] * vectors[other, j]
            form[k, other] = form[other, k] = total


@step(math=SUMS)
def _trace_form(state: Floats, vectors: Floats, form: Floats) -> None:
    """Q, after turning the vectors that `_leverage_form` left into P b."""
    m, _ = sizes(state)
    for k in range(len(vectors)):
        for j in range(m):
            vectors[k, j] *= state[PIVOTS, j]
        back_substitute(state, vectors[k])
        for other in range(k + 1):
            total = 0.0
            for j in range(m):
                total += vectors[k, j] * vectors[other, j]
            form[k, other] = form[other, k] = total


@step
def _cancel(state: Floats, x: Floats, free: int, row: Floats, box: Floats, u: Floats) -> bool:
    """If x ends with the next input, s is least where U'^-1 x ends in zeros. True if that is in the box."""
    for j in range(len(x)):
        row[j] = x[j] if j < free else 0.0
    for i in range(free):
        value, line = row[i], state[FACTOR + i]
        for j in range(np.uint64(i + 1), np.uint64(len(x))):
            row[j] -= value * line[j]
    allowed = free + len(u) == len(x)
    for k in range(len(u)):
        u[k] = 0.0 - row[free + k]  # never -0.0
        allowed &= box[LOW, k] <= u[k] <= box[HIGH, k]
    return allowed


@driver
def choose(
    state: Floats,
    x: Floats,
    settings: Ints,
    vectors: Floats,
    forms: Floats,
    point: Floats,
    box: Floats,
    u: Floats,
) -> None:
    """Put the rule's input in u. The local solvers and random rules start from u, as shares of the box.

    `settings` is the rule, the solver and where the next input sits in x. The three arrays after it are
    scratch space, passed singly because tuples are slow to pass.
    """
    rule, solver, free = settings[0], settings[1], settings[2]
    if rule < 0:
        _baseline(rule, box, u)
        return
    if rule == NOISE and _cancel(state, x, free, vectors[0], box, u):
        return
    inputs = len(u)
    _leverage_form(state, x, free, vectors, forms[0])
    if rule in (A_OPTIMAL, JOINT):
        _trace_form(state, vectors, forms[1])
    point[0, inputs] = 1.0
    for k in range(inputs):
        point[0, k] = box[LOW, k] + u[k] * (box[HIGH, k] - box[LOW, k])
    if rule == NOISE:
        minimise(forms, point, box)
    elif solver == ENUMERATE:
        enumerate_corners(rule, forms, point, box)
    elif solver == SEARCH:
        search_corners(rule, forms, point, box)
    else:
        follow_signs(forms, point, box)
    for k in range(inputs):
        u[k] = point[0, k]
    if rule == JOINT:
        corner_s, corner_q = evaluate(forms, point)
        for k in range(inputs):
            point[0, k] = box[REST, k]
        s, q = evaluate(forms, point)
        if score(rule, s, q) > score(rule, corner_s, corner_q) * (1 + 1e-12):
            for k in range(inputs):
                u[k] = box[REST, k]


@step(inline=True)
def _append(window: Floats, values: Floats) -> None:
    """Drop the oldest sample from a window and add the newest."""
    kept = len(window) - len(values)
    for j in range(kept):
        window[j] = window[j + len(values)]
    for j in range(len(values) if len(window) else 0):
        window[kept + j] = values[j]


@driver
def learn(
    state: Floats,
    row: Floats,
    x: Floats,
    past_outputs: int,
    past_inputs: int,
    u: Floats,
    y: Floats,
    target: Floats,
) -> float:
    """Learn one step and move x on. Returns s and leaves the residual in the row.

    A step with NaN in x or y is not learned, and gives NaN.
    """
    for j in range(len(u)):
        x[past_outputs + past_inputs - len(u) + j] = u[j]
    load_row(row, x, target)
    total = 0.0
    for j in range(len(x) + len(y)):
        total += row[j]
    leverage = math.nan if math.isnan(total) else absorb(state, row, 1.0)
    _append(x[:past_outputs], y)
    _append(x[past_outputs : past_outputs + past_inputs], u)
    return leverage
