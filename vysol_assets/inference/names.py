"""Decides where the names in a phrase begin and end, from the model's tags and the phrase's capitals.

The model learned from news. Alone, it cuts "Tin Woodman" in two and leaves the "Mr." off "Mr. Kirwin".
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from vysol_assets.inference.phrases import PARTICLES, Lexicon, Phrase, is_title

# The columns of a phrase's tags: a row of probabilities for each word.
LABELS = ("O", "B-PER", "B-ORG", "B-LOC", "B-MISC", "I-PER", "I-ORG", "I-LOC", "I-MISC")
KINDS = ("Person", "Organization", "Location", "Other")

_LIKELY = 0.5
_CONFIDENT = 0.8
_SURE = 0.95
_PERSONAL = frozenset(["Mr", "Mrs", "Ms", "Mx", "Dr", "Prof", "Mme", "Mlle", "Miss", "Sir", "Madame", "Aunt", "Uncle"])


class NameFinder:
    """The names in one phrase."""

    def __init__(self, phrase: Phrase, words: Sequence[str], tags: NDArray[np.float32], lexicon: Lexicon) -> None:
        self._phrase, self._words, self._lexicon = phrase, words, lexicon
        self._named = 1 - tags[:, 0]
        self._begins, self._continues = tags[:, 1:5], tags[:, 5:]
        self._kinds = self._begins + self._continues

    def names(self) -> Iterator[tuple[int, int, str]]:
        """Each name's first word, the word after its last, and its kind."""
        joined: list[range] = []
        for part in self._parts():
            if joined and self._joins(joined[-1], part):
                part = range(joined.pop().start, part.stop)
            joined.append(part)
        for name in joined:
            if self._is_name(name):
                yield name.start, name.stop, self._kind(name)

    def _parts(self) -> Iterator[range]:
        """Runs of adjacent capitalized words, divided where one name plainly follows another."""
        for belongs, group in groupby(range(len(self._words)), self._belongs):
            if belongs:
                start, *rest = run = list(group)
                for index in rest:
                    if self._starts_anew(index):
                        yield range(start, index)
                        start = index
                yield range(start, run[-1] + 1)

    def _belongs(self, index: int) -> bool:
        word = self._words[index]
        if not self._lexicon.is_capitalized(word):
            return False
        if is_title(word) or word in _PERSONAL or self._named[index] > _LIKELY:
            return True
        if index == 0 and self._phrase.opens:
            return not self._lexicon.is_ordinary(word)
        return not (self._phrase.headline and word.endswith(("ed", "ing", "s")))

    def _starts_anew(self, index: int) -> bool:
        """As in "In Kansas Dorothy lived on a farm"."""
        before = self._words[index - 1]
        if is_title(before) or self._lexicon.is_word(before) or self._lexicon.is_word(self._words[index]):
            return False
        return bool(self._begins[index].max() > _SURE and self._kinds[index - 1].max() > _SURE)

    def _joins(self, left: range, right: range) -> bool:
        between = range(left.stop, right.start)
        link = [self._words[index] for index in between]
        if not link or not all(word.islower() or word == "&" for word in link):
            return False
        inside = self._continues[left.stop : right.start + 1].min(axis=0)
        if "and" in link or "for" in link:
            return bool(inside[KINDS.index("Organization")] > _SURE) and link != ["and", "the"]
        if inside.sum() > _LIKELY or set(link) <= PARTICLES - {"upon"}:
            return True
        # "Queen of Hearts" is one name; "Dorothy of Kansas" is two.
        head = self._words[left[-1]]
        plain_opening = self._phrase.opens and left.stop == 1 and self._named[0] < _LIKELY
        return link[0] == "of" and self._lexicon.is_word(head) and not (self._phrase.headline or plain_opening)

    def _is_name(self, name: range) -> bool:
        core = [index for index in name if not is_title(self._words[index]) and len(self._words[index]) > 1]
        if not core:
            return self._words[name.start] in ("C", "R") and bool(self._named[name.start] > _SURE)
        if all(self._words[index] in _PERSONAL for index in core):
            return False
        if self._is_addressed(name):
            return True
        strongest = self._named[core].max()
        if len(core) > 1:
            return bool(strongest > _LIKELY)
        return bool(strongest > (_SURE if self._lexicon.is_ordinary(self._words[core[0]]) else _CONFIDENT))

    def _is_addressed(self, name: range) -> bool:
        first = self._words[name.start]
        return len(name) > 1 and first != "MS" and first.removesuffix(".").title() in _PERSONAL

    def _kind(self, name: range) -> str:
        if self._is_addressed(name):
            return "Person"
        return KINDS[int(self._kinds[name.start : name.stop].sum(axis=0).argmax())]
