"""Whether a text is a story, and who tells it.

A tale that is told inside quotation marks has no narrator.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence

from vysol_assets.extractors.document import Name, Section
from vysol_assets.extractors.prose.dialogue import Dialogue, Named, is_addressed
from vysol_assets.extractors.prose.naming import Entity
from vysol_assets.extractors.prose.people import personal_name

_TELLING = re.compile(r" (?:I|my|me|you|said|could|him|her)\b")
_FIRST_PERSON = re.compile(r" (?:I|my) ")
_FEWEST_CALLS = 3


def is_story(visible: str, names: Sequence[Name]) -> bool:
    """It is about people, and has the small words of telling, which a biography lacks."""
    people, telling = sum(name.kind == "Person" for name in names), len(_TELLING.findall(visible))
    return 4 * people > len(names) and telling > max(12, len(visible) / 400)


class Narrators:
    """The one who says "I" in a chapter is addressed by name in its dialogue, and not spoken of outside it."""

    def __init__(self, visible: str, named: Named, sections: Sequence[Section], dialogue: Dialogue) -> None:
        self._starts = [0, *(section.start for section in sections if section.start)]
        self._called: defaultdict[Entity, Counter[int]] = defaultdict(Counter)
        self._told: defaultdict[Entity, Counter[int]] = defaultdict(Counter)
        own = Counter(self._chapter(i.start()) for i in _FIRST_PERSON.finditer(visible) if not dialogue.holds(i.end()))
        lengths = [end - start for start, end in zip(self._starts, [*self._starts[1:], len(visible)], strict=True)]
        self._personal = {chapter for chapter, count in own.items() if count > max(2, lengths[chapter] / 1000)}
        for name, entity in named:
            if entity.kind == "Person" and (chapter := self._chapter(name.start)) in self._personal:
                if not dialogue.holds(name.start):
                    self._told[entity][chapter] += 1
                elif is_addressed(visible, name.start, name.end, 0):
                    self._called[entity][chapter] += 1
        calls = Counter({entity: called.total() for entity, called in self._called.items() if self._is_unseen(entity)})
        self._calls = dict(calls.most_common(5))
        self._tellers = {chapter: self._teller(chapter) for chapter in self._personal}
        self._surnames = {parts[-1] for _, entity in named if len(parts := entity.key.split()) > 1}

    def at(self, offset: int) -> Entity | None:
        return self._tellers.get(self._chapter(offset))

    def same(self) -> list[tuple[str, str]]:
        """A surname and a given name, if the narrator of several chapters answers to both."""
        if len(self._calls) < 2:
            return []
        one, other, *_ = self._calls
        given, family = sorted((one, other), key=lambda entity: entity.key.split()[-1] in self._surnames)
        fits = [key.split()[-1] in self._surnames for key in (given.key, family.key)] == [False, True]
        short = all(len(personal_name(entity.name).parts) == 1 for entity in (given, family))
        titled = personal_name(family.name).gender
        together = len(self._called[one].keys() & self._called[other].keys()) > 1
        agree = not (titled and given.gender) or titled == given.gender
        return [(family.name, given.name)] if fits and short and together and agree else []

    def _chapter(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def _is_unseen(self, entity: Entity) -> bool:
        """Another narrator may speak of this one, but in fewer chapters."""
        called, told = self._called[entity], self._told[entity]
        unseen = sum(count > 2 * told[chapter] for chapter, count in called.items())
        seen = sum(count > max(1, called[chapter] / 2) for chapter, count in told.items())
        return called.total() >= _FEWEST_CALLS and unseen >= max(1, seen)

    def _teller(self, chapter: int) -> Entity | None:
        for chapters in ([chapter], [chapter - 1, chapter + 1]):
            if near := [one for one in self._calls if any(self._called[one][each] for each in chapters)]:
                best, *rivals = near
                chief = next(iter(self._calls))
                # A lesser one tells only the frame around the chief one's story.
                inside = best is not chief and min(self._called[chief]) <= chapter <= max(self._called[chief])
                clear = all(self._calls[best] >= 3 * self._calls[rival] for rival in rivals)
                unseen = self._told[best][chapter] <= max(1, self._called[best][chapter] / 2)
                return best if clear and unseen and not inside else None
        return None
