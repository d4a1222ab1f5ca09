"""Writes blocks as Markdown. Words stay verbatim: only what would be misread as structure is escaped."""

import re
from collections.abc import Iterable, Sequence

from vysol_assets.parsing.marks import spelled

_MISREAD = re.compile(
    r"^(?=#{1,6}(?:[ \t]|$)|```|~~~|=+[ \t]*$|-+[ \t]*$|<(?:!--|(?:pre|script|style|textarea|table)\b))",
    re.MULTILINE | re.IGNORECASE,
)
_WHITESPACE = re.compile(r"[ \t\n\r\f]+")
_WIDEST_SPAN = 64
_DEEPEST_INDENT = 8
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")),
    *((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


def one_line(text: str) -> str:
    """Collapses ASCII whitespace only: no-break and ideographic spaces are part of the words."""
    if text.isprintable() and "  " not in text:  # as most cells are
        return text.strip(" ")
    return _WHITESPACE.sub(" ", spelled(text)).strip(" ")


def span_of(value: str | None) -> int:
    """A cell's declared span, bounded so that a small file cannot ask for a huge table."""
    return min(max(int(value), 1), _WIDEST_SPAN) if value and value.isdecimal() and len(value) < 9 else 1


def numeral(number: int, style: str) -> str:
    """A list item's number in the style that HTML calls `a`, `A`, `i` or `I`, or else in digits."""
    text = ""
    if style in ("a", "A") and number > 0:
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    elif style in ("i", "I") and 0 < number < 4000:
        for worth, letters in _ROMAN:
            count, number = divmod(number, worth)
            text += letters * count
    return (text.upper() if style.isupper() else text) or str(number)


class MarkdownWriter:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._in_list = False

    def text(self) -> str:
        return "".join(self._parts) + "\n" if self._parts else ""

    def heading(self, level: int, text: str) -> None:
        if text.strip():
            self._add(f"{'#' * min(level, 6)} {one_line(text)}")

    def paragraph(self, text: str, marker: str = "", depth: int = 0) -> None:
        """A paragraph, or with a marker such as `-` or `2.` a list item, `depth` lists below the outermost."""
        lines = [line.strip(" \t") for line in spelled(text).split("\n")]
        body = _MISREAD.sub(r"\\", re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip("\n")))
        if not body.strip():
            return
        if marker:
            marker = _MISREAD.sub(r"\\", f"{marker} x").removesuffix("x")
            self._add("  " * min(depth, _DEEPEST_INDENT) + marker + body, is_item=True)
        else:
            self._add(body)

    def markdown(self, text: str) -> None:
        """What another writer wrote."""
        if text:
            self._add(text.rstrip("\n"))

    def code(self, text: str, language: str = "") -> None:
        text = spelled(text)
        if text.strip():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            self._add("\n".join([fence + language, text.lstrip("\n").rstrip(), fence]))

    def table(self, rows: Iterable[Sequence[str]]) -> None:
        """A pipe table whose first row is the header."""
        lines = [
            (len(row), " | ".join([one_line(cell).replace("|", r"\|") for cell in row]))
            for row in rows
            if "".join(row).strip()
        ]
        if lines:
            width = max(count for count, _ in lines)
            lines[:1] = (width, lines[0][1] + " | " * (width - lines[0][0])), (width, " | ".join(["---"] * width))
            self._add("\n".join(f"| {line}{' | ' * min(width - count, _WIDEST_SPAN)} |" for count, line in lines))

    def _add(self, block: str, is_item: bool = False) -> None:
        if self._parts:
            self._parts.append("\n" if is_item and self._in_list else "\n\n")
        self._parts.append(block)
        self._in_list = is_item
