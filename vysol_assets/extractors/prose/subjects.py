"""Who each sentence speaks of: by name, by a pronoun whose owner is clear, or as "I"."""

import re
from typing import NamedTuple

from vysol_assets.extractors.prose.dialogue import Dialogue, Named, is_addressed
from vysol_assets.extractors.prose.layout import Sentence
from vysol_assets.extractors.prose.naming import Entity
from vysol_assets.extractors.prose.people import FEMALE, MALE

SLOT = "\x01"  # stands for a name or pronoun in a sentence's outline
_PLAIN = str.maketrans("’", "'", "*_[]")
_PRONOUN = re.compile(
    r"\b(?:[Hh](?:e|is|im|er)|[Ss]he|I|[Ww]e|[Mm]y|(?<![Ll]et )me|It|Its|They|Th(?:e|is) [a-z]+)\b"
    r"|[“”\"‘]|’(?<=[,.!?;—].)"
)
_GENDERS = {"he": MALE, "his": MALE, "him": MALE, "she": FEMALE, "her": FEMALE}
_POSSESSIVE = frozenset({"his", "her", "my", "its"})
# What may come before a subject: nothing, a conjunction, or an introductory phrase.
_LEAD = re.compile(
    r"(?:^\W*|[,;] |^(?:In|On|By|Since|From|After) [\w ]{0,16}\d |^Last \w+ )"
    r"(?:(?:[Bb]ut|[Aa]nd|[Tt]hen|[Ww]hen|As|Later|Now|So|Yesterday|Today) )?(?:[Tt]he )?[\"“]?$"
)
_INTRODUCTION = re.compile(
    r"(?:In|On|At|After|Before|During|Following|While|When|With|From|As|By|Since|Born|Although|[A-Z]\w+(?:ing|ed))\b"
)
_VERB = re.compile(r" (?!(?:and|or|in|on|of|at|to)\b)[a-z]")
_ASIDE = re.compile(r"\([^()]*\)|(?<=\b[A-Z])\.|(?<=\b[A-Z][a-z])\.|(?<=\bInc)\.")
_DEFINES = re.compile(
    r"[^.;!?]{0,200}?\b(?:is|was|are|were|has\sbeen)\s(?:an?|the|(?:one|part)\sof|located|best\sknown)\s([^.;]*)"
)
_SOMEONE_ELSE = re.compile(
    r"\b(?:[Aa]n?|[Tt]he|[Mm]y|[Hh]is|[Hh]er|[Oo]ur|[Tt]his) (?:\w+ )?(?:(man|boy|father|brother|son|husband|uncle|"
    r"gentleman|stranger)|woman|girl|mother|sister|daughter|wife|aunt|lady)\b(?!,? [A-Z])"
)
_AND = re.compile(r"(?:\s\([^()]*\))?\sand\s")
_ADDRESSES = re.compile(r"\b(?:[Yy]our?|[Dd]ear(?:est)?|my love)\b")
_LEAD_SECTION = 3000  # characters after an article's first sentence in which all is said of its subject


class Slot(NamedTuple):
    start: int
    end: int
    entity: Entity
    named: bool  # and not a pronoun
    owns: bool = False  # a possessive pronoun
    sure: bool = True  # enough to name a relation on


class Statement(NamedTuple):
    sentence: Sentence
    slots: list[Slot]
    outline: str  # its words, with a SLOT for each slot, and "'s" after a possessive pronoun's
    subject: int | None  # among the slots
    speaker: Entity | None
    quoted: bool  # it holds or continues direct speech
    defines: bool  # it opens an article by saying what its subject is
    topic: Entity | None  # the subject of the article in whose opening it stands


class Follower:
    """Reads a source's sentences in order, and keeps in mind whom they are about."""

    def __init__(self, visible: str, dialogue: Dialogue, *, story: bool) -> None:
        self._text, self._dialogue, self._story = visible, dialogue, story
        self._lead_ends = 0
        self._topic: Entity | None = None  # what the article is about
        self._nouns: set[str] = set()  # the words that define it, as in "the film"
        self._focus: dict[str, Entity | None] = {}  # in this paragraph, by gender; None where it is unclear
        self._quoted = False
        self._fresh = True  # no prose has come since the last heading

    def read(self, sentence: Sentence, named: Named, speaker: Entity | None) -> Statement | None:
        if sentence.role != "prose":
            if sentence.role == "heading":
                self._fresh, self._lead_ends = True, 0
            return None
        start = sentence.start
        if sentence.opens:
            self._focus, self._quoted = {}, False
            start += bool(sentence.voice and sentence.voice.quoted and self._text[start] in '“"')
        quoted = self._quoted
        slots = [Slot(name.start, name.end, entity, named=True) for name, entity in named]
        if slots and (speaker or quoted or _ADDRESSES.search(self._text, start, sentence.end)):
            slots = [
                slot
                for slot in slots
                if slot.entity.kind != "Person" or not is_addressed(self._text, slot.start, slot.end, sentence.start)
            ]
        defines = self._fresh and not self._story and self._takes_topic(sentence, slots)
        self._fresh = False
        slots = self._with_pronouns(start, sentence.end, slots, speaker)
        outline = self._outline(sentence, slots) if slots else ""
        subject = 0 if defines else _subject(outline)
        if subject is not None and slots[subject].named and slots[subject].entity.kind == "Person":
            self._focus.update(dict.fromkeys(_genders(slots[subject].entity), slots[subject].entity))
        self._lose_focus(sentence)
        quoted = quoted or self._quoted or "”" in outline or '"' in outline
        topic = self._topic if start < self._lead_ends else None
        return Statement(sentence, slots, outline, subject, speaker, quoted, defines, topic) if slots else None

    def _takes_topic(self, sentence: Sentence, slots: list[Slot]) -> bool:
        if (
            not slots
            or sentence.voice
            or self._text[sentence.start : slots[0].start].strip('*_"“[ ') not in ("", "The")
        ):
            return False
        rest = _ASIDE.sub("", self._text[slots[0].end : sentence.end])
        definition = None if rest.startswith(("'s", "’s")) else _DEFINES.match(rest)
        if definition:
            self._topic, self._nouns = slots[0].entity, set(re.findall(r"\w+", definition[1])[:12])
            self._lead_ends = sentence.end + _LEAD_SECTION
        return bool(definition)

    def _with_pronouns(self, start: int, end: int, named: list[Slot], speaker: Entity | None) -> list[Slot]:
        slots: list[Slot] = []
        waiting = named[::-1]
        for match in _PRONOUN.finditer(self._text, start, end):
            while waiting and waiting[-1].start < match.end():
                self._meet(waiting[-1].entity, leads=not slots)
                slots.append(waiting.pop())
            word = match[0].lower()
            if word in '“”"‘’':
                self._quoted = word in "“‘" or (word == '"' and not self._quoted)
            elif slots and slots[-1].end > match.start():
                continue
            elif self._quoted:
                if word == "my" and (owner := self._dialogue.speaker(match.start())):
                    slots.append(Slot(*match.span(), owner, named=False, owns=True, sure=True))
            else:
                entity, sure = self._owner(word, match.start(), slots, speaker)
                if entity:
                    slots.append(Slot(*match.span(), entity, named=False, owns=word in _POSSESSIVE, sure=sure))
        while waiting:
            self._meet(waiting[-1].entity, leads=not slots)
            slots.append(waiting.pop())
        return slots

    def _meet(self, entity: Entity, *, leads: bool) -> None:
        """Another person of the same gender makes a pronoun unclear, unless the article is about the first."""
        if entity.kind == "Person":
            for gender in _genders(entity):
                held = self._held(gender)
                if not held or held is not self._topic:
                    alone = entity.gender and (held is entity or gender not in self._focus)
                    self._focus[gender] = entity if leads or alone else None

    def _held(self, gender: str) -> Entity | None:
        topic = self._topic
        return self._focus.get(
            gender, topic if topic and topic.kind == "Person" and gender in _genders(topic) else None
        )

    def _owner(self, word: str, at: int, before: list[Slot], speaker: Entity | None) -> tuple[Entity | None, bool]:
        """Whom a pronoun means, after these slots of its sentence, and whether that is sure."""
        if word in ("i", "we", "my", "me"):
            return speaker, True
        if gender := _GENDERS.get(word):
            people = [slot for slot in before if slot.entity.kind == "Person" and gender in _genders(slot.entity)]
            if people and word in _POSSESSIVE and _AND.fullmatch(self._text, people[-1].end, at):
                return people[-1].entity, people[-1].sure  # "the son of Ivo and his wife"
            owner = self._held(gender)
            # A story's "he" passes from one to another with no warning.
            anchored = any(slot.named for slot in people) and (not self._story or bool(owner and owner.gender))
            anchored |= not self._story and (owner is self._topic or word not in _POSSESSIVE)
            return owner, anchored and all(slot.entity is owner for slot in people)
        noun = word.partition(" ")[2]
        if not before and self._topic and self._topic.kind != "Person" and (not noun or noun in self._nouns):
            return self._topic, True
        return None, False

    def _lose_focus(self, sentence: Sentence) -> None:
        """After "an old man", "he" may be someone with no name."""
        if any(self._focus.values()):
            for match in _SOMEONE_ELSE.finditer(self._text, sentence.start, sentence.end):
                gender = MALE if match[1] else FEMALE
                if self._focus.get(gender) is not self._topic:
                    self._focus[gender] = None

    def _outline(self, sentence: Sentence, slots: list[Slot]) -> str:
        pieces, done = [], sentence.start
        for slot in slots:
            pieces += [self._text[done : slot.start].replace(SLOT, " "), SLOT + "'s" * slot.owns]
            done = slot.end
        pieces.append(self._text[done : sentence.end].replace(SLOT, " "))
        return " ".join("".join(pieces).replace("[ ]", "☐").translate(_PLAIN).split())


def _genders(person: Entity) -> tuple[str, ...]:
    return (person.gender,) if person.gender else (MALE, FEMALE)


def _subject(outline: str) -> int | None:
    """The first slot if it stands where a subject does; or a later one, between an introduction and a verb."""
    at = -1
    for number in range(min(outline.count(SLOT), 5)):
        at = outline.index(SLOT, at + 1)
        if at > 160 or (number and not _INTRODUCTION.match(outline)):
            break
        placed = _VERB.match(outline, at + 1) if number else not outline.startswith("'s", at + 1)
        if placed and _LEAD.search(outline, 0, at):
            return number
    return None
