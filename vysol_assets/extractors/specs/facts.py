"""The facts of technical text: references, requirements, and the first statement that joins two things."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import MENTIONED_WITH, Link, Mention, Stretches
from vysol_assets.extractors.specs.glossary import is_glossary
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.requirements import (
    Requirement,
    is_condition,
    opens_with,
    requirements,
    uses_capitals,
)
from vysol_assets.extractors.specs.view import ASIDE, paragraphs, sentences

_ITEM = re.compile(r"(?:[-*+•]|\(?\w{1,4}\)|\d{1,2}\.)\s|\d>|-[a-z]")
_ASIDE = re.compile(rf"\W{{0,4}}(?:{ASIDE})")
_CAPTION = re.compile(r"\W{0,4}(?:Figure|Table)\s\S*\d\S*[:\t]")
_IS = re.compile(r"[`*]{0,3}\s(?:\w+\s)?(?:(?:is|are)\s(?:an?|the|used)|means|refers|identifies|indicates|contains)\s")
SAYS_WHAT = 3  # the rank of "The AMF is the ..."
_SENTENCE_END = re.compile(r"[.。][\W]{0,3}$")


class Facts:
    def __init__(
        self,
        view: str,
        outline: Outline,
        mentions: Sequence[Mention],
        references: Sequence[Mention],
        meanings: Sequence[tuple[int, int, str]],
    ) -> None:
        """`meanings` are the stretches that define a key, where "This MUST be" speaks of it. All are in order."""
        self._view, self._outline = view, outline
        self._mentions, self._references, self._meanings = mentions, references, meanings
        self._capitals = uses_capitals(view)
        self._uses = Counter(mention.key for mention in mentions)
        self.telling: dict[str, tuple[int, int, int]] = {}
        """For each key, the sentence that best says what it is, after its rank."""
        self._joined: set[frozenset[str]] = set()
        self._lead: Requirement | None = None  # of the list that is being read

    def of(self, parts: Stretches) -> Iterator[Link]:
        for part in parts:
            for first, last in paragraphs(self._view, *part):
                if _CAPTION.match(self._view, first):
                    continue
                is_aside = _ASIDE.match(self._view, first) is not None
                if not (is_aside or _ITEM.match(self._view, first)):
                    self._lead = None
                for start, end in sentences(self._view, first, last):
                    triples = dict.fromkeys(self._triples(start, end, is_aside))
                    yield from (Link(*triple, start, end) for triple in triples if triple[0] != triple[2])

    def _triples(self, start: int, end: int, is_aside: bool) -> list[tuple[str, str, str]]:
        here, mentions = self._outline.key_at(start), _within(self._mentions, start, end)
        found = [(here, "REFERS_TO", reference.key) for reference in _within(self._references, start, end)]
        binding = [] if is_aside else self._requirements(start, end, mentions)
        if binding and not self._capitals and is_glossary(self._outline, self._outline.at(start)):
            binding = [each for each in binding if each.relation != "MAY"]  # "a cell on which a UE may camp" describes
        for relation, subject, about, _ in binding:
            is_this = not subject or self._view.endswith(("This ", "this "), start, subject.start)
            if bound := (is_this and self._defined_at(subject.start if subject else start)) or (
                subject.key if subject else ""
            ):
                found.append((bound, relation, about.key if about and about.key != bound else here))
            elif mentions:
                found.append((here, "CONSTRAINS", self._rarest(mentions[:3])))
        is_whole = _SENTENCE_END.search(self._view, max(start, end - 4), end) is not None
        is_subject = is_whole and bool(mentions) and opens_with(self._view, start, mentions[0])
        for mention in mentions:
            rank = int(is_whole)
            if is_subject and mention is mentions[0]:
                rank = SAYS_WHAT if _IS.match(self._view, mention.end) else 2
            if rank > self.telling.get(mention.key, (-1,))[0] and end - start > mention.end - mention.start + 10:
                self.telling[mention.key] = rank, start, end
        if is_subject and not binding:
            found += self._statement(mentions)
        return found

    def _requirements(self, start: int, end: int, mentions: Sequence[Mention]) -> list[Requirement]:
        found = list(requirements(self._view, start, end, mentions, self._capitals))
        if found:
            self._lead = found[-1] if found[-1].opens_list else self._lead if _ITEM.match(self._view, start) else None
            return [requirement for requirement in found if requirement.object or not requirement.opens_list]
        if self._lead and _ITEM.match(self._view, start):
            subject = self._lead.subject
            about = next((mention for mention in mentions if not subject or mention.key != subject.key), None)
            return [] if is_condition(self._view, start) else [self._lead._replace(object=about)]
        return []

    def _statement(self, mentions: Sequence[Mention]) -> list[tuple[str, str, str]]:
        """A specification names several things in every sentence: this joins the subject to the rarest, once."""
        subject = mentions[0]
        others = [each for each in mentions[1:4] if each.key != subject.key and each.start - subject.end > 2]
        if not others or (pair := frozenset((subject.key, other := self._rarest(others)))) in self._joined:
            return []
        self._joined.add(pair)
        return [(subject.key, MENTIONED_WITH, other)]

    def _rarest(self, mentions: Sequence[Mention]) -> str:
        return min((mention.key for mention in mentions), key=self._uses.__getitem__)

    def _defined_at(self, offset: int) -> str:
        after = bisect_right(self._meanings, offset + 2, key=lambda meaning: meaning[0])
        return self._meanings[after - 1][2] if after and offset < self._meanings[after - 1][1] else ""


def _within(mentions: Sequence[Mention], start: int, end: int) -> Sequence[Mention]:
    first, last = (bisect_left(mentions, edge, key=lambda mention: mention.start) for edge in (start, end))
    return mentions[first:last]
