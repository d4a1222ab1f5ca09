"""Tables that set a name beside its meaning."""

import re
from collections.abc import Iterator
from itertools import islice

from vysol_assets.extractors.specs.abbreviations import abbreviates
from vysol_assets.extractors.specs.view import paragraphs

type Row = tuple[tuple[int, int], tuple[int, int]]
"""Where a name is, and its meaning."""

_TABLE = re.compile(r"^(?P<head>\|[^\n]*+)\n\|[ :|-]++\n(?P<body>(?:\|[^\n]*+\n?)*+)", re.MULTILINE)
_LINE = re.compile(r"\|[^\n]*+")
_CELL = re.compile(r"\|(?! *+$)((?:\\\||[^|\n])*+)", re.MULTILINE)
_NAMES = re.compile(
    r"[ *]*(?:field|name|parameter|attribute|property|option|header|timer|information element|IE\b|term|feld|名"
    r"|data type|enumeration value)",
    re.IGNORECASE,
)
_MEANINGS = re.compile(r"[ *]*(?:description|definition|meaning|semantics|beschreibung|説明)", re.IGNORECASE)
_REFERENCES = re.compile(r"(?:clause|\bsection|\breference)s?(?: number| defined)?[ *]*$", re.IGNORECASE)
# After its ASN.1, 3GPP has a field over its description in one cell. In a grid table the view has lost the bars.
_ONE_CELL = re.compile(r"\|[ *_]*+(?P<name>[A-Za-z][\w-]{1,80}?)[*_]*+ ++(?P<meaning>[A-Z][^|]*+)")
_GRID_CELL = re.compile(r"^ {2}\*\*\*(?P<name>[A-Za-z][\w-]{1,80}+)\*\*\*\s{1,400}+(?=[A-Z])", re.MULTILINE)


def header_rows(view: str) -> Iterator[tuple[int, int]]:
    return (table.span("head") for table in _TABLE.finditer(view))


def reference_cells(view: str) -> Iterator[tuple[int, int]]:
    """Those under a heading such as `Type/Reference`, where a bare number is a clause's."""
    for table in _TABLE.finditer(view):
        head = _CELL.finditer(view, *table.span("head"))
        columns = {at for at, cell in enumerate(head) if _REFERENCES.search(cell[1])}
        for line in _LINE.finditer(view, *table.span("body")) if columns else ():
            yield from (cell.span() for at, cell in enumerate(_CELL.finditer(view, *line.span())) if at in columns)


def rows(view: str, start: int, end: int, is_glossary: bool) -> Iterator[Row]:
    for field in _GRID_CELL.finditer(view, start, end):
        yield field.span("name"), next(paragraphs(view, field.end(), end))
    for table in _TABLE.finditer(view, start, end):
        head = list(_CELL.finditer(view, *table.span("head")))
        lines = [line.span() for line in _LINE.finditer(view, *table.span("body"))]
        column = next((at for at, cell in enumerate(head) if at and _MEANINGS.match(cell[1])), None)
        if len(head) == 1 and "field descriptions" in head[0][1]:
            cells = (_ONE_CELL.match(view, *line) for line in lines)
            yield from ((cell.span("name"), cell.span("meaning")) for cell in cells if cell)
        elif len(head) > 1 and (is_glossary or (column and _NAMES.match(head[0][1]))):
            # A table with no header has its first entry there.
            is_entry = head[0][1].strip(" *").isupper() and abbreviates(head[0][1], head[-1][1])
            for line in [table.span("head")] * is_entry + lines:
                row = list(islice(_CELL.finditer(view, *line), (column or len(head) - 1) + 1))
                yield from [(row[0].span(1), row[-1].span(1))] if len(row) > 1 else []
