"""Removing the workspaces that no run will come back to."""

import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from vysol_assets.world import attempts, schema
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.staging import discard

IDLE = timedelta(hours=24)
_TIME_TO_BEGIN = timedelta(minutes=1)  # between taking a sequence number and taking the attempt's lock


def sweep_workspaces(catalog: Catalog, is_live: Callable[[str], bool], idle: timedelta = IDLE) -> int:
    """Sweep what is abandoned, or was left behind by a kill, and return how many attempts that was.

    An abandoned attempt keeps its manifest, so running it later stages its files again.
    """
    swept = 0
    for key in sweepable(catalog, is_live, idle):
        with catalog.lock(f"attempt:{key}"):  # a live staging holds it, and is staged by the time that it lets go
            for attempt in attempts.list_attempts(catalog, schema.attempts.c.key == key):
                if _is_due(attempt, is_live, idle):
                    _sweep(catalog, attempt)
                    swept += 1
    return swept


def sweepable(catalog: Catalog, is_live: Callable[[str], bool], idle: timedelta = IDLE) -> list[str]:
    """The keys of the attempts that a sweep would look at. It takes no lock, so one may still be staging."""
    on_disk = set(os.listdir(catalog.home.attempts)) if catalog.home.attempts.is_dir() else set()
    rows = catalog.rows(schema.attempts.select().with_only_columns(schema.attempts.c.key, schema.attempts.c.state))
    keys = sorted(row.key for row in rows if row.key in on_disk or row.state in ("staging", "staged"))
    found = (attempt for key in keys for attempt in attempts.list_attempts(catalog, schema.attempts.c.key == key))
    return [attempt.key for attempt in found if _is_due(attempt, is_live, idle)]


def _is_due(attempt: Attempt, is_live: Callable[[str], bool], idle: timedelta) -> bool:
    quiet, on_disk = datetime.now(UTC) - attempt.touched_at, attempt.workspace.root.exists()
    if attempt.state == "staging":
        return on_disk or quiet >= _TIME_TO_BEGIN
    if attempt.committed:
        return on_disk
    return (on_disk or attempt.state == "staged") and quiet >= idle and not is_live(attempt.key)


def _sweep(catalog: Catalog, attempt: Attempt) -> None:
    if attempt.state == "staging":
        discard(catalog, attempt)
        return
    attempt.workspace.remove()
    if not attempt.committed:
        with catalog.write() as db:
            attempts.update_attempt(db, attempt.key, state="abandoned")
