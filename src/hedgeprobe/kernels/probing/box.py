"""Optimising quadratic forms of the input over a box.

With v = [u | 1], `forms` holds S and Q such that s = v'Sv and q = v'Qv. `point` has four rows of that
length: v, Sv, Qv and scratch.
"""

from hedgeprobe.kernels.jit import FUSED, Floats, step
from hedgeprobe.kernels.probing.limits import HIGH, LOW, REST
from hedgeprobe.kernels.probing.sweep import toggle

D_OPTIMAL, A_OPTIMAL, JOINT, NOISE = range(4)
_GAIN = 1 + 1e-12
_SCRATCH = 3


@step(inline=True)
def score(rule: int, s: float, q: float) -> float:
    """Equations 14, 21 and 28 of Póczos and Lőrincz (2009)."""
    if rule == D_OPTIMAL:
        return s
    return (q + (rule == JOINT)) / (1 + s)


@step(math=FUSED)
def evaluate(forms: Floats, point: Floats) -> tuple[float, float]:
    """Fill in Sv and Qv, and return s and q."""
    s = q = 0.0
    size = point.shape[1]
    for a in range(size):
        point[1, a] = point[2, a] = 0.0
    for b in range(size):
        value = point[0, b]
        for a in range(size):
            point[1, a] += value * forms[0, b, a]
            point[2, a] += value * forms[1, b, a]
    for a in range(size):
        s += point[0, a] * point[1, a]
        q += point[0, a] * point[2, a]
    return s, q


@step(inline=True)
def _opposite(box: Floats, point: Floats, k: int) -> float:
    return box[HIGH, k] if point[0, k] == box[LOW, k] else box[LOW, k]


@step(math=FUSED, inline=True)
def _after_flip(forms: Floats, point: Floats, box: Floats, k: int, s: float, q: float) -> tuple[float, float]:
    change = _opposite(box, point, k) - point[0, k]
    s += change * (2 * point[1, k] + change * forms[0, k, k])
    q += change * (2 * point[2, k] + change * forms[1, k, k])
    return s, q


@step(math=FUSED, inline=True)
def _flip(forms: Floats, point: Floats, box: Floats, k: int) -> None:
    value = _opposite(box, point, k)
    change = value - point[0, k]
    point[0, k] = value
    for a in range(point.shape[1]):
        point[1, a] += change * forms[0, k, a]
        point[2, a] += change * forms[1, k, a]


@step
def enumerate_corners(rule: int, forms: Floats, point: Floats, box: Floats) -> None:
    """The best of all corners, visited in Gray-code order from the lowest."""
    inputs = box.shape[1]
    for k in range(inputs):
        point[0, k] = box[LOW, k]
    s, q = evaluate(forms, point)
    best, best_score = 0, score(rule, s, q)
    for count in range(1, 1 << inputs):
        k = 0
        while not count >> k & 1:
            k += 1
        s, q = _after_flip(forms, point, box, k, s, q)
        _flip(forms, point, box, k)
        if score(rule, s, q) > best_score * _GAIN:
            best, best_score = count ^ (count >> 1), score(rule, s, q)
    for k in range(inputs):
        point[0, k] = box[HIGH if best >> k & 1 else LOW, k]


@step
def search_corners(rule: int, forms: Floats, point: Floats, box: Floats) -> None:
    """From the corner nearest the point, take the best single flip until none improves."""
    inputs = box.shape[1]
    for k in range(inputs):
        point[0, k] = box[HIGH if 2 * point[0, k] > box[LOW, k] + box[HIGH, k] else LOW, k]
    s, q = evaluate(forms, point)
    for _ in range(100 * inputs):
        best, best_score = -1, score(rule, s, q) * _GAIN
        for k in range(inputs):
            flipped_s, flipped_q = _after_flip(forms, point, box, k, s, q)
            if score(rule, flipped_s, flipped_q) > best_score:
                best, best_score = k, score(rule, flipped_s, flipped_q)
        if best < 0:
            break
        s, q = _after_flip(forms, point, box, best, s, q)
        _flip(forms, point, box, best)


@step
def follow_signs(forms: Floats, point: Floats, box: Floats) -> None:
    """Send every input to the limit that the slope of s points at, until nothing moves."""
    for _ in range(100 * box.shape[1]):
        evaluate(forms, point)
        moved = False
        for k in range(box.shape[1]):
            value = box[HIGH if point[1, k] >= 0 else LOW, k]
            moved |= value != point[0, k]
            point[0, k] = value
        if not moved:
            break


@step
def _pull(table: Floats, point: Floats, k: int) -> float:
    """For a free input, its best value. For one at a limit, the way that it would go if freed."""
    total = 0.0
    for other in range(len(table)):
        if not point[_SCRATCH, other]:
            total -= table[k, other] * point[0, other]
    return total


@step
def minimise(forms: Floats, point: Floats, box: Floats) -> None:
    """The exact minimum of s over the box, by a primal active-set method. It overwrites the forms."""
    inputs = box.shape[1]
    table, free, target = forms[0], point[_SCRATCH], point[1]
    free[inputs] = 0.0
    for k in range(inputs):
        point[0, k], free[k] = box[REST, k], 0.0
    for k in range(inputs):
        if table[k, k] > 0:
            toggle(table, free, k)
    for _ in range(20 * inputs):
        blocked, share, limit = -1, 1.0, 0.0
        for k in range(inputs):
            target[k] = _pull(table, point, k) if free[k] else point[0, k]
            allowed = min(max(target[k], box[LOW, k]), box[HIGH, k])
            if allowed != target[k] and (allowed - point[0, k]) / (target[k] - point[0, k]) <= share:
                blocked, share, limit = k, (allowed - point[0, k]) / (target[k] - point[0, k]), allowed
        for k in range(inputs):
            point[0, k] += share * (target[k] - point[0, k])
        if blocked >= 0:
            point[0, blocked] = limit
            toggle(table, free, blocked)
            continue
        released, largest = -1, 0.0
        for k in range(inputs):
            if not free[k] and table[k, k] > 0:
                pull = _pull(table, point, k)
                inward = point[0, k] < box[HIGH, k] if pull > 0 else point[0, k] > box[LOW, k]
                if inward and pull * pull / table[k, k] > largest:
                    released, largest = k, pull * pull / table[k, k]
        if released < 0:
            break
        toggle(table, free, released)
