"""Attempts and their manifests in the catalog."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.naming import as_text
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import attempts, entries

type Origin = Literal["cli", "sensor", "ui"]

NEVER_STAGED = Problem(
    "attempt_not_staged",
    "No attempt was staged under this key.",
    "Launch the job stage_files, put files in the inbox or run vysol ingest: each registers its own partition.",
    Kind.INPUT,
)


@dataclass(frozen=True, slots=True)
class Attempt:
    key: str
    sequence: int
    world: str
    origin: Origin
    state: str
    settings: AttemptSettings
    results: Mapping[str, Any]
    error: Mapping[str, str] | None
    staged_at: datetime
    touched_at: datetime
    workspace: Workspace

    @property
    def committed(self) -> bool:
        return self.state == "committed"


def open_attempt(catalog: Catalog, world: str, origin: Origin, settings: AttemptSettings) -> Attempt:
    """Take the next sequence number. The key sorts by it, and says nothing of the files."""
    now = datetime.now(UTC)
    with catalog.write() as db:
        row = {"world": world, "origin": origin, "state": "staging", "settings": settings.given(), "results": {}}
        sequence = db.scalar(
            attempts.insert().values(**row, staged_at=now, touched_at=now).returning(attempts.c.sequence)
        )
        key = f"a{sequence:06d}-{secrets.token_hex(4)}"
        update_attempt(db, attempts.c.sequence == sequence, key=key)
    return read_attempt(catalog, key)


def read_attempt(catalog: Catalog, key: str) -> Attempt:
    found = list_attempts(catalog, attempts.c.key == key)
    if not found:
        raise VysolError(NEVER_STAGED)
    return found[0]


def find_attempt(catalog: Catalog, key: str | None) -> Attempt | None:
    """The staged attempt, if the key is one's: anyone may type a partition key, and a run need not have any."""
    found = list_attempts(catalog, attempts.c.key == key, attempts.c.state != "staging") if key else []
    return found[0] if found else None


def list_attempts(catalog: Catalog, *conditions: sa.ColumnElement[bool], last: int | None = None) -> list[Attempt]:
    """In staging order."""
    rows = catalog.rows(sa.select(attempts).where(*conditions).order_by(attempts.c.sequence.desc()).limit(last))
    found = []
    for row in reversed(rows):
        values = row._asdict()
        values["settings"] = AttemptSettings(**row.settings)
        found.append(Attempt(**values, workspace=Workspace(catalog.home.attempts / row.key)))
    return found


def update_attempt(db: sa.Connection, which: str | sa.ColumnElement[bool], /, **values: Any) -> None:
    condition = attempts.c.key == which if isinstance(which, str) else which
    db.execute(attempts.update().where(condition).values(touched_at=datetime.now(UTC), **values))


def record_result(db: sa.Connection, key: str, step: str, result: Mapping[str, Any], **values: Any) -> None:
    """Keep what a step found, for the steps after it and for when a committed attempt is materialized again."""
    # Checks run side by side, so one that passes must not clear the error of one that failed.
    cleared = {} if "faults" in result else {"error": None}
    add_result(db, key, step, result, **cleared, **values)


def add_result(db: sa.Connection, key: str, step: str, result: Mapping[str, Any], **values: Any) -> None:
    results = db.scalar(sa.select(attempts.c.results).where(attempts.c.key == key).with_for_update()) or {}
    update_attempt(db, key, results=results | {step: result}, **values)


def record_error(catalog: Catalog, key: str, error: VysolError) -> None:
    """Keep the private side of a failure, which Dagster never sees, for `vysol status`."""
    stored = error.record() | {"message": as_text(error.explain())}
    with catalog.write() as db:
        update_attempt(db, key, error=stored)


def read_entries(catalog: Catalog, key: str) -> list[Entry]:
    """The files that were staged, in order."""
    query = sa.select(*entries.c[Entry._fields]).where(entries.c.attempt == key, entries.c.sha256.is_not(None))
    return [Entry(*row) for row in catalog.rows(query.order_by(entries.c.id))]


def read_manifest(catalog: Catalog, key: str) -> list[sa.Row[*tuple[Any, ...]]]:
    """Every file that the attempt was given, with its error and notices."""
    return catalog.rows(sa.select(entries).where(entries.c.attempt == key).order_by(entries.c.id))


def entry_row(entry: Entry) -> dict[str, Any]:
    return entry._asdict() | {"error_code": None, "error": None}


def refused_row(entry: int, path: Path, error: VysolError) -> dict[str, Any]:
    unstaged = {"id": entry, "path": path, "size": None, "modified": None, "sha256": None}
    unstaged |= {"named": False, "neighbours": None}
    return unstaged | {"error_code": error.code, "error": as_text(error.explain())}


def update_entries(db: sa.Connection, key: str, changes: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
    for entry, values in changes:
        db.execute(entries.update().where(entries.c.attempt == key, entries.c.id == entry).values(**values))
