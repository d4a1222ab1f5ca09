"""The rows of a spreadsheet or a CSV file, as tables under their headers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, islice

from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.markup import MarkdownWriter, one_line
from vysol_assets.records import ParsedSource

_DELIMITERS = "\t;,|"  # the first wins a tie, since a comma may be a decimal sign
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_DECIMALS = re.compile(r"[^,;|\n]*+(?:\n++-?[\d.]++(?:,\d++)?)++\n*")  # one column, whose commas divide nothing
_NUMBER = re.compile(r"\W{0,3}\d[\d\W]*")
_ROWS_PROBED = 200


def read_csv(data: bytes, conversion: Conversion) -> ParsedSource:
    decoded = decode(data, conversion.settings.encoding, notify=conversion.notify)
    declared = _DECLARED.match(decoded.text)
    text = decoded.text[declared.end() if declared else 0 :]

    def rows(delimiter: str, most: int | None = None) -> list[list[str]]:
        return list(islice(_rows(text[: 1 << 20] if most else text, delimiter), most))

    def agreement(delimiter: str) -> int:
        """How many rows it divides into the same number of cells. `csv.Sniffer` fails on a title above the header."""
        return max(Counter(len(row) for row in rows(delimiter, _ROWS_PROBED) if len(row) > 1).values(), default=0)

    delimiter = "\t" if _DECIMALS.fullmatch(text) else max(_DELIMITERS, key=agreement)
    write_sheet(rows(declared[1] if declared else delimiter), writer := MarkdownWriter())
    return converted_source(writer.text(), "csv", None, conversion)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """Quotes that enclose no cell are part of its words. Read leniently, they would vanish or swallow later rows."""
    cell = re.compile(rf' *+"((?:[^"]++|"")*+)" *+(?![^{re.escape(delimiter)}\n])|[^{re.escape(delimiter)}\n]*+')
    at = 0
    while at < len(text):
        end = stop if (stop := text.find("\n", at)) >= 0 else len(text)
        row, start, at = text[at:end].split(delimiter), at, end + 1
        if text.find('"', start, end) >= 0:
            row, at = [], start
            while (not row or text[at - 1 : at] == delimiter) and (found := cell.match(text, at)):
                row.append(found[0] if found[1] is None else found[1].replace('""', '"'))
                at = found.end() + 1
        yield row


def write_sheet(rows: list[list[str]], writer: MarkdownWriter) -> None:
    """An empty row ends a table only if a new header follows it: words alone, after a row with numbers."""
    tables: list[list[list[str]]] = []
    for is_filled, run in groupby(rows, lambda row: bool("".join(row).strip())):
        if is_filled:
            block = list(run)
            header = _header(block)
            is_new = len(block) > header + 1 and not _has_number(block[header])
            if not tables or (is_new and _has_number(tables[-1][-1]) and _has_number(block[header + 1])):
                tables.append([])
            tables[-1] += block
    for table in tables:
        header = _join_groups(table, _header(table))
        for row in table[:header]:  # a title, or the date of an export
            writer.paragraph(one_line(" ".join(row)))
        used = sorted({at for row in table[header:] for at, cell in enumerate(row) if cell.strip()})
        writer.table(row[used[0] : used[-1] + 1] for row in table[header:])


def _header(rows: list[list[str]]) -> int:
    """The first row that fills more than half of the table's width."""
    counts = [_filled(row) for row in rows[:_ROWS_PROBED]]
    usual = sorted(counts)[len(counts) * 3 // 4]
    return next(at for at, count in enumerate(counts) if 2 * count > usual or _is_cornerless(rows[at], usual))


def _join_groups(rows: list[list[str]], header: int) -> int:
    """Puts into a header the row above it that names groups of its columns. Gives the header's place."""
    for at in range(max(header - 1, 0), min(header + 1, len(rows) - 2)):
        groups, names = rows[at : at + 2]
        is_grouped = re.search("x +x", "".join("x" if cell.strip() else " " for cell in groups))
        if is_grouped and _filled(names) > _filled(groups) and not _has_number(names) and _has_number(rows[at + 2]):
            over: Iterator[str] = accumulate(groups + [""] * len(names), lambda last, cell: cell.strip() or last)
            rows[at : at + 2] = [[f"{group} {name}" for group, name in zip(over, names, strict=False)]]
            return at
    return header


def _is_cornerless(row: list[str], usual: int) -> bool:
    """A header of two columns, with no name above the labels of its rows."""
    return usual == 2 and len(row) > 1 and not row[0].strip() and bool(row[1].strip())


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _has_number(row: list[str]) -> bool:
    return any(_NUMBER.fullmatch(cell.strip()) for cell in row)
