"""Lines with Arabic or Hebrew in them, from where their glyphs stand to the order in which they are spoken."""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vysol_assets.parsing.layout import WIDEST_SPACE, Fragment
from vysol_assets.parsing.marks import LOWERED, RAISED

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]")

_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "ES": ".", "CS": ".", "ET": "%"}
# What runs against the direction of its line, in a string of those kinds.
_AGAINST_RIGHT_TO_LEFT = re.compile(r"L(?:[^R]*[L9])?|9(?:\.?9)*%?L*")
_AGAINST_LEFT_TO_RIGHT = re.compile(r"R(?:[^L]*R)?")
_SWAPPED = str.maketrans("()[]{}", ")(][}{")
_REACH = 200  # glyphs, between a vowel and its letter
_NARROWEST_SPACE = 0.15  # ems


@dataclass(slots=True)
class _Glyph:
    text: str
    left: float
    right: float
    baseline: float
    size: float


def line_fragments(page: pdfium.PdfTextPage, characters: str, indexes: range, is_mainly: bool) -> list[Fragment]:
    """`is_mainly` tells whether the page as a whole runs from right to left."""
    lines: list[list[_Glyph]] = []
    for glyph in _with_vowels(list(_glyphs(page, characters, indexes))):
        if not lines or abs(glyph.baseline - lines[-1][-1].baseline) > 0.7 * max(glyph.size, lines[-1][-1].size):
            lines.append([])
        lines[-1].append(glyph)
    return [fragment for line in lines for fragment in _fragments(line, is_mainly)]


def _glyphs(page: pdfium.PdfTextPage, characters: str, indexes: range) -> Iterator[_Glyph]:
    """PDFium's own order and spaces differ from word to word with how each was drawn, so only places are trusted."""
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()

    def origin(index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(page.raw, index, x, y)
        return x.value, -y.value

    for (_, baseline), group in groupby((index for index in indexes if not characters[index].isspace()), origin):
        run = list(group)
        boxes = [page.get_charbox(index, loose=True) for index in run]
        text = "".join(characters[index] for index in run)
        if RIGHT_TO_LEFT.search(text):  # PDFium turns round the letters of a ligature along with their line
            text = unicodedata.normalize("NFKC", text[::-1] if len(set(boxes)) == 1 else text)
        if (marks := re.match(r"\W+(?=\w)", text)) and unicodedata.combining(text[0]):
            text = text[marks.end() :] + marks[0]
        raw.FPDFText_GetMatrix(page.raw, run[0], matrix)
        size = abs(raw.FPDFText_GetFontSize(page.raw, run[0]) * matrix.d)
        yield _Glyph(text, min(box[0] for box in boxes), max(box[2] for box in boxes), baseline, max(size, 1.0))


def _with_vowels(glyphs: list[_Glyph]) -> list[_Glyph]:
    for at, vowel in enumerate(glyphs):
        if unicodedata.combining(vowel.text[0]):
            near = (each for each in glyphs[max(at - _REACH, 0) : at + _REACH] if each.text[0].isalpha())
            level = [each for each in near if abs(each.baseline - vowel.baseline) < vowel.size]
            middle = (vowel.left + vowel.right) / 2
            min(level, key=lambda each: max(each.left - middle, middle - each.right), default=vowel).text += vowel.text
    return [glyph for glyph in glyphs if not unicodedata.combining(glyph.text[0])]


def _fragments(line: list[_Glyph], is_mainly: bool) -> list[Fragment]:
    size, baseline = median(glyph.size for glyph in line), median(glyph.baseline for glyph in line)
    runs: list[tuple[Fragment, list[str]]] = []
    for glyph in sorted(line, key=lambda glyph: glyph.left + glyph.right):
        gap = (glyph.left - runs[-1][0].right) / size if runs else WIDEST_SPACE
        if gap >= WIDEST_SPACE:
            runs.append((Fragment("", glyph.left, glyph.right, baseline, size, 0, 0), []))
        fragment, texts = runs[-1]
        rise = (baseline - glyph.baseline) / size if glyph.size < 0.92 * size else 0
        texts += " " * (gap > _NARROWEST_SPACE)
        texts.append(RAISED(glyph.text) if rise > 0.18 else LOWERED(glyph.text) if rise < -0.09 else glyph.text)
        fragment.right = max(fragment.right, glyph.right)
    return [replace(fragment, text=_spoken(texts, is_mainly)) for fragment, texts in runs[:: -1 if is_mainly else 1]]


def _spoken(glyphs: list[str], is_mainly: bool) -> str:
    firsts = (glyph.lstrip(RAISED.opening + LOWERED.opening)[0] for glyph in glyphs)
    kinds = "".join(_KINDS.get(unicodedata.bidirectional(first), " ") for first in firsts)
    letters = re.sub("[^LR]", "", kinds)
    is_mainly = is_mainly or letters.count("R") > letters.count("L")
    whole = letters[0] == "R" if letters and letters[0] == letters[-1] else is_mainly
    for start, end in [(0, len(glyphs))] if whole else [run.span() for run in _AGAINST_LEFT_TO_RIGHT.finditer(kinds)]:
        for run in _AGAINST_RIGHT_TO_LEFT.finditer(kinds, start, end):
            glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
        glyphs[start:end] = glyphs[start:end][::-1]
    text = " ".join("".join(glyphs).split())
    # Whether a bracket is named for its shape or for its meaning depends on the program; its place tells which it is.
    return re.sub(r"(?<!\S)[)\]}](?=\w)|(?<=\w)[(\[{](?!\w)", lambda found: found[0].translate(_SWAPPED), text)
