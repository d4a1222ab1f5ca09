"""Word processors' files, slides and spreadsheets to Markdown."""

from collections.abc import Iterable
from dataclasses import replace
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
from vysol_assets.parsing.problems import UNSUPPORTED
from vysol_assets.parsing.sheets import write_sheet
from vysol_assets.records import ParsedSource, Span

_OPENDOCUMENT: dict[str, anydoc.Format] = {"text": "odt", "presentation": "odp", "spreadsheet": "ods"}
_FLAG = "\ufde2"

type _Sheets = list[tuple[str, list[list[str]]]]


def read_rtf(data: bytes, conversion: Conversion) -> ParsedSource:
    blocks = Blocks(convert(prepared_rtf(data), "rtf"), conversion, lambda asset: asset.data)
    return _source(blocks.pages(Tickets()), "rtf", None, conversion)


def read_office(archive: Archive, conversion: Conversion) -> ParsedSource:
    parts, tickets = Parts(archive), Tickets()
    main = next(iter(parts.linked("", "officeDocument")), "word/document.xml")
    about = [name for name in (*parts.linked("", "core-properties"), "meta.xml") if name in archive]
    title = parts[about[0]].findtext(".//{*}title") if about else None

    def converted(kind: anydoc.Format) -> Blocks:
        return Blocks(convert(parts.packed(), kind), conversion, lambda asset: archive.picture(asset.origin_part))

    kind: anydoc.Format
    if "content.xml" in archive:
        body = next((local_name(each) for each in parts["content.xml"].iterfind("{*}body/*")), "")
        if body not in _OPENDOCUMENT:
            raise VysolError(UNSUPPORTED)
        prepare_opendocument(parts, kind := _OPENDOCUMENT[body], tickets, conversion)
    elif (root := main.endswith(".xml") and local_name(parts[main])) == "document":
        kind = "docx"
        prepare_word(parts, main, tickets, conversion)
    elif root == "presentation":
        kind = "pptx"
        prepare_slides(parts, main, tickets)
    elif root == "workbook":
        struck = workbook.prepare_workbook(parts, main)
        sheets = converted("xlsx").sheets()
        if struck:  # a cell shows its number only once converted, so a second reading tells which these are
            for cell in struck:
                workbook.set_text(cell, _FLAG)
            _strike(sheets, converted("xlsx").sheets())
        names = [sheet.get("name", "") for sheet in parts[main].iter("{*}sheet")]
        notes = workbook.comments(parts, main)
        return converted_source(_written(sheets, names, notes), "xlsx", title, conversion)
    else:
        raise VysolError(UNSUPPORTED, "It is an Office file, but no document, presentation or workbook")
    if kind == "ods":
        names = [attribute(table, "name") or "" for table in parts["content.xml"].iter("{*}table")]
        return converted_source(_written(converted(kind).sheets(), names, ()), kind, title, conversion)
    return _source(converted(kind).pages(tickets), kind, title, conversion)


def _strike(sheets: _Sheets, flagged: _Sheets) -> None:
    for (_, rows), (_, others) in zip(sheets, flagged, strict=True):
        for row, other in zip(rows, others, strict=True):
            row[:] = [STRUCK(cell) if _FLAG in flag else cell for cell, flag in zip(row, other, strict=True)]


def _written(sheets: _Sheets, names: list[str], notes: Iterable[tuple[str, str]]) -> str:
    writer = MarkdownWriter()
    by_sheet = {name: [text for _, text in run] for name, run in groupby(notes, lambda note: note[0])}
    for name, rows in sheets:
        name = name or names[0]  # anydoc does not name a file's only sheet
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
