"""Puts a page's fragments in reading order: down each column, and across each row of a table.

A gutter and the gap between two columns of a table look alike. What tells them apart is what stands on either side,
running text or short cells, and the order in which it was drawn. A tab goes between a row's cells.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

OCR_MARK = "[OCR]"
WIDEST_SPACE = 0.9  # in ems; the narrowest common gutter is one

# In ems. A justified line may have the narrower gap, but not at the same place as another line.
_CELL_GAP = 1.5
_ALIGNED_CELL_GAP = 0.85


@dataclass(slots=True, eq=False)
class Fragment:
    """Words on one baseline with no wide gap between them. The text runs along x, and y grows downward."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    turn: int  # quarter turns from upright


type _Row = list[Fragment]

_DEEPEST_DIVISION = 12
_TALLEST_CELL = 12  # lines
_TALLEST_INSET = 14
_SENTENCE_ENDS = tuple(".!?:\"'”’)。！？」")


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


@dataclass(slots=True)
class Line:
    text: str
    size: float = 0.0
    baseline: float = 0.0
    opens_paragraph: bool = False
    is_row: bool = False  # of a table


def reading_order(fragments: list[Fragment]) -> list[Line]:
    weights: Counter[int] = Counter()
    for fragment in fragments:
        weights[fragment.turn] += len(fragment.text)
    lines: list[Line] = []
    for turn, _ in weights.most_common():
        upright = [fragment for fragment in fragments if fragment.turn == turn]
        insets = _insets(upright)
        apart = {fragment for inset in insets for fragment in inset}
        for block in _blocks(in_rows([fragment for fragment in upright if fragment not in apart]), 0):
            added = _lines(block)
            # A sentence may run on from the foot of one column to the head of the next.
            added[0].opens_paragraph = not (lines and added[0].text[0].islower())
            lines += added
        if insets:
            ends = [at for at, line in enumerate(lines, 1) if line.text.endswith(_SENTENCE_ENDS)]
            at = max((at for at in ends if at == len(lines) or lines[at].opens_paragraph), default=len(lines))
            size = lines[at - 1].size if lines else 0.0  # their own would make them headings
            lines[at:at] = (Line(each.text, size, each.baseline, each is run[0]) for run in insets for each in run)
    return lines


def _insets(fragments: list[Fragment]) -> list[list[Fragment]]:
    """Pull quotes and boxes, around which the text flows. Each is read after a paragraph."""
    runs: list[list[Fragment]] = []
    for fragment in fragments:
        last = runs[-1][-1] if runs else None
        if not (
            last
            and abs(fragment.size - last.size) < 0.05 * last.size
            and 0 < fragment.baseline - last.baseline < 2 * last.size
            and _overlap(fragment, last.left, last.right)
        ):
            runs.append([])
        runs[-1].append(fragment)
    quotes = [run for run in runs if len(run) <= _TALLEST_INSET and sum(map(_words, run)) >= 5]
    prose = [fragment for fragment in fragments if _words(fragment) >= 2]
    return [run for run in quotes if _is_inset(run, prose)]


def _overlap(fragment: Fragment, left: float, right: float) -> bool:
    return fragment.left < right and left < fragment.right


def _is_inset(run: list[Fragment], prose: list[Fragment]) -> bool:
    left, right = min(each.left for each in run), max(each.right for each in run)
    top, bottom, reach = run[0].baseline - run[0].size, run[-1].baseline + run[0].size / 2, 4 * run[0].size
    near = [each for each in prose if top - reach < each.baseline < bottom + reach and each not in run]
    beside = [each for each in near if top < each.baseline < bottom and not _overlap(each, left, right)]
    above = in_rows([each for each in near if each.baseline <= top and _overlap(each, left, right)])
    below = in_rows([each for each in near if each.baseline >= bottom and _overlap(each, left, right)])
    around = [*above[-3:], *below[:3]]
    if not around or median(_words(each) for row in around for each in row) < 4:
        return False
    is_larger = run[0].size > 1.1 * median(each.size for row in around for each in row)
    straddled = [rows for rows in (above[-3:], below[:3]) if any(len(row) > 1 for row in rows)]
    if len(beside) >= 2:
        is_passed = any(_overlap(each, other.left, other.right) for row in around for each in row for other in beside)
        is_amid = any(each.right <= left for each in beside) and any(each.left >= right for each in beside)
        return is_passed and ((is_amid and bool(straddled)) or (is_larger and len(run) > 1 and bool(above and below)))
    # Across both columns, it differs from a heading in that the first goes on beneath it.
    is_cut = len(straddled) == 2 and above[-1][0].text.rstrip(",")[-1:].isalpha() and below[0][0].text[0].islower()
    return is_larger and is_cut


def in_rows(fragments: list[Fragment]) -> list[_Row]:
    rows: list[_Row] = []
    for fragment in sorted(fragments, key=lambda fragment: fragment.baseline):
        if rows and fragment.baseline - rows[-1][0].baseline < 0.55 * min(fragment.size, rows[-1][0].size):
            rows[-1].append(fragment)
        else:
            rows.append([fragment])
    return [sorted(row, key=lambda fragment: fragment.left) for row in rows]


def _blocks(rows: list[_Row], depth: int) -> list[list[_Row]]:
    """Divides the rows around their tallest stretch of columns, and each part again."""
    found = _find_columns(rows) if depth < _DEEPEST_DIVISION else None
    if found is None:
        return [rows] if rows else []
    start, end, gutter = found
    left, right = _sides(rows[start:end], gutter)
    return [block for part in (rows[:start], left, right, rows[end:]) for block in _blocks(part, depth + 1)]


def _sides(rows: list[_Row], gutter: float) -> tuple[list[_Row], list[_Row]]:
    fragments = [fragment for row in rows for fragment in row]
    return (
        in_rows([fragment for fragment in fragments if fragment.left < gutter]),
        in_rows([fragment for fragment in fragments if fragment.left >= gutter]),
    )


def _find_columns(rows: list[_Row]) -> tuple[int, int, float] | None:
    """The first row, the row after the last, and the x of the gutter."""
    edges = Counter(round(fragment.left / 4) * 4 for row in rows for fragment in row if _words(fragment) >= 1)
    best: tuple[int, int, float] | None = None
    for gutter in sorted(edge - 3.0 for edge, _ in edges.most_common(8)):
        crossed = [any(fragment.left < gutter < fragment.right for fragment in row) for row in rows]
        for is_crossed, run in groupby(range(len(rows)), crossed.__getitem__):
            numbers = list(run)
            if is_crossed or len(numbers) < 2:
                continue
            start, end = _trimmed(rows, numbers[0], numbers[-1] + 1, gutter)
            if (best is None or end - start > best[1] - best[0]) and _are_columns(rows[start:end], gutter):
                best = start, end, gutter
    return best


def _trimmed(rows: list[_Row], start: int, end: int, gutter: float) -> tuple[int, int]:
    """Leaves out a running head, a page number or the next heading, which miss the gutter only by chance."""

    def is_apart(row: _Row, neighbour: _Row) -> bool:
        size = neighbour[0].size
        distance = abs(row[0].baseline - neighbour[0].baseline) / size
        return distance > 2.2 and not any(0 <= fragment.left - gutter < 2 * size for fragment in row)

    for _ in range(2):
        if end - start > 2 and is_apart(rows[start], rows[start + 1]):
            start += 1
    # A left column that is merely longer than the right one goes on with text that was drawn before the right one.
    right = min((fragment.order for row in rows[start:end] for fragment in row if fragment.left >= gutter), default=0)
    for _ in range(2):
        if end - start > 2 and is_apart(rows[end - 1], rows[end - 2]):
            is_far = rows[end - 1][0].baseline - rows[end - 2][0].baseline > 4 * rows[end - 2][0].size
            if rows[end - 1][0].order > right or (is_far and _words(rows[end - 1][0]) < 8):
                end -= 1
    return start, end


def _words(fragment: Fragment) -> float:
    """Words, not numbers; in scripts without spaces, two characters stand for a word."""
    if fragment.text[len(fragment.text) // 2] >= "\u2e80":
        return len(fragment.text) / 2
    return sum(not word[0].isdigit() for word in fragment.text.split())


def _are_columns(rows: list[_Row], gutter: float) -> bool:
    left, right = _sides(rows, gutter)
    if len(left) < 2 or not right:
        return False
    words = min(
        median(max(map(_words, row[-2:])) for row in left),
        median(max(map(_words, row[:2])) for row in right),
    )
    drawn = sorted((fragment.order, fragment.left >= gutter) for row in rows for fragment in row)
    crossings = sum(before[1] != after[1] for before, after in pairwise(drawn))
    shared = sum(row[0].left < gutter <= row[-1].left for row in rows)
    if crossings <= 1 or crossings <= min(len(left), len(right)) / 6:
        # Drawn one side after the other. A table seldom is, and then it has many short cells, or labels, that line up.
        is_table = median(map(len, rows)) > 2 or 2 * sum(row[-1].text.endswith(":") for row in left) > len(left)
        is_table = is_table or len(right) < 3
        return words >= 3 or (words >= 1 and (not is_table or shared < 0.7 * min(len(left), len(right))))
    if len(right) < 3 or words < 3 or crossings < min(len(left), len(right)):
        return False  # short cells, or cells of several lines drawn one by one
    # Drawn straight across. Lines of running text begin in mid-sentence, or are long; cells seldom are either.
    running_on = min(sum(row[0].text[0].islower() for row in side) / len(side) for side in (left, right))
    has_no_capitals = "\u0590" <= left[0][0].text[0] < "\u1100"  # such as Arabic, whose words are also fewer
    return (
        words >= 5 - has_no_capitals
        or running_on > 0.4
        or (words >= 4 and len(rows) >= 8)
        or (_is_even(left) and _is_even(right))
    )


def _is_even(rows: list[_Row]) -> bool:
    """Whether the lines fill one measure, as those of a paragraph do and a table's header and cells do not."""
    widths = [row[0].right - row[0].left for row in rows[:-1]]
    return all(len(row) == 1 for row in rows) and min(widths) > 0.85 * max(widths)


def _lines(rows: list[_Row]) -> list[Line]:
    steps = [below[0].baseline - above[0].baseline for above, below in pairwise(rows)]
    pitch = sorted(steps)[len(steps) // 4] if steps else 0.0
    right_edge = max(row[-1].right for row in rows)
    lines: list[Line] = []
    above: _Row | None = None
    groups = _table_rows(rows)
    members = [group[0] if len(group) == 1 else _as_drawn(group) for group in groups]
    for group, fragments, text in zip(groups, members, line_texts(members), strict=True):
        row = group[0]
        main = max(fragments, key=lambda fragment: len(fragment.text))
        line = Line(text, main.size, main.baseline, is_row=len(fragments) > 2)
        if above and not (line.is_row and lines[-1].is_row):
            size = min(line.size, lines[-1].size)
            step = row[0].baseline - above[0].baseline
            is_indented = 0.8 * size < row[0].left - above[0].left < 5 * size
            has_ended = lines[-1].text.endswith(_SENTENCE_ENDS) and above[-1].right < right_edge - size
            line.opens_paragraph = (
                step > max(1.25 * min(pitch, 2.4 * size), 1.35 * size)
                or abs(line.size - lines[-1].size) > 0.15 * size
                or (is_indented and has_ended)
            )
        lines.append(line)
        above = group[-1]
    return lines


def _as_drawn(rows: list[_Row]) -> list[Fragment]:
    return sorted((fragment for row in rows for fragment in row), key=lambda fragment: fragment.order)


def _table_rows(rows: list[_Row]) -> list[list[_Row]]:
    """Groups the lines of a table's row whose cells wrap. Such cells are drawn one after another, each one whole."""
    groups: list[list[_Row]] = []
    start = 0
    while start < len(rows):
        end = start + 1
        orders = [fragment.order for fragment in rows[start]]
        while end < min(len(rows), start + _TALLEST_CELL) and (
            max(orders) - min(orders) >= len(orders) or any(fragment.order == min(orders) - 1 for fragment in rows[end])
        ):
            orders += (fragment.order for fragment in rows[end])
            end += 1
        group = rows[start:end]
        is_whole = max(orders) - min(orders) + 1 == len(orders)
        drawn = _as_drawn(group)
        moves_right = all(
            after.left >= before.right or (after.baseline > before.baseline and after.right > before.left)
            for before, after in pairwise(drawn)
        )
        is_grid = len({len(row) for row in group}) == 1 and len(group[0]) > 1 and median(map(_words, drawn)) < 3
        if not (is_whole and moves_right and not is_grid and any(a.left >= b.right for b, a in pairwise(drawn))):
            group = rows[start : start + 1]
        groups.append(group)
        start += len(group)
    return groups
