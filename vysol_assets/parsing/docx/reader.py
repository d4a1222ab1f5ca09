"""DOCX to Markdown. The XML is walked whole, so that text inside an unfamiliar wrapper is still found."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from vysol_assets.errors import VysolError
from vysol_assets.parsing.archive import Archive, Element, local_name, resolve
from vysol_assets.parsing.document import converted_source
from vysol_assets.parsing.docx.styles import Format, Styles, attribute, value
from vysol_assets.parsing.markup import MarkdownWriter, one_line, span_of
from vysol_assets.parsing.problems import UNSUPPORTED
from vysol_assets.parsing.webpage import parse_page, write_page
from vysol_assets.records import ParsedSource

_PLAIN = Format(0, "", 0, False)
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_TEXT = frozenset({"pPr", "rPr", "sdtPr", "tblPr", "trPr", "tcPr", "sectPr", "moveFrom"})
_OMITTED = {"del": "tracked_deletion", "rt": "ruby"}
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}
# Without these, the parts of a formula would run together: one half would read as 12.
_FORMULA_MARKS = {"den": "/", "sup": "^", "sub": "_"}


class _Paragraph(NamedTuple):
    text: str
    format: Format = _PLAIN
    is_markdown: bool = False


class _Table(NamedTuple):
    rows: list[list[str]]


type _Block = _Paragraph | _Table


def read_docx(archive: Archive) -> ParsedSource:
    package = _relations(archive, "")
    main = next(iter(_targets(package, "officeDocument")), "word/document.xml")
    root = archive.xml(main)
    if local_name(root) != "document":
        raise VysolError(UNSUPPORTED, "It is an Office file, but not a Word document")
    reader = _Reader(archive, main)
    body = list(reader.blocks(root))
    writer = MarkdownWriter()
    for is_code, blocks in groupby([*reader.margins("header"), *body, *reader.margins("footer")], _is_code):
        if is_code:
            writer.code("\n".join(map(_flat, blocks)))
        else:
            for block in blocks:
                _write(block, writer)
    titles = [
        archive.xml(name).findtext("{*}title") for name in _targets(package, "core-properties") if name in archive
    ]
    has_images = bool(_targets(reader.relations, "image"))
    return converted_source(writer.text(), "docx", next(iter(titles), None), reader.omitted, has_images)


def _is_code(block: _Block) -> bool:
    return isinstance(block, _Paragraph) and block.format.is_code


def _write(block: _Block, writer: MarkdownWriter) -> None:
    if isinstance(block, _Table):
        writer.table(block.rows)
    elif block.is_markdown:
        writer.markdown(block.text)
    elif block.format.heading_level and block.text.strip():
        writer.heading(block.format.heading_level, _flat(block))
    else:
        writer.paragraph(block.text, block.format.label, block.format.depth)


def _flat(block: _Block) -> str:
    """A block as running text, as it must be inside a cell."""
    if isinstance(block, _Table):
        return " ; ".join(" | ".join(filter(None, row)) for row in block.rows if any(row))
    return f"{block.format.label} {block.text}" if block.format.label and block.text.strip() else block.text


def _relations(archive: Archive, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the member of each of a part's relationships, by id."""
    name = resolve(part, f"_rels/{part.rpartition('/')[2]}.rels")
    return {
        entry.get("Id", ""): (entry.get("Type", "").rpartition("/")[2], resolve(part, entry.get("Target", "")))
        for entry in (archive.xml(name) if name in archive else ())
        if entry.get("TargetMode") != "External"
    }


def _targets(relations: dict[str, tuple[str, str]], kind: str) -> list[str]:
    return sorted({name for its_kind, name in relations.values() if its_kind == kind})


class _Reader:
    def __init__(self, archive: Archive, main: str) -> None:
        self._archive = archive
        self.relations = _relations(archive, main)
        self.omitted: Counter[str] = Counter()
        self._styles = Styles(next(self._parts("styles"), None), next(self._parts("numbering"), None))
        self._notes = {
            (kind, attribute(note, "id")): note
            for kind in _NOTES.values()
            for part in self._parts(f"{kind}s")
            for note in part
        }
        self._note_counts: Counter[str] = Counter()

    def margins(self, kind: str) -> list[_Block]:
        """Each distinct line of the headers or the footers, once, but for bare page numbers."""
        texts = (_flat(block).strip() for part in self._parts(kind) for block in self.blocks(part))
        return [_Paragraph(text) for text in dict.fromkeys(texts) if any(map(str.isalpha, text))]

    def blocks(self, parent: Element, notes: list[_Block] | None = None) -> Iterator[_Block]:
        """The blocks in order. A note follows the paragraph or table that cites it, to land in the same chunk."""
        for element in self._find(parent, "p", "tbl", "altChunk"):
            cited: list[_Block] = [] if notes is None else notes
            match local_name(element):
                case "p":
                    boxes: list[_Block] = []
                    paragraph_format = self._styles.format_of(element)
                    yield _Paragraph("".join(self._inline(element, boxes, cited)), paragraph_format)
                    yield from boxes
                case "tbl":
                    yield from self._table(element, cited)
                case _:
                    yield from self._imported(element)
            if notes is None:
                yield from cited

    def _parts(self, kind: str) -> Iterator[Element]:
        return (self._archive.xml(name) for name in _targets(self.relations, kind))

    def _children(self, parent: Element) -> Iterator[tuple[str, Element]]:
        # Alternatives hold the same content twice, for newer and older programs.
        for child in list(parent)[:1] if local_name(parent) == "AlternateContent" else parent:
            name = local_name(child)
            if name in _OMITTED:
                self.omitted[_OMITTED[name]] += 1
            elif name not in _NOT_TEXT:
                yield name, child

    def _find(self, parent: Element, *names: str) -> Iterator[Element]:
        """The outermost elements of these names, through content controls and other wrappers."""
        for name, child in self._children(parent):
            if name in names:
                yield child
            else:
                yield from self._find(child, *names)

    def _table(self, table: Element, notes: list[_Block]) -> Iterator[_Block]:
        cells = [(row, list(self._find(row, "tc"))) for row in self._find(table, "tr")]
        if all(len(row_cells) < 2 for _, row_cells in cells):  # a frame around ordinary text
            for _, row_cells in cells:
                for cell in row_cells:
                    yield from self.blocks(cell, notes)
            return
        rows = []
        for row, row_cells in cells:
            skipped = value(row, "trPr", "gridBefore")
            texts = [""] * span_of(skipped) if skipped and skipped != "0" else []
            for cell in row_cells:
                texts.append(one_line(" ".join(map(_flat, self.blocks(cell, notes)))))
                texts += [""] * (span_of(value(cell, "tcPr", "gridSpan")) - 1)
            rows.append(texts)
        yield _Table(rows)

    def _inline(self, parent: Element, boxes: list[_Block], notes: list[_Block]) -> Iterator[str]:
        for name, child in self._children(parent):
            if name == "t":
                yield child.text or ""
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name in _NOTES:
                yield self._cite(_NOTES[name], attribute(child, "id"), notes)
            elif name == "txbxContent":
                boxes.extend(self.blocks(child, notes))
            elif name == "docPr":
                boxes.append(_Paragraph(child.get("descr", "")))
            elif name == "relIds":
                boxes.extend(self._diagram(child))
            elif name == "sym":
                self.omitted["symbol"] += 1  # a glyph's place in some font, which names no character
            elif name in _FORMULA_MARKS:
                if part := "".join(self._inline(child, boxes, notes)):
                    yield _FORMULA_MARKS[name] + (part if part.isalnum() else f"({part})")
            else:
                yield from self._inline(child, boxes, notes)

    def _cite(self, kind: str, note_id: str | None, notes: list[_Block]) -> str:
        note = self._notes.pop((kind, note_id), None)  # taken out, so that a note that cites itself ends
        if note is None:
            return ""
        self._note_counts[kind] += 1
        mark = f"[^{'' if kind == 'footnote' else kind[0]}{self._note_counts[kind]}]"
        notes.append(_Paragraph(f"{mark}: {one_line(' '.join(map(_flat, self.blocks(note))))}"))
        return "" if kind == "comment" else mark

    def _diagram(self, reference: Element) -> Iterator[_Block]:
        kind, name = self.relations.get(attribute(reference, "dm") or "", ("", ""))
        if kind == "diagramData":
            for paragraph in self._archive.xml(name).iterfind(".//{*}p"):
                yield _Paragraph("".join(run.text or "" for run in paragraph.iterfind(".//{*}t")))

    def _imported(self, reference: Element) -> Iterator[_Block]:
        """Content that Word converts only when it opens the file."""
        _, name = self.relations.get(attribute(reference, "id") or "", ("", ""))
        if not name.lower().endswith((".htm", ".html", ".xhtml")):
            raise VysolError(UNSUPPORTED, "It embeds another document, which Word converts when it saves the file")
        writer = MarkdownWriter()
        write_page(parse_page(self._archive.read(name), None), writer, self.omitted)
        yield _Paragraph(writer.text(), is_markdown=True)
