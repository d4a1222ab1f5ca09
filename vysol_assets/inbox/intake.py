"""Which watched files have changed and are ready, and staging a batch of them."""

import mmap
import os
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from vysol_assets.attempt.names import reading_order
from vysol_assets.attempt.record import Attempt, entry_row, list_attempts, open_attempt, read_attempt, refused_row
from vysol_assets.attempt.remote import STORAGE_FAILED, Mirror
from vysol_assets.attempt.stage import discard, effective_settings, note_missed
from vysol_assets.attempt.sync import missing_files
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.attempts import write_manifest
from vysol_assets.catalog.connection import Catalog, Row
from vysol_assets.catalog.watched import last_looks, owe_launch, update_watched, waiting_rows, write_looks
from vysol_assets.errors import VysolError
from vysol_assets.inbox.folders import Look
from vysol_assets.locations import is_remote
from vysol_assets.parsing.problems import STILL_CHANGING
from vysol_assets.settings.config import SensorSettings
from vysol_assets.settings.world import AttemptSettings, ParseSettings
from vysol_assets.transcripts.databases import is_database_name
from vysol_assets.transcripts.gathering import gather
from vysol_assets.world.files import blocks_sha256, file_sha256

# The first part of any other file, such as a PDF that is still being copied, is of no use.
_MADE_OF_LINES = (".jsonl", ".ndjson", ".log", ".txt", ".md", ".markdown")
_LONGEST_STREAK = 30


ASKED = AttemptSettings(skip_bad=True, revive=False)
BATCH_BYTES = 512 << 20


@dataclass(frozen=True, slots=True)
class Ready:
    path: Path
    look: Look
    growing: bool  # it has not settled, so its last line may be unfinished
    streak: int
    known_sha256: str | None  # if it has these bytes, it was only touched


def record_looks(
    catalog: Catalog, world: str, folders: Sequence[Path], looks: Mapping[str, Look], now: datetime
) -> None:
    """Note what is new, changed or gone. Where nothing is, nothing is written."""
    before = last_looks(catalog, world)
    differing = {path: seen for path, look in looks.items() if (seen := look.encode()) != before.get(path)}
    gone = [Path(path) for path in before.keys() - looks.keys()]
    if gone:  # a folder that is away for a while, as on a disk that is not mounted, is not read anew on its return
        away = [folder.resolve() for folder in folders if not (folder.is_dir() or _is_seen(folder, looks))]
        gone = [path for path in gone if not any(map(path.is_relative_to, away))]
    if not (differing or gone):
        return
    new = {Path(path): seen for path, seen in differing.items() if path not in before}
    changed = {Path(path): seen for path, seen in differing.items() if path in before}
    with catalog.write() as db:
        write_looks(db, world, new, changed, gone, now)


def _is_seen(folder: Path, looks: Collection[str]) -> bool:
    return any(path.startswith(f"{folder}/") for path in looks)


def waiting_files(
    catalog: Catalog, world: str, looks: Mapping[str, Look], settings: SensorSettings, now: datetime
) -> tuple[list[Ready], int]:
    """The files that are ready, in reading order, and the number of those that have yet to settle."""

    judged = [_judge(row, settings, now) for row in waiting_rows(catalog, world) if str(row.path) in looks]
    ready = sorted(filter(None, judged), key=lambda file: reading_order(file.path))
    return ready, len(judged) - len(ready)


def _judge(row: Row, settings: SensorSettings, now: datetime) -> Ready | None:
    look, taken = Look.decode(row.seen), row.taken and Look.decode(row.taken)
    has_grown = row.path.suffix.lower() in _MADE_OF_LINES and look.size > (taken.size if taken else 0)
    has_grown |= is_database_name(row.path)  # one in use may never settle, and any state of it is whole
    soon = has_grown and taken and (row.waiting_since - row.taken_at).total_seconds() < settings.growing_seconds
    streak = min(row.streak + 1, _LONGEST_STREAK) if soon else 0
    # A live session pauses between messages. Were each pause enough, each would cost a run and its last chunk again.
    pause = max(settings.settle_seconds, min(settings.settle_seconds * 2 ** (streak - 1), settings.growing_seconds))
    settled = abs((now - row.seen_at).total_seconds()) >= pause  # the clock may have been set back
    if not (settled or (has_grown and (now - row.waiting_since).total_seconds() >= settings.growing_seconds)):
        return None
    growing = abs((now - row.seen_at).total_seconds()) < settings.settle_seconds and not is_remote(row.path)
    alike = taken and (taken.size, taken.sidecars) == (look.size, look.sidecars)
    return Ready(row.path, look, growing, streak, row.sha256 if alike else None)


def gone_for_good(catalog: Catalog, world: str, folders: Sequence[Path], looks: Collection[str]) -> list[Path]:
    """The files to withdraw, less those that an attempt is waiting to."""
    missing = missing_files(catalog, world, [folder.resolve() for folder in folders], [*map(Path, looks)])
    waiting = list_attempts(catalog, world=world, state="staged") if missing else []
    return sorted(set(missing).difference(*(attempt.missed("synced") for attempt in waiting)))


def stage_batch(
    catalog: Catalog,
    world: str,
    ready: Sequence[Ready],
    most: int,
    digest: str,
    now: datetime,
    deadline: float,
    missing: Sequence[Path] = (),
) -> str | None:
    """Stage as many of the files as fit the batch and the time, and return the attempt's key, if it has any.

    `digest` stands for the world's settings, and `deadline` is on the monotonic clock. The `missing` files are
    withdrawn by the batch after which no new file waits, as that may be one of them under another name.
    """
    settings = effective_settings(catalog, world, ASKED)
    batch = _changed(catalog, world, ready, min(most, settings.parsing.max_files), deadline)
    if not (batch or missing):
        return None
    attempt = open_attempt(catalog, world, "sensor", settings)
    rows: list[dict[str, Any]] = []
    marks: list[dict[str, Any]] = []
    try:
        with catalog.lock(f"attempt:{attempt.key}"), attempt.workspace.mirror(settings.parsing) as mirror:
            attempt.workspace.root.mkdir(parents=True)
            for file in batch:
                if row := _manifest_row(attempt, len(rows) + 1, file, mirror):
                    rows.append(row)
                    marks.append(_taken(file) | {"streak": file.streak, "entry": row["id"], "sha256": row["sha256"]})
                    if file.growing:  # its last line is still owed, should it never change again
                        marks[-1]["waiting_since"] = now
                if rows and time.monotonic() > deadline:
                    break
            staged = [Entry(*(row[name] for name in Entry._fields)) for row in rows if row["sha256"]]
            new = {row.path for row in waiting_rows(catalog, world) if not row.taken} if missing else set()
            missing = () if new - {row["path"] for row in rows} else missing
            if rows or missing:
                missed = note_missed(catalog, world, staged, missing)
                with catalog.write() as db:
                    write_manifest(db, attempt.key, rows, missed)
                    owe_launch(db, attempt.key)
                    update_watched(db, world, marks, attempt=attempt.key, taken_at=now, settings=digest)

    finally:
        # The catalog is asked, since an interrupt may come just after the transaction.
        if read_attempt(catalog, attempt.key).state == "staging":
            discard(catalog, attempt)
    return attempt.key if rows or missing else None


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
        if file.known_sha256 is None or is_remote(file.path):
            return False
        if (blocks := gather(file.path, file.path, ParseSettings())) is None:
            return file_sha256(file.path) == file.known_sha256
        return blocks_sha256(blocks) == file.known_sha256  # a database also changes in tables that are not read
    except (OSError, VysolError):
        return False


def _manifest_row(attempt: Attempt, number: int, file: Ready, mirror: Mirror) -> dict[str, Any] | None:
    """None for a file that has moved on since the look at it: a later tick takes it."""
    try:
        if not (is_remote(file.path) or file.path.stat().st_size == file.look.size or file.growing):
            return None
    except OSError:
        return None
    try:
        entry = attempt.workspace.stage(number, file.path, attempt.settings.parsing, mirror=mirror)
    except VysolError as error:
        if error.problem is STORAGE_FAILED:
            raise
        return None if error.problem is STILL_CHANGING else refused_row(number, file.path, error)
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
    return entry_row(entry)
