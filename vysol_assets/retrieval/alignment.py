"""Where two sequences, or two texts, differ. Time and memory grow in step with their length."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

_WINDOW = 4096  # items a side that are aligned exactly, which takes the square of this in bits
_PIECE_END = re.compile(r"[.!?|]\s+|[。！？]\s*|\n\s*\n\s*")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+(?:[.'’-][^\W{_UNSPACED}]+)*|\S")
_FEWEST_KEPT = 0.35  # of two stretches' words, below which what they share is chance
_BRIDGE = 4  # characters that stayed, and are too few to part two changes


class Hunk(NamedTuple):
    """A stretch of the old, and what stands in its place in the new. Either may be empty."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unique_pairs(old: Iterable[tuple[int, Hashable]], new: Iterable[tuple[int, Hashable]]) -> list[tuple[int, int]]:
    """The places of the keys that each side has once, in the order of the old."""

    def once(keyed: Iterable[tuple[int, Hashable]]) -> dict[Hashable, int]:
        places: dict[Hashable, int] = {}
        for at, key in keyed:
            places[key] = -1 if key in places else at
        return places

    theirs = once(new)
    return [(at, theirs[key]) for key, at in once(old).items() if at >= 0 and theirs.get(key, -1) >= 0]


def in_order(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most of these sorted pairs whose second places rise too."""
    lowest: list[int] = []
    ranks = []
    for _, place in pairs:
        ranks.append(rank := bisect_left(lowest, place))
        lowest[rank : rank + 1] = [place]
    kept: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(lowest) - len(kept) - 1:
            kept.append(pair)
    return kept[::-1]


def align(old: Sequence[int], new: Sequence[int]) -> list[Hunk]:
    """In order. Long ones are first pinned by what each has once, and then compared a window at a time."""
    pins = in_order(unique_pairs(enumerate(old), enumerate(new))) if max(len(old), len(new)) > _WINDOW else []
    hunks: list[Hunk] = []
    for (a, b), (a_end, b_end) in pairwise([(-1, -1), *pins, (len(old), len(new))]):
        for hunk in _between(old, new, a + 1, a_end, b + 1, b_end):
            touches = hunks and hunks[-1].old_end == hunk.old_start
            last = hunks.pop() if touches else hunk
            hunks.append(Hunk(last.old_start, hunk.old_end, last.new_start, hunk.new_end))
    return hunks


def _between(old: Sequence[int], new: Sequence[int], a: int, a_end: int, b: int, b_end: int) -> Iterator[Hunk]:
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    while a < a_end and b < b_end:
        is_last = max(a_end - a, b_end - b) <= _WINDOW
        steps = Indel.opcodes(old[a : min(a + _WINDOW, a_end)], new[b : min(b + _WINDOW, b_end)])
        # What a window's edge cuts off distorts its far half, so that is left for the next.
        for step in steps:
            if step.tag != "equal":
                yield Hunk(a + step.src_start, a + step.src_end, b + step.dest_start, b + step.dest_end)
            elif not is_last and max(step.src_end, step.dest_end) > _WINDOW // 2:
                break
        a, b = a + step.src_end, b + step.dest_end
    if a < a_end or b < b_end:
        yield Hunk(a, a_end, b, b_end)


class Pieces:
    """A text cut after its sentences, paragraphs and table cells. Unless `exact`, white space makes no difference."""

    def __init__(self, text: str, *, exact: bool = False) -> None:
        self.edges = array("q", [0])
        self.edges.extend(end.end() for end in _PIECE_END.finditer(text))
        self.edges.extend([len(text)] if self.edges[-1] < len(text) else [])
        pieces = (text[start:end] for start, end in pairwise(self.edges))
        self.keys = [hash(piece if exact else plain(piece)) for piece in pieces]


def plain(text: str) -> str:
    return " ".join(text.split())


def changed_pieces(old: Pieces, new: Pieces) -> list[Hunk]:
    """By their offsets in the texts."""
    hunks = align(old.keys, new.keys)
    return [Hunk(old.edges[a], old.edges[a_end], new.edges[b], new.edges[b_end]) for a, a_end, b, b_end in hunks]


def changed_words(old: str, new: str) -> Iterator[Hunk]:
    """By their offsets. Lines that are only wrapped anew have not changed."""
    for hunk in changed_pieces(Pieces(old), Pieces(new)):
        theirs, ours = _Words(old, hunk.old_start, hunk.old_end), _Words(new, hunk.new_start, hunk.new_end)
        found = align(theirs.keys, ours.keys)
        kept = len(theirs.keys) - sum(each.old_end - each.old_start for each in found)
        if found and kept < _FEWEST_KEPT * min(len(theirs.keys), len(ours.keys)):
            found = [Hunk(found[0].old_start, found[-1].old_end, found[0].new_start, found[-1].new_end)]
        joined: list[Hunk] = []
        for each in found:
            is_near = joined and theirs.size(joined[-1].old_end, each.old_start) <= _BRIDGE
            first = joined.pop() if is_near else each
            joined.append(Hunk(first.old_start, each.old_end, first.new_start, each.new_end))
        yield from (Hunk(*theirs.span(a, a_end), *ours.span(b, b_end)) for a, a_end, b, b_end in joined)


class _Words:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._start, self._starts, self._ends, self.keys = start, array("q"), array("q"), array("q")
        for word in _WORD.finditer(text, start, end):
            self._starts.append(word.start())
            self._ends.append(word.end())
            self.keys.append(abs(hash(word[0])))  # rapidfuzz takes no array with a negative

    def span(self, first: int, after: int) -> tuple[int, int]:
        """With no words, it lies just behind the one before."""
        if first < after:
            return self._starts[first], self._ends[after - 1]
        return (self._ends[first - 1],) * 2 if first else (self._start,) * 2

    def size(self, first: int, after: int) -> int:
        start, end = self.span(first, after)
        return end - start
