"""Which section of one text is which of another, when numbers, titles, order and words may all have changed."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from vysol_assets.retrieval.alignment import align, in_order, plain, unique_pairs

_ALIKE = 0.4  # the share of their word pairs that makes two sections one
_COMMON = 8  # sections, beyond which a pair of words tells none from another
_SAMPLE = 4000  # characters at each end of a section by which it is recognised


class Part(NamedTuple):
    """A section without its subsections, or a message."""

    start: int
    end: int
    words: int  # where its text begins, after its number
    number: str = ""
    title: str = ""
    path: str = ""
    titles: tuple[str, ...] = ("",)  # of those above it and its own, without case or accents


class Side:
    def __init__(self, text: str, parts: Sequence[Part]) -> None:
        self.text, self.parts = text, parts
        self.digests = [hash(plain(self.words(at))) for at in range(len(parts))]

    def words(self, at: int) -> str:
        return self.text[self.parts[at].words : self.parts[at].end]

    def is_bare(self, at: int) -> bool:
        return "\n" not in self.words(at).strip()

    def word_pairs(self, at: int) -> set[int]:
        text = self.words(at)
        sample = text if len(text) < 2 * _SAMPLE else text[:_SAMPLE] + text[-_SAMPLE:]
        words = sample.lower().split()
        return set(map(hash, pairwise(words if 20 * len(words) > len(sample) else sample)))  # as Chinese has no spaces


class Pairing:
    """The surest signs are used first."""

    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = old, new
        self.pairs: dict[int, int] = {}
        """From the old one's parts to the new one's."""
        self._take_unique(lambda side, at: (side.parts[at].titles, side.digests[at]))
        self._take_unique(lambda side, at: side.digests[at])
        self._take_unique(lambda side, at: side.parts[at].titles)
        self._take_aligned(lambda side, at: (side.parts[at].titles, side.digests[at]))
        self._take_in_turn(lambda side, at: None if side.is_bare(at) else side.digests[at])
        self._take_alike()
        self._take_unique(lambda side, at: side.parts[at].titles[-1] or side.parts[at].number)
        self._take_neighbours()

    def _left(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values())
        olds, news = range(len(self._old.parts)), range(len(self._new.parts))
        return [at for at in olds if at not in self.pairs], [at for at in news if at not in taken]

    def _take_unique(self, key: Callable[[Side, int], Hashable]) -> None:
        taken = set(self.pairs.values())
        keyed = ([(at, key(side, at)) for at in range(len(side.parts))] for side in (self._old, self._new))
        self.pairs |= {a: b for a, b in unique_pairs(*keyed) if a not in self.pairs and b not in taken}

    def _take_aligned(self, key: Callable[[Side, int], Hashable]) -> None:
        """Of equal ones, those that stand in the same place among the others."""
        taken, a, b = set(self.pairs.values()), 0, 0
        old, new = ([hash(key(side, at)) for at in range(len(side.parts))] for side in (self._old, self._new))
        for a_start, a_end, b_start, b_end in [*align(old, new), (len(old), 0, len(new), 0)]:
            equal = zip(range(a, a_start), range(b, b_start), strict=True)
            self.pairs |= {one: other for one, other in equal if one not in self.pairs and other not in taken}
            a, b = a_end, b_end

    def _take_in_turn(self, key: Callable[[Side, int], Hashable]) -> None:
        olds, news = self._left()
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at in news:
            waiting[key(self._new, at)].append(at)
        for at in olds:
            if (wanted := key(self._old, at)) is not None and waiting[wanted]:
                self.pairs[at] = waiting[wanted].popleft()

    def _take_alike(self) -> None:
        taken = set[int]()
        for _, a, b in sorted(self._likenesses()):
            if a not in self.pairs and b not in taken:
                self.pairs[a] = b
                taken.add(b)

    def _likenesses(self) -> Iterator[tuple[float, int, int]]:
        olds, news = ([at for at in left if not side.is_bare(at)] for side, left in self._sides_left())
        holders: dict[int, tuple[int, ...]] = {}
        for at in news if olds else ():
            for pair in self._new.word_pairs(at):
                holders[pair] = (*holders.get(pair, ())[:_COMMON], at)
        for a in olds if news else ():
            own = self._old.word_pairs(a)
            votes = Counter(b for pair in own if len(held := holders.get(pair, ())) <= _COMMON for b in held)
            for b, _ in votes.most_common(2):
                theirs = self._new.word_pairs(b)
                if (share := 2 * len(own & theirs) / (len(own) + len(theirs))) >= _ALIKE:
                    yield -share, a, b

    def _sides_left(self) -> Iterator[tuple[Side, list[int]]]:
        return zip((self._old, self._new), self._left(), strict=True)

    def _take_neighbours(self) -> None:
        """Between the same two others: those of one title, and then a bare heading, such as Void, by its number."""
        steady = in_order(sorted(self.pairs.items()))
        places = {self._old: [a for a, _ in steady], self._new: [b for _, b in steady]}

        def gap(side: Side, at: int) -> int:
            return bisect_left(places[side], at)

        self._take_in_turn(lambda side, at: (gap(side, at), side.parts[at].titles[-1]))
        numbered = ([(at, (gap(side, at), side.parts[at].number)) for at in left] for side, left in self._sides_left())
        for a, b in unique_pairs(*numbered):
            if (any if self._old.parts[a].number else all)((self._old.is_bare(a), self._new.is_bare(b))):
                self.pairs[a] = b
