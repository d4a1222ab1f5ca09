"""Headings that no markup announces: chapters, and numbered lines whose numbers follow one another."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.records import Span
from vysol_assets.splitting.contents import tables_of_contents
from vysol_assets.splitting.numbering import DECIMAL, LABELLED, ROMAN, is_volume, number_key, split_number

_LINE = re.compile(
    rf"^(?P<indent>[ \t\u3000\ufeff\f]{{0,60}}+)[*_]{{0,2}}(?P<heading>(?:(?P<labelled>{LABELLED})"
    rf"|(?P<decimal>{DECIMAL})(?=\.?[^\S\n])|(?P<roman>{ROMAN})(?=\.?\r?$|\. [A-Z]{{2}}))[^\n]{{0,150}}+)$"
    r"|^(?:［＃[^］\n]{1,20}］)?(?P<aozora>[^［\n]{1,60})［＃「[^」\n]{1,60}」は.見出し］\r?$",
    re.MULTILINE,
)
_BLANK_BEFORE = re.compile(r"(?:\A|\n)[^\S\n]*+\n\Z|\A\s*\Z")
_BLANK_AFTER = re.compile(r"\n[^\S\n]*+(?:\n|\Z)|\Z|\n[=-]{3}")
_TITLE_BELOW = re.compile(r"\n[^\S\n]*+([^\n]{1,70}+)\n[^\S\n]*+\n")
_SENTENCE_END = re.compile(r"[,;:。、]$|[a-z]{2}[.!?][\"”]?$")
_STATUS = re.compile(r"\s\((?:normative?|informative?)\):", re.IGNORECASE)
_SKIPPED = 3  # numbers that may be missing between two headings
_SHORTEST_BODY = 150  # on average, where only that tells headings from the items of a list


class _Chain(NamedTuple):
    length: int
    heading: Span
    before: "_Chain | None"


def unmarked_headings(text: str, marked: Sequence[Span]) -> list[Span]:
    """In order. Beside marked headings, only what converters leave as paragraphs counts: deeper clauses, annexes."""
    lines = list(_LINE.finditer(text))
    if marked:
        numbers = {number_key(split_number(span.label)[0]) for span in marked}
        lines = [line for line in lines if _is_left_over(text, line, numbers)]
    lines = list(_outside_contents(text, lines)) if lines else []
    if marked:
        return [Span("heading", *line.span(), line["heading"].strip(), 6) for line in lines]
    lines = [line for line in lines if line["aozora"] or _is_annex(text, line) or _stands_apart(text, line)]
    chapters = [_chapter(text, line) for line in lines if line["labelled"] or line["aozora"]]
    numerals = [_chapter(text, line) for line in lines if line["roman"]]
    if not any(is_volume(span.label) for span in chapters):
        chapters, numerals = ([span._replace(level=1) for span in spans] for spans in (chapters, numerals))
    numbers = {number_key(split_number(span.label)[0]) for span in chapters}
    dotted = [line for line in lines if "." in (line["decimal"] or "")]
    within = [_clause(line) for line in dotted if line["decimal"].partition(".")[0].lower() in numbers]
    # Where chapters have the whole numbers, other lines that begin with one are no headings.
    clauses = [] if {"1", "2"} <= numbers else _clauses(lines)
    found = {*chapters, *within, *clauses, *(numerals if len(numerals) > 2 else [])}
    return sorted(found)


def _is_left_over(text: str, line: re.Match[str], numbers: set[str]) -> bool:
    if not (number := (line["decimal"] or "").lower()):
        return _is_annex(text, line) and number_key(line["labelled"]) not in numbers
    is_clause = "." in number and text.startswith("\t", line.end("decimal")) and _stands_apart(text, line)
    return is_clause and number not in numbers and number.rpartition(".")[0] in numbers


def _is_annex(text: str, line: re.Match[str]) -> bool:
    return bool(line["labelled"] and _STATUS.match(text, line.end("labelled")) and not line[0].rstrip()[-1].isdigit())


def _outside_contents(text: str, lines: Sequence[re.Match[str]]) -> Iterator[re.Match[str]]:
    tables = tables_of_contents(text)
    table = next(tables, None)
    for line in lines:
        while table and table[1] <= line.start():
            table = next(tables, None)
        if not table or line.end() <= table[0]:
            yield line


def _stands_apart(text: str, line: re.Match[str]) -> bool:
    heading = line["heading"].rstrip("\r *_")
    title = split_number(heading)[1]
    if line["labelled"] and not line["labelled"][0].isascii() and not title.endswith("。") and len(title) < 30:
        return True  # Chinese and Japanese books leave no blank lines
    if title[:1].islower() and "." not in (line["decimal"] or ""):
        return False
    is_set_off = title != "" and line["labelled"] and heading[len(line["labelled"])] in ".:—"
    if (_SENTENCE_END.search(title) and not is_set_off) or (line["decimal"] and not re.search(r"[^\W\d]", title)):
        return False
    if not _BLANK_BEFORE.search(text[max(0, line.start() - 80) : line.start()]):
        return False
    return bool(_BLANK_AFTER.match(text, line.end())) or len(heading) < 60 or bool(_TITLE_BELOW.match(text, line.end()))


def _chapter(text: str, line: re.Match[str]) -> Span:
    label, end = (line["aozora"] or line["heading"]).strip(), line.end()
    below = _TITLE_BELOW.match(text, end)
    if below and not split_number(label)[1] and not _SENTENCE_END.search(below[1].strip()):
        label, end = f"{label} {below[1].strip().strip('=-')}", below.end(1)
    return Span("heading", line.start(), end, label, 1 if is_volume(label) else 2)


def _clause(line: re.Match[str]) -> Span:
    return Span("heading", *line.span(), line["heading"], line["decimal"].count(".") + 1)


def _clauses(lines: Sequence[re.Match[str]]) -> list[Span]:
    """The longest chain in which each number may follow the last. Lists and stray numbers make shorter ones."""
    under: dict[tuple[int, ...], _Chain] = {}  # the longest that ends at this number or below it
    lines = [line for line in lines if line["decimal"] and line["decimal"][0].isdigit()]
    at_margin = {line for line in lines if not line["indent"].strip("\f\ufeff")}
    # Set in from the others, a whole number is a list's.
    for line in [line for line in lines if "." in line["decimal"] or len(at_margin) < 3 or line in at_margin]:
        *parent, last = steps = tuple(map(int, re.findall(r"\d+", line["decimal"])))
        earlier = [(*parent, last - step) for step in range(not line["decimal"][-1].isalpha(), _SKIPPED + 1)]
        if parent and last <= 1:
            earlier += [tuple(parent), (*parent[:-1], parent[-1] - 1)]
        before = max((under[key] for key in earlier if key in under), key=lambda chain: chain.length, default=None)
        chain = _Chain(before.length + 1 if before else 1, _clause(line), before)
        for depth in range(len(steps) + 1):
            if steps[:depth] not in under or under[steps[:depth]].length < chain.length:
                under[steps[:depth]] = chain
    found, link = [], under.get(())
    while link:
        found.append(link.heading)
        link = link.before
    if len({split_number(span.label)[1] for span in found}) < 3:  # a running header has one title
        return []
    is_list = all(span.level == 1 for span in found) and found[0].start - found[-1].start < _SHORTEST_BODY * len(found)
    return [] if is_list else found
