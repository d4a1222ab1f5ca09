"""Joins the fragments of each line, with a tab between a table's cells so that a value stays under its column."""

from collections import Counter
from itertools import groupby, pairwise
from typing import NamedTuple

from vysol_assets.parsing.pdf.fragments import Fragment

# In ems. A justified line may have the narrower gap, but not at the same place as another line.
_CELL_GAP = 1.5
_ALIGNED_CELL_GAP = 0.85


class _Cell(NamedTuple):
    text: str
    left: float
    right: float


def line_texts(lines: list[list[Fragment]]) -> list[str]:
    edges = Counter(edge for line in lines for edge in {_edge(fragment) for fragment in line[1:]})
    texts: list[str] = []
    for _, run in groupby((_cells(line, edges) for line in lines), lambda cells: len(cells) > 1):
        rows = list(run)
        columns = _columns(rows)
        texts += ("\t".join(_under(columns, row)) for row in rows)
    return texts


def _edge(fragment: Fragment) -> float:
    return round(fragment.left, 1)


def _cells(fragments: list[Fragment], edges: Counter[float]) -> list[_Cell]:
    cells = [_Cell(fragments[0].text, fragments[0].left, fragments[0].right)]
    for before, after in pairwise(fragments):
        gap = (after.left - before.right) / min(before.size, after.size)
        if gap > (_ALIGNED_CELL_GAP if edges[_edge(after)] > 1 else _CELL_GAP):
            cells.append(_Cell(after.text, after.left, after.right))
        else:
            touches = abs(gap) < 0.1 and not (before.text[-1].isdigit() and after.text[0].isdigit())
            text, left, right = cells[-1]
            cells[-1] = _Cell(f"{text}{'' if touches else ' '}{after.text}", left, max(right, after.right))
    return cells


def _columns(rows: list[list[_Cell]]) -> list[tuple[float, float]]:
    """How far each column reaches, going by the rows that have every cell."""
    most = max(map(len, rows))
    full = [row for row in rows if len(row) == most] if min(most, len(rows)) >= 3 else []
    return [(min(cell.left for cell in cells), max(cell.right for cell in cells)) for cells in zip(*full, strict=True)]


def _under(columns: list[tuple[float, float]], row: list[_Cell]) -> list[str]:
    """The row's texts, with an empty one for each column that it skips, if every cell stands under just one."""
    texts: list[str] = []
    for cell in row if len(row) < len(columns) else ():
        above = [at for at, (left, right) in enumerate(columns) if left < cell.right and cell.left < right]
        if len(above) != 1 or above[0] < len(texts):
            break
        texts += [*[""] * (above[0] - len(texts)), cell.text]
    return texts if sum(map(bool, texts)) == len(row) else [cell.text for cell in row]
