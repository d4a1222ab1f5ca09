"""A PDF, or a picture of a page, to text, with a span for each page and each heading.

Vertical pages keep the order in which PDFium reads them. Strokes through Arabic or Hebrew are not seen, nor boxes that
are only drawn. Tables have no markup, so a chunk's context does not repeat their header.
"""

import ctypes
import re
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vysol_assets.errors import VysolError
from vysol_assets.parsing.document import Conversion, clean_text, titled
from vysol_assets.parsing.layout import OCR_MARK, Line
from vysol_assets.parsing.pdf.drawings import string
from vysol_assets.parsing.pdf.headings import Bookmark, Heading, find_headings
from vysol_assets.parsing.pdf.margins import drop_running_lines
from vysol_assets.parsing.pdf.pages import Page, read_page
from vysol_assets.parsing.problems import DAMAGED, EMPTY, ENCRYPTED, SCANNED, TOO_LARGE, UNMAPPED_FONTS
from vysol_assets.records import ParsedSource, Span

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"([^\W\d_]+)[-\xad‐]$")
_TAIL = re.compile(r"([^\W\d_]+)\S*")
_LONGEST_HEAD = 40


_PDFIUM = threading.Lock()  # it is not thread-safe, even across documents
_CONTROLS = re.compile("[\x01-\x08\x0b-\x1f\x7f-\x9f]")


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


def read_pdf(data: bytes, conversion: Conversion) -> ParsedSource:
    with _PDFIUM, closing(_open(data)) as document:
        document.init_forms()
        read = list(_read_pages(document, conversion))
        outline = _outline(document)
        title = string(raw.FPDF_GetMetaText, document.raw, b"Title\0")
    return _source(read, "pdf", conversion, outline, title)


def read_picture(data: bytes, conversion: Conversion) -> ParsedSource:
    from vysol_assets.parsing.ocr import picture_pages

    read = [Page(lines, is_picture=not lines, is_ocr=bool(lines)) for lines in picture_pages(data, conversion)]
    return _source(read, "picture", conversion, [], "")


def _source(read: list[Page], kind: str, conversion: Conversion, outline: list[Bookmark], title: str) -> ParsedSource:
    _refuse_textless(read)
    pages, omitted = [page.lines for page in read], conversion.omitted
    textless = [number for number, page in enumerate(read, 1) if page.is_picture or not page.lines]
    scanned = [number for number, page in enumerate(read, 1) if page.is_ocr]
    for numbers, count, outcome in ((textless, "page_without_text", "gave no text"), (scanned, "ocr", "came from OCR")):
        if numbers:
            omitted[count] += len(numbers)
            conversion.notify(f"Page{'s' * (len(numbers) > 1)} {_ranges(numbers)} of {len(pages)} {outcome}.")
    if running := drop_running_lines(pages):
        omitted["running_line"] = running
    mend_divided_words(pages)
    for lines in pages:
        for line in lines:
            text, unmapped = _CONTROLS.subn("\ufffd", line.text)
            line.text, replaced = clean_text(text)
            if unmapped or replaced:
                omitted.update({**replaced, "unmapped_glyph": unmapped})
    text, spans = _assemble(pages, find_headings(pages, outline), set(scanned))
    return ParsedSource(text, kind, "prose", spans=spans, grouping=titled(title), omitted=dict(+omitted))


def _open(data: bytes) -> pdfium.PdfDocument:
    # PDFium rebuilds what it can of a file that was cut short, and says nothing of the rest.
    _, marker, after = data[-(1 << 20) :].rpartition(b"%%EOF")
    if not marker or re.search(rb"\d \d+ obj\b", after):
        raise VysolError(DAMAGED, "It is cut short")
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise VysolError(ENCRYPTED if is_locked else DAMAGED) from None


def _read_pages(document: pdfium.PdfDocument, conversion: Conversion) -> Iterator[Page]:
    length, limit = 0, conversion.settings.max_document_bytes
    for index in range(len(document)):
        conversion.renew()
        with closing(document[index]) as drawn:
            page = read_page(drawn, conversion)
        length += sum(len(line.text) for line in page.lines)
        if length > limit:  # pages are compressed, and may share their content
            raise VysolError(TOO_LARGE, f"Its text unpacks to over {limit:,} bytes (max_document_bytes)")
        yield page


def _refuse_textless(pages: list[Page]) -> None:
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
        title = string(raw.FPDFBookmark_GetTitle, handle)
        if title and page is not None and page < len(document):
            mode, position = target.get_view()
            top = position[1] if mode == raw.PDFDEST_VIEW_XYZ and len(position) > 1 else 0
            bookmarks.append(Bookmark(title, min(level, 6), page, -top if top else None))
    return bookmarks


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _assemble(pages: list[list[Line]], headings: list[Heading], scanned: set[int]) -> tuple[str, tuple[Span, ...]]:
    """The text, and spans in which the pages that have text tile it."""
    for heading in headings:
        for number, line in enumerate(pages[heading.page][heading.first_line : heading.last_line + 2]):
            line.opens_paragraph = number in (0, heading.last_line - heading.first_line + 1)
    placed = [(page, number, line) for page, lines in enumerate(pages) for number, line in enumerate(lines)]
    parts: list[str] = []
    starts: dict[tuple[int, int], int] = {}
    firsts: list[tuple[int, int]] = []
    length = 0
    for page, number, line in placed:
        if parts:
            is_break = line.opens_paragraph if number else not line.text[0].islower()
            parts.append("\n\n" if is_break else "\n")
            length += len(parts[-1])
        if not number:
            firsts.append((page, length))
            parts.append(f"{OCR_MARK}\n" * (page + 1 in scanned))
            length += len(parts[-1])
        starts[page, number] = length
        parts.append(line.text)
        length += len(line.text)
    text = "".join(parts) + "\n"
    ends = [start for _, start in firsts[1:]] + [len(text)]
    spans = [Span("page", start, end, level=page + 1) for (page, start), end in zip(firsts, ends, strict=True)]
    for page, first, last, title, level in headings:
        spans.append(
            Span("heading", starts[page, first], starts[page, last] + len(pages[page][last].text), title, level)
        )
    return text, tuple(sorted(spans, key=lambda span: span.start))
