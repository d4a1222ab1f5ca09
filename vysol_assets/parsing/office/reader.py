"""Word processors' files, slides and spreadsheets to Markdown.

Left out are objects of other programs, such as MathType's formulas, RTF's comments, and a workbook's charts and
pictures.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby

import anydoc

from vysol_assets.errors import VysolError
from vysol_assets.parsing.archive import Archive, local_name
from vysol_assets.parsing.converter import convert
from vysol_assets.parsing.document import Conversion, clean_text, converted_source
from vysol_assets.parsing.marks import STRUCK
from vysol_assets.parsing.markup import MarkdownWriter, one_line
from vysol_assets.parsing.office import workbook
from vysol_assets.parsing.office.blocks import Blocks, Tickets
from vysol_assets.parsing.office.opendocument import prepare_opendocument
from vysol_assets.parsing.office.parts import Parts, attribute
from vysol_assets.parsing.office.rtf import prepared_rtf
from vysol_assets.parsing.office.slides import prepare_slides
from vysol_assets.parsing.office.word import prepare_word
from vysol_assets.parsing.problems import ENCRYPTED, UNSUPPORTED
from vysol_assets.parsing.sheets import write_sheet
from vysol_assets.records import ParsedSource, Span

_OPENDOCUMENT: dict[str, anydoc.Format] = {"text": "odt", "presentation": "odp", "spreadsheet": "ods"}
_MANIFEST = "META-INF/manifest.xml"
_FLAG = "\ufde2"

type _Sheets = list[tuple[str, list[list[str]]]]


def read_rtf(data: bytes, conversion: Conversion) -> ParsedSource:
    blocks = Blocks(convert(prepared_rtf(data), "rtf"), conversion, lambda asset: asset.data)
    return _source(blocks.pages(Tickets()), "rtf", None, conversion)


def read_office(archive: Archive, conversion: Conversion) -> ParsedSource:
    def converted(packed: dict[str, bytes]) -> Blocks:
        return Blocks(convert(packed, ready.kind), conversion, lambda asset: archive.picture(asset.origin_part))

    ready = _prepare(Parts(archive), conversion)
    if ready.kind not in ("xlsx", "ods"):
        return _source(converted(ready.packed).pages(ready.tickets), ready.kind, ready.title, conversion)
    sheets = converted(ready.packed).sheets()
    if ready.flagged:  # a cell shows its number only once converted, so a second reading tells which are struck
        _strike(sheets, converted(ready.flagged).sheets())
    return converted_source(_written(sheets, ready.names, ready.notes), ready.kind, ready.title, conversion)


@dataclass(slots=True)
class _Ready:
    """All that is needed of the parsed XML, which can then leave memory before the converter parses it again."""

    title: str | None
    kind: anydoc.Format = "docx"
    packed: dict[str, bytes] = field(default_factory=dict)
    tickets: Tickets = field(default_factory=Tickets)
    names: list[str] = field(default_factory=list)  # of the sheets
    notes: list[tuple[str, str]] = field(default_factory=list)
    flagged: dict[str, bytes] = field(default_factory=dict)  # the workbook with a flag in each struck cell


def _prepare(parts: Parts, conversion: Conversion) -> _Ready:
    archive = parts.archive
    if _MANIFEST in archive and b"encryption-data" in archive.read(_MANIFEST):  # older ones are not well-formed
        raise VysolError(ENCRYPTED)
    main = next(iter(parts.linked("", "officeDocument")), "word/document.xml")
    about = [name for name in (*parts.linked("", "core-properties"), "meta.xml") if name in archive]
    ready = _Ready(parts[about[0]].findtext(".//{*}title") if about else None)
    struck = []
    if "content.xml" in archive:
        root = next((local_name(each) for each in parts["content.xml"].iterfind("{*}body/*")), "")
        if root not in _OPENDOCUMENT:
            raise VysolError(UNSUPPORTED)
        ready.kind = _OPENDOCUMENT[root]
        ready.names = [attribute(table, "name") or "" for table in parts["content.xml"].iter("{*}table")]
        ready.notes = prepare_opendocument(parts, ready.kind, ready.tickets, conversion)
    elif (root := local_name(parts[main]) if main.endswith(".xml") else "") == "document":
        prepare_word(parts, main, ready.tickets, conversion)
    elif root == "presentation":
        ready.kind = "pptx"
        prepare_slides(parts, main, ready.tickets)
    elif root == "workbook":
        ready.kind, struck = "xlsx", workbook.prepare_workbook(parts, main)
        ready.names = [sheet.get("name", "") for sheet in parts[main].iter("{*}sheet")]
        ready.notes = list(workbook.comments(parts, main))
    else:
        raise VysolError(UNSUPPORTED, "It is an Office file, but no document, presentation or workbook")
    ready.packed = parts.packed()
    for cell in struck:
        workbook.set_text(cell, _FLAG)
    ready.flagged = parts.packed() if struck else {}
    return ready


def _strike(sheets: _Sheets, flagged: _Sheets) -> None:
    for (_, rows), (_, others) in zip(sheets, flagged, strict=True):
        for row, other in zip(rows, others, strict=True):
            row[:] = [STRUCK(cell) if _FLAG in flag else cell for cell, flag in zip(row, other, strict=True)]


def _written(sheets: _Sheets, names: list[str], notes: Iterable[tuple[str, str]]) -> str:
    writer = MarkdownWriter()
    by_sheet = {name: [text for _, text in run] for name, run in groupby(notes, lambda note: note[0])}
    sheets = [(name or names[0], rows) for name, rows in sheets]  # anydoc does not name a file's only sheet
    for name, rows in sheets + [(name, []) for name in by_sheet if name not in dict(sheets)]:
        writer.heading(1, name)
        write_sheet(rows, writer)
        for note in by_sheet.get(name, ()):
            writer.paragraph(one_line(note))
    return writer.text()


def _source(blocks: Iterable[tuple[int, str]], kind: str, title: str | None, conversion: Conversion) -> ParsedSource:
    """Slides are pages, whose spans tile the text."""
    texts: list[str] = []
    spans: list[Span] = []
    for page, run in groupby((block for block in blocks if block[1]), lambda block: block[0]):
        text, replaced = clean_text("\n".join(markdown for _, markdown in run).replace("\r", "") + "\n")
        conversion.omitted.update(replaced)
        texts.append(text)
        start = spans[-1].end if spans else 0
        spans.append(Span("page", start, start + len(text), level=page))
    source = converted_source("".join(texts).removesuffix("\n"), kind, title, conversion)
    return replace(
        source, spans=tuple(span._replace(end=min(span.end, len(source.text))) for span in spans if span.level)
    )
