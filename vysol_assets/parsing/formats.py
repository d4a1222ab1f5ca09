"""Tells a document's format from its name and its first bytes, and hands it to that format's reader."""

import re
from importlib import import_module
from pathlib import Path
from typing import Literal

from vysol_assets.errors import VysolError
from vysol_assets.locations import TEXTS
from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.packing import head_of
from vysol_assets.parsing.plain import read_plain
from vysol_assets.parsing.problems import BINARY, DAMAGED, ENCRYPTED, UNSUPPORTED
from vysol_assets.records import ParsedSource

type Format = Literal[
    "text", "markdown", "html", "pdf", "archive", "rtf", "csv", "notebook", "email", "captions", "picture"
]

CONVERTED_TYPES = (
    *("html", "pdf", "epub", "docx", "pptx", "xlsx", "odt", "odp", "ods"),
    *("rtf", "csv", "notebook", "email", "captions", "picture"),
)
"""The types of the documents whose text is not simply their file."""

_SUFFIXES: dict[Format, str] = {
    "text": ".txt .text .rst .log .adoc .asciidoc .org .tex .textile .wiki .nfo .utf8",
    "markdown": ".md .markdown .mdown .mkd .mkdn .mdx .qmd .rmd",
    "html": ".html .htm .xhtml .xht",
    "pdf": ".pdf",
    "archive": ".epub .docx .docm .dotx .pptx .pptm .ppsx .potx .xlsx .xlsm .xltx .odt .ott .odp .ods",
    "rtf": ".rtf",
    "csv": ".csv .tsv",
    "notebook": ".ipynb",
    "email": ".eml",
    "captions": ".srt .vtt",
    "picture": ".png .jpg .jpeg .tif .tiff .webp .gif .bmp",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SIGNATURES: dict[Format, re.Pattern[bytes]] = {
    "pdf": re.compile(rb"%PDF-\d\.\d"),
    "archive": re.compile(rb"PK\x03\x04"),
    "rtf": re.compile(rb"\{\\rtf"),
    "picture": re.compile(
        rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a..[^ -~]|RIFF....WEBP|BM....\0\0\0\0", re.DOTALL
    ),
}
# Each is imported when first needed, so that commands on plain text start fast.
_READERS: dict[Format, str] = {
    "html": "html.reader.read_html",
    "pdf": "pdf.reader.read_pdf",
    "picture": "pdf.reader.read_picture",
    "rtf": "office.reader.read_rtf",
    "csv": "sheets.read_csv",
    "notebook": "notebook.read_notebook",
    "email": "mail.read_mail",
    "captions": "captions.read_captions",
}
# Rotated logs and numbered or dated names, such as `app.log.1` and `Minutes 3.5 final`, have no real extension.
_NO_SUFFIX = re.compile(r"|\.\d+|.* .*")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)*<(?:!doctype\s+html|html)\b", re.I)
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_BINARY_MARKS = (b"\x7fELF", b"\xfd7zXZ", b"Rar!\x1a")
_HEAD = 2048


def format_by_name(origin: Path) -> Format | None:
    suffix = origin.suffix.lower()
    if origin.is_relative_to(TEXTS) and _BY_SUFFIX.get(suffix) in (None, *_SIGNATURES):
        return "text"  # a row's name may be any id, or that of the PDF which its text was taken from
    return "text" if _NO_SUFFIX.fullmatch(suffix) else _BY_SUFFIX.get(suffix)


def format_by_signature(head: bytes) -> Format | None:
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)


def format_of(content: Path, origin: Path) -> Format:
    """A signature outranks the name. Text that merely looks like HTML stays text if its name says so."""
    named, head = format_by_name(origin), head_of(content, _HEAD)
    if signed := format_by_signature(head) or (named == "pdf" and b"%PDF-" in head and named):
        return signed
    if head.startswith(_OFFICE_CONTAINER):
        # Office wraps a file that has a password in its older container.
        is_locked = "EncryptedPackage".encode("utf-16-le") in content.read_bytes()
        raise VysolError(ENCRYPTED) if is_locked else VysolError(UNSUPPORTED, "It is in an old Office format")
    if named is None:
        raise VysolError(UNSUPPORTED)
    if head.startswith(_BINARY_MARKS):
        raise VysolError(BINARY)
    if _HTML.match(head) and (named in _SIGNATURES or not origin.suffix):
        return "html"
    if named in _SIGNATURES:  # a picture's name often hides another kind, such as HEIC
        raise VysolError(UNSUPPORTED if named == "picture" else DAMAGED, "It does not begin as its format must")
    return named


def read_document(content: Path, origin: Path, conversion: Conversion) -> ParsedSource:
    found = format_of(content, origin)
    if found in ("text", "markdown"):
        return read_plain(content.read_bytes(), conversion.settings.encoding, found == "markdown", conversion.notify)
    if found == "archive":
        return _read_archive(content.read_bytes(), conversion)
    if found == "html" and format_by_name(origin) in _SIGNATURES:
        conversion.notify("It is a web page in spite of its name, and was read as one. Check that its download worked.")
    module, _, reader = _READERS[found].rpartition(".")
    source: ParsedSource = getattr(import_module(f"{__package__}.{module}"), reader)(content.read_bytes(), conversion)
    return source


def _read_archive(data: bytes, conversion: Conversion) -> ParsedSource:
    from vysol_assets.parsing.archive import Archive
    from vysol_assets.parsing.epub import CONTAINER, read_epub
    from vysol_assets.parsing.office.reader import read_office

    archive = Archive(data, conversion.settings)
    if CONTAINER in archive:
        return read_epub(archive, conversion)
    if "mimetype" in archive and b"epub" in archive.read("mimetype"):
        raise VysolError(DAMAGED, "It names no package")
    return read_office(archive, conversion)
