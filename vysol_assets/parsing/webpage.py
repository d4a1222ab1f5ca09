"""HTML to Markdown, parsed as a browser parses it."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from vysol_assets.errors import VysolError
from vysol_assets.parsing import css
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.converter import formula
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.marks import STRUCK, Mark, box, picture
from vysol_assets.parsing.markup import MarkdownWriter, numeral, one_line, span_of
from vysol_assets.parsing.problems import TOO_LARGE
from vysol_assets.records import ParsedSource


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_UNSEEN = _names("head title script style template iframe noembed datalist rp annotation annotation-xml")
_LISTS = _names("ul ol menu")
_BLOCKS = _names(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure footer"
    " form header hgroup hr legend li main nav p pre section summary table td text th tr ul ol menu h1 h2 h3 h4 h5 h6"
)
_VOID = _names("area base br col embed hr img input link meta source track wbr")
_NAVIGATION = _names(
    "navigation menu menubar search doc-toc doc-pagelist doc-pagebreak doc-backlink toc page-list landmarks backlink"
)
# The same formula again, as a picture or as loose glyphs.
_REPEATS = _names("katex-html mwe-math-fallback-image-inline mwe-math-fallback-image-display MathJax_Preview")
_PERMALINKS = _names("¶ # § 🔗 \u200b \uf0c1")
_DECLARATION = re.compile(rb"""<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_SELF_CLOSED = re.compile(r"""<([A-Za-z][\w:.-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^<>"'/]|/(?!>))*+)/>""")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_INTERNAL_SUBSET = re.compile(r"<!DOCTYPE[^<>\[]*+\[.*?(?:\]\s*>|\Z)", re.DOTALL)
_WIDEST_MERGE = 128  # columns; further merged cells would let a small page ask for a huge table
_SPACES = re.compile(r"[ \t\n\r\f]+")
_CONTAINER = re.compile(
    r"<(/?)(?:div|[uod]l|menu|blockquote|section|article|aside|center|details|fieldset|figure|main|header|footer|nav"
    r"|noscript)[\s>]",
    re.IGNORECASE,
)
_DEEPEST = 10_000  # of those; the parser's time grows with the square of the depth
_TOGGLE = re.compile(r"toggle|\bnav\b", re.IGNORECASE)
_ASKS = re.compile("enabl|disabl|requir|need|without|support|browser|turn|a[ck]tiv|attiv|habilit", re.IGNORECASE)


def read_html(data: bytes, conversion: Conversion) -> ParsedSource:
    tree = parse_page(data, conversion.settings.encoding, notify=conversion.notify)
    write_page(tree, writer := MarkdownWriter(), conversion, css.Styles(tree))
    title = tree.css_first("title:not(svg title)")
    return converted_source(writer.text(), "html", title.text() if title else None, conversion)


def page_markdown(data: bytes, conversion: Conversion) -> str:
    """For a page inside another document."""
    tree = parse_page(data, None)
    write_page(tree, writer := MarkdownWriter(), conversion, css.Styles(tree))
    return writer.text()


def parse_page(
    data: bytes, encoding: str | None, is_xml: bool = False, notify: Callable[[str], None] | None = None
) -> LexborHTMLParser:
    declared = _DECLARATION.search(data[:4096])
    page = decode(data, encoding, declared[1].decode("ascii") if declared else None, notify).text
    if is_xml or page.startswith("<?xml") or "www.w3.org/1999/xhtml" in page[:1024]:
        # The HTML parser forgives what books get wrong and expands no entities, but `<title/>` would swallow the page.
        page = _INTERNAL_SUBSET.sub("", page, count=1)
        page = _CDATA.sub(lambda found: html.escape(found[1]), page)
        page = _SELF_CLOSED.sub(
            lambda tag: tag[0] if tag[1].lower() in _VOID else f"<{tag[1]}{tag[2]}></{tag[1]}>", page
        )
    depths = accumulate(_CONTAINER.finditer(page), lambda depth, tag: max(depth + (-1 if tag[1] else 1), 0), initial=0)
    if any(depth > _DEEPEST for depth in depths):
        raise VysolError(TOO_LARGE, f"Its blocks are nested more than {_DEEPEST:,} deep, a fixed limit")
    return LexborHTMLParser(page.encode("utf-8", "surrogatepass").decode("utf-8", "replace"))


def write_page(
    tree: LexborHTMLParser,
    writer: MarkdownWriter,
    conversion: Conversion,
    styles: css.Styles,
    picture_at: Callable[[str], bytes] | None = None,
) -> None:
    if tree.root is not None:
        _Converter(writer, conversion, styles, picture_at).convert(tree.root)


@dataclass(slots=True)
class _List:
    next_number: int | None  # None for bullets
    step: int
    numerals: str


class _Converter:
    """Gathers inline text, and writes it out at the edge of each block."""

    def __init__(
        self,
        writer: MarkdownWriter,
        conversion: Conversion,
        styles: css.Styles,
        picture_at: Callable[[str], bytes] | None,
    ) -> None:
        self._writer, self._conversion, self._styles, self._picture_at = writer, conversion, styles, picture_at
        self._inline: list[str] = []
        self._after: list[str] = []  # the words in the pictures of the block
        self._lists: list[_List] = []
        self._is_aside = False
        self._marker = ""
        self._marks: tuple[Mark | None, bool] = None, False  # the font, and whether the text is struck

    def convert(self, root: LexborNode) -> None:
        self._walk(root, self._open_block, verbatim=False)
        self._flush()

    def _walk(
        self, root: LexborNode, on_element: Callable[[LexborNode], Callable[[], None] | None], verbatim: bool
    ) -> None:
        """`on_element` returns what to do on leaving the element, or None if it has dealt with the children itself."""
        # A stack of our own, because pages with unclosed tags nest thousands deep.
        stack = [(root.iter(include_text=True), _nothing, self._marks)]
        while stack:
            children, leave, self._marks = stack[-1]
            node = next(children, None)
            if node is None:
                stack.pop()
                leave()
            elif node.tag == "-text":
                text = node.text_content or ""
                self._add(text if verbatim else _SPACES.sub(" ", text))
            elif node.is_element_node and not self._is_done_inline(node, attributes := node.attributes):
                style = self._styles.of(node, attributes)
                font, is_struck = self._marks
                marks = self._marks = (
                    css.symbol_font(attributes, style) or font,
                    is_struck or css.is_struck(node.tag, attributes, style),
                )
                if entered := on_element(node):
                    if entered is _nothing and (around := css.script(node.tag, style) or css.gap(node.tag, style)):
                        self._inline.append(around.opening)
                        entered = partial(self._inline.append, around.closing)
                    stack.append((node.iter(include_text=True), entered, marks))

    def _add(self, text: str) -> None:
        font, is_struck = self._marks
        for mark in filter(None, (font, STRUCK if is_struck else None)):
            text = "\n".join(mark(line) for line in text.split("\n")) if text.strip() else text
        self._inline.append(text)

    def _is_done_inline(self, node: LexborNode, attributes: dict[str, str | None]) -> bool:
        tag = node.tag or ""
        roles = f"{attributes.get('role')} {attributes.get('epub:type')}".split()
        classes = (attributes.get("class") or "").split()
        if tag == "script" and (attributes.get("type") or "").startswith("math/tex"):
            self._add(f"${one_line(node.text())}$")
        elif tag in _UNSEEN or not _REPEATS.isdisjoint(classes) or _says_nothing(node):
            pass
        elif tag == "nav" or _is_heading_control(node) or not _NAVIGATION.isdisjoint(roles):
            self._conversion.omitted["navigation"] += 1
        elif tag == "rt":
            self._conversion.omitted["ruby"] += 1
        elif tag == "br":
            self._inline.append("\n")
        elif tag in ("img", "image"):
            self._add_picture(attributes)
        elif (tag == "figcaption" or "caption" in classes) and not self._is_aside and _is_caption_of_picture(node):
            self._add(f" {picture(self._aside(node))} ")
        elif tag.rpartition(":")[2] == "math":
            self._add(
                _formula(node) or one_line(attributes.get("alttext") or " ".join(node.text(separator=" ").split()))
            )
        elif "checkbox-on" in classes or "checkbox-off" in classes:  # as Notion exports them
            self._add(f" {box('checkbox-on' in classes)} ")
        elif tag in ("input", "select"):
            self._add(f" {entry} " if (entry := _entry(node, attributes)) else "")
        elif tag in ("sup", "a") and (label := _note_label(node, roles)):
            self._add(f"[{label}]")
        else:
            if attributes.get("aria-checked") in ("true", "false") and not node.css_first("input"):
                self._add(f" {box(attributes['aria-checked'] == 'true')} ")
            return False
        return True

    def _add_picture(self, attributes: dict[str, str | None]) -> None:
        alt = one_line(attributes.get("alt") or "")
        self._add(f" {picture(alt)} " if len(alt) > 1 else alt)  # one letter is a drop capital
        source = attributes.get("src") or attributes.get("xlink:href") or attributes.get("href")
        if source and self._picture_at:
            from vysol_assets.parsing.ocr import words_in_picture

            self._after.append(words_in_picture(self._picture_at(source), self._conversion))

    def _aside(self, node: LexborNode) -> str:
        """An element's text, while that of its block is still being gathered."""
        gathered, self._inline, self._is_aside = self._inline, [], True
        text, self._inline, self._is_aside = self._flat_text(node), gathered, False
        return text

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
            self._open_list(node)
            return self._close_list
        if tag == "li":
            self._marker = self._next_marker(node)
            return self._close_item
        return self._flush

    def _open_list(self, node: LexborNode) -> None:
        attributes = node.attributes
        step = -1 if "reversed" in attributes else 1
        first = _number(attributes.get("start"), len(_children(node, "li")) if step < 0 else 1)
        numerals = css.numerals(attributes, self._styles.of(node, attributes)) or ""
        is_counted = node.tag == "ol" or numerals in ("1", "a", "A", "i", "I")
        self._lists.append(_List(first if is_counted else None, step, numerals))

    def _next_marker(self, item: LexborNode) -> str:
        if not self._lists or (above := self._lists[-1]).next_number is None:
            return "-"
        number = _number(item.attributes.get("value"), above.next_number)
        above.next_number = number + above.step
        numerals = css.numerals(item.attributes, self._styles.of(item, item.attributes)) or above.numerals
        return f"{numeral(number, numerals)}."

    def _close_item(self) -> None:
        self._flush()
        self._writer.paragraph(self._marker.partition(" ")[2], self._marker.partition(" ")[0])
        self._marker = ""

    def _close_list(self) -> None:
        self._flush()
        self._lists.pop()

    def _flush(self) -> None:
        text = re.sub(" {2,}", " ", "".join(self._inline))
        self._inline.clear()
        if self._marker and text.strip() in (box(True), box(False)):  # its task is a block of its own
            self._marker += f" {text.strip()}"
        elif text.strip():
            self._writer.paragraph(text, self._marker, max(len(self._lists) - 1, 0))
            self._marker = ""
        while self._after:
            self._writer.paragraph(self._after.pop(0))

    def _flat_text(self, root: LexborNode, verbatim: bool = False) -> str:
        """An element's text, with a line break at the edge of each block inside it."""
        outer = self._marks
        nodes = [root, root.parent] if root.parent and root.tag in ("td", "th") else [root]  # a row is not walked
        is_struck = any(css.is_struck(n.tag, n.attributes, self._styles.of(n, n.attributes)) for n in nodes)
        self._marks = outer[0], outer[1] or is_struck
        self._walk(root, self._open_flat, verbatim)
        self._marks = outer
        text = "".join(self._inline)
        self._inline.clear()
        return text

    def _open_flat(self, node: LexborNode) -> Callable[[], None]:
        if node.tag not in _BLOCKS:
            return _nothing
        self._break_line()
        if node.tag in _LISTS:
            self._open_list(node)
            return self._close_flat_list
        if node.tag == "li":
            self._inline.append(f"{self._next_marker(node)} ")
        return self._break_line

    def _close_flat_list(self) -> None:
        self._break_line()
        self._lists.pop()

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


def _number(text: str | None, default: int) -> int:
    return int(found[0]) if (found := re.match(r"\s*-?[0-9]{1,8}", text or "")) else default


def _says_nothing(node: LexborNode) -> bool:
    """A heading's link to itself, or a `noscript` that asks for scripts. Some pages have all their content in one."""
    if node.tag == "noscript":
        text = one_line(node.text())
        return not text or (len(text) < 300 and "javascript" in text.lower() and bool(_ASKS.search(text)))
    return node.tag == "a" and node.text(deep=False).strip() in _PERMALINKS and _is_local(node)


def _is_caption_of_picture(caption: LexborNode) -> bool:
    figure = caption.parent
    return figure is not None and any(
        part.tag == "img" or (part.tag in ("a", "picture", "span") and _children(part, "img"))
        for part in islice(figure.iter(), 4)
    )


def _formula(math: LexborNode) -> str:
    if source := math.css_first("annotation[encoding='application/x-tex']"):
        return f"${one_line(source.text())}$"
    return formula(re.sub(r"(</?)\w+:", r"\1", (math.html or "").replace("&nbsp;", "\xa0")))


def _entry(field: LexborNode, attributes: dict[str, str | None]) -> str:
    """What a form's field shows."""
    kind = (attributes.get("type") or "text").lower()
    if field.tag == "select":
        return ", ".join(option.text() for option in field.css("option[selected]"))
    if kind in ("checkbox", "radio"):  # some only open a menu
        names, is_ticked = f"{attributes.get('class')} {attributes.get('id')}", "checked" in attributes
        return "" if _TOGGLE.search(names) and not (is_ticked or "task" in names) else box(is_ticked)
    return "" if kind in ("hidden", "password", "submit", "button", "reset", "image") else attributes.get("value") or ""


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
