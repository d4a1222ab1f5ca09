"""Mends the model's names with what the whole source shows: the model saw one episode at a time."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.layout import Sentence
from vysol_assets.extractors.prose.marks import overlay
from vysol_assets.extractors.prose.voices import MACHINES
from vysol_assets.extractors.prose.words import PERSONAL, RANKS, word_set

_CHATTER = word_set(
    "afaik aha ahh asap aw aww awww brb btw bye cheers congrats congratulations fwiw fyi gosh ha haha hahaha hey hiya "
    "hmm idk iirc imho imo lgtm lmao lol nah nope omg ooh oof oops ouch phew pls ps sorry tbh thx tldr ttyl ugh whoa "
    "woah woohoo wow wtf yay yeah yep yikes yo yup"
)
_NATIONALITIES = word_set(
    "African American Arab Arabic Asian Australian Austrian Belgian Brazilian British Canadian Catholic Chinese "
    "Christian Danish Dutch Eastern Egyptian English European French German Greek Hungarian Indian Irish Italian "
    "Japanese Jewish Korean Latin Mexican Muslim Northern Norwegian Persian Polish Portuguese Protestant Roman Russian "
    "Scotch Scottish Southern Spanish Swedish Swiss Turkish Welsh Western "
    "Briton Dane Hebrew Hindu Jew Scot Spaniard Swede Turk"
)
_PEOPLE = re.compile(r"[A-Z][\w-]{2,}(?:an|ish|ese|ic|ist|men)s?")
_OF_A_STORYS_PEOPLE = 20
_OFFICE = re.compile(
    r"(?:[A-Z][\w.-]*\s){0,3}(?:President|Minister|Secretary|Senator|Governor|Mayor|Chancellor|Ambassador|Chairman|"
    r"Director|CEO)\s(?!General)(?=[A-Z][\w.'’-]*(?:\s[\w.'’-]+){0,2}\s[A-Z][\w'’-]+$)"
)
_COMPOUND = re.compile(r"-[a-z]{3,}+(?<!ed)(?<!ing)(?<!like)(?<!born)(?!-)")
_NOUN = re.compile(r"\s(?!(?:and|or|in|on|at|to|for|with|from|as|is|was|were|had|who)\b)[a-z]")
_COPULA = re.compile(r"\b(?:is|was|am|are|were)\s(?:an?|the)\s")
_NO_NAME = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|Esq|Jr|Sr|Inc|Ltd|Sir|Madam|Ma['’]am|Majesty|Highness|Lordship"
    r"|Ladyship|Mom|Mum|Dad|Mamm?a|Papa|Grandma|Grandpa|Mother|Father|Signora?|Monsieur|Co|[AP]\.M\.|North|South|East|West"
)
_LOWER_CASE_WORD = re.compile(r" ([a-z]{2,20})\b")
_CAPITALIZED = re.compile(r"[A-Z](?<![\w.'’-].)[\w]++(?:(?:-| |\r?\n)[A-Z]\w*+){0,5}+(?!['’]t\b|-\w)")
_NUMBER = re.compile(r"[ \xa0](?:[1-9]\d?(?:\.\d{1,2})?(?![\w%:/–-]|[.,]\d)|I(?=[.;)]| of | in ))")
_YEAR = re.compile(r"[Tt]he (\d{4}) ")
_COUNTED = re.compile(r"\s+(?:[a-z]+s\b(?<!\b[wh]as)(?<!\b[ia]s)|[ap]\.?m\b|per\b|[A-Z])")
_UNIT = re.compile(r"\s+(?:(?:second|minute|hour|day|week|month|year|time)s?|percent|[ap]\.?m)\b")
_LABEL = re.compile(r"(?:[-*+•]\s+|\d{1,3}[.)]\s+)?\*\*[^*\n]{1,60}(?::\*\*|\*\*(?::| [-–—] |$))\s?")
_NICKNAME_OPENS, _NICKNAME_CLOSES = re.compile(r" [\"“]"), re.compile(r"[\"”] ")
_MARKS = " \t\r\n\"'“‘(_*>-—"


def sift(
    visible: str, names: Sequence[Name], sentences: Sequence[Sentence], speakers: set[str], *, story: bool
) -> list[Name]:
    """Takes away what only looks like a name, completes what was cut short, and adds what was missed."""
    starts = [sentence.start for sentence in sentences]
    placed = [
        (name, sentences[bisect_right(starts, name.start) - 1])
        for name in _completed(visible, _divided(visible, names))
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
        if _is_plain_word(visible, name, sentence, counts[name.text] < 3 and name.text.lower() in ordinary):
            continue
        if story and _is_nation(name, counts[name.text]):
            continue
        if name.text in in_prose or _stands_alone(visible, name, sentence):
            kept.append(name)
    return overlay(kept, _missed(visible, kept, ordinary))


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


def _is_plain_word(text: str, name: Name, sentence: Sentence, ordinary: bool) -> bool:
    """Nature and the Palace; and "a French window", though an article's "is a French painter" states a fact."""
    if name.text not in _NATIONALITIES:
        common = name.kind == "Other" or text[max(0, name.start - 4) : name.start - 1].lower() == "the"
        return ordinary and common and name.text.istitle()
    attributive = _NOUN.match(text, name.end, sentence.end)
    return bool(attributive) and not _COPULA.search(text, sentence.start, name.start)


def _is_nation(name: Name, uses: int) -> bool:
    """A word for a people, its language or its faith, unless the story is about them, as with Martians."""
    shaped = name.kind == "Other" and _PEOPLE.fullmatch(name.text) and uses < _OF_A_STORYS_PEOPLE
    return (
        bool(shaped)
        or (name.kind != "Person" and name.text.removesuffix("s") in _NATIONALITIES)
        or name.text in _NATIONALITIES
    )


def _stands_alone(text: str, name: Name, sentence: Sentence) -> bool:
    """Whether a name that no prose backs may stay. Title case, as in headings and captions, misleads the model."""
    whole = len(text[sentence.start : sentence.end].strip("#*_. \t\r\n")) <= len(name.text)
    if sentence.role == "heading":
        return whole and name.kind in ("Person", "Location")
    return not whole or (not any(map(str.isdigit, name.text)) and name.kind != "Other")


def _divided(text: str, names: Sequence[Name]) -> list[Name]:
    """ "Irish Prime Minister Ana Byrne" names a nation and a person."""
    divided = []
    for name in names:
        if " " in name.text and (office := _OFFICE.match(text, name.start, name.end)):
            nation = name.text.partition(" ")[0]
            divided += [Name(name.start, name.start + len(nation), nation, "Other")] * (nation in _NATIONALITIES)
            name = Name(office.end(), name.end, " ".join(text[office.end() : name.end].split()), "Person")
        divided.append(name)
    return divided


def _completed(text: str, names: Sequence[Name]) -> Iterator[Name]:
    """With the number of "Voyager 2" or "the 2006 Olympics", and in one piece for `Edward "Ned" Kelly`."""
    skip = 0
    for at, name in enumerate(names):
        if name.start < skip:
            continue
        following = names[at + 1 : at + 3]
        if len(following) == 2 and name.kind == "Person":
            nick, last = following
            if _NICKNAME_OPENS.fullmatch(text, name.end, nick.start) and _NICKNAME_CLOSES.fullmatch(
                text, nick.end, last.start
            ):
                name = Name(name.start, last.end, f'{name.text} "{nick.text}" {last.text}', "Person")
        # "Fairy-land" is a name, but "a London-style bus" has one.
        if (rest := _COMPOUND.match(text, name.end)) and name.kind != "Person" and not _NOUN.match(text, rest.end()):
            name = Name(name.start, rest.end(), name.text + rest[0], name.kind)
        number = _NUMBER.match(text, name.end)
        if number and not (_COUNTED if name.kind in ("Person", "Location") else _UNIT).match(text, number.end()):
            name = Name(name.start, number.end(), f"{name.text} {number[0][1:]}", name.kind)
        year = _YEAR.fullmatch(text, max(0, name.start - 9), name.start)
        if year and name.kind == "Other" and name.text not in _NATIONALITIES:
            name = Name(year.start(1), name.end, f"{year[1]} {name.text}", name.kind)
        skip = name.end
        yield name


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
