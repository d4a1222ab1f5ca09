"""From anydoc's blocks to our Markdown, with every paragraph that went in accounted for.

anydoc passes over what it does not know. So each paragraph gets a numbered ticket before it is converted, and one whose
ticket does not come out is put back, after the paragraph that stood before it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

import anydoc

from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.marks import STRUCK, box, picture
from vysol_assets.parsing.markup import MarkdownWriter, numeral, one_line

PADDED = "\ufde3"  # before a list's number that is to have two digits

_TICKET = re.compile("\ufde0(\\d+)\ufde1")
_NUMERALS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


class Tickets:
    """A document's paragraphs, in order, each with its page if it has one."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, bool, int]] = []  # the text, whether it is Markdown, and the page
        self.page = 0

    def issue(self, text: str, is_markdown: bool = False) -> str:
        """The ticket to put into the paragraph. Text whose ticket is put nowhere is thereby added to the document."""
        self.entries.append((text, is_markdown, self.page))
        return f"\ufde0{len(self.entries) - 1}\ufde1"


class Blocks:
    def __init__(
        self, document: anydoc.Document, conversion: Conversion, picture_of: Callable[[anydoc.Asset], bytes]
    ) -> None:
        self._document, self._conversion, self._picture_of = document, conversion, picture_of
        self._assets = document.assets
        self._notes = {note.id: note for note in document.notes}
        self._counts: Counter[str] = Counter()
        self._after: list[str] = []  # notes and the words in pictures, which follow the block that holds them
        self._seen: list[int] = []

    def pages(self, tickets: Tickets) -> Iterator[tuple[int, str]]:
        """Each block as Markdown, with its page."""
        written = []
        for block in self._document.blocks:
            writer, self._seen = MarkdownWriter(), []
            self._write(block, writer)
            self._write_after(writer)
            written.append((self._seen, writer.text()))
        returned = {number for seen, _ in written for number in seen}
        strays: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        before = -1
        for number, (text, is_markdown, page) in enumerate(tickets.entries):
            if number in returned:
                before = number
            else:
                writer = MarkdownWriter()
                writer.markdown(text) if is_markdown else writer.paragraph(text)
                strays[before].append((page, writer.text()))
        yield from strays.pop(-1, ())
        page = min(tickets.page, 1)
        for seen, markdown in written:
            page = max([page, *(tickets.entries[number][2] for number in seen if number < len(tickets.entries))])
            yield page, markdown
            for number in seen:
                yield from strays.pop(number, ())

    def sheets(self) -> list[tuple[str, list[list[str]]]]:
        """The name and the rows of each. A file's only sheet has no name here."""
        sheets, name = [], ""
        for block in self._document.blocks:
            if block.table:
                sheets.append((name, self.rows(block.table)))
            elif block.kind == "heading":
                name = self.text(block)
        return sheets

    def rows(self, table: anydoc.Table) -> list[list[str]]:
        return [[self._flat(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid]

    def _write(self, block: anydoc.Block, writer: MarkdownWriter, marker: str = "", depth: int = 0) -> None:
        if block.kind == "heading":
            writer.heading(block.level or 1, f"{marker.strip('-')} {self.text(block)}")
        elif block.kind == "code_block":
            writer.code(self.text(block))
        elif block.list:
            for label, item in _labelled(block.list):
                for part in item.blocks:
                    self._write(part, writer, label, depth + bool(part.list))
                    label = ""
                self._write_after(writer)
        elif block.table and max(map(len, grid := block.table.grid), default=0) > 1:
            writer.table(self.rows(block.table))
        elif block.table:  # a frame around ordinary text
            for part in (part for row in grid for slot in row if slot.cell for part in slot.cell.blocks):
                self._write(part, writer)
        elif block.blocks:
            for part in block.blocks:
                self._write(part, writer)
        else:
            writer.paragraph(self.text(block), marker, depth)

    def _write_after(self, writer: MarkdownWriter) -> None:
        for text in self._after:
            writer.paragraph(text)
        self._after.clear()

    def _flat(self, blocks: Iterable[anydoc.Block]) -> str:
        """Blocks as running text, as they must be inside a cell or a note."""
        texts: list[str] = []
        for block in blocks:
            if block.list:
                texts += (f"{label} {self._flat(item.blocks)}" for label, item in _labelled(block.list))
            elif block.table:
                texts.append(" ; ".join(" | ".join(filter(None, row)) for row in self.rows(block.table) if any(row)))
            else:
                texts.append(self._flat(block.blocks) if block.blocks else self.text(block))
        return one_line(" ".join(texts))

    def text(self, block: anydoc.Block) -> str:
        text = "".join(map(self._inline, block.content or ())) or block.text or ""
        if "\ufde0" in text:
            self._seen += map(int, _TICKET.findall(text))
            text = _TICKET.sub("", text)
        text = _padded(text)
        return f"$${_tex(text)}$$" if block.kind == "math" else text

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                return STRUCK(inline.text or "") if inline.style and inline.style.strike else inline.text or ""
            case "link":
                return "".join(map(self._inline, inline.content or ()))
            case "line_break":
                return "\n"
            case "math":
                return f"${_tex(inline.text or '')}$"
            case "checkbox":
                return box(bool(inline.checked))
            case "note_ref":
                return self._cite(inline.note_id or "")
            case "image":
                from vysol_assets.parsing.ocr import words_in_picture

                if inline.source and (asset := inline.source.asset_id) is not None:
                    self._after.append(words_in_picture(self._picture_of(self._assets[asset]), self._conversion))
                return picture(inline.alt or "")
        return ""

    def _cite(self, note_id: str) -> str:
        note = self._notes.pop(note_id, None)  # taken out, so that a note that cites itself ends
        if note is None:
            return ""
        self._counts[note.kind] += 1
        mark = f"[^{'e' * (note.kind == 'endnote')}{self._counts[note.kind]}]"
        self._after.append(f"{mark}: {self._flat(note.blocks)}")
        return mark


def _tex(formula: str) -> str:
    """Signs and digits are upright without saying so."""
    return re.sub(r"\\mathrm\{([^A-Za-z{}\\]*)\}", r"\1", formula)


def _padded(text: str) -> str:
    return re.sub(rf"{PADDED}(\d*)", lambda number: number[1].zfill(2), text) if PADDED in text else text


def _labelled(items: anydoc.List) -> Iterator[tuple[str, anydoc.ListItem]]:
    for number, item in enumerate(items.items, items.start):
        counted = item.marker_label or f"{numeral(number, _NUMERALS.get(items.marker, '1'))}."
        yield "-" if items.marker == "bullet" else _padded(counted), item
