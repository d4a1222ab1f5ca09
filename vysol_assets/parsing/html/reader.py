"""HTML to Markdown, parsed as a browser parses it."""

import html
import re
from collections.abc import Callable
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser

from vysol_assets.errors import VysolError
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.html import css
from vysol_assets.parsing.html.blocks import write_page
from vysol_assets.parsing.html.elements import tags
from vysol_assets.parsing.markup import MarkdownWriter
from vysol_assets.parsing.problems import TOO_LARGE
from vysol_assets.records import ParsedSource

_VOID = tags("area base br col embed hr img input link meta source track wbr")
_DECLARATION = re.compile(rb"""<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_SELF_CLOSED = re.compile(r"""<([A-Za-z][\w:.-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^<>"'/]|/(?!>))*+)/>""")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_INTERNAL_SUBSET = re.compile(r"<!DOCTYPE[^<>\[]*+\[.*?(?:\]\s*>|\Z)", re.DOTALL)
_CONTAINER = re.compile(
    r"<(/?)(?:div|[uod]l|menu|blockquote|section|article|aside|center|details|fieldset|figure|main|header|footer|nav"
    r"|noscript)[\s>]",
    re.IGNORECASE,
)
_DEEPEST = 10_000  # of those; the parser's time grows with the square of the depth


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
