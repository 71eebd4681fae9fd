"""Sorting rows into series, and counting which of a series' rows are known at each."""

from hedgeprobe.kernels.jit import Floats, Ints, driver, step


@driver
def sort_into_groups(groups: Ints, next_place: Ints, order: Ints) -> None:
    """A stable counting sort. `next_place` starts as each group's offset."""
    for row in range(len(groups)):
        order[next_place[groups[row]]] = row
        next_place[groups[row]] += 1


@step
def _before_last_time(times: Floats, end: int) -> int:
    """How many of the first `end` rows are earlier than the last of them."""
    start = end
    while start > 0 and times[start - 1] == times[end - 1]:
        start -= 1
    return start


@driver
def count_known(offsets: Ints, all_times: Floats, cutoffs: Floats, delay: int, known: Ints) -> None:
    """Count the rows that are earlier than a row and no later than its cutoff, less `delay` distinct times.

    Times ascend within a series, and `cutoffs` may be empty. Going backwards keeps the counts in order even
    where the cutoffs are not, and never on the side of seeing too much.
    """
    for index in range(len(offsets) - 1):
        first = offsets[index]
        times = all_times[first : offsets[index + 1]]
        past = arrived = len(times)
        for _ in range(min(delay, len(times))):
            arrived = _before_last_time(times, arrived)
        for t in range(len(times) - 1, -1, -1):
            cutoff = cutoffs[first + t] if len(cutoffs) else times[t]
            while past > 0 and (times[past - 1] >= times[t] or times[past - 1] > cutoff):
                past, arrived = _before_last_time(times, past), _before_last_time(times, arrived)
            known[first + t] = arrived
