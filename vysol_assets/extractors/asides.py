"""What parsed text shows without stating it: struck words, and the line that marks OCR."""

import re
from dataclasses import replace

from vysol_assets.extractors.document import Document
from vysol_assets.extractors.specs.view import masked
from vysol_assets.splitting.stretches import merged, overlaps

# Inline code is matched so that its tildes are passed by.
_ASIDE = re.compile(
    r"`[^`\n]++`|(~~(?<![~\\]~~)(?![\s~])(?:(?!~~|```|\n\s*+\n).)++(?<!\s)~~(?!~)|\[(?<![^\n]\[)OCR\](?=\n))", re.DOTALL
)


def without_asides(document: Document) -> Document:
    """Blank where they stood, so that offsets hold."""
    asides = merged(found.span() for found in _ASIDE.finditer(document.text) if found[1])
    if not asides:
        return document
    names = [name for name in document.names if not overlaps(asides, name.start, name.end)]
    return replace(document, text=masked(document.text, asides, " "), names=names)
