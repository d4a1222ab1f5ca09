"""Printing. Results go to standard output and all else to standard error; nothing printed can act on the terminal."""

import io
import json
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

from vysol_assets.errors import as_text
from vysol_assets.locations import is_local

_LABEL_WIDTH = 9  # so that tables with no header line up with each other
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """The text with control characters spelled out, newline and tab apart. The spelling is also valid in JSON."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def shown(path: Path | str) -> str:
    """A file's name on one line, where it cannot pass for a line of ours."""
    return inert(as_text(path)).replace("\n", "\\n").replace("\t", "\\t")


def one_line(text: str, width: int = 110) -> str:
    flat = " ".join(text[: 8 * width].split())
    return flat if len(flat) <= width else f"{flat[: width - 1]}…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def table(
    rows: Iterable[Sequence[str]], header: Sequence[str] = (), *, right: Collection[int] = (), indent: int = 0
) -> str:
    """Cells in aligned columns, of which `right` are flush right. No cell is read as markup, wrapped or cut."""
    from rich.cells import cell_len

    cells = [[shown(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    least, gap = (1, " ") if header else (_LABEL_WIDTH, "")
    widths = [max(least, *map(cell_len, column)) for column in zip_longest(*cells, fillvalue="")]

    def padded(number: int, cell: str) -> str:
        room = " " * (widths[number] - cell_len(cell))
        return room + cell if number in right else cell + room

    lines = [f"{gap} ".join(starmap(padded, enumerate(row))) for row in cells]
    if header:
        lines.insert(1, "- ".join("-" * width for width in widths))
    return "\n".join((" " * indent + line).rstrip() for line in lines)


class Terminal:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json

    def result(self, record: Mapping[str, Any], text: str) -> None:
        """One result: as a line of JSON, or as text for people."""
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
            sys.stdout.reconfigure(encoding="utf-8" if self.as_json else None, errors="backslashreplace")
        print(inert(json.dumps(record, ensure_ascii=False, default=_plain) if self.as_json else text))

    def failure(self, error: Mapping[str, str], record: Mapping[str, Any] | None = None) -> None:
        """`error` is a `VysolError.record()`. As JSON it is also a result, which holds `record` too."""
        self.note(f"vysol: {error['message']}")
        if self.as_json:
            self.result({**(record or {}), "code": error["code"], "kind": error["kind"], "error": error["message"]}, "")

    def note(self, text: str) -> None:
        print(inert(text), file=sys.stderr)


def _plain(value: object) -> str:
    return (
        value.isoformat()
        if isinstance(value, datetime)
        else str(value)
        if not isinstance(value, Path) or is_local(value)
        else as_text(value)
    )
