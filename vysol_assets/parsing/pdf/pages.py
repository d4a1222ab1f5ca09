"""The lines of one page of a PDF: from its text if it has any, and from its pictures by OCR."""

import re
from contextlib import closing
from statistics import median
from typing import NamedTuple

import pypdfium2 as pdfium

from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.layout import Fragment, Line, reading_order
from vysol_assets.parsing.pdf.bidi import RIGHT_TO_LEFT
from vysol_assets.parsing.pdf.drawings import Box, Rules, add_entries, page_drawings
from vysol_assets.parsing.pdf.fragments import page_fragments, spelled_out
from vysol_assets.parsing.pdf.glyphs import page_characters

_UNMAPPED = re.compile("[\0\x01\x03-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_LONGEST_STAMP = 80
_MOST_RULES = 50  # more shapes than this may be letters drawn as outlines
_SMALLEST_PICTURE = 180  # points, on its longer side
_PIXELS = 200 / 72  # to a point


class Page(NamedTuple):
    lines: list[Line]
    is_picture: bool = False  # with no text but, at most, a stamp or a page number
    is_unmapped: bool = False
    is_ocr: bool = False


def read_page(page: pdfium.PdfPage, conversion: Conversion) -> Page:
    drawings = page_drawings(page)
    with closing(page.get_textpage()) as text_page:
        characters = page_characters(text_page, drawings.has_symbol_font)
        visible = len("".join(characters.split()))
        if len(_UNMAPPED.findall(characters)) > 0.3 * visible:
            return _scanned(page, conversion) or Page([], is_unmapped=True)
        is_right_to_left = len(RIGHT_TO_LEFT.findall(characters)) > 0.3 * visible
        fragments = page_fragments(text_page, characters, Rules(drawings.rules), is_right_to_left)
    if fragments is None:
        return Page([Line(text.strip()) for text in spelled_out(characters).splitlines() if text.strip()])
    size = median(fragment.size for fragment in fragments) if fragments else 10.0
    pictures = [box for box in drawings.pictures if _is_bare(box, fragments)]
    add_entries(fragments, drawings.entries, size)
    for fragment in fragments if is_right_to_left else ():  # seen in a mirror, such a page is laid out as any other
        fragment.left, fragment.right = -fragment.right, -fragment.left
    lines = reading_order(fragments)
    width, height = page.get_size()
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in drawings.pictures)
    is_drawn = not visible and (drawings.pictures or drawings.shapes > _MOST_RULES)
    if is_drawn or (visible <= _LONGEST_STAMP and covered > 0.7 * width * height):
        if not (scanned := _scanned(page, conversion)):
            return Page(lines, is_picture=True)
        # On a mere background, OCR finds only what is typed there.
        is_more = not visible or sum(len("".join(line.text.split())) for line in scanned.lines) > 1.2 * visible
        return scanned if is_more else Page(lines)
    for box in pictures:
        if words := _words_in(page, box, conversion):
            below = (at for at, line in enumerate(lines) if line.opens_paragraph and line.baseline > -box[3])
            lines.insert(next(below, len(lines)), Line(words, size, -(box[1] + box[3]) / 2, opens_paragraph=True))
    return Page(lines)


def _scanned(page: pdfium.PdfPage, conversion: Conversion) -> Page | None:
    from vysol_assets.parsing.ocr import LONGEST_SIDE, read_lines

    lines = read_lines(page.render(LONGEST_SIDE / max(page.get_size())).to_pil(), conversion)
    return Page(lines, is_ocr=True) if lines else None


def _is_bare(box: Box, fragments: list[Fragment]) -> bool:
    """Whether a picture is large and has no text on it, as a background or a scan that was read before has."""
    left, bottom, right, top = box
    return max(right - left, top - bottom) >= _SMALLEST_PICTURE and not any(
        left < (each.left + each.right) / 2 < right and bottom < -each.baseline < top for each in fragments
    )


def _words_in(page: pdfium.PdfPage, box: Box, conversion: Conversion) -> str:
    from vysol_assets.parsing.ocr import LONGEST_SIDE, words_in_picture

    page.set_rotation(0)  # the file itself is not written
    left, bottom, right, top = page.get_bbox()
    crop = [max(0.0, margin) for margin in (box[0] - left, box[1] - bottom, right - box[2], top - box[3])]
    width, height = right - left - crop[0] - crop[2], top - bottom - crop[1] - crop[3]
    if min(width, height) < 10 or not conversion.settings.ocr:
        return ""
    scale = min(_PIXELS, LONGEST_SIDE / max(width, height))
    return words_in_picture(page.render(scale, crop=crop).to_pil(), conversion)
