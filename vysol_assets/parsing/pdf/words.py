"""A page's words, with their places."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vysol_assets.parsing.layout import WIDEST_SPACE
from vysol_assets.parsing.pdf.glyphs import GONE

# PDFium puts one of these for a hyphen that ends a line, and no line break after it.
LINE_END_HYPHENS = "\x02\ufffe"
_WORD = re.compile(rf"[^ \t\r\n{LINE_END_HYPHENS}]+[{LINE_END_HYPHENS}]?|[{LINE_END_HYPHENS}]")
# In ems.
LEAST_SHIFT = 0.09
_WIDEST_LETTER = 0.7  # on average over a word


@dataclass(slots=True)
class Word:
    """Or the part of one that stands on one baseline."""

    indexes: list[int]
    text: str
    left: float
    right: float
    baseline: float
    size: float
    turn: int
    is_spaced: bool  # from the word before, by a space that the page itself draws


class WordReader:
    def __init__(self, page: pdfium.PdfTextPage, characters: str) -> None:
        self._handle, self._characters = page.raw, characters
        self._matrix, self._first, self._last = raw.FS_MATRIX(), raw.FS_RECTF(), raw.FS_RECTF()
        self.downward = 0
        x, y = ctypes.c_double(), ctypes.c_double()
        origin = raw.FPDFText_GetCharOrigin
        self._origins = [(origin(page.raw, at, x, y), x.value, y.value)[1:] for at in range(len(characters))]

    def words(self, start: int, end: int) -> Iterator[Word]:
        for found in _WORD.finditer(self._characters, start, end):
            indexes = [index for index in range(*found.span()) if self._characters[index] != GONE]
            before = found.start() - 1
            is_spaced = before >= 0 and not raw.FPDFText_IsGenerated(self._handle, before)
            if indexes:
                word = self._placed(indexes, is_spaced)
                if self._first.bottom - self._last.bottom > 1.5 * word.size and word.turn % 2 == 0:
                    self.downward += len(indexes)
                cuts = self._cuts(word)
                spans = pairwise([0, *cuts, len(indexes)]) if cuts else ()
                pieces = [self._placed(indexes[first:last], is_spaced and not first) for first, last in spans]
                yield from pieces if {piece.turn for piece in pieces} == {word.turn} else [word]

    def _placed(self, indexes: list[int], is_spaced: bool) -> Word:
        handle, matrix, first, last = self._handle, self._matrix, self._first, self._last
        raw.FPDFText_GetMatrix(handle, indexes[0], matrix)
        raw.FPDFText_GetLooseCharBox(handle, indexes[0], first)
        raw.FPDFText_GetLooseCharBox(handle, indexes[-1], last)
        x, y = self._origins[indexes[0]]
        size = abs(raw.FPDFText_GetFontSize(handle, indexes[0])) * math.hypot(matrix.c, matrix.d)
        if abs(matrix.a) >= abs(matrix.b):
            height = abs(first.top - first.bottom)
            turn, left, right, baseline = (0, x, last.right, -y) if matrix.a >= 0 else (2, -x, -last.left, y)
        else:
            height = abs(first.right - first.left)
            turn, left, right, baseline = (1, y, last.top, x) if matrix.b > 0 else (3, -y, -last.bottom, -x)
        if not height / 3 < size < height * 3:  # bitmap fonts state no true size
            size = height
        text = "".join([self._characters[index] for index in indexes])
        return Word(indexes, text, left, max(left, right), baseline, max(size, 1.0), turn, is_spaced)

    def _cuts(self, word: Word) -> list[int]:
        """Where it leaves its baseline or has a gap. PDFium misses letter spacing: cells 3 and 0 would read as 30."""
        levels = [self._origins[index][1 - word.turn % 2] for index in word.indexes]
        least, cuts = LEAST_SHIFT * word.size, set()
        along, across = sorted((abs(self._matrix.a), abs(self._matrix.b)), reverse=True)
        if max(levels) - min(levels) > least and across < 0.01 * along:
            cuts = {at for at, (before, level) in enumerate(pairwise(levels), 1) if abs(level - before) > least}
        if word.turn == 0 and word.right - word.left > _WIDEST_LETTER * word.size * len(levels):
            box, right = raw.FS_RECTF(), math.inf
            for at, index in enumerate(word.indexes):
                raw.FPDFText_GetLooseCharBox(self._handle, index, box)
                if box.left - right > WIDEST_SPACE * word.size:
                    cuts.add(at)
                right = box.right
        return sorted(cuts)
