"""Following a place from one state of a text into another."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import Prefix

from vysol_assets.retrieval.alignment import Hunk, Pieces, align, changed_pieces

_TELLING = 30  # characters, below which a sentence may recur by chance


def trace(old: str, new: str, start: int, end: int) -> tuple[int, int]:
    """Where a span's text is now or, if it has changed, what stands in its place, which may be nothing.

    A copy of it that was there before is never taken for it.
    """
    hunks, text = changed_pieces(Pieces(old, exact=True), Pieces(new, exact=True)), old[start:end]
    first = bisect_right(hunks, start, key=lambda hunk: hunk.old_end)
    after = bisect_left(hunks, end, key=lambda hunk: hunk.old_start)
    shift = hunks[first - 1].new_end - hunks[first - 1].old_end if first else 0
    if first >= after:
        return start + shift, end + shift
    lead, tail = max(0, hunks[first].old_start - start), max(0, end - hunks[after - 1].old_end)
    was = hunks[first].old_start - lead, hunks[after - 1].old_end + tail
    now = hunks[first].new_start - lead, hunks[after - 1].new_end + tail
    if old.count(text, *was) == new.count(text, *now):
        at = new.find(text, *now)
        for _ in range(old.count(text, was[0], start)):
            at = new.find(text, at + len(text), now[1])
        if at >= 0:
            return at, at + len(text)
    if new.count(text) >= old.count(text) and (at := _among_added(new, text, hunks)) >= 0:
        return at, at + len(text)
    return now


def _among_added(new: str, text: str, hunks: Sequence[Hunk]) -> int:
    at = new.find(text)
    while at >= 0:
        following = bisect_right(hunks, at, key=lambda hunk: hunk.new_end)
        if following < len(hunks) and hunks[following].new_start < at + len(text):
            break
        at = new.find(text, at + len(text))
    return at


def reach(other: str, headings: Sequence[int], text: str, bound: int) -> int:
    """How much of another state of a text answers to its first `bound` characters. In doubt, it is less.

    `headings` are where the other's sections start.
    """
    theirs, ours = Pieces(other), Pieces(text)
    within = bisect_right(ours.edges, bound) - 1
    hunks = [hunk for hunk in align(theirs.keys, ours.keys) if hunk.new_start < within]
    count = within + (hunks[-1].old_end - hunks[-1].new_end if hunks else 0)
    if hunks and hunks[-1].new_end >= within:
        # What was there before may run on into later chapters.
        first, after, replacing, _ = hunks[-1]
        heading = next((start for start in headings if start > theirs.edges[first]), len(other))
        end = min(theirs.edges[min(after, first + within - replacing)], heading)
    else:
        end = theirs.edges[count]
    end += Prefix.similarity(other[end:], text[ours.edges[within] : bound])
    begun = bisect_left(ours.edges, bound)
    later = set(ours.keys[begun:]).difference(
        ours.keys[:begun]
    )  # nor may it give what has since moved beyond the bound
    spans = zip(theirs.keys, pairwise(theirs.edges), strict=True)
    return min(end, next((start for key, (start, stop) in spans if key in later and stop - start > _TELLING), end))
