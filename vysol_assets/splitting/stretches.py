"""Sets of places in a text, as starts and ends in order, none overlapping."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter


def merged(stretches: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same places, with those that touch as one."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(stretches):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


def outside(stretches: Sequence[tuple[int, int]], length: int) -> list[tuple[int, int]]:
    """The rest of a text of this length."""
    edges = [0, *(edge for stretch in stretches for edge in stretch), length]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def covers(stretches: Sequence[tuple[int, int]], offset: int) -> bool:
    return overlaps(stretches, offset, offset + 1)


def overlaps(stretches: Sequence[tuple[int, int]], start: int, end: int) -> bool:
    after = bisect_right(stretches, end - 1, key=itemgetter(0))
    return after > 0 and start < stretches[after - 1][1]
