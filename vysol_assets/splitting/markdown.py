"""Finding Markdown's headings, fences and tables in one scan.

This follows CommonMark's block rules as far as cutting needs them, at a small fraction of a full parser's cost. The
scan runs over the text with a newline put at each end. The index of a newline there is the offset of the next line in
the text itself, so every position below is both at once.

Headings and tables inside a block quote, or behind a list marker, count as plain text.
"""

import re
from functools import lru_cache

from vysol_assets.records import Span
from vysol_assets.splitting.outline import Outline

# This is tried at every newline and must be cheap. So it reads only the two commonest things itself, a plain heading
# and a plain fence, and otherwise just tells the lines that are worth holding against _STRUCTURE.
_CANDIDATE = re.compile(
    r"""\n(?=[-\#=<`~|:*+>0-9 \t])(?:
        \#\#{0,5}+[ ]([^\n]*+)(?<![\#\s])(?:\n[ \t\r]*+(?=\n))*+
      | ```[^`\n]*+()\n[^`]*+(?:``?+(?!`)[^`]*+)*+(?<=\n)```(?=\n)
      | [\#=<] | `` | ~~
      | [-|:*+>0-9 \t][-|:*+>0-9 \t.)]*+(?:[\#=<\r\n]|``|~~)
    )""",
    re.VERBOSE,
)
_PLAIN_HEADING, _PLAIN_FENCE = 1, 2

_ATX, _FENCE, _UNDERLINE, _DELIMITER_ROW = 2, 3, 4, 5
_MARKER = r"(?:[-*+]|[0-9]{1,9}[.)])[ \t]"
_STRUCTURE = re.compile(
    rf"""\n[ \t]*+(?:
        (\#{{1,6}}+)(?=[ \t\r\n])(.*+)
      | (?:{_MARKER}++|>[ \t]*+)*+(```++(?=[^`\n]*+\n)|~~~++).*+
      | (=++|-++)[ \t\r]*+(?=\n)
      | (\|?+(?:[ \t]*+:?-++:?[ \t]*+\|)++(?:[ \t]*+:?-++:?)?+|\|[ \t]*+:?-++:?)[ \t\r]*+(?=\n)
      | <(!--|(?ai:pre|script|style|textarea|table)(?=[\s>]))
    )""",
    re.VERBOSE,
)
_FRONT_MATTER = re.compile(
    r"""\n[ ]?(?:
        ---[ \t\r]*\n (?=(?:\#.*+\n)*+[^\s:][^:\n]*+:\s) (?:.*+\n){1,2000}? (?:---|\.\.\.)
      | \+\+\+[ \t\r]*\n (?:.*+\n){1,2000}? \+\+\+
    )[ \t\r]*+(?=\n)""",
    re.VERBOSE,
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
    return _Scanner(text).run()


class _Scanner:
    """Each reader records what a matched line opens, and gives the position to go on from."""

    def __init__(self, text: str) -> None:
        # A space in place of a byte-order mark keeps the offsets.
        self.marked = text.startswith("\ufeff")
        self.lines = f"\n {text[1:]}\n" if self.marked else f"\n{text}\n"
        self.length = len(text)
        self.outline = Outline()
        self.unclosed: dict[str, int] = {}

    def run(self) -> Outline:
        lines, length, outline = self.lines, self.length, self.outline
        front = _FRONT_MATTER.match(lines)
        position = self._block(0, 0, front.end()) if front else 0
        floor = position  # no paragraph or header row reaches back into what is already read
        search, record = _CANDIDATE.search, tuple.__new__  # a third of the cost of calling Span
        add_heading, add_body, add_block = outline.headings.append, outline.bodies.append, outline.blocks.append
        while match := search(lines, position):
            line, position = match.span()
            kind = match.lastindex
            if kind == _PLAIN_HEADING and position <= length:
                title, end = match.span(kind)
                add_heading(record(Span, ("heading", line, end, match[1].strip(), title - line - 2, None)))
                add_body(position)
            elif kind == _PLAIN_FENCE and position <= length:
                add_block((line, match.end(kind), position))
            elif match := _STRUCTURE.match(lines, line):
                position = self._read(match, floor)
            else:
                position = line + 1
                continue
            floor = position
        return outline

    def _read(self, match: re.Match[str], floor: int) -> int:
        kind = match.lastindex
        if kind == _ATX:
            return self._atx_heading(match)
        if kind == _FENCE:
            return self._fence(match)
        if kind == _UNDERLINE:
            return self._setext_heading(match, floor)
        if kind == _DELIMITER_ROW:
            return self._table(match, floor)
        return self._html(match)

    def _atx_heading(self, match: re.Match[str]) -> int:
        if self._column(match.start(), match.start(1)) >= _CODE_INDENT:
            return match.end()
        title = match[2].strip()
        if (bare := title.rstrip("#"))[-1:] in ("", " ", "\t"):
            title = bare.rstrip()
        return self._heading(match.start(), match.end(), title, len(match[1]))

    def _setext_heading(self, match: re.Match[str], floor: int) -> int:
        if self._column(match.start(), match.start(_UNDERLINE)) >= _CODE_INDENT:
            return match.end()
        start, title = _underlined(self.lines, floor, match.start())
        level = 1 if match[_UNDERLINE][0] == "=" else 2
        return self._heading(start, match.end(), title, level) if title else match.end()

    def _fence(self, match: re.Match[str]) -> int:
        line, marks = match.start(), match.start(_FENCE)
        column = self._column(line, marks)
        prefix = self.lines[line:marks]
        listed = column >= _CODE_INDENT or not prefix.isspace()
        closer = _fence_closer(match[_FENCE], column, listed, ">" in prefix).search(self.lines, match.end())
        return self._block(line, match.end(), closer.end() if closer else self.length + 1)

    def _table(self, match: re.Match[str], floor: int) -> int:
        line, body = match.span()
        header = self.lines.rfind("\n", floor, line)
        if header < 0 or self.lines.find("|", header, line) < 0:
            return body
        rows = _ROWS.match(self.lines, body)
        return self._block(header, body, rows.end() if rows else body, has_header=True)

    def _html(self, match: re.Match[str]) -> int:
        line, tag = match.start(), match[6].lower()
        if line < self.unclosed.get(tag, 0):
            return match.end()
        closer = _HTML_ENDS[tag].search(self.lines, match.end())
        if not closer or closer[0] == "\n":
            self.unclosed[tag] = closer.start() if closer else self.length  # to search again would be quadratic
            return match.end()
        end = self.lines.find("\n", closer.end())
        row = _HTML_HEADER_ROW.search(self.lines, line, end) if tag == "table" else None
        return self._block(line, row.end() - 1 if row else line, end, has_header=bool(row))

    def _column(self, line: int, position: int) -> int:
        first = 2 if line == 0 and self.marked else line + 1
        return len(self.lines[first:position].expandtabs(_CODE_INDENT))

    def _heading(self, start: int, end: int, title: str, level: int) -> int:
        blank = _BLANK_LINES.match(self.lines, end)
        self.outline.headings.append(Span("heading", start, min(end, self.length), title, level))
        self.outline.bodies.append(blank.end() if blank else end)
        return end

    def _block(self, start: int, body: int, end: int, has_header: bool = False) -> int:
        block = (start, body, min(end, self.length))
        self.outline.blocks.append(block)
        if has_header:
            self.outline.tables.append(block)
        return end


@lru_cache(maxsize=256)
def _fence_closer(marks: str, column: int, listed: bool, quoted: bool) -> re.Pattern[str]:
    """What ends a fence: as many marks or more, or else the end of the quote, list item or code that holds it."""
    closing = rf"{marks[0]}{{{len(marks)},}}+[ \t\r]*+(?=\n)"
    if quoted:
        return re.compile(rf"\n[ \t]*+>[ \t>]*+{closing}|(?=\n[ \t]*+[^>])")
    return re.compile(rf"\n[ \t]{{0,{column + 3}}}+{closing}" + (r"|(?=\n\S)" if listed else ""))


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
