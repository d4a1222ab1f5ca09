"""A page's blocks, written as Markdown."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.html import css
from vysol_assets.parsing.html.elements import BLOCKS, HEADINGS, LISTS, children_of
from vysol_assets.parsing.html.inline import Inline, nothing
from vysol_assets.parsing.html.tables import as_grid, data_rows
from vysol_assets.parsing.marks import box
from vysol_assets.parsing.markup import MarkdownWriter, one_line


def write_page(
    tree: LexborHTMLParser,
    writer: MarkdownWriter,
    conversion: Conversion,
    styles: css.Styles,
    picture_at: Callable[[str], bytes] | None = None,
) -> None:
    if tree.root is not None:
        _Blocks(writer, Inline(conversion, styles, picture_at)).convert(tree.root)


class _Blocks:
    """Writes out the inline text at the edge of each block."""

    def __init__(self, writer: MarkdownWriter, inline: Inline) -> None:
        self._writer, self._inline = writer, inline
        self._marker = ""

    def convert(self, root: LexborNode) -> None:
        self._inline.walk(root, self._open_block, verbatim=False)
        self._flush()

    def _open_block(self, node: LexborNode) -> Callable[[], None] | None:
        tag = node.tag
        if tag not in BLOCKS:
            return nothing
        self._flush()
        if tag in HEADINGS and not node.css_first("p, table, ul, ol, pre"):
            self._writer.heading(HEADINGS[tag], self._inline.flat_text(node))
            return None
        if tag == "pre":
            self._writer.code(self._inline.flat_text(node, verbatim=True))
            return None
        if tag == "table" and (rows := data_rows(node)):
            for caption in children_of(node, "caption"):
                self._writer.paragraph(one_line(self._inline.flat_text(caption)))
            self._writer.table(as_grid(rows, self._inline.flat_text))
            return None
        if tag in LISTS:
            self._inline.lists.open(node)
            return self._close_list
        if tag == "li":
            self._marker = self._inline.lists.next_marker(node)
            return self._close_item
        return self._flush

    def _close_item(self) -> None:
        self._flush()
        self._writer.paragraph(self._marker.partition(" ")[2], self._marker.partition(" ")[0])
        self._marker = ""

    def _close_list(self) -> None:
        self._flush()
        self._inline.lists.close()

    def _flush(self) -> None:
        text = re.sub(" {2,}", " ", self._inline.take())
        if self._marker and text.strip() in (box(True), box(False)):  # its task is a block of its own
            self._marker += f" {text.strip()}"
        elif text.strip():
            self._writer.paragraph(text, self._marker, self._inline.lists.depth)
            self._marker = ""
        while self._inline.after:
            self._writer.paragraph(self._inline.after.pop(0))
