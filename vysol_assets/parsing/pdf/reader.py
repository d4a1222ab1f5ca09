"""PDF to text, with a span for each page and each heading."""

import ctypes
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vysol_assets.errors import VysolError
from vysol_assets.parsing.document import clean_text, titled
from vysol_assets.parsing.pdf.fragments import page_characters, page_fragments, spelled_out
from vysol_assets.parsing.pdf.headings import Bookmark, Heading, find_headings
from vysol_assets.parsing.pdf.layout import Line, reading_order
from vysol_assets.parsing.pdf.margins import drop_running_lines
from vysol_assets.parsing.problems import DAMAGED, EMPTY, ENCRYPTED, SCANNED, TOO_LARGE, UNMAPPED_FONTS
from vysol_assets.records import ParsedSource, Span
from vysol_assets.settings.world import ParseSettings

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"([^\W\d_]+)[-\xad‐]$")
_TAIL = re.compile(r"([^\W\d_]+)\S*")
_LONGEST_HEAD = 40


_PDFIUM = threading.Lock()  # it is not thread-safe, even across documents
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_UNMAPPED = re.compile("[\0\x01\x03-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_CONTROLS = re.compile("[\x01-\x08\x0b-\x1f\x7f-\x9f]")
_LONGEST_STAMP = 80
_MOST_RULES = 50


def mend_divided_words(pages: list[list[Line]]) -> None:
    """Moves the rest of each divided word up to its start, and drops the lines which that empties.

    The document's own spelling says whether the hyphen belongs to the word.
    """
    divided = [
        (above, below, head[1].lower(), tail[1].lower())
        for lines in pages
        for above, below in pairwise(lines)
        if not (below.opens_paragraph or below.is_row)
        and (head := _HEAD.search(above.text[-_LONGEST_HEAD:]))
        and (tail := _TAIL.match(below.text))
    ]
    if not divided:
        return
    tails = {id(below) for _, below, _, _ in divided}
    known: set[str] = set()
    for lines in pages:
        for line in lines:
            words = _WORD.findall(line.text.lower())
            known.update(words[id(line) in tails : -1 if line.text.endswith("-") else None])
    evidence = sum((head + tail in known) - (f"{head}-{tail}" in known) for _, _, head, tail in divided)
    for above, below, head, tail in reversed(divided):
        if head + tail in known or f"{head}-{tail}" in known:
            is_soft = f"{head}-{tail}" not in known
        else:
            is_soft = evidence > 0 and below.text[0].islower() and not (head in known and tail in known)
        rest, *others = below.text.split(maxsplit=1)
        above.text = (above.text[:-1] if is_soft or above.text.endswith("\xad") else above.text) + rest
        below.text = "".join(others)
    for lines in pages:
        lines[:] = [line for line in lines if line.text]


class _Page(NamedTuple):
    lines: list[Line]
    is_picture: bool = False  # with no text but, at most, a stamp or a page number
    is_unmapped: bool = False


def read_pdf(path: Path, settings: ParseSettings, notify: Callable[[str], None]) -> ParsedSource:
    with _PDFIUM, closing(_open(path)) as document:
        read = list(_read_pages(document, settings.max_document_bytes))
        outline = _outline(document)
        title = _title(document)
    _refuse_textless(read)
    pages = [page.lines for page in read]
    omitted: Counter[str] = Counter()
    if textless := [number for number, page in enumerate(read, 1) if page.is_picture or not page.lines]:
        omitted["page_without_text"] = len(textless)
        subject = f"Page {textless[0]}" if len(textless) == 1 else f"Pages {_ranges(textless)}"
        notify(f"{subject} of {len(pages)} gave no text. If scanned, run OCR on the file first.")
    if running := drop_running_lines(pages):
        omitted["running_line"] = running
    mend_divided_words(pages)
    for lines in pages:
        for line in lines:
            text, unmapped = _CONTROLS.subn("\ufffd", line.text)
            line.text, replaced = clean_text(text)
            if unmapped or replaced:
                omitted += Counter({**replaced, "unmapped_glyph": unmapped})
    text, spans = _assemble(pages, find_headings(pages, outline))
    return ParsedSource(text, "pdf", "prose", spans=spans, grouping=titled(title), omitted=dict(omitted))


def _open(path: Path) -> pdfium.PdfDocument:
    # PDFium rebuilds what it can of a file that was cut short, and says nothing of the rest.
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - (1 << 20)))
        _, marker, after = stream.read().rpartition(b"%%EOF")
    if not marker or re.search(rb"\d \d+ obj\b", after):
        raise VysolError(DAMAGED, "It is cut short")
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise VysolError(ENCRYPTED if is_locked else DAMAGED) from None


def _read_pages(document: pdfium.PdfDocument, limit: int) -> Iterator[_Page]:
    length = 0
    for index in range(len(document)):
        page = _read_page(document, index)
        length += sum(len(line.text) for line in page.lines)
        if length > limit:  # pages are compressed, and may share their content
            raise VysolError(TOO_LARGE, f"Its text unpacks to over {limit:,} bytes (max_document_bytes)")
        yield page


def _read_page(document: pdfium.PdfDocument, index: int) -> _Page:
    if document.get_formtype() != raw.FORMTYPE_NONE:
        # What was typed into a form joins the page's text only once flattened. The file itself is not written.
        with closing(document[index]) as page:
            raw.FPDFPage_Flatten(page.raw, raw.FLAT_NORMALDISPLAY)
    with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
        characters = page_characters(text_page)
        visible = len("".join(characters.split()))
        if not visible:
            return _Page([], is_picture=_has_picture(page))
        if len(_UNMAPPED.findall(characters)) > 0.3 * visible:
            return _Page([], is_unmapped=True)
        is_right_to_left = len(_RIGHT_TO_LEFT.findall(characters)) > 0.3 * visible
        fragments = None if is_right_to_left else page_fragments(text_page, characters)
        if fragments is None:
            lines = [Line(text.strip()) for text in spelled_out(characters).splitlines() if text.strip()]
        else:
            lines = reading_order([fragment for fragment in fragments if fragment.text.strip()])
        return _Page(lines, is_picture=visible <= _LONGEST_STAMP and _is_covered_by_image(page))


def _has_picture(page: pdfium.PdfPage) -> bool:
    """An image, or so many shapes that they may be letters drawn as outlines."""
    has_image = next(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None) is not None
    return has_image or raw.FPDFPage_CountObjects(page.raw) > _MOST_RULES


def _is_covered_by_image(page: pdfium.PdfPage) -> bool:
    width, height = page.get_size()
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > 0.7 * width * height)


def _refuse_textless(pages: list[_Page]) -> None:
    if any(page.lines and not page.is_picture for page in pages):
        return
    # A scanner's stamp is the same on every page, but for numbers. Captions on pictures are not.
    stamps = {re.sub(r"[\d\s]", "", "".join(line.text for line in page.lines)) for page in pages}
    if len(stamps - {""}) > 1:
        return
    if any(page.is_unmapped for page in pages):
        raise VysolError(UNMAPPED_FONTS)
    raise VysolError(SCANNED if any(page.is_picture for page in pages) else EMPTY)


def _outline(document: pdfium.PdfDocument) -> list[Bookmark]:
    """Walked here, because the library's own walk logs a warning when an outline loops."""
    bookmarks: list[Bookmark] = []
    seen: set[int] = set()
    stack = [(raw.FPDFBookmark_GetFirstChild(document.raw, None), 1)]
    while stack:
        handle, level = stack.pop()
        if not handle or (address := ctypes.addressof(handle.contents)) in seen:
            continue
        seen.add(address)
        stack.append((raw.FPDFBookmark_GetNextSibling(document.raw, handle), level))
        stack.append((raw.FPDFBookmark_GetFirstChild(document.raw, handle), level + 1))
        entry = pdfium.PdfBookmark(handle, document, level)
        target = entry.get_dest()
        page = target.get_index() if target else None
        title = _string(raw.FPDFBookmark_GetTitle, handle)
        if title and page is not None and page < len(document):
            mode, position = target.get_view()
            top = position[1] if mode == raw.PDFDEST_VIEW_XYZ and len(position) > 1 else 0
            bookmarks.append(Bookmark(title, min(level, 6), page, -top if top else None))
    return bookmarks


def _title(document: pdfium.PdfDocument) -> str:
    return _string(raw.FPDF_GetMetaText, document.raw, b"Title\0")


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """One of PDFium's strings. The library's wrappers raise on a malformed one, which is no reason to lose a book."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, buffer, len(buffer))
    return " ".join(buffer.raw.decode("utf-16-le", "replace").replace("\0", "").split())


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _assemble(pages: list[list[Line]], headings: list[Heading]) -> tuple[str, tuple[Span, ...]]:
    """The text, and spans in which the pages that have text tile it."""
    for heading in headings:
        for number, line in enumerate(pages[heading.page][heading.first_line : heading.last_line + 2]):
            line.opens_paragraph = number in (0, heading.last_line - heading.first_line + 1)
    placed = [(page, number, line) for page, lines in enumerate(pages) for number, line in enumerate(lines)]
    parts: list[str] = []
    starts: dict[tuple[int, int], int] = {}
    length = 0
    for page, number, line in placed:
        if parts:
            is_break = line.opens_paragraph if number else not line.text[0].islower()
            parts.append("\n\n" if is_break else "\n")
            length += len(parts[-1])
        starts[page, number] = length
        parts.append(line.text)
        length += len(line.text)
    text = "".join(parts) + "\n"
    firsts = [(page, start) for (page, number), start in starts.items() if number == 0]
    ends = [start for _, start in firsts[1:]] + [len(text)]
    spans = [Span("page", start, end, level=page + 1) for (page, start), end in zip(firsts, ends, strict=True)]
    for page, first, last, title, level in headings:
        spans.append(
            Span("heading", starts[page, first], starts[page, last] + len(pages[page][last].text), title, level)
        )
    return text, tuple(sorted(spans, key=lambda span: span.start))
