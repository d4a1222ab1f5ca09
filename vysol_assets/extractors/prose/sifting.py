"""Mends the model's names with what the whole source shows: the model saw one episode at a time."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.extents import NATIONALITIES, NOUN, completed, divided
from vysol_assets.extractors.prose.layout import Sentence
from vysol_assets.extractors.prose.marks import overlay
from vysol_assets.extractors.prose.people import gender_of
from vysol_assets.extractors.prose.voices import MACHINES
from vysol_assets.extractors.prose.words import HIDDEN, PERSONAL, RANKS, word_set

_CHATTER = word_set(
    "afaik aha ahh asap aw aww awww brb btw bye cheers congrats congratulations fwiw fyi gosh ha haha hahaha hey hiya "
    "hmm idk iirc imho imo lgtm lmao lol nah nope omg ooh oof oops ouch phew pls ps sorry tbh thx tldr ttyl ugh whoa "
    "woah woohoo wow wtf yay yeah yep yikes yo yup"
)
_PEOPLE = re.compile(r"[A-Z][\w-]{2,}(?:an|ish|ese|ic|ist|men)s?")
_OF_A_STORYS_PEOPLE = 20
_NO_NAME = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|Esq|Jr|Sr|Inc|Ltd|Sir|Madam|Ma['’]am|Majesty|Highness|Lordship"
    r"|Ladyship|Mom|Mum|Dad|Mamm?a|Papa|Grandma|Grandpa|Mother|Father|Signora?|Monsieur|Co|[AP]\.M\.|North|South|East|West"
)
_PERSON_BEFORE = re.compile(
    r"(?:\b(?i:ask|asked|thanks?|ping|cc|hi|hey|dear|colleague|friend|boss|manager|am|name is),? |@|I['’]m )$"
)
_PERSON_AFTER = re.compile(
    r" (?:sa(?:ys|id)|ask(?:s|ed)|wrote|told|thinks|want(?:s|ed)|suggested|mentioned|reviewed|approved|prefers|and I)\b"
    r"|[^.!?\n]{0,80}\b(?:he|she|his|her|him)\b"
)
_LOWER_CASE_WORD = re.compile(r" ([a-z]{2,20})\b")
_CAPITALIZED = re.compile(r"[A-Z](?<![\w.'’-].)[\w]++(?:(?:-| |\r?\n)[A-Z]\w*+){0,5}+(?!['’]t\b|-\w)")
_LABEL = re.compile(r"(?:[-*+•]\s+|\d{1,3}[.)]\s+)?\*\*[^*\n]{1,60}(?::\*\*|\*\*(?::| [-–—] |$))\s?")
_MARKS = " \t\r\n\"'“‘(_*>-—"


def sift(
    visible: str, names: Sequence[Name], sentences: Sequence[Sentence], speakers: set[str], *, story: bool
) -> list[Name]:
    """Takes away what only looks like a name, completes what was cut short, and adds what was missed."""
    starts = [sentence.start for sentence in sentences]
    placed = [
        (name, sentences[bisect_right(starts, name.start) - 1]) for name in completed(visible, divided(visible, names))
    ]
    opens = [_opens(visible, name, sentence) for name, sentence in placed]
    inside = Counter(
        name.text for (name, at), first in zip(placed, opens, strict=True) if not first and at.role != "heading"
    )
    in_prose = {name.text for name, at in placed if at.role == "prose"} | speakers
    ordinary = _CHATTER | set(_LOWER_CASE_WORD.findall(visible))
    counts = Counter(name.text for name in names)
    kept = []
    for (name, sentence), first in zip(placed, opens, strict=True):
        head, _, rest = name.text.partition(" ")
        unproven = first and name.text not in inside and name.text not in speakers
        if rest and name.text not in speakers and head not in PERSONAL and head not in RANKS:
            greets = rest in speakers and visible[name.end : name.end + 1] in ",.!?"
            if head.lower() in _CHATTER or (unproven and (greets or (head.lower() in ordinary and inside[rest] > 1))):
                start = visible.find(rest.split()[0], name.start + len(head), name.end)
                name, unproven = Name(max(start, name.start), name.end, rest, name.kind), False
        if (name.text.lower() in _CHATTER and name.text not in speakers) or _NO_NAME.fullmatch(name.text):
            continue
        if unproven and not rest and name.text not in speakers and _is_exclaimed(visible, name, sentence, ordinary):
            continue
        if unproven and rest and _is_label(visible, name, sentence, ordinary):
            continue
        if counts[name.text] < 3 and name.text.lower() in ordinary and _is_plain_word(visible, name):
            continue
        if (story and _is_nation(name, counts[name.text])) or (
            speakers and name.text in NATIONALITIES and NOUN.match(visible, name.end)
        ):
            continue
        if name.text in in_prose or _stands_alone(visible, name, sentence):
            kept.append(name)
    kept = overlay(kept, _missed(visible, kept, ordinary))
    return _without_false_people(visible, kept) if MACHINES & speakers and HIDDEN in visible else kept


def _opens(text: str, name: Name, sentence: Sentence) -> bool:
    label = _LABEL.match(text, sentence.start, sentence.end)
    if label and name.start <= label.end():
        return True
    before = text[max(sentence.start, name.start - 12) : name.start]
    return not before.strip(_MARKS) or before.endswith(("“", "‘", '"', ". ", "! ", "? "))


def _is_exclaimed(text: str, name: Name, sentence: Sentence, ordinary: frozenset[str]) -> bool:
    """Of a word that is never seen but at a sentence's start, where any word has a capital."""
    after = text[name.end : name.end + 1]
    talk = bool(sentence.voice and sentence.voice.chat)
    return name.text.lower() in ordinary or after == "!" or (talk and after in ",.?")


def _is_label(text: str, name: Name, sentence: Sentence, ordinary: frozenset[str]) -> bool:
    """As in "- **Error Handling**: retries now wait"."""
    label = _LABEL.match(text, sentence.start, sentence.end)
    if not label or name.start >= label.end():
        return False
    by_machine = bool(sentence.voice and sentence.voice.name.text in MACHINES)
    return by_machine or name.kind == "Other" or not ordinary.isdisjoint(name.text.lower().split())


def _is_plain_word(text: str, name: Name) -> bool:
    """Of a rare name that is also written in lower case: Nature, and the Palace."""
    return name.text.istitle() and (
        name.kind == "Other" or text[max(0, name.start - 4) : name.start - 1].lower() == "the"
    )


def _is_nation(name: Name, uses: int) -> bool:
    """A word for a people, its language or its faith, unless the story is about them, as with Martians."""
    shaped = name.kind == "Other" and _PEOPLE.fullmatch(name.text) and uses < _OF_A_STORYS_PEOPLE
    return (
        bool(shaped)
        or (name.kind != "Person" and name.text.removesuffix("s") in NATIONALITIES)
        or name.text in NATIONALITIES
    )


def _stands_alone(text: str, name: Name, sentence: Sentence) -> bool:
    """Whether a name that no prose backs may stay. Title case, as in headings and captions, misleads the model."""
    whole = len(text[sentence.start : sentence.end].strip("#*_. \t\r\n")) <= len(name.text)
    if sentence.role == "heading":
        return whole and name.kind in ("Person", "Location")
    return not whole or (not any(map(str.isdigit, name.text)) and name.kind != "Other")


def _missed(text: str, names: Sequence[Name], ordinary: frozenset[str]) -> Iterator[Name]:
    """Further places where a known name is written. One that is also a plain word counts only after another word."""
    kinds = {name.text: name.kind for name in names}
    seen = Counter(name.text for name in names)
    for match in _CAPITALIZED.finditer(text):
        written, start = match[0].replace("\r\n", " ").replace("\n", " "), match.start()
        if written.startswith("The "):
            written, start = written[4:], match.end() - len(match[0][3:].lstrip())
        if written in kinds and (
            written.lower() not in ordinary or (seen[written] > 2 and text[max(0, start - 2) : start - 1].isalpha())
        ):
            yield Name(start, match.end(), written, kinds[written])


def _without_false_people(text: str, names: list[Name]) -> list[Name]:
    """In talk about code, a lone word that the model takes for a person is a program, unless it is treated as one."""
    people = {
        word
        for start, end, written, kind, _ in names
        if kind == "Person"
        and (" " in written or _PERSON_AFTER.match(text, end) or _PERSON_BEFORE.search(text, max(0, start - 12), start))
        for word in (written, *written.split())
    }
    false = {name.text for name in names if name.kind == "Person" and not gender_of(name.text.lower())} - people
    return [name._replace(kind="Other") if name.text in false else name for name in names]
