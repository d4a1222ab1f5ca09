"""Builds small documents, and reads them back."""

import io
import zipfile

from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from vysol_assets.attempt.parser import parse_file
from vysol_assets.errors import VysolError
from vysol_assets.settings.world import ParseSettings

_OOXML = "http://schemas.openxmlformats.org"
_PACKAGE = f"{_OOXML}/package/2006/relationships"
WORD = f"{_OOXML}/wordprocessingml/2006/main"
_RELATIONSHIP = f"{_OOXML}/officeDocument/2006/relationships"


def read_all(path, notices=None, **settings):
    return list(parse_file(path, path, ParseSettings(**settings), ([] if notices is None else notices).append))


def read(path, notices=None, **settings):
    (source,) = read_all(path, notices, **settings)
    return source


def refusal(path, **settings):
    try:
        source = read(path, **settings)
    except VysolError as error:
        return error
    raise AssertionError(f"It was read, as {source.text[:80]!r}")


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def epub_parts(pages, spine=None, manifest="", guide=""):
    """`pages` maps file names to bodies, in the order of the manifest and the archive."""
    items = "".join(f'<item id="{name}" href="{name}" media-type="application/xhtml+xml"/>' for name in pages)
    order = "".join(f'<itemref idref="{name}"/>' for name in spine or pages)
    return {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="OPS/b.opf"/></rootfiles></container>',
        "OPS/b.opf": '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<metadata><dc:title>A Book</dc:title></metadata><manifest>{items}{manifest}</manifest>"
        f"<spine>{order}</spine><guide>{guide}</guide></package>",
        **{
            f"OPS/{name}": f'<?xml version="1.0"?><html><head><title/></head><body>{body}</body></html>'
            for name, body in pages.items()
        },
    }


def docx_parts(body, **parts):
    """`parts` gives the content of others by kind, such as `footnotes` or `styles`."""
    spaces = f'xmlns:w="{WORD}" xmlns:r="{_RELATIONSHIP}" xmlns:m="{_OOXML}/officeDocument/2006/math"'
    spaces += f' xmlns:mc="{_OOXML}/markup-compatibility/2006"'
    links = "".join(f'<Relationship Id="{kind}" Type="{_RELATIONSHIP}/{kind}" Target="{kind}.xml"/>' for kind in parts)
    return {
        "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": f"<Relationships xmlns='{_PACKAGE}'>{links}</Relationships>",
        **{f"word/{kind}.xml": f"<w:{kind} {spaces}>{content}</w:{kind}>" for kind, content in parts.items()},
    }


def printed(*lines, size=(640, 200)):
    """A picture of these lines."""
    image = Image.new("RGB", size, "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 30 + 40 * row), line, "black", ImageFont.load_default(26))
    return image


def saved(thing, *how, **options):
    """The bytes of a picture, a document or a workbook."""
    thing.save(buffer := io.BytesIO(), *how, **options)
    return buffer.getvalue()


def pdf(*pages, **options):
    """Each page is a function that draws on the canvas, or a list of (x, y, text) and (x, y, text, size)."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=(612, 792), invariant=True, **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for x, y, text, *size in page:
                canvas.setFont("Helvetica", *size or [10])
                canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()
