"""EPUB to Markdown, in the order of the spine."""

from functools import cache, partial

from vysol_assets.errors import VysolError
from vysol_assets.parsing.archive import Archive, Element, resolve
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.html.blocks import write_page
from vysol_assets.parsing.html.css import Styles
from vysol_assets.parsing.html.reader import parse_page
from vysol_assets.parsing.markup import MarkdownWriter
from vysol_assets.parsing.ocr import words_in_picture
from vysol_assets.parsing.problems import DAMAGED, ENCRYPTED
from vysol_assets.records import ParsedSource

CONTAINER = "META-INF/container.xml"
_ENCRYPTION = "META-INF/encryption.xml"
_HEADINGS = "h1, h2, h3, h4, h5, h6"


def read_epub(archive: Archive, conversion: Conversion) -> ParsedSource:
    rootfile = archive.xml(CONTAINER).find(".//{*}rootfile")
    if rootfile is None:
        raise VysolError(DAMAGED, "It names no package")
    base = resolve("", rootfile.get("full-path", ""))
    package = archive.xml(base, recover=True)  # a bare & in the metadata is common, and no reason to refuse a book
    items = {item.get("id"): item for item in package.iterfind(".//{*}manifest/{*}item")}
    spine = [items.get(entry.get("idref")) for entry in package.iterfind(".//{*}spine/{*}itemref")]
    if not spine or None in spine:
        raise VysolError(DAMAGED, "Its spine is empty or lists a part that is missing")
    pages = {resolve(base, item.get("href", "")): item for item in spine if item is not None}
    if not _encrypted_parts(archive).isdisjoint(pages):
        raise VysolError(ENCRYPTED)

    contents_pages = _contents_pages(package, base)
    chapter_titles = _chapter_titles(archive, list(items.values()), base)
    writer = MarkdownWriter()
    sheet = cache(lambda name: archive.read(name).decode(errors="replace") if name in archive else "")
    for name, item in pages.items():
        media_type = item.get("media-type", "html")
        if media_type.startswith("image/") and "svg" not in media_type:
            writer.paragraph(words_in_picture(archive.picture(name), conversion))
            continue
        tree = parse_page(archive.read(name), None, is_xml=True)
        # A book in one file may name that file as its contents page, so only a page that is mostly links is one.
        linked = sum(len(link.text(strip=True)) for link in tree.css("a[href]")) if name in contents_pages else 0
        if linked and tree.body and linked * 2 > len(tree.body.text(strip=True)):
            conversion.omitted["navigation"] += 1
            continue
        if not tree.css_first(_HEADINGS) and (title := chapter_titles.get(name)):
            # Converted books often set their headings as styled paragraphs.
            first = next((block for block in tree.css("p") if block.text().strip()), None)
            if first and first.text().casefold().split() == title.casefold().split():
                writer.heading(1, first.text())
                first.decompose()
        links = (link.attributes.get("href") or "" for link in tree.css("link[rel~=stylesheet]"))
        styles = Styles(tree, (sheet(resolve(name, link)) for link in links))
        write_page(tree, writer, conversion, styles, partial(_picture, archive, name))
    return converted_source(writer.text(), "epub", package.findtext(".//{*}title"), conversion)


def _picture(archive: Archive, page: str, reference: str) -> bytes:
    return archive.picture(resolve(page, reference))


def _encrypted_parts(archive: Archive) -> set[str]:
    """Books without DRM list their obfuscated fonts here too."""
    if _ENCRYPTION not in archive:
        return set()
    return {resolve("", entry.get("URI", "")) for entry in archive.xml(_ENCRYPTION).iterfind(".//{*}CipherReference")}


def _contents_pages(package: Element, base: str) -> set[str]:
    listed = [item for item in package.iterfind(".//{*}item") if "nav" in item.get("properties", "").split()]
    listed += package.iterfind(".//{*}guide/{*}reference[@type='toc']")
    return {resolve(base, entry.get("href", "")) for entry in listed}


def _chapter_titles(archive: Archive, items: list[Element], base: str) -> dict[str, str]:
    """The first title that the book's table of contents gives to each page."""
    titles: dict[str, str] = {}
    for item in items:
        name = resolve(base, item.get("href", ""))
        is_ncx = item.get("media-type") == "application/x-dtbncx+xml"
        if (is_ncx or "nav" in item.get("properties", "").split()) and name in archive:
            tree = parse_page(archive.read(name), None, is_xml=True)
            for entry in tree.css("navpoint" if is_ncx else "a[href]"):
                label, target = (entry.css_first("text"), entry.css_first("content")) if is_ncx else (entry, entry)
                if label and target:
                    titles.setdefault(
                        resolve(name, target.attributes.get("src" if is_ncx else "href") or ""), label.text()
                    )
    return titles
