"""Removing the workspaces that no run will come back to."""

import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from vysol_assets.attempt.record import Attempt, list_attempts, read_entries
from vysol_assets.attempt.stage import discard
from vysol_assets.catalog.attempts import abandon_attempt, attempt_states, files_committed_after, forgotten_files
from vysol_assets.catalog.connection import Catalog

IDLE = timedelta(hours=24)
_TIME_TO_BEGIN = timedelta(minutes=1)  # between taking a sequence number and taking the attempt's lock


def sweep_early(catalog: Catalog, world: str, is_live: Callable[[str], bool]) -> int:
    """Workspaces that need not idle for a day: those that hold a forgotten file, and those that have been outrun.

    They keep their manifests, as if abandoned.
    """
    marks = {mark for row in forgotten_files(catalog, world) for mark in row}

    swept = 0
    for attempt in list_attempts(catalog, world=world, state="staged"):
        held = {(entry.path, entry.sha256) for entry in read_entries(catalog, attempt.key)}
        due = any(marks.intersection(file) for file in held) or _is_outrun(catalog, attempt, held)
        if due and attempt.workspace.root.exists() and not is_live(attempt.key):
            with catalog.lock(f"attempt:{attempt.key}"):
                if is_live(attempt.key):  # a run that began meanwhile is between two steps
                    continue
                _sweep(catalog, attempt)
            swept += 1
    return swept


def _is_outrun(catalog: Catalog, attempt: Attempt, held: set[tuple[Path, str]]) -> bool:
    """Whether later attempts have committed the very same files, as running a stopped command again does."""
    if attempt.origin != "cli" or not held:
        return False
    return held <= files_committed_after(catalog, attempt.world, attempt.sequence)


def sweep_workspaces(catalog: Catalog, is_live: Callable[[str], bool], idle: timedelta = IDLE) -> int:
    """Sweep what is abandoned, or was left behind by a kill, and return how many attempts that was.

    An abandoned attempt keeps its manifest, so running it later stages its files again.
    """
    swept = 0
    for key in sweepable(catalog, is_live, idle):
        with catalog.lock(f"attempt:{key}"):  # a live staging holds it, and is staged by the time that it lets go
            for attempt in list_attempts(catalog, key=key):
                if _is_due(attempt, is_live, idle):
                    _sweep(catalog, attempt)
                    swept += 1
    return swept


def sweepable(catalog: Catalog, is_live: Callable[[str], bool], idle: timedelta = IDLE) -> list[str]:
    """The keys of the attempts that a sweep would look at. It takes no lock, so one may still be staging."""
    on_disk = set(os.listdir(catalog.home.attempts)) if catalog.home.attempts.is_dir() else set()
    under_way = {row.key for state in ("staging", "staged") for row in attempt_states(catalog, state=state)}
    keys = sorted(filter(str.isascii, on_disk | under_way))
    found = (attempt for key in keys for attempt in list_attempts(catalog, key=key))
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
            abandon_attempt(db, attempt.key)
