"""Reading a source with no model: each part by the rules for its kind of text."""

from collections.abc import Sequence

from vysol_assets.extractors.document import Document, Found, Section
from vysol_assets.extractors.prose.reader import read_prose


def read_document(document: Document, sections: Sequence[Section]) -> Found:
    """A pure function. Several things may have one key."""
    return read_prose(document, sections, [(0, len(document.text))])
