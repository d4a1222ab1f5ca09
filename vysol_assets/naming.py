"""What a source is called, and what identifies it."""

import hashlib
import json
import os
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.model import ParsedSource


def identity(source: ParsedSource, path: Path) -> str:
    """A digest that is the same for every state of one source. `path` is resolved."""
    session = source.session
    parts = (
        ["session", session.family, session.agent, session.session, session.topic]
        if session
        else ["file", str(path), source.position]
    )
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def as_text(path: Path | str) -> str:
    """A path as valid Unicode: file names may hold bytes that are not."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def about_file(error: VysolError, path: Path, **ids: int) -> VysolError:
    """The same error, naming the file for the terminal."""
    return VysolError(error.problem, as_text(path) + (f": {error.detail}" if error.detail else ""), **error.ids | ids)


def source_name(source: ParsedSource, path: Path) -> str:
    """How listings and citations name a source."""
    if source.session:
        return source.session.key
    return as_text(path) + (f"#{source.position + 1}" if source.position else "")


def key_prefix(source: ParsedSource, path: Path) -> str:
    """What the keys of a source's chunks begin with. The digest tells apart files of one name."""
    if source.session:
        return source.session.key
    stem = f"{as_text(path.stem)}-{identity(source, path)[:8]}"
    return f"session:{source.source_type}:{stem}" if source.layout in ("messages", "records") else f"doc:{stem}"
