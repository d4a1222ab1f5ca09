"""Hands a document to the reader of its format."""

from collections.abc import Callable
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.parsing.plain import read_plain
from vysol_assets.parsing.problems import DAMAGED, UNSUPPORTED
from vysol_assets.parsing.sniffing import format_by_name, format_of
from vysol_assets.records import ParsedSource
from vysol_assets.settings.world import ParseSettings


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
