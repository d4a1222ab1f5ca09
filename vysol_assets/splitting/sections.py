"""The splitter for text with structure: headings outrank paragraphs, and fences and tables stay whole if they can."""

from bisect import bisect_left, bisect_right

from vysol_assets.splitting.outline import Block, Outline
from vysol_assets.splitting.prose import BLANK_LINE, NEWLINE, boundaries, pick, prose_cut
from vysol_assets.splitting.windows import Window

# Rows and sections often end alike, so here the hash also reads the text after a cut.
_AHEAD = 64
_CLOSING_LINE = 12


def section_ends(window: Window, outline: Outline) -> list[int]:
    return window.walk(_Sections(window, outline).cut)


class _Sections:
    def __init__(self, window: Window, outline: Outline) -> None:
        self.window = window
        self.headings, self.bodies, self.blocks = outline.headings, outline.bodies, outline.blocks
        self.heading_starts = [heading.start for heading in outline.headings]
        self.block_starts = [block[0] for block in outline.blocks]

    def cut(self, text: str, start: int, low: int, limit: int) -> int:
        if cut := self._at_heading(text, low, limit):
            return cut
        block = self._block_around(limit)
        if block and block[0] < low:
            return self._around_block(text, block, start, low, limit)
        if cut := pick(text, boundaries(BLANK_LINE, text, low, limit), _AHEAD, self._is_free):
            return cut
        nearby = self.blocks[max(0, bisect_left(self.block_starts, low) - 1) : bisect_right(self.block_starts, limit)]
        edges = [edge for first, _, last in nearby for edge in (first, last) if low <= edge <= limit]
        if cut := pick(text, edges, _AHEAD, self._is_free):
            return cut
        if block:
            return self._around_block(text, block, start, low, limit)
        lead = self._with_headings(limit, start)
        if start < lead < limit:
            return lead
        heading = bisect_left(self.heading_starts, limit) - 1
        if heading >= 0 and low <= self.bodies[heading] < limit:
            low = self.bodies[heading] + 1
        return prose_cut(text, start, low, limit)

    def _at_heading(self, text: str, low: int, limit: int) -> int:
        """A cut before one of the highest headings in the lookback, leaving none without its text."""
        starts, bodies, headings = self.heading_starts, self.bodies, self.headings
        best: list[int] = []
        highest = 0
        for index in range(bisect_left(starts, low), bisect_right(starts, limit)):
            if index and starts[index] <= bodies[index - 1]:
                continue
            level = headings[index].level
            if not best or level < highest:
                best, highest = [starts[index]], level
            elif level == highest:
                best.append(starts[index])
        return pick(text, best, _AHEAD) if len(best) > 1 else best[0] if best else 0

    def _is_free(self, cut: int) -> bool:
        """Whether a cut here neither enters a block nor parts a heading from its text."""
        heading = bisect_left(self.heading_starts, cut) - 1
        return (heading < 0 or cut > self.bodies[heading]) and not self._block_around(cut)

    def _block_around(self, position: int) -> Block | None:
        index = bisect_left(self.block_starts, position) - 1
        return self.blocks[index] if index >= 0 and position < self.blocks[index][2] else None

    def _with_headings(self, position: int, floor: int) -> int:
        """`position`, moved back over the headings that lead straight to it, but not far below `floor`."""
        index = bisect_left(self.heading_starts, position) - 1
        while index >= 0 and floor < position <= self.bodies[index]:
            position = self.heading_starts[index]
            index -= 1
        return position

    def _around_block(self, text: str, block: Block, start: int, low: int, limit: int) -> int:
        """The cut when one block covers the lookback. To keep a block or a line whole, it may go back further."""
        fits = self.window.fits
        block_start, body, block_end = block
        if block_end - limit <= (limit - start) // 4 and fits(start, block_end):
            return block_end  # a limit in tokens is found only roughly
        lead = self._with_headings(block_start, start)
        if block_start > start and fits(block_start, block_end):
            return lead if lead > start and fits(lead, block_end) else block_start
        # Neither the header rows nor a fence's first or last line is left on its own.
        first, last = max(low, body + 2), min(limit, block_end - _CLOSING_LINE)
        for separator in (BLANK_LINE, NEWLINE):
            if cut := pick(text, boundaries(separator, text, first, last), _AHEAD):
                return cut
        line = text.rfind("\n", start, limit) + 1
        if line <= body + 1 and lead > start:
            return lead
        if line > start:
            reach = min(block_end, line + self.window.size + 1)
            if line >= low or fits(line, text.find("\n", line, reach) + 1 or reach):
                return line
        return prose_cut(text, start, low, limit)
