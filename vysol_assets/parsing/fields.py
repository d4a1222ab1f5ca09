"""Reading the fields of formats that have no contract: a value of the wrong type counts as absent."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from vysol_assets.parsing.document import clean_text

type Record = dict[str, Any]

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_LONGEST_NAME = 200
_EPOCH = re.compile(r"\d{9,19}(?:\.\d+)?", re.ASCII)
_LATEST_SECOND = 1e11  # the year 5138, so a larger count is of smaller units


def record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def name(value: object) -> str:
    """An id or a speaker, on one line and fit to store."""
    if type(value) is int:
        return str(value)
    given = text(value)
    return (given if given.isprintable() else " ".join(clean_text(given)[0].split())).strip()[:_LONGEST_NAME]


def moment(*values: object) -> datetime | None:
    """The first value that is a time, in UTC. One without a zone is taken as UTC, so every machine reads it alike."""
    for value in values:
        try:
            if isinstance(value, str) and not _EPOCH.fullmatch(value):
                found = datetime.fromisoformat(value.strip().removesuffix(" UTC").upper())
                return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
            if isinstance(value, str | int | float) and not isinstance(value, bool) and 0 < float(value) < 1e20:
                seconds = float(value)
                while seconds > _LATEST_SECOND:
                    seconds /= 1000
                return datetime.fromtimestamp(seconds, UTC)
        except (ValueError, OverflowError, OSError):
            continue
    return None


def branch(parents: Mapping[str, str], leaf: str) -> list[str] | None:
    """The ids from a root, whose parent is empty, to the leaf. None if a parent is unknown or leads in a circle."""
    walked: dict[str, None] = {}
    while leaf:
        if leaf in walked or leaf not in parents:
            return None
        walked[leaf] = None
        leaf = parents[leaf]
    return list(reversed(walked))
