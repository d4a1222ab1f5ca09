"""What tells a source from the others in a list: its title, its date and its labels."""

import re
from typing import Any

from vysol_assets.catalog.sources import Source
from vysol_assets.errors import as_text
from vysol_assets.knowledge.known import naming
from vysol_assets.retrieval.shelf import Shelf

_LONGEST_TITLE = 80
_TITLE_PAGE = 1000  # characters, after which a heading is not the whole text's
_STAMP = re.compile(r"\A\[[^\]\n]*\] ")
_STATED = re.compile(r"---\s*\n(?:(?!---).*\n)*?title:(.*)")  # as in an RFC's source, whose front matter runs on


def listed(shelf: Shelf, source: Source) -> dict[str, Any]:
    named, sizes = naming(source), {"chunk_count": shelf.chunk_count(source), "length": shelf.length(source)}
    title = named["session"] or _own_title(shelf, source) or as_text(source.path.stem)
    return named | {"title": title, "date": shelf.date(source), "source_type": source.source_type, **sizes}


def _own_title(shelf: Shelf, source: Source) -> str:
    """A conversation's first words, front matter's title, or a heading that all the others lie under."""
    opening = shelf.text(source, 0, _TITLE_PAGE)[1] if shelf.length(source) else ""
    if source.conversation:
        return _clipped(_STAMP.sub("", opening).partition("\n\n")[0])
    if stated := _STATED.match(opening):
        return _clipped(stated[1].strip("\"' \r"))
    first = next(iter(shelf.sections(source)), None)
    is_title = first and not first.number and first.start < _TITLE_PAGE and first.end == shelf.length(source)
    return first.title if first and is_title else ""


def _clipped(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= _LONGEST_TITLE else f"{words[: _LONGEST_TITLE - 1]}…"
