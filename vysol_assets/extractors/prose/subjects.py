"""Who each sentence speaks of: by name, by a pronoun whose owner is clear, or as "I"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.aliases import Entity
from vysol_assets.extractors.prose.layout import Sentence
from vysol_assets.extractors.prose.people import FEMALE, MALE

SLOT = "\x01"  # stands for a name or pronoun in a sentence's outline
_PRONOUN = re.compile(r"\b(?:[Hh](?:e|is|im|er)|[Ss]he|I|[Mm][ye]|[Ii]ts?|[Tt]hey|Th(?:e|is) [a-z]+)\b|[“”\"]")
_GENDERS = {"he": MALE, "his": MALE, "him": MALE, "she": FEMALE, "her": FEMALE}
_POSSESSIVE = frozenset({"his", "her", "my", "its"})
# What may come before a subject: nothing, a conjunction, or an introductory phrase.
_LEAD = re.compile(
    r"(?:^[\W_]*|[,;] |^(?:In|On|By|Since|From|After) [\w ]{0,16}\d |^Last \w+ )"
    r"(?:(?:[Bb]ut|[Aa]nd|[Tt]hen|[Ww]hen|As|Later|Now|So|Yesterday|Today) )?(?:[Tt]he )?\W{0,2}$"
)
_LISTED = re.compile(rf"{SLOT}(?:,| and|, and) (?:the )?$")
DEFINES = re.compile(r"[^.;!?]{0,200}? (?:is|was|are|were) (?:an?|the|one of) ([^.;]*)")
_SOMEONE_ELSE = re.compile(
    r"\b(?:[Aa]n?|[Tt]he|[Mm]y|[Hh]is|[Hh]er|[Oo]ur|[Tt]his) (?:\w+ )?(?:(man|boy|father|brother|son|husband|uncle|"
    r"gentleman|stranger)|woman|girl|mother|sister|daughter|wife|aunt|lady)\b(?!,? [A-Z])"
)
_CALLED = re.compile(r"(?:^\W*|[,!—-] ?|\b(?i:hi|hey|hello|thanks|you|dear|dearest|morning|night|bye|wow|congrats) )$")


class Slot(NamedTuple):
    start: int
    end: int
    entity: Entity
    named: bool  # and not a pronoun
    owns: bool = False  # a possessive pronoun


class Statement(NamedTuple):
    sentence: Sentence
    slots: list[Slot]
    outline: str  # its words, with a SLOT for each slot, and "'s" after a possessive pronoun's
    subject: int | None  # among the slots
    speaker: Entity | None
    quoted: bool  # it holds or continues direct speech
    defines: bool  # it opens an article by saying what its subject is


class Follower:
    """Reads a source's sentences in order, and keeps in mind whom they are about."""

    def __init__(self, visible: str) -> None:
        self._text = visible
        self._topic: Entity | None = None  # what the article is about
        self._nouns: set[str] = set()  # the words that define it, as in "the film"
        self._focus: dict[str, Entity | None] = {}  # by gender; None where it is unclear
        self._quoted = False
        self._fresh = True

    def read(self, sentence: Sentence, named: Sequence[tuple[Name, Entity]], speaker: Entity | None) -> Statement | None:
        if sentence.role != "prose":
            self._fresh |= sentence.role == "heading"
            return None
        start = sentence.start
        if sentence.opens:
            self._focus, self._quoted = {}, False
            if sentence.voice and not sentence.voice.chat and self._text[start] in '“"':
                start += 1  # a quoted letter opens every paragraph so
        slots = [Slot(name.start, name.end, entity, named=True) for name, entity in named]
        quoted = self._quoted
        if sentence.voice and (sentence.voice.chat or slots):
            slots = [slot for slot in slots if not self._is_called(slot, sentence)]
        defines = self._fresh and self._takes_topic(sentence, slots)
        self._fresh = False
        slots = list(self._with_pronouns(start, sentence, slots, speaker))
        if not slots:
            self._lose_focus(sentence)
            return None
        outline = self._outline(sentence, slots)
        subject = 0 if defines else _subject(outline)
        if subject is not None and (entity := slots[subject].entity).kind == "Person" and slots[subject].named:
            self._focus.update(dict.fromkeys([entity.gender] if entity.gender else [MALE, FEMALE], entity))
        self._lose_focus(sentence)
        quoted = quoted or self._quoted or any(mark in outline for mark in '”"')
        return Statement(sentence, slots, outline, subject, speaker, quoted, defines)

    def _is_called(self, slot: Slot, sentence: Sentence) -> bool:
        """As in "Thanks, Ana!", which says nothing of her."""
        if slot.entity.kind != "Person" or self._text[slot.end : slot.end + 1] not in ",.!?\n":
            return False
        before = self._text[sentence.start : slot.start]
        return bool(_CALLED.search(before[-12:] if len(before) < 12 else "x" + before[-12:])) and not _INTRODUCED.search(before[-30:])

    def _takes_topic(self, sentence: Sentence, slots: list[Slot]) -> bool:
        if not slots or sentence.voice or self._text[sentence.start : slots[0].start].strip('*_"“[ ') not in ("", "The"):
            return False
        rest = re.sub(r"\([^()]*\)|(?<=\b[A-Z])\.|(?<=\b[A-Z][a-z])\.", "", self._text[slots[0].end : sentence.end])
        definition = DEFINES.match(" ".join(rest.split()).join("  "))
        if definition and not rest.startswith(("'s", "’s")):
            self._topic, self._nouns = slots[0].entity, set(re.findall(r"\w+", definition[1])[:12])
            return True
        return False

    def _with_pronouns(self, start: int, sentence: Sentence, named: list[Slot], speaker: Entity | None) -> Iterator[Slot]:
        at, first = 0, True
        for match in _PRONOUN.finditer(self._text, start, sentence.end):
            while at < len(named) and named[at].start < match.end():
                self._meet(named[at], leads=first)
                yield named[at]
                at, first = at + 1, False
            word = match[0].lower()
            if word in '“”"':
                self._quoted = word == "“" or (word == '"' and not self._quoted)
            elif not self._quoted and not (at and named[at - 1].end > match.start()):
                if entity := self._owner(word, speaker, first and _leads(self._text, sentence.start, match.start())):
                    yield Slot(*match.span(), entity, named=False, owns=word in _POSSESSIVE)
                    first = False
        for slot in named[at:]:
            self._meet(slot, leads=first)
            first = False
            yield slot

    def _meet(self, slot: Slot, *, leads: bool) -> None:
        """Another person of the same gender makes a pronoun unclear, unless the article is about the first."""
        entity = slot.entity
        if entity.kind == "Person":
            for gender in [entity.gender] if entity.gender else [MALE, FEMALE]:
                held = self._focus.get(gender, self._topic if self._is_topic(gender) else entity)
                if leads and (held is not self._topic or not held):
                    self._focus[gender] = entity
                elif held is not self._topic or not held:
                    self._focus[gender] = entity if held is entity and entity.gender else None

    def _is_topic(self, gender: str) -> bool:
        return bool(self._topic and self._topic.kind == "Person" and self._topic.gender in (gender, ""))

    def _owner(self, word: str, speaker: Entity | None, leads: bool) -> Entity | None:
        if word in ("i", "my", "me"):
            return speaker
        if gender := _GENDERS.get(word):
            return self._focus.get(gender, self._topic if self._is_topic(gender) else None)
        if leads and self._topic and self._topic.kind != "Person":
            noun = word.partition(" ")[2]
            return self._topic if not noun or noun in self._nouns else None
        return None

    def _lose_focus(self, sentence: Sentence) -> None:
        """After "an old man", "he" may be someone with no name."""
        if self._focus:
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
        return " ".join("".join(pieces).translate(_PLAIN).split())


_PLAIN = str.maketrans("’", "'", "*_[]")
_INTRODUCED = re.compile(r"\b(?:[Mm]y|[Oo]ur|[Hh]is|[Hh]er) (?:\w+ ){0,2}\w+, $")


def _leads(text: str, start: int, at: int) -> bool:
    return at - start < 120 and bool(_LEAD.search(text[start:at]))


def _subject(outline: str) -> int | None:
    """The first slot that stands where a subject does, before a word that could be its verb."""
    at = -1
    for number in range(min(outline.count(SLOT), 5)):
        at = outline.index(SLOT, at + 1)
        before, after = outline[:at], outline[at + 1 : at + 4]
        if at < 160 and _LEAD.search(before) and not after.startswith("'s"):
            if not number or not _LISTED.search(before) or (after[1:2].islower() and after not in (" an", " in", " on")):
                return number if not number or _INTRODUCTION.match(outline) else None
    return None


_INTRODUCTION = re.compile(
    r"(?:In|On|At|After|Before|During|Following|While|When|With|From|As|By|Since|Born|Although|[A-Z]\w+(?:ing|ed))\b"
)
