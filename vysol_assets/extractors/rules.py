"""Reading a source with no model: each part by the rules for its kind of text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from vysol_assets.extractors.asides import without_asides
from vysol_assets.extractors.document import ABBREVIATED, Document, Found, Section, Thing
from vysol_assets.extractors.furniture import find_furniture
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.reader import read_prose
from vysol_assets.extractors.sessions import named_files, read_session
from vysol_assets.extractors.specs.reader import apart, read_technical

_STRUCTURAL = ("REFERS_TO", "DEFINED_IN")


def read_document(document: Document, sections: Sequence[Section]) -> Found:
    """A pure function. Several things may have one key."""
    document = without_asides(document)
    found, prose, settled = read_technical(document, sections, find_furniture(document, sections))
    sure = [name for name in document.names if name.key or (name.kind == "Person" and " " in name.text)]
    names = apart(sure, named_files(document), settled, document.names)
    return found + read_session(document) + read_prose(replace(document, names=names), sections, prose)


def read_structure(document: Document, sections: Sequence[Section]) -> Found:
    """What is added to a model's findings: sections, references, abbreviations and changed files."""
    document = without_asides(document)
    found = read_technical(document, sections, find_furniture(document, sections)).found
    keys = {thing.key for thing in found.things if thing.kind in ("Section", "Document") or _halves(thing)}
    return read_session(document) + Found(
        [thing for thing in found.things if thing.key in keys],
        [mention for mention in found.mentions if mention.key in keys],
        [link for link in found.links if link.relation in _STRUCTURAL and {link.subject, link.object} <= keys],
    )


def abbreviations(found: Found) -> list[list[str]]:
    """Each expansion with its short form, unless that stands for several."""
    pairs = sorted({halves for thing in found.things if (halves := _halves(thing))})
    meanings = Counter(name_key(short) for _, short in pairs)
    return [[full, short] for full, short in pairs if meanings[name_key(short)] == 1]


def _halves(thing: Thing) -> tuple[str, ...]:
    found = ABBREVIATED.fullmatch(thing.name) if thing.kind == "Term" else None
    return found.groups() if found and found[2].strip() else ()
