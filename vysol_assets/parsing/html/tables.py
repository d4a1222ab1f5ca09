"""Tables of data, as grids of text."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from vysol_assets.parsing.html.elements import children_of
from vysol_assets.parsing.markup import span_of

_WIDEST_MERGE = 128  # columns; further merged cells would let a small page ask for a huge table


def data_rows(table: LexborNode) -> list[list[LexborNode]]:
    """The cells of each row, or nothing if the table only lays a page out."""
    if table.attributes.get("role") == "presentation" or any(part.css_first("table") for part in table.iter()):
        return []
    groups = children_of(table, "thead") + children_of(table, "tbody") + children_of(table, "tfoot")
    rows = [children_of(row, "td", "th") for group in groups for row in children_of(group, "tr")]
    holds_blocks = table.css_first("h1, h2, h3, h4, h5, h6, pre") or (len(rows) == 1 and table.css_first("p + p"))
    if (holds_blocks and not table.css_first("th")) or max(map(len, rows), default=0) < 2:
        return []
    return rows


def as_grid(rows: list[list[LexborNode]], text_of: Callable[[LexborNode], str]) -> list[list[str]]:
    """Each cell's text under its own column, with an empty cell wherever a merged one reaches."""
    grid: list[list[str]] = []
    taken_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        texts: list[str] = []
        for cell in cells:
            while taken_until.get(len(texts), 0) > number:
                texts.append("")
            until = number + span_of(cell.attributes.get("rowspan"))
            width = span_of(cell.attributes.get("colspan")) if len(texts) < _WIDEST_MERGE else 1
            for text in [text_of(cell), *[""] * (width - 1)]:
                taken_until[len(texts)] = until if len(texts) < _WIDEST_MERGE else 0
                texts.append(text)
        grid.append(texts)
    return grid
