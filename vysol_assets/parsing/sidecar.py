"""Sidecars: small JSON files that say where a file's sources, or a folder's, are filed."""

import json
from dataclasses import fields, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from vysol_assets.errors import Kind, Problem, VysolError, as_text
from vysol_assets.parsing.fields import moment, name
from vysol_assets.records import Grouping, Neighbours, ParsedSource
from vysol_assets.settings.world import checked_labels

BAD_SIDECAR = Problem(
    "bad_sidecar",
    "A sidecar is not valid.",
    'Make it a JSON object with any of the strings "namespace", "session", "phase", "role" and "time", and "labels".',
    Kind.INPUT,
)

_NAME = "vysol.json"
_NAMES = tuple(field.name for field in fields(Grouping))
_LARGEST = 1 << 16


def filed(source: ParsedSource, neighbours: Neighbours) -> ParsedSource:
    """The source as its sidecars describe it. Messages and evidence records that have times of their own keep them."""
    grouping = Grouping(**neighbours.grouping or {}).over(source.grouping)
    return replace(source, grouping=grouping, reference_time=moment(neighbours.time) or source.reference_time)


def is_sidecar(path: Path) -> bool:
    return path.name == _NAME or path.name.endswith(f".{_NAME}")


def sidecar_paths(origin: Path) -> tuple[Path, ...]:
    """Where a file's sidecars may be, the strongest first: its own, its folder's, then those of the folders above."""
    return origin.parent / f"{origin.name}.{_NAME}", *_of_folder(origin.parent)


def read_sidecars(origin: Path) -> tuple[Grouping, datetime | None, dict[str, str]]:
    grouping, time, labels = Grouping(), None, dict[str, str]()
    for path in sidecar_paths(origin):
        if _exists(path):
            given, dated, labelled = _read(path)
            grouping, time, labels = grouping.over(given), time or dated, labelled | labels
    return grouping, time, labels


@lru_cache(maxsize=1024)
def _of_folder(folder: Path) -> tuple[Path, ...]:
    return tuple(above / _NAME for above in (folder, *folder.parents))


def _exists(path: Path) -> bool:
    try:
        return path.is_file() and (not path.is_symlink() or path.resolve().is_relative_to(path.parent))
    except OSError:  # the file's name is too long to have one
        return False


def _read(path: Path) -> tuple[Grouping, datetime | None, dict[str, str]]:
    def refusal(fault: str) -> VysolError:
        return VysolError(BAD_SIDECAR, f"{as_text(path)} {fault}")

    try:
        if path.stat().st_size > _LARGEST:
            raise refusal(f"has more than {_LARGEST:,} bytes")
        values = json.loads(path.read_bytes())
    except OSError:
        raise refusal("cannot be read") from None
    except (ValueError, RecursionError) as error:
        raise refusal(f"is not valid JSON on line {getattr(error, 'lineno', 1)}") from None
    if not isinstance(values, dict):
        raise refusal("is not an object")
    try:
        labels = checked_labels(values.pop("labels", {}))
    except ValueError as error:
        raise refusal(f"is refused: {error}") from None
    for key, value in values.items():
        if key not in (*_NAMES, "time"):
            raise refusal(f"has the unknown key {name(key)!r}")
        if not isinstance(value, str | None):
            raise refusal(f"has a {key} that is not a string")
    time = moment(values.get("time"))
    if values.get("time") and not time:
        raise refusal("has a time that is not ISO 8601, such as 2026-03-01T09:30:00Z")
    return Grouping(*(name(values.get(key)) for key in _NAMES)), time, labels
