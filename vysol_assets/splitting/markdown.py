"""Finding Markdown's headings, fences and tables in one scan.

This follows CommonMark's block rules as far as cutting needs them, at a small fraction of a full parser's cost. The
scan runs over the text with a newline put at each end. The index of a newline there is the offset of the next line in
the text itself, so every position below is both at once.
"""

import re
from functools import lru_cache

from vysol_assets.model import Span
from vysol_assets.splitting.outline import Block, Outline

_ATX, _FENCE, _UNDERLINE, _DELIMITER_ROW, _HTML = 2, 3, 4, 5, 6
_MARKER = r"(?:[-*+]|[0-9]{1,9}[.)])[ \t]"
_STRUCTURE = re.compile(
    rf"""\n[ \t]*+(?=[-\#`~=|:<*+0-9])(?:
        (\#{{1,6}}+)(?=[ \t\r\n])(.*+)(?:\n[ \t\r]*+(?=\n))*+
      | (?:{_MARKER}++)*+(```++(?=[^`\n]*+\n)|~~~++).*+
      | (=++|-++)[ \t\r]*+(?=\n)
      | (\|?+(?:[ \t]*+:?-++:?[ \t]*+\|)++(?:[ \t]*+:?-++:?)?+|\|[ \t]*+:?-++:?)[ \t\r]*+(?=\n)
      | <(!--|(?i:pre|script|style|textarea|table)(?=[\s>]))
    )""",
    re.VERBOSE,
)
_FRONT_MATTER = re.compile(
    r"\n ?(?:---[ \t\r]*\n(?=(?:#.*+\n)*+[^\s:][^:\n]*+:\s)(?:.*+\n)+?(?:---|\.\.\.)|\+\+\+[ \t\r]*\n(?:.*+\n)+?\+\+\+)"
    r"[ \t\r]*+(?=\n)"
)
_ROWS = re.compile(r"(?:\n(?![ \t]*+(?:#{1,6}[ \t]|```|~~~))[^\n|]*+\|.*+)*+")
_BLANK_LINES = re.compile(r"(?:\n[ \t\r]*+(?=\n))*+")
_BLANK_OR_RULE = re.compile(r"\s*+(?:([-*_])(?:[ \t]*+\1){2,}+\s*+)?")
_NOT_A_PARAGRAPH = re.compile(
    rf" {{0,3}}(?:>|{_MARKER}|</?(?i:div|p|details|summary|center|section|h[1-6]|[uod]l|t[rdh]|table)[\s>])"
)
_HTML_HEADER_ROW = re.compile(r"</th>\s*+</tr>(?:\s*+</thead>)?", re.IGNORECASE)
_HTML_ENDS = {
    "!--": re.compile("-->"),
    # A table that lays out a page holds Markdown with real headings, and is no block.
    "table": re.compile(r"(?i:</table>)|\n(?=#{1,6} )"),
    **{tag: re.compile(f"</{tag}>", re.IGNORECASE) for tag in ("pre", "script", "style", "textarea")},
}
_CODE_INDENT = 4


def scan(text: str) -> Outline:
    """The headings and blocks of a Markdown text."""
    # A space in place of a byte-order mark keeps the offsets.
    lines = f"\n {text[1:]}\n" if text.startswith("\ufeff") else f"\n{text}\n"
    length = len(text)
    outline = Outline()
    headings, bodies, blocks = outline.headings, outline.bodies, outline.blocks
    unclosed: dict[str, int] = {}
    position = 0
    if front := _FRONT_MATTER.match(lines):
        position = front.end()
        blocks.append(Block(0, 0, min(position, length)))
    search = _STRUCTURE.search
    while match := search(lines, position):
        floor = position  # no paragraph or header row reaches back into what is already read
        line, position = match.span()
        kind = match.lastindex
        if kind == _ATX:
            marks = match.start(1)
            if marks == line + 1 or _column(lines, line, marks) < _CODE_INDENT:
                title = match[2].strip()
                if title.endswith("#") and (bare := title.rstrip("#"))[-1:] in " \t":
                    title = bare.rstrip()
                headings.append(Span("heading", line, min(match.end(2), length), title, match.start(2) - marks))
                bodies.append(position)
        elif kind == _FENCE:
            body, marks = position, match.start(_FENCE)
            column = 0 if marks == line + 1 else _column(lines, line, marks)
            listed = column >= _CODE_INDENT or (column > 0 and not lines[line:marks].isspace())
            closer = _fence_closer(match[_FENCE], column, listed).search(lines, body)
            position = closer.end() if closer else length + 1
            blocks.append(Block(line, body, min(position, length)))
        elif kind == _DELIMITER_ROW:
            header = lines.rfind("\n", floor, line)
            if header >= 0 and lines.find("|", header, line) >= 0 and (rows := _ROWS.match(lines, position)):
                body, position = position, rows.end()
                blocks.append(Block(header, body, min(position, length), True))
        elif kind == _UNDERLINE:
            if lines[line - 1] != "\n" and _column(lines, line, match.start(_UNDERLINE)) < _CODE_INDENT:
                start, title = _underlined(lines, floor, line)
                if title and (blank := _BLANK_LINES.match(lines, position)):
                    level = 1 if match[_UNDERLINE][0] == "=" else 2
                    headings.append(Span("heading", start, min(position, length), title, level))
                    bodies.append(blank.end())
        elif line >= unclosed.get(tag := match[_HTML].lower(), 0):
            closer = _HTML_ENDS[tag].search(lines, position)
            if closer and closer[0] != "\n":
                position = lines.find("\n", closer.end())
                row = _HTML_HEADER_ROW.search(lines, line, position) if tag == "table" else None
                blocks.append(Block(line, row.end() - 1 if row else line, min(position, length), bool(row)))
            else:
                unclosed[tag] = closer.start() if closer else length  # searching again each time would be quadratic
    return outline


def _column(lines: str, line: int, position: int) -> int:
    return len(lines[line + 1 : position].expandtabs(_CODE_INDENT))


@lru_cache(maxsize=256)
def _fence_closer(marks: str, column: int, listed: bool) -> re.Pattern[str]:
    """What ends a fence: as many marks or more, or else the end of the list item or indented code that holds it."""
    closing = rf"[ \t]{{0,{column + 3}}}+{marks[0]}{{{len(marks)},}}+[ \t\r]*+(?=\n)"
    return re.compile(rf"\n{closing}|(?=\n\S)" if listed else rf"\n{closing}")


def _underlined(lines: str, floor: int, underline: int) -> tuple[int, str]:
    """The start and text of the paragraph above an underline. With no text, the line is only a rule."""
    start = underline
    while (previous := lines.rfind("\n", floor, start)) >= 0:
        line = lines[previous + 1 : start]
        if _BLANK_OR_RULE.fullmatch(line):
            break
        if _NOT_A_PARAGRAPH.match(line):
            return underline, ""
        start = previous
    if lines.startswith(("    ", "\t"), start + 1):
        return underline, ""
    return start, " ".join(line.strip() for line in lines[start + 1 : underline].split("\n"))
