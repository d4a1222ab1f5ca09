"""Attempts, their manifests, and the sources that each has seen."""

import secrets
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Condition, Row, Transaction, insert_rows
from vysol_assets.catalog.schema import attempts, entries, sightings, sources
from vysol_assets.errors import VysolError, as_text


def insert_attempt(db: Transaction, world: str, origin: str, settings: Mapping[str, Any]) -> str:
    """Its key, which sorts by its sequence number and says nothing of the files."""
    sequence = _insert(db, world, origin, settings)
    key = f"a{sequence:06d}-{secrets.token_hex(4)}"
    db.execute(attempts.update().filter_by(sequence=sequence).values(key=key))
    return key


def take_sequence(db: Transaction, world: str) -> int:
    """A number above that of every attempt staged so far. Numbers are never given twice, so the row need not stay."""
    sequence = _insert(db, world, "cli", {})
    db.execute(attempts.delete().filter_by(sequence=sequence))
    return sequence


def _insert(db: Transaction, world: str, origin: str, settings: Mapping[str, Any]) -> int:
    row, now = {"world": world, "origin": origin, "state": "staging", "settings": settings}, datetime.now(UTC)
    insert = attempts.insert().values(**row, results={}, staged_at=now, touched_at=now)
    return int(db.execute(insert.returning(attempts.c.sequence)).scalar_one())


def select_attempts(catalog: Catalog, last: int | None = None, **equal: str) -> list[Row]:
    """In staging order."""
    return catalog.rows(sa.select(attempts).filter_by(**equal).order_by(attempts.c.sequence.desc()).limit(last))[::-1]


def attempt_states(catalog: Catalog, **equal: str) -> list[Row]:
    """The key, world and state of each attempt."""
    return catalog.rows(sa.select(*attempts.c["key", "world", "state"]).filter_by(**equal))


def attempt_to_change(db: Transaction, key: str) -> Row:
    return db.execute(sa.select(attempts).filter_by(key=key).with_for_update()).one()


def update_attempt(db: Transaction, key: str, /, **values: Any) -> None:
    db.execute(attempts.update().filter_by(key=key).values(touched_at=datetime.now(UTC), **values))


def abandon_attempt(db: Transaction, key: str) -> None:
    """Unless it has been committed."""
    abandoned = attempts.update().values(state="abandoned", touched_at=datetime.now(UTC))
    db.execute(abandoned.where(attempts.c.key == key, attempts.c.state != "committed"))


def delete_attempt(db: Transaction, key: str) -> None:
    db.execute(entries.delete().filter_by(attempt=key))
    db.execute(attempts.delete().filter_by(key=key))


def record_result(db: Transaction, key: str, step: str, result: Mapping[str, Any], **values: Any) -> None:
    """Keep what a step found, for the steps after it and for when a committed attempt is materialized again."""
    # Checks run side by side, so one that passes must not clear the error of one that failed.
    cleared = {} if "faults" in result else {"error": None}
    add_result(db, key, step, result, **cleared, **values)


def add_result(db: Transaction, key: str, step: str, result: Mapping[str, Any], **values: Any) -> None:
    update_attempt(db, key, results=attempt_to_change(db, key).results | {step: result}, **values)


def record_error(catalog: Catalog, key: str, error: VysolError) -> None:
    """Keep the private side of a failure, which Dagster never sees, for `vysol status`."""
    with catalog.write() as db:
        wording = {"message": as_text(error.explain()), "cause": error.problem.cause, "remedy": error.problem.remedy}
        update_attempt(db, key, error=error.record() | wording)


def write_manifest(db: Transaction, key: str, rows: Iterable[Mapping[str, Any]], results: Mapping[str, Any]) -> None:
    """With that, the attempt is staged."""
    insert_rows(db, entries, rows, attempt=key)
    update_attempt(db, key, state="staged", results=results)


def read_manifest(catalog: Catalog, key: str) -> list[Row]:
    """Every file that the attempt was given, with its error and notices."""
    return catalog.rows(sa.select(entries).filter_by(attempt=key).order_by(entries.c.id))


def update_entries(db: Transaction, key: str, changes: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
    for entry, values in changes:
        db.execute(entries.update().filter_by(attempt=key, id=entry).values(**values))


def files_staged_before(catalog: Catalog, world: str, sequence: int) -> set[tuple[Path, str]]:
    """The paths and hashes in earlier attempts that are not committed yet."""
    return _files(catalog, world, attempts.c.sequence < sequence, attempts.c.state == "staged")


def files_committed_after(catalog: Catalog, world: str, sequence: int) -> set[tuple[Path, str]]:
    later = (attempts.c.sequence > sequence, attempts.c.state == "committed")
    return _files(catalog, world, *later, entries.c.error_code.is_(None))


def _files(catalog: Catalog, world: str, *conditions: Condition) -> set[tuple[Path, str]]:
    query = sa.select(entries.c.path, entries.c.sha256).join(attempts, attempts.c.key == entries.c.attempt)
    rows = catalog.rows(query.where(attempts.c.world == world, entries.c.sha256.is_not(None), *conditions))
    return {(path, sha256) for path, sha256 in rows}


def insert_sightings(db: Transaction, key: str, rows: Iterable[Mapping[str, Any]]) -> None:
    insert_rows(db, sightings, rows, attempt=key)


_SIGHTED = sightings.join(sources, sources.c.id == sightings.c.source).join(
    entries, (entries.c.attempt == sightings.c.attempt) & (entries.c.id == sightings.c.entry)
)


def passed_over(catalog: Catalog, key: str) -> list[Row]:
    """The file, the outcome and the source's name, for each sighting that was set aside."""
    query = sa.select(entries.c.path, sightings.c.outcome, sources.c.name).select_from(_SIGHTED)
    aside = sightings.c.outcome.not_in(["added", "revised", "unchanged"])
    return catalog.rows(query.where(sightings.c.attempt == key, aside).order_by(sightings.c.source_order))


def forgotten_files(catalog: Catalog, world: str) -> list[Row]:
    """The path and hash of every file in which a source was seen that is now forgotten."""
    query = sa.select(entries.c.path, entries.c.sha256).select_from(_SIGHTED).distinct()
    return catalog.rows(query.where(sources.c.world == world, sources.c.revision.is_(None)))
