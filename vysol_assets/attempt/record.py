"""An attempt and its files, as the catalog has recorded them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.attempts import insert_attempt, read_manifest, select_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.errors import Kind, Problem, VysolError, as_text
from vysol_assets.settings.world import AttemptSettings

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

    def missed(self, kind: Literal["twins", "synced"]) -> set[Path]:
        """Files of the world that were gone at staging: those with a staged file's bytes, or those to withdraw."""
        return set(map(Path, self.results.get("missed", {}).get(kind, ())))


def open_attempt(catalog: Catalog, world: str, origin: Origin, settings: AttemptSettings) -> Attempt:
    with catalog.write() as db:
        key = insert_attempt(db, world, origin, settings.given())
    return read_attempt(catalog, key)


def read_attempt(catalog: Catalog, key: str) -> Attempt:
    found = list_attempts(catalog, key=key)
    if not found:
        raise VysolError(NEVER_STAGED)
    return found[0]


def find_attempt(catalog: Catalog, key: str | None) -> Attempt | None:
    """The staged attempt, if the key is one's: anyone may type a partition key, and a run need not have any."""
    found = list_attempts(catalog, key=key) if key else []
    return next((attempt for attempt in found if attempt.state != "staging"), None)


def list_attempts(catalog: Catalog, last: int | None = None, **equal: str) -> list[Attempt]:
    """In staging order."""
    found = []
    for row in select_attempts(catalog, last, **equal):
        values = row._asdict()
        values["settings"] = AttemptSettings(**row.settings)
        found.append(Attempt(**values, workspace=Workspace(catalog.home.attempts / row.key)))
    return found


def read_entries(catalog: Catalog, key: str) -> list[Entry]:
    """The files that were staged, in order."""
    return [Entry(*(getattr(row, name) for name in Entry._fields)) for row in read_manifest(catalog, key) if row.sha256]


def entry_row(entry: Entry) -> dict[str, Any]:
    return entry._asdict() | {"error_code": None, "error": None}


def refused_row(entry: int, path: Path, error: VysolError) -> dict[str, Any]:
    unstaged = {"id": entry, "path": path, "size": None, "modified": None, "sha256": None}
    unstaged |= {"named": False, "neighbours": None}
    return unstaged | {"error_code": error.code, "error": as_text(error.explain())}
