"""Tells a document's format from its name and its first bytes, and hands it to that format's reader."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from vysol_assets.errors import VysolError
from vysol_assets.parsing.plain import read_plain
from vysol_assets.parsing.problems import BINARY, DAMAGED, ENCRYPTED, UNSUPPORTED
from vysol_assets.records import ParsedSource
from vysol_assets.settings.world import ParseSettings

type Format = Literal["text", "markdown", "html", "pdf", "archive"]

_SUFFIXES: dict[Format, str] = {
    "text": ".txt .text .rst .log .adoc .asciidoc .org .tex .textile .wiki .nfo .utf8",
    "markdown": ".md .markdown .mdown .mkd .mkdn .mdx .qmd .rmd",
    "html": ".html .htm .xhtml .xht",
    "pdf": ".pdf",
    "archive": ".epub .docx .docm .dotx",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# Rotated logs and numbered or dated names, such as `app.log.1` and `Minutes 3.5 final`, have no real extension.
_NO_SUFFIX = re.compile(r"|\.\d+|.* .*")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)*<(?:!doctype\s+html|html)\b", re.I)
_PDF = re.compile(rb"%PDF-\d\.\d\s*%?")
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_BINARY_MARKS = (
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"\x1f\x8b\x08",
    b"\x7fELF",
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
    b"Rar!\x1a",
)
_HEAD = 2048


def format_by_name(origin: Path) -> Format | None:
    suffix = origin.suffix.lower()
    return "text" if _NO_SUFFIX.fullmatch(suffix) else _BY_SUFFIX.get(suffix)


def format_of(content: Path, origin: Path) -> Format:
    """A signature outranks the name. Text that merely looks like HTML stays text if its name says so."""
    named = format_by_name(origin)
    with content.open("rb") as stream:
        head = stream.read(_HEAD)
    if _PDF.match(head) or (named == "pdf" and b"%PDF-" in head):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return "archive"
    if head.startswith(_OFFICE_CONTAINER):
        # Word wraps a DOCX that has a password in its older container.
        is_locked = "EncryptedPackage".encode("utf-16-le") in content.read_bytes()
        raise VysolError(ENCRYPTED) if is_locked else VysolError(UNSUPPORTED, "It is in an old Office format")
    if head.startswith(b"{\\rtf"):
        raise VysolError(UNSUPPORTED, "It is RTF")
    if named is None:
        raise VysolError(UNSUPPORTED)
    if head.startswith(_BINARY_MARKS):
        raise VysolError(BINARY)
    if _HTML.match(head) and (named in ("pdf", "archive") or not origin.suffix):
        return "html"
    if named in ("pdf", "archive"):
        raise VysolError(DAMAGED, "It does not begin as its format must")
    return named


def read_document(content: Path, origin: Path, settings: ParseSettings, notify: Callable[[str], None]) -> ParsedSource:
    """Each format's libraries are imported when first needed, so that commands on plain text start fast."""
    found = format_of(content, origin)
    if found == "pdf":
        from vysol_assets.parsing.pdf.reader import read_pdf

        return read_pdf(content, settings, notify)
    if found == "archive":
        return _read_archive(content, settings)
    if found == "html":
        from vysol_assets.parsing.webpage import read_html

        if format_by_name(origin) in ("pdf", "archive"):
            notify("It is a web page in spite of its name, and was read as one. Check that its download worked.")
        return read_html(content.read_bytes(), settings.encoding, notify)
    return read_plain(content.read_bytes(), settings.encoding, found == "markdown", notify)


def _read_archive(content: Path, settings: ParseSettings) -> ParsedSource:
    from vysol_assets.parsing.archive import open_archive
    from vysol_assets.parsing.docx.reader import read_docx
    from vysol_assets.parsing.epub import CONTAINER, read_epub

    with open_archive(content, settings) as archive:
        if CONTAINER in archive:
            return read_epub(archive)
        if "_rels/.rels" in archive or "word/document.xml" in archive:
            return read_docx(archive)
        if "mimetype" in archive and b"epub" in archive.read("mimetype"):
            raise VysolError(DAMAGED, "It names no package")
    raise VysolError(UNSUPPORTED, "It is a ZIP archive, but neither EPUB nor DOCX")
