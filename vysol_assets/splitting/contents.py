"""Tables of contents, told by their shape: entries in a row with no text between them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from vysol_assets.splitting.numbering import DECIMAL, LABELLED, ROMAN, number_key

CONTENTS = (
    r"(?:table of )?contents|list of (?:figures|tables|illustrations)|inhalt(?:sverzeichnis)?|table des matières"
    r"|sommaire|[ií]ndice|inhoud(?:sopgave)?|содержание|оглавление|目\s?[次录錄]|목차"
)
_TITLE = re.compile(rf"^[ \t#*_]{{0,60}}+(?:{CONTENTS})[\s*_.:=-]*+\Z", re.IGNORECASE | re.MULTILINE)
_ENTRY = re.compile(
    rf"^[ \t>*+|\[-]{{0,40}}+(?=\S)(?:(?P<labelled>{LABELLED})|(?P<decimal>{DECIMAL}|{ROMAN}(?=\.))(?=\.?\s))?"
    r"(?P<rest>[^\n]{0,250}+)$",
    re.MULTILINE,
)
_PAGE = re.compile(r"(?:(?P<leader>\. ?\. ?\.|…|\t)|\s)[ |\[]{0,3}(?P<page>\d{1,4})(?:\]\(#[^\s)]*\))*[\s|]*$")
_LINK = re.compile(r"\]\(#[^\s)]*\)\s*$")
_FEWEST = 4
_WIDEST_GAP = 200  # an entry that wraps, or one with neither number nor page


class _Entry(NamedTuple):
    start: int
    end: int
    number: str
    page: int | None
    is_telling: bool  # rare in a list of anything else


def tables_of_contents(text: str) -> Iterator[tuple[int, int]]:
    """Where each begins, with its title, and ends."""
    for run in _runs(text):
        # The first headings of the text itself may follow at once.
        tail = range(max(1, len(run) - _FEWEST), len(run))
        run = run[: next((at for at in tail if run[at].number == run[0].number != ""), len(run))]
        title = _TITLE.search(text, max(0, run[0].start - _WIDEST_GAP), run[0].start)
        pages = [entry.page for entry in run if entry.number and entry.page is not None]
        is_paged = len(pages) > max(_FEWEST, len(run) * 0.8) and all(a <= b for a, b in pairwise(pages))
        if title and len(run) > 1:
            yield title.start(), run[-1].end
        elif is_paged or sum(entry.is_telling for entry in run) >= max(_FEWEST, len(run) / 2):
            yield run[0].start, run[-1].end


def _runs(text: str) -> Iterator[list[_Entry]]:
    run: list[_Entry] = []
    for entry in _entries(text):
        if run and not _is_gap(text[run[-1].end : entry.start]):
            yield from [run] if len(run) > 1 else []
            run = []
        run.append(entry)
    yield from [run] if len(run) > 1 else []


def _is_gap(between: str) -> bool:
    between = between.strip()
    return len(between) < _WIDEST_GAP and "#" not in between and not re.search(r"[.!?。:][\"”’]?\s*$", between, re.M)


def _entries(text: str) -> Iterator[_Entry]:
    for line in _ENTRY.finditer(text):
        rest, number = line["rest"].rstrip(), line["labelled"] or line["decimal"] or ""
        if line[0].startswith("#") or not (number or rest[-1:].isdigit() or rest.endswith((")", "|"))):
            continue
        page, is_link = (
            _PAGE.search(rest[-80:]),
            bool(_LINK.search(rest)) and "[" in line[0][: line.start("rest") - line.start()],
        )
        leader = page["leader"] if page else None
        if number or leader or is_link:
            # Clauses of a law are short lines too, but they end as sentences do.
            is_heading = bool(line["labelled"]) and len(rest) < 80 and not rest.endswith((".", "。", ";"))
            is_telling = is_link or is_heading or leader not in (None, "\t")
            yield _Entry(*line.span(), number_key(number), int(page["page"]) if page else None, is_telling)
