"""Staging a batch for the sensor: the manifest, the files' marks and the debt of a run are one transaction."""

import mmap
import os
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from vysol_assets.attempt.workspace import STILL_CHANGING, file_sha256
from vysol_assets.errors import VysolError
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world import attempts, schema
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.inbox.watching import Ready, update_watched
from vysol_assets.world.staging import discard, effective_settings

ASKED = AttemptSettings(skip_bad=True, revive=False)
BATCH_BYTES = 512 << 20


def stage_batch(
    catalog: Catalog, world: str, ready: Sequence[Ready], most: int, digest: str, now: datetime, deadline: float
) -> str | None:
    """Stage as many of the files as fit the batch and the time, and return the attempt's key, if it has any.

    `digest` stands for the world's settings, and `deadline` is on the monotonic clock.
    """
    settings = effective_settings(catalog, world, ASKED)
    batch = _changed(catalog, world, ready, min(most, settings.parsing.max_files), deadline)
    if not batch:
        return None
    attempt = attempts.open_attempt(catalog, world, "sensor", settings)
    rows: list[dict[str, Any]] = []
    marks: list[dict[str, Any]] = []
    try:
        with catalog.lock(f"attempt:{attempt.key}"):
            attempt.workspace.root.mkdir(parents=True)
            for file in batch:
                if row := _manifest_row(attempt, len(rows) + 1, file):
                    rows.append(row)
                    marks.append(_taken(file) | {"streak": file.streak, "entry": row["id"], "sha256": row["sha256"]})
                    if file.growing:  # its last line is still owed, should it never change again
                        marks[-1]["waiting_since"] = now
                if rows and time.monotonic() > deadline:
                    break
            if rows:
                with catalog.write() as db:
                    db.execute(schema.entries.insert().values(attempt=attempt.key), rows)
                    db.execute(schema.launches.insert().values(attempt=attempt.key, given_up=False))
                    update_watched(db, world, marks, attempt=attempt.key, taken_at=now, settings=digest)
                    attempts.update_attempt(db, attempt.key, state="staged")
    finally:
        # The catalog is asked, since an interrupt may come just after the transaction.
        if attempts.read_attempt(catalog, attempt.key).state == "staging":
            discard(catalog, attempt)
    return attempt.key if rows else None


def _taken(file: Ready) -> dict[str, Any]:
    return {"which": file.path, "taken": file.look.encode(), "waiting_since": None}


def _changed(catalog: Catalog, world: str, ready: Sequence[Ready], most: int, deadline: float) -> list[Ready]:
    """The first files whose bytes are new. Those that were only touched are marked as taken."""
    batch: list[Ready] = []
    touched, size = [], 0
    for file in ready:
        if len(batch) == most or (batch and size + file.look.size > BATCH_BYTES):
            break
        if _is_only_touched(file):
            touched.append(_taken(file))
        else:
            batch.append(file)
            size += file.look.size
        if time.monotonic() > deadline:
            break
    if touched:
        with catalog.write() as db:
            update_watched(db, world, touched)
    return batch


def _is_only_touched(file: Ready) -> bool:
    try:
        return file.known_sha256 is not None and file_sha256(file.path) == file.known_sha256
    except OSError:
        return False


def _manifest_row(attempt: Attempt, number: int, file: Ready) -> dict[str, Any] | None:
    """None for a file that has moved on since the look at it: a later tick takes it."""
    try:
        status = file.path.stat()
    except OSError:
        return None
    if status.st_size != file.look.size and not file.growing:
        return None
    try:
        entry = attempt.workspace.stage(number, file.path, attempt.settings.parsing)
    except VysolError as error:
        return None if error.problem is STILL_CHANGING else attempts.refused_row(number, file.path, error)
    if file.growing and entry.size:
        staged = attempt.workspace.staged(number)
        with staged.open("rb") as copy, mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) as content:
            finished = content.rfind(b"\n") + 1
            finished += content[:2] == b"\xff\xfe" and finished % 2  # a newline in UTF-16 has a second byte
        if not finished:
            staged.unlink()
            return None
        os.truncate(staged, finished)
        entry = entry._replace(size=finished, sha256=file_sha256(staged))
    return attempts.entry_row(entry)
