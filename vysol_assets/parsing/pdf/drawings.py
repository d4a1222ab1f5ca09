"""What a page shows besides its text: rules, pictures, and what was typed into its form or written on it."""

import ctypes
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vysol_assets.parsing.layout import Fragment
from vysol_assets.parsing.marks import box

type Box = tuple[float, float, float, float]  # left, bottom, right and top, with y growing upward

_THICKEST_RULE = 3.0
_DEEPEST_FORM = 8
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13


class Rule(NamedTuple):
    left: float
    right: float
    level: float  # as a baseline is given


class Rules:
    def __init__(self, rules: list[Rule]) -> None:
        self._rules = sorted(rules, key=lambda rule: rule.level)
        self._levels = [rule.level for rule in self._rules]

    def between(self, top: float, bottom: float) -> list[Rule]:
        return self._rules[bisect_left(self._levels, top) : bisect_left(self._levels, bottom)]


@dataclass(slots=True)
class Drawings:
    rules: list[Rule] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    entries: list[tuple[str, Box]] = field(default_factory=list)  # the values of fields, and typed-on text
    shapes: int = 0
    has_symbol_font: bool = False


def string(getter: Callable[..., int], *arguments: object) -> str:
    """One of PDFium's strings. The library's wrappers raise on a malformed one, which is no reason to lose a book."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, getter.argtypes[-2]), len(buffer))  # type: ignore[attr-defined]
    return " ".join(buffer.raw.decode("utf-16-le", "replace").replace("\0", "").split())


def page_drawings(page: pdfium.PdfPage) -> Drawings:
    found, fonts, name = Drawings(), set(), ctypes.create_string_buffer(128)
    edges = [ctypes.c_float() for _ in range(4)]
    handles = (raw.FPDFPage_GetObject(page.raw, at) for at in range(raw.FPDFPage_CountObjects(page.raw)))
    for handle, kind, matrix in _objects(handles, None, 0):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            raw.FPDFFont_GetBaseFontName(raw.FPDFTextObj_GetFont(handle), name, len(name))
            fonts.add(name.value)
        elif raw.FPDFPageObj_GetBounds(handle, *edges):
            bounds = tuple(edge.value for edge in edges)
            left, bottom, right, top = matrix.on_rect(*bounds) if matrix else bounds
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                found.pictures.append((left, bottom, right, top))
            elif top - bottom <= _THICKEST_RULE and right - left > 2 * (top - bottom):
                found.rules.append(Rule(left, right, -(top + bottom) / 2))
            found.shapes += 1
    found.has_symbol_font = any(b"Symbol" in font or b"Wingdings" in font for font in fonts)
    for at in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        if note := raw.FPDFPage_GetAnnot(page.raw, at):
            _add_annotation(note, page.formenv, found)
            raw.FPDFPage_CloseAnnot(note)
    return found


def _objects(handles: Iterator[Any], matrix: pdfium.PdfMatrix | None, depth: int) -> Iterator[tuple[Any, int, Any]]:
    """Each with the matrix that puts it on the page."""
    for handle in handles:
        if (kind := raw.FPDFPageObj_GetType(handle)) != raw.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix
        elif depth < _DEEPEST_FORM and raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX()):
            inner = (raw.FPDFFormObj_GetObject(handle, at) for at in range(raw.FPDFFormObj_CountObjects(handle)))
            placed = pdfium.PdfMatrix.from_raw(own)
            yield from _objects(inner, placed.multiply(matrix) if matrix else placed, depth + 1)


def _add_annotation(note: Any, form: Any, found: Drawings) -> None:
    kind, place = raw.FPDFAnnot_GetSubtype(note), raw.FS_RECTF()
    if raw.FPDFAnnot_GetFlags(note) & _UNSEEN or not raw.FPDFAnnot_GetRect(note, place):
        return
    text = ""
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        for at in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
            raw.FPDFAnnot_GetAttachmentPoints(note, at, quad := raw.FS_QUADPOINTSF())
            across, level = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1 + quad.y2 + quad.y3 + quad.y4) / 4
            found.rules.append(Rule(min(across), max(across), -level))
    elif kind == raw.FPDF_ANNOT_FREETEXT:
        text = string(raw.FPDFAnnot_GetStringValue, note, b"Contents\0")
    elif kind == raw.FPDF_ANNOT_WIDGET and form:
        text = _value(note, form)
    if text:
        (left, right), (bottom, top) = sorted((place.left, place.right)), sorted((place.bottom, place.top))
        found.entries.append((text, (left, bottom, right, top)))


def _value(widget: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return box(bool(raw.FPDFAnnot_IsChecked(form, widget)))
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]:
            return ", ".join(string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return ""
    return string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def add_entries(fragments: list[Fragment], entries: list[tuple[str, Box]], size: float) -> None:
    """Puts each on the line of the label beside it, as if it had been drawn with that."""
    for text, (left, bottom, right, top) in sorted(entries, key=lambda entry: entry[1]):
        first_line = min(-bottom, -top + 2 * size)
        level = [each for each in fragments if each.turn == 0 and -top < each.baseline < first_line + size / 4]
        beside = min(level, key=lambda each: max(each.left - right, left - each.right), default=None)
        before = max((each for each in level if each.left < left), key=lambda each: each.left, default=None)
        if before and before.text.rstrip("_. ").endswith(":") and text not in (box(True), box(False)):
            before.text, before.right = (
                f"{before.text.rstrip('_. ')} {text}",
                max(before.right, min(right, left + size)),
            )
            continue
        end = min(right, left + size * len(text) / 2)
        entry = Fragment(text, left, end, beside.baseline if beside else first_line - size / 3, size, 0, 0)
        above = [at for at, each in enumerate(fragments) if each.baseline < entry.baseline and each.left < right]
        at = (
            fragments.index(before) + 1 if before else fragments.index(beside) if beside else max(above, default=-1) + 1
        )
        fragments.insert(at, entry)
    for order, fragment in enumerate(fragments):
        fragment.order = order
