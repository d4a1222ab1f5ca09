"""Texts that are handed over in memory. Each is a source under `text://NAME`, as if it were a file of that name."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.locations import TEXTS
from vysol_assets.parsing.fields import moment
from vysol_assets.records import Neighbours
from vysol_assets.settings.world import AttemptSettings

_LONGEST_NAME = 1000


@dataclass(frozen=True, slots=True, repr=False)
class Text:
    """A later one of the same name is a revision of it. Without a name, it gets one from its content.

    A name that ends in `.md`, `.html` or `.jsonl` has it read as such a file. Texts that are the same are one source,
    which answers to each of their names and has the first one's time.
    """

    text: str | bytes
    name: str | int | None = None
    time: str | date | None = None  # UTC, unless it has a zone
    labels: Mapping[str, str | int] | None = field(default=None, hash=False)


@dataclass(frozen=True, slots=True, repr=False)
class Handed:
    """A `Text` that has been checked."""

    path: Path
    content: bytes
    modified: int
    neighbours: Neighbours


def checked(text: Text, number: int) -> Handed:
    def refusal(fault: str) -> VysolError:
        return VysolError(BAD_SETTING, f"Text {number} {fault}", text=number)

    try:
        content = text.text.encode() if isinstance(text.text, str) else text.text
    except UnicodeError:
        raise refusal("is not valid Unicode") from None
    if not isinstance(content, bytes):
        raise refusal("has no text")
    name = hashlib.sha256(content).hexdigest()[:12] if text.name is None else str(text.name)
    if not name.isprintable() or len(name) > _LONGEST_NAME or {"", ".", ".."} & set(name.split("/")):
        raise refusal("has a name that no file could have")
    when = moment(text.time.isoformat() if isinstance(text.time, date) else text.time)
    if text.time is not None and not when:
        raise refusal("has a time that is not ISO 8601, such as 2026-03-01T09:30:00Z")
    given: Any = dict(text.labels) if isinstance(text.labels, Mapping) else text.labels or {}
    labels = AttemptSettings(labels=given).labels
    neighbours = Neighbours(time=when.isoformat() if when else "", labels=labels or None)
    return Handed(TEXTS / name, content, int(when.timestamp() if when else time.time()), neighbours)
