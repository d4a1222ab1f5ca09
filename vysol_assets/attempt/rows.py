"""What a commit writes to the catalog. The caller gives the transaction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from vysol_assets.attempt.identity import Outcome, Sighting
from vysol_assets.attempt.parsed import FileReading, SourceInfo
from vysol_assets.attempt.record import Attempt
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.attempts import insert_sightings
from vysol_assets.catalog.connection import Transaction
from vysol_assets.catalog.holds import PRIVATE, hold_for
from vysol_assets.catalog.places import Place, keep_sketches, write_places
from vysol_assets.catalog.sources import Stretch, insert_sources, refresh_sources, remember_messages
from vysol_assets.records import Grouping

_OF_A_REVISION = (
    *("source_type", "layout", "position", "sha256", "fingerprint"),
    *("length", "secondary", "message_count", "omitted", "labels"),
)


def revision_id(attempt: Attempt, info: SourceInfo) -> str:
    return f"{attempt.key}.{info.order}"


def revision_row(attempt: Attempt, sighting: Sighting, added: Sequence[Stretch] | None) -> dict[str, Any]:
    return {name: getattr(sighting.info, name) for name in _OF_A_REVISION} | {
        "id": revision_id(attempt, sighting.info),
        "world": attempt.world,
        "source": sighting.source,
        "attempt": attempt.key,
        "parser_version": attempt.results["parse"]["parser_version"],
        "file_sha256": sighting.entry.sha256,
        "added": added or None,
    }


def record_sources(db: Transaction, attempt: Attempt, sightings: Sequence[Sighting], books: Iterator[int]) -> None:
    hold = hold_for(attempt.settings)
    new: list[dict[str, Any]] = []
    changed: list[dict[str, Any]] = []
    seen: list[dict[str, Any]] = []  # not parsed
    for sighting in sightings:
        known = sighting.known
        if sighting.outcome is Outcome.ADDED and sighting.parsed:
            modified = datetime.fromtimestamp(sighting.entry.modified, UTC)
            first = {"id": sighting.source, "book_number": next(books), "first_modified": modified}
            new.append(
                _source_row(attempt, sighting) | first | {"world": attempt.world, "planned": False, "hold": hold}
            )
        elif known and sighting.outcome in (Outcome.REVISED, Outcome.UNCHANGED):
            row, before = _source_row(attempt, sighting), known._asdict()
            same = all(before.get(name) == value for name, value in row.items() if name != "sequence")
            meant = sighting.entry.named or attempt.settings.for_model
            row |= {"hold": known.hold if known.hold == PRIVATE and not meant else hold}
            (changed if sighting.parsed else seen).append(row | {"which": sighting.source, "same": same})
        elif sighting.outcome is Outcome.FORGOTTEN and sighting.parsed and sighting.parsed.talk:
            remember_messages(db, sighting.source, sighting.parsed.talk)
    insert_sources(db, new)
    refresh_sources(db, seen)
    refresh_sources(db, changed)
    keep_sketches(db, attempt.world, {s.source: s.info.sketch for s in sightings if s.stored and s.parsed})
    rows = (
        {"source_order": order, "source": s.source, "entry": s.entry.id, "outcome": s.outcome.value}
        for order, s in enumerate(sightings, 1)
    )
    insert_sightings(db, attempt.key, rows)


def _source_row(attempt: Attempt, sighting: Sighting) -> dict[str, Any]:
    known = sighting.known
    flags = kept_flags(attempt, known.grouping_flags if known else {})
    if known and not sighting.parsed:
        # An old export of a session must not outdate a later state of it that was staged earlier.
        sequence = attempt.sequence if sighting.entry.path == known.path else 0
        return {"sequence": max(sequence, known.sequence), "grouping_flags": flags}
    kept = None if sighting.stored else known
    return {
        "sequence": max(attempt.sequence, known.sequence if known else 0),
        "revision": kept.revision if kept else revision_id(attempt, sighting.info),
        "name": sighting.info.name,
        "path": kept.path if kept else sighting.entry.path,
        "grouping": sighting.info.grouping,
        "grouping_flags": flags,
        "research": sighting.info.research,
        "key_stem": sighting.info.key_stem,
        "left": False,
    }


def record_places(
    db: Transaction, attempt: Attempt, sightings: Sequence[Sighting], readings: Mapping[int, FileReading]
) -> None:
    kept, left = [], []
    for sighting in sightings:
        old, entry, forgotten = sighting.place, sighting.entry, sighting.outcome is Outcome.FORGOTTEN
        if sighting.departed or (old and attempt.sequence < old.sequence):
            continue
        reading = readings[entry.id]
        now: dict[str, Any] = {
            "source": sighting.source,
            "sequence": attempt.sequence,
            "forgotten": forgotten,
            "grouping_flags": {} if forgotten else kept_flags(attempt, old.grouping_flags if old else {}),
            "neighbours": entry.neighbours and entry.neighbours._replace(labels=None),
            "parsing_flags": reading.flags,
            "labels": {} if forgotten else _labels(attempt, entry),
            "label_flags": {} if forgotten else (old.label_flags if old else {}) | attempt.settings.labels,
        }
        if old and not sighting.parsed:
            kept.append(replace(old, **now))
        elif parsed := sighting.parsed:
            # A text that stayed as an older reader made it is still that reader's.
            stayed = sighting.known and not sighting.stored and parsed.fingerprint != sighting.known.fingerprint
            version = old.parser_version if old and stayed else attempt.results["parse"]["parser_version"]
            now |= {"grouping": {} if forgotten else parsed.grouping, "parsing": reading.parsing}
            now |= {"path": entry.path, "file_sha256": entry.sha256, "position": parsed.position}
            kept.append(Place(**now, world=attempt.world, parser_version=version))
        left += [old] if old else []
    write_places(db, kept, left)


def _labels(attempt: Attempt, entry: Entry) -> dict[str, str]:
    """Its sidecars outrank its folders."""
    found = folder_labels(attempt.settings.folder_labels, entry.path)
    return found | ((entry.neighbours and entry.neighbours.labels) or {})


def folder_labels(by_folder: Mapping[str, dict[str, str]], path: Path) -> dict[str, str]:
    """An inner folder outranks an outer one."""
    holding = (labels for folder, labels in sorted(by_folder.items()) if labels and path.is_relative_to(folder))
    return {key: value for labels in holding for key, value in labels.items()}


def kept_flags(attempt: Attempt, remembered: Mapping[str, str]) -> dict[str, str]:
    return asdict(attempt.settings.grouping.as_grouping().over(Grouping(**remembered)))
