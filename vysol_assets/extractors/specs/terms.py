"""Terms that running text brings in: by defining them, by giving them a section, or by the way it uses them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from vysol_assets.extractors.specs.abbreviations import expansion_start, is_abbreviation
from vysol_assets.extractors.specs.glossary import Definition
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.view import sentences, word_set

FUNCTION_WORDS = word_set(
    "a all also an and another any are as at be been both but by can each either every for from has have how if in "
    "into is it its may more must new no not of on one only or other same shall should some such than that the "
    "their then there these they this those to was we what when where which while who why will with without you"
)
FIELD_NOUNS = "IE|information element|field|message|bit|flag|frame|header|parameter|attribute|timer"
_BRACKET = re.compile(r"[(（][*_]{0,3}(?P<inner>[^()（）*;,\0]{2,80}+)\*{0,3}(?:[)）]|[;,] )")
_LAST_WORD = re.compile(r"(?<![\w/-])([\w/-]{2,12})[*\s]{0,3}\Z")
_MARKED = re.compile(r"\*\*_?(?P<term>[^\W\d_][\w\s/-]{1,50}?)_?\*\*(?![:：])")
_CALLED = re.compile(
    r"(?:called|known\sas|referred\sto\sas|termed|[Tt]he\sterm)\s(?:(?:an?|the)\s)?[\"“*_](?P<term>\w[\w\s/-]{1,50}?)[.,]?[\"”*_]"
)
_INTRODUCED = re.compile(
    r"An?\s(?:[*_\"“\[]|<dfn>)(?P<term>[^\W\d_][\w\s/-]{1,50}?)(?:[*_\"”\]]|</dfn>)\s{1,8}(?:is|consists)\s"
)
_HEAD = re.compile(rf"\s(?P<head>{FIELD_NOUNS}|packet|procedure|state|mode|context)s?\b")
_MODIFIERS = re.compile(r"\b(?:[Tt]he|[Aa]n?)\s((?:(?!(?:the|an?)\s)[\w-]++\s++){0,5}[\w-]++)\Z")
_MODAL = re.compile(r"\s(?:shall|must|should|MUST|SHALL|SHOULD|MAY)\b(?P<passive>(?:\s+(?i:not|also|only))?\s+be\b)?")
_ACTOR = re.compile(r"(?:\b(?:[Tt]he|[Aa]n?|[Ee]ach)\s+|[.,]\s+|\n\n)([A-Z]{2,8}|[A-Za-z][a-z]{3,20})\Z")
_PART = re.compile(rf"(?:{FIELD_NOUNS}|value|type|name|key|list|example|object|specification)s?")
_NOUN = re.compile(r" (?:the|an?|of) ([a-z]{3,20})\b")
_COMPOUND = re.compile(r" (?:the|an?) (?:[a-z]+ )?(?!MUST|SH[AO]|MAY)([A-Z][A-Z\d]{1,7})((?: [a-z]{3,20}\b){1,2})")
_HEADINGS = re.compile(
    r"(?:Example|Reference|Requirement|Note|Content|Procedure|Principle|Acknowledge?ment|Contributor)s"
)
_PREDICATE = re.compile(r"\b(?:is|are|be|not|marked|and|or)\s\Z")


def in_sentences(view: str, start: int, end: int) -> Iterator[Definition]:
    for bracket in _BRACKET.finditer(view, start, end):
        if found := _abbreviation(view, max(start, bracket.start() - 200), bracket):
            yield found
    for pattern in _MARKED, _CALLED, _INTRODUCED:
        for match in pattern.finditer(view, start, end):
            term = " ".join(match["term"].split())
            opens_line = not view[max(0, match.start() - 6) : match.start()].rpartition("\n")[2].strip(" -*|")
            is_crowded = view.count("**", max(0, match.start() - 150), match.end() + 150) > 4
            is_stress = opens_line or is_crowded or _PREDICATE.search(view, max(0, match.start() - 9), match.start())
            if _is_phrase(term, 4) and not term[:-1].isupper() and not (is_stress and pattern is _MARKED):
                yield Definition("sentence", term, *match.span("term"), _sentence_at(view, match.start()))


def _abbreviation(view: str, low: int, bracket: re.Match[str]) -> Definition | None:
    """Either of the two may be in the brackets."""
    inner, before = " ".join(bracket["inner"].split()), view[low : bracket.start()]
    word = _LAST_WORD.search(before[-20:]) if " " in inner else None
    short = word[1] if word else inner
    if " " in short or len(short) > 12 or sum(map(str.isupper, short)) < 2 or not is_abbreviation(short):
        return None
    if (start := expansion_start(short, inner if word else before)) is None or (word and start):
        return None
    start, end = bracket.span("inner") if word else (low + start, low + len(before.rstrip(' \n*_]"”')))
    long = " ".join(re.sub(r"[*\[\]\"“”]", "", view[start:end]).split())
    if re.search(r"[A-Z]s$", short):
        long, short = long.removesuffix("s"), short[:-1]
    return Definition("abbreviation", long, start, end, _sentence_at(view, start), short)


def _sentence_at(view: str, offset: int) -> tuple[int, int]:
    low = max(0, offset - 500)
    start = max(low, view.rfind("\n\n", low, offset))
    return next((span for span in sentences(view, start, offset + 500) if span[1] > offset), (offset, offset + 1))


def in_title(view: str, outline: Outline, at: int) -> Definition | None:
    """What a section is about. It counts only if the text goes on to use those words."""
    section = outline.sections[at]
    term = re.sub(r"^(?:The|An?|Class:|Event:) |\(.*\)$", "", section.title).strip(" '\"")
    is_code = "`" in view[section.start : outline.heading_ends[at]]
    if outline.titles[section.title] > 1 or not _is_phrase(term, 5) or not (opening := outline.opening(at)):
        return None
    is_word = " " not in term and not is_code and term[1:].islower()
    if (is_word and (section.level > 1 or not term.endswith("s") or _HEADINGS.fullmatch(term))) or re.match(
        r"\w{3,}ing ", term
    ):
        return None
    words, _, last = term.rpartition(" ")
    term = f"{words} {singular(last)}".lstrip() if last[1:].islower() and not is_code else term
    return Definition("title", term, section.start, outline.heading_ends[at], opening)


def in_use(view: str) -> Iterator[Definition]:
    """What is named and not defined: fields, messages and procedures, compounds, and those who bear requirements."""
    for head in _HEAD.finditer(view):
        if modifiers := _MODIFIERS.search(view, max(0, head.start() - 80), head.start()):
            name = " ".join(modifiers[1].split())
            is_named = not name.split()[0].islower() or head["head"] == "procedure"
            if is_named and _is_phrase(name, 6) and not _HEAD.search(f" {name} ".replace(" mode ", " ")):
                yield Definition("use", f"{name} {head['head']}", modifiers.start(1), head.end())
    duties: Counter[str] = Counter()
    for modal in _MODAL.finditer(view):
        if actor := _ACTOR.search(view, max(0, modal.start() - 30), modal.start()):
            noun = actor[1] if actor[1].isupper() else singular(actor[1].lower())
            duties[noun] += 1 if modal["passive"] else 4
            if duties[noun] >= 10 and noun.islower() and _is_phrase(noun, 1) and not _PART.fullmatch(noun):
                yield Definition("use", noun, *actor.span(1))
    nouns = {singular(word) for word in _NOUN.findall(view)} - FUNCTION_WORDS
    for compound in _COMPOUND.finditer(view):
        words = list(takewhile(lambda word: word in nouns and not _PART.fullmatch(word), compound[2].split()))
        # After one who acts, the next word is a verb.
        if words and duties[compound[1]] < 8 and not words[-1].endswith(("ed", "ing", "ly")):
            yield Definition("use", " ".join([compound[1], *words]), compound.start(1), compound.end())


def singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is", "ics")):
        return word
    return re.sub(r"ies$", "y", word) if word.endswith("ies") else re.sub(r"(?:(?<=ss|ch)e)?s$", "", word)


def _is_phrase(term: str, most: int) -> bool:
    words = term.split()
    inner = [word for word in words if word.lower() in FUNCTION_WORDS and not (word.isupper() and len(word) > 1)]
    return 0 < len(words) <= most and len(term) > 2 and not inner and not re.search(r"[:,?]", term.replace("::", ""))
