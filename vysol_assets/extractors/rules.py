"""Reading a source with no model: each part by the rules for its kind of text."""

from collections.abc import Sequence
from dataclasses import replace

from vysol_assets.extractors.asides import without_asides
from vysol_assets.extractors.document import Document, Found, Section
from vysol_assets.extractors.furniture import find_furniture
from vysol_assets.extractors.prose.reader import read_prose
from vysol_assets.extractors.sessions import named_files, read_session
from vysol_assets.extractors.specs.reader import apart, read_technical


def read_document(document: Document, sections: Sequence[Section]) -> Found:
    """A pure function. Several things may have one key."""
    document = without_asides(document)
    found, prose, settled = read_technical(document, sections, find_furniture(document, sections))
    sure = [name for name in document.names if name.key or (name.kind == "Person" and " " in name.text)]
    names = apart(sure, named_files(document), settled, document.names)
    return found + read_session(document) + read_prose(replace(document, names=names), sections, prose)
