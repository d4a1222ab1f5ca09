"""HTML to Markdown, parsed as a browser parses it."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import converted_source
from vysol_assets.parsing.markup import MarkdownWriter, one_line, span_of
from vysol_assets.records import ParsedSource


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_UNSEEN = _names(
    "head title script style template noscript iframe noembed select datalist rp annotation annotation-xml"
)
_LISTS = _names("ul ol menu")
_BLOCKS = _names(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure footer"
    " form header hgroup hr legend li main nav p pre section summary table td text th tr ul ol menu h1 h2 h3 h4 h5 h6"
)
_VOID = _names("area base br col embed hr img input link meta source track wbr")
_NAVIGATION = _names(
    "navigation menu menubar search doc-toc doc-pagelist doc-pagebreak doc-backlink toc page-list landmarks backlink"
)
_PERMALINKS = _names("¶ # § 🔗 \u200b \uf0c1")
_DECLARATION = re.compile(rb"""<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_SELF_CLOSED = re.compile(r"""<([A-Za-z][\w:.-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^<>"'/]|/(?!>))*+)/>""")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_INTERNAL_SUBSET = re.compile(r"<!DOCTYPE[^<>\[]*+\[.*?(?:\]\s*>|\Z)", re.DOTALL)
_WIDEST_MERGE = 128  # columns; further merged cells would let a small page ask for a huge table
_SPACES = re.compile(r"[ \t\n\r\f]+")


def read_html(data: bytes, encoding: str | None, notify: Callable[[str], None]) -> ParsedSource:
    writer = MarkdownWriter()
    omitted: Counter[str] = Counter()
    tree = parse_page(data, encoding, notify=notify)
    write_page(tree, writer, omitted)
    title = tree.css_first("title:not(svg title)")
    return converted_source(writer.text(), "html", title.text() if title else None, omitted)


def parse_page(
    data: bytes, encoding: str | None, is_xml: bool = False, notify: Callable[[str], None] | None = None
) -> LexborHTMLParser:
    declared = _DECLARATION.search(data[:4096])
    decoded = decode(data, encoding, declared[1].decode("ascii") if declared else None)
    if notify:
        decoded.report(notify)
    page = decoded.text
    if is_xml or page.startswith("<?xml") or "www.w3.org/1999/xhtml" in page[:1024]:
        # The HTML parser forgives what books get wrong and expands no entities, but `<title/>` would swallow the page.
        page = _INTERNAL_SUBSET.sub("", page, count=1)
        page = _CDATA.sub(lambda found: html.escape(found[1]), page)
        page = _SELF_CLOSED.sub(
            lambda tag: tag[0] if tag[1].lower() in _VOID else f"<{tag[1]}{tag[2]}></{tag[1]}>", page
        )
    return LexborHTMLParser(page.encode("utf-8", "surrogatepass").decode("utf-8", "replace"))


def write_page(tree: LexborHTMLParser, writer: MarkdownWriter, omitted: Counter[str]) -> None:
    if tree.root is not None:
        _Converter(writer, omitted).convert(tree.root)


@dataclass(slots=True)
class _List:
    next_number: int | None  # None for bullets


class _Converter:
    """Gathers inline text, and writes it out at the edge of each block."""

    def __init__(self, writer: MarkdownWriter, omitted: Counter[str]) -> None:
        self._writer = writer
        self._omitted = omitted
        self._inline: list[str] = []
        self._lists: list[_List] = []
        self._marker = ""

    def convert(self, root: LexborNode) -> None:
        self._walk(root, self._open_block, verbatim=False)
        self._flush()

    def _walk(
        self, root: LexborNode, on_element: Callable[[LexborNode], Callable[[], None] | None], verbatim: bool
    ) -> None:
        """`on_element` returns what to do on leaving the element, or None if it has dealt with the children itself."""
        # A stack of our own, because pages with unclosed tags nest thousands deep.
        stack: list[tuple[Iterator[LexborNode], Callable[[], None]]] = [(root.iter(include_text=True), _nothing)]
        while stack:
            node = next(stack[-1][0], None)
            if node is None:
                stack.pop()[1]()
            elif node.tag == "-text":
                text = node.text_content or ""
                self._inline.append(text if verbatim else _SPACES.sub(" ", text))
            elif node.is_element_node and not self._is_done_inline(node) and (leave := on_element(node)):
                stack.append((node.iter(include_text=True), leave))

    def _is_done_inline(self, node: LexborNode) -> bool:
        tag, attributes = node.tag, node.attributes
        roles = f"{attributes.get('role')} {attributes.get('epub:type')}".split()
        if tag in _UNSEEN or (tag == "a" and node.text(deep=False).strip() in _PERMALINKS and _is_local(node)):
            return True
        if tag == "nav" or _is_heading_control(node) or not _NAVIGATION.isdisjoint(roles):
            self._omitted["navigation"] += 1
        elif tag == "rt":
            self._omitted["ruby"] += 1
        elif tag == "br":
            self._inline.append("\n")
        elif tag == "img":
            alt = one_line(attributes.get("alt") or "")
            self._inline.append(f" {alt} " if len(alt) > 1 else alt)  # one letter is a drop capital
        elif tag == "math" and (formula := attributes.get("alttext")):
            self._inline.append(one_line(formula))
        elif tag in ("sup", "a") and (label := _note_label(node, roles)):
            self._inline.append(f"[{label}]")
        else:
            if tag == "sup" and self._inline and self._inline[-1][-1:].isdigit() and not _is_ordinal(node):
                self._inline.append("^")  # or ten squared would read as 102
            return False
        return True

    def _open_block(self, node: LexborNode) -> Callable[[], None] | None:
        tag = node.tag
        if tag not in _BLOCKS:
            return _nothing
        self._flush()
        if tag in _HEADINGS and not node.css_first("p, table, ul, ol, pre"):
            self._writer.heading(_HEADINGS[tag], self._flat_text(node))
            return None
        if tag == "pre":
            self._writer.code(self._flat_text(node, verbatim=True))
            return None
        if tag == "table" and (rows := _data_rows(node)):
            for caption in _children(node, "caption"):
                self._writer.paragraph(one_line(self._flat_text(caption)))
            self._writer.table(self._grid(rows))
            return None
        if tag in _LISTS:
            start = node.attributes.get("start") or ""
            first = int(start) if start.isdecimal() and len(start) < 9 else 1
            self._lists.append(_List(first if tag == "ol" else None))
            return self._close_list
        if tag == "li":
            self._marker = "-"
            if self._lists and (number := self._lists[-1].next_number) is not None:
                self._marker, self._lists[-1].next_number = f"{number}.", number + 1
            return self._close_item
        return self._flush

    def _close_item(self) -> None:
        self._flush()
        self._marker = ""

    def _close_list(self) -> None:
        self._flush()
        self._lists.pop()

    def _flush(self) -> None:
        text = re.sub(" {2,}", " ", "".join(self._inline))
        self._inline.clear()
        if text.strip():
            self._writer.paragraph(text, self._marker, max(len(self._lists) - 1, 0))
            self._marker = ""

    def _flat_text(self, root: LexborNode, verbatim: bool = False) -> str:
        """An element's text, with a line break at the edge of each block inside it."""
        self._walk(root, self._open_flat, verbatim)
        text = "".join(self._inline)
        self._inline.clear()
        return text

    def _open_flat(self, node: LexborNode) -> Callable[[], None]:
        if node.tag not in _BLOCKS:
            return _nothing
        self._break_line()
        return self._break_line

    def _break_line(self) -> None:
        if self._inline and not self._inline[-1].endswith("\n"):
            self._inline.append("\n")

    def _grid(self, rows: list[list[LexborNode]]) -> list[list[str]]:
        """Each cell's text under its own column, with an empty cell wherever a merged one reaches."""
        grid: list[list[str]] = []
        taken_until: dict[int, int] = {}
        for number, cells in enumerate(rows):
            texts: list[str] = []
            for cell in cells:
                while taken_until.get(len(texts), 0) > number:
                    texts.append("")
                until = number + span_of(cell.attributes.get("rowspan"))
                width = span_of(cell.attributes.get("colspan")) if len(texts) < _WIDEST_MERGE else 1
                for text in [self._flat_text(cell), *[""] * (width - 1)]:
                    taken_until[len(texts)] = until if len(texts) < _WIDEST_MERGE else 0
                    texts.append(text)
            grid.append(texts)
        return grid


def _nothing() -> None:
    pass


def _children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def _is_heading_control(node: LexborNode) -> bool:
    """A button beside a heading's title, such as one that copies its link. An accordion's button is the title."""
    parent = node.parent if node.tag == "button" else None
    if parent is None or parent.tag not in _HEADINGS:
        return False
    return any(part.tag != "button" and part.text(strip=True) for part in islice(parent.iter(include_text=True), 8))


def _is_ordinal(raised: LexborNode) -> bool:
    first = raised.first_child
    while first is not None and first.first_child is not None:
        first = first.first_child
    return first is not None and (first.text_content or "")[:1].isalpha()


def _is_local(link: LexborNode) -> bool:
    return "#" in (link.attributes.get("href") or "")


def _note_label(node: LexborNode, roles: list[str]) -> str | None:
    """The number of a note's reference, which would otherwise run into the word before it."""
    # Only children are looked at: a search of all descendants is quadratic where tags are left unclosed.
    inner = _children(node, "a" if node.tag == "sup" else "sup")
    link = (inner[0] if node.tag == "sup" else node) if inner else None
    is_reference = "noteref" in roles or "doc-noteref" in roles or (link is not None and _is_local(link))
    return label if is_reference and (label := node.text().strip()).isdecimal() else None


def _data_rows(table: LexborNode) -> list[list[LexborNode]]:
    """The cells of each row, or nothing if the table only lays a page out."""
    if table.attributes.get("role") == "presentation" or any(part.css_first("table") for part in table.iter()):
        return []
    groups = _children(table, "thead") + _children(table, "tbody") + _children(table, "tfoot")
    rows = [_children(row, "td", "th") for group in groups for row in _children(group, "tr")]
    holds_blocks = table.css_first("h1, h2, h3, h4, h5, h6, pre") or (len(rows) == 1 and table.css_first("p + p"))
    if (holds_blocks and not table.css_first("th")) or max(map(len, rows), default=0) < 2:
        return []
    return rows
