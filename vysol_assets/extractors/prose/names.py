"""Decides where the names in a phrase begin and end, from the model's tags and the way the text uses the phrase.

The model learned from news. Alone, it cuts "Tin Woodman" in two, leaves the "Mr." off "Mr. Kirwin", and takes no
notice of "the Queen".
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vysol_assets.extractors.prose.phrases import Lexicon, is_title
from vysol_assets.extractors.prose.words import IMPERATIVES, PARTICLES, PERSONAL, POSTS, RANKS, ROLES

# The columns of a phrase's tags: a row of probabilities for each word.
LABELS = ("O", "B-PER", "B-ORG", "B-LOC", "B-MISC", "I-PER", "I-ORG", "I-LOC", "I-MISC")
KINDS = ("Person", "Organization", "Location", "Other")
_PERSON, _ORGANIZATION, _LOCATION = range(3)

_POSSIBLE = 0.2
_LIKELY = 0.5
_CONFIDENT = 0.8
_SURE = 0.95


class Usage(NamedTuple):
    """A phrase, and why its capitals may mean nothing. Occurrences alike in these share one verdict."""

    words: tuple[str, ...]
    opens: bool = False
    headline: bool = False


class Evidence(NamedTuple):
    tags: NDArray[np.float32]
    speaks: bool
    mid_sentence: bool
    recurs: bool  # the text has it more than once after "the", where nothing else explains the capital


class Name(NamedTuple):
    first: int
    last: int
    kind: str


class NameFinder:
    """The names in one phrase."""

    def __init__(self, usage: Usage, evidence: Evidence, lexicon: Lexicon) -> None:
        self._usage, self._words, self._evidence, self._lexicon = usage, usage.words, evidence, lexicon
        self._named = 1 - evidence.tags[:, 0]
        self._begins, self._continues = evidence.tags[:, 1:5], evidence.tags[:, 5:]
        self._kinds = self._begins + self._continues

    def names(self) -> list[Name]:
        joined: list[range] = []
        for part in self._parts():
            if joined and self._joins(joined[-1], part):
                part = range(joined.pop().start, part.stop)
            joined.append(part)
        return [Name(name.start, name.stop, self._kind(name)) for name in joined if self._is_name(name)]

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
        if is_title(word) or word in PERSONAL:
            return True
        if word in RANKS:
            return True
        if index == 0 and self._usage.opens and word in IMPERATIVES:
            return False
        if self._usage.headline:
            verb = word.endswith("ed") and self._lexicon.is_ordinary(word)
            return bool(self._named[index] > _LIKELY) and not verb
        if index == 0 and self._usage.opens:
            continued = self._named[0] > _POSSIBLE and self._continues[1:2].sum() > _CONFIDENT
            return bool(continued or self._named[0] > (_LIKELY if self._lexicon.is_ordinary(word) else _POSSIBLE))
        return True

    def _starts_anew(self, index: int) -> bool:
        """As in "In Kansas Dorothy lived on a farm"."""
        pair = self._words[index - 1 : index + 1]
        if is_title(pair[0]) or any(map(self._lexicon.is_word, pair)):
            return False
        after_place = self._kinds[index - 1, _LOCATION] > _CONFIDENT and self._kinds[index, _PERSON] > _POSSIBLE
        return bool(after_place or (self._begins[index].max() > _SURE and self._kinds[index - 1].max() > _SURE))

    def _joins(self, left: range, right: range) -> bool:
        link = self._words[left.stop : right.start]
        if not link or not all(word.islower() or word == "&" for word in link):
            return False
        inside = self._continues[left.stop : right.start + 1].min(axis=0)
        if link[0][0] in "'’":  # "King's Cross" is one name, "Dorothy's Toto" two
            return len(link) == 1 and bool(self._words[left.start] == "St." or inside.sum() - inside[_PERSON] > _LIKELY)
        if "and" in link or "for" in link:
            return bool(inside[_ORGANIZATION] > _SURE) and link != ("and", "the")
        if inside.sum() > _LIKELY or set(link) <= PARTICLES:
            return True
        # "Queen of Hearts" is one name; "Dorothy of Kansas" is two, and "Director of Acme" a post and a name.
        head = self._words[left[-1]]
        return link[0] == "of" and self._lexicon.is_word(head) and head not in POSTS and not self._usage.headline

    def _is_name(self, name: range) -> bool:
        words = self._words[name.start : name.stop]
        if all(is_title(word) or word in PERSONAL or len(word) == 1 for word in words):
            return words in (("C",), ("R",)) and bool(self._named[name.start] > _SURE)
        if self._is_person(name):
            return len(words) > 1 or words[0] not in ROLES
        if self._evidence.recurs and len(name) == len(self._words):
            return True
        if self._evidence.mid_sentence and any(map(self._lexicon.is_coined, words)):
            return True
        strongest = self._named[name.start : name.stop].max()
        if len(name) > 1:
            return bool(strongest > _LIKELY)
        if self._lexicon.is_ordinary(words[0]):
            return bool(strongest > _SURE)
        return bool(strongest > (_CONFIDENT if self._lexicon.is_word(words[0]) else _LIKELY))

    def _is_person(self, name: range) -> bool:
        return _is_addressed(self._words[name.start : name.stop]) or (
            self._evidence.speaks and len(name) == len(self._words)
        )

    def _kind(self, name: range) -> str:
        if self._is_person(name):
            return "Person"
        votes = self._kinds[name.start : name.stop].sum(axis=0)
        return KINDS[int(votes.argmax())] if votes.max() > _LIKELY else "Other"


def _is_addressed(words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0] != "MS" and words[0].removesuffix(".").title() in PERSONAL
