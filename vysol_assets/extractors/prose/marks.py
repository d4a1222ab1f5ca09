"""Names that the text itself marks, and so outrank the model's: wikilinks, expansions and quoted titles."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.words import MINOR

_WIKILINK = re.compile(
    r"\[\[(?:[^\[\]|#\n]{0,200}/)?(?P<target>\w(?:[^\[\]|#^/\n\\]{0,99}[^\[\]|#^/\s\\])?)"
    r"(?:[ #^\\][^\[\]|\n]{0,200}+)?(?:\|(?P<shown>[^\[\]\n]{1,100}))?\]\]"
)
_BRACKETED = re.compile(r"\([“\"]?(?P<short>[A-Z][A-Z.&]{1,9})[”\"]?[);,]")
_TITLE = re.compile(
    r"[\"“_*](?<=[a-z]\s.)(?:The )?"
    rf"(?P<words>[A-Z][\w'’]*?(?:\s(?:(?:{'|'.join(sorted(MINOR))})\s){{0,2}}[A-Z][\w'’]*?){{1,7}})[,.]?[\"”_*]"
)
_CAPITALS = rf"[A-Z][\w'’.-]*+(?:,? (?:(?:{'|'.join(sorted(MINOR))}) ){{0,2}}[A-Z][\w'’.-]*+){{0,9}}"
# An article opens with the name of its subject, which may look like any words: "Let It Be" is a song.
_HEADWORD = re.compile(
    rf"\s*+(?:# [^\n]*+\s++)?(?P<mark>[\"“*_]*+)(?:The )?(?P<words>{_CAPITALS})[\"”*_]*+"
    r"(?: \([^()]*\))? (?:is|was) (?:an?|the) "
)
_ALSO_KNOWN = re.compile(
    r"(?:,\s|\s\()(?:(?:also|better|commonly|popularly)\s(?:known\sas|called)|nicknamed|alias|a\.?k\.?a\.?)\s(?:the\s)?[\"“]?"
)
_WORD = re.compile(r"[\w'’&]+")


def marked_names(visible: str, found: Sequence[Name]) -> tuple[list[Name], list[tuple[str, str]]]:
    """The marked names, of the kinds that `found` has there, and pairs of a form and the name that it stands for."""
    marked: list[Name] = []
    pairs = []
    ends = [name.end for name in found]

    def name(start: int, end: int, kind: str) -> Name:
        near = found[(at := bisect_right(ends, start)) : at + 1]
        kind = near[0].kind if near and near[0].start < end else kind
        return Name(start, end, " ".join(visible[start:end].split()), kind)

    for link in _WIKILINK.finditer(visible):
        # A name without text holds a place, so that nothing else in the link is taken for one.
        if not any(map(str.isalpha, link["target"])):
            marked.append(Name(*link.span(), "", ""))
            continue
        target = name(*link.span("target"), "Other")
        shown = name(*link.span("shown"), target.kind) if link["shown"] and link["shown"][0].isupper() else None
        marked += [Name(link.start(), target.start, "", ""), target]
        marked.append(Name(target.end, shown.start if shown else link.end(), "", ""))
        if shown:
            marked.append(shown)
            pairs.append((shown.text, target.text))
    expansions: list[Name] = []
    for bracket in _BRACKETED.finditer(visible):
        span = _expansion(visible, bracket)
        if span and not (expansions and span[0] < expansions[-1].end):
            long = name(*span, "Other")
            expansions += [long, Name(*bracket.span("short"), bracket["short"], long.kind)]
            pairs.append((bracket["short"], long.text))
    for one, other in pairwise(found):
        if one.kind == other.kind and _ALSO_KNOWN.fullmatch(visible, one.end, other.start):
            pairs.append((other.text, one.text))
    titles = []
    for title in _TITLE.finditer(visible):
        inside = found[(at := bisect_right(ends, title.start("words"))) : at + 2]
        inside = [one for one in inside if one.start < title.end("words")]
        if len(inside) != 1 or (inside[0].kind != "Person" and len(inside[0].text) < len(title["words"]) - 1):
            titles.append(name(*title.span("words"), "Other")._replace(kind="Other"))
    return overlay(marked, overlay(expansions, overlay(_headword(visible, found), titles))), pairs


def _headword(text: str, found: Sequence[Name]) -> list[Name]:
    """An article's subject, if the model missed it or found only pieces."""
    if not (head := _HEADWORD.match(text)):
        return []
    start, end = head.span("words")
    inside = [one for one in found[:20] if start <= one.start < end]
    if not inside:
        missed = bool(head["mark"]) or " " in head["words"]
    elif len(inside) > 1:
        missed = "," not in head["words"]  # "Lyon, France is a city" has two names
    else:
        missed = inside[0].start > start and inside[0].kind != "Person"
    kind = inside[0].kind if inside and inside[0].start == start else "Other"
    return [Name(start, end, head["words"], kind)] if missed else []


def _expansion(text: str, bracket: re.Match[str]) -> tuple[int, int] | None:
    """The capitalized words before the bracket whose initials spell what is in it."""
    letters = [letter for letter in bracket["short"] if letter.isalpha()]
    words = list(_WORD.finditer(text, max(0, bracket.start() - 150), bracket.start()))
    edge = bracket.start()
    for word in reversed(words):
        if text[word.end() : edge].strip(" \r\n-*_") or not (word[0][0].isupper() or word[0] in MINOR):
            return None
        edge = word.start()
        if word[0][0].upper() == letters[-1]:
            letters.pop()
            if not letters:
                return (edge, words[-1].end()) if word is not words[-1] and word[0][0].isupper() else None
        elif word[0] not in MINOR:
            return None
    return None


def overlay(upper: Sequence[Name], lower: Iterable[Name]) -> list[Name]:
    """In order: all of `upper`, and those of `lower` that overlap none of them."""
    return sorted([*upper, *_clear_of(upper, lower)])


def _clear_of(upper: Sequence[Name], lower: Iterable[Name]) -> Iterator[Name]:
    ends = [name.end for name in upper]
    for name in lower:
        at = bisect_right(ends, name.start)
        if at == len(upper) or upper[at].start >= name.end:
            yield name
