"""Which files have changed since they were staged, and which of those are ready."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.settings.sensor import SensorSettings
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.inbox.folders import Look, reading_order
from vysol_assets.world.schema import watched

type _Row = sa.Row[*tuple[Any, ...]]

# The first part of any other file, such as a PDF that is still being copied, is of no use.
_MADE_OF_LINES = (".jsonl", ".ndjson", ".log", ".txt", ".md", ".markdown")
_LONGEST_STREAK = 30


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
    rows = catalog.rows(sa.select(watched.c.path, watched.c.seen).where(watched.c.world == world))
    before = {str(path): seen for path, seen in rows}
    differing = {path: seen for path, look in looks.items() if (seen := look.encode()) != before.get(path)}
    gone = [Path(path) for path in before.keys() - looks.keys()]
    if gone:  # a folder that is away for a while, as on a disk that is not mounted, is not read anew on its return
        away = [folder.resolve() for folder in folders if not folder.is_dir()]
        gone = [path for path in gone if not any(map(path.is_relative_to, away))]
    if not (differing or gone):
        return
    new = [{"path": Path(path), "seen": seen} for path, seen in differing.items() if path not in before]
    changed = [{"which": Path(path), "seen": seen} for path, seen in differing.items() if path in before]
    with catalog.write() as db:
        if new:
            db.execute(watched.insert().values(world=world, seen_at=now, waiting_since=now, streak=0), new)
        since = sa.func.coalesce(watched.c.waiting_since, sa.literal(now, watched.c.waiting_since.type))
        update_watched(db, world, changed, seen_at=now, waiting_since=since)
        if gone:
            db.execute(watched.delete().where(*_one_file(world)), [{"which": path} for path in gone])


def update_watched(db: sa.Connection, world: str, changes: Sequence[Mapping[str, Any]], **shared: Any) -> None:
    """Each change names its file under `which`."""
    if changes:
        db.execute(watched.update().where(*_one_file(world)).values(**shared), changes)


def waiting_files(
    catalog: Catalog, world: str, looks: Mapping[str, Look], settings: SensorSettings, now: datetime
) -> tuple[list[Ready], int]:
    """The files that are ready, in reading order, and the number of those that have yet to settle."""
    query = sa.select(watched).where(watched.c.world == world, watched.c.waiting_since.is_not(None))
    judged = [_judge(row, settings, now) for row in catalog.rows(query) if str(row.path) in looks]
    ready = sorted(filter(None, judged), key=lambda file: reading_order(str(file.path)))
    return ready, len(judged) - len(ready)


def _one_file(world: str) -> tuple[sa.ColumnElement[bool], ...]:
    return watched.c.world == world, watched.c.path == sa.bindparam("which")


def _judge(row: _Row, settings: SensorSettings, now: datetime) -> Ready | None:
    look, taken = Look.decode(row.seen), row.taken and Look.decode(row.taken)
    has_grown = row.path.suffix.lower() in _MADE_OF_LINES and look.size > (taken.size if taken else 0)
    soon = has_grown and taken and (row.waiting_since - row.taken_at).total_seconds() < settings.growing_seconds
    streak = min(row.streak + 1, _LONGEST_STREAK) if soon else 0
    # A live session pauses between messages. Were each pause enough, each would cost a run and its last chunk again.
    pause = max(settings.settle_seconds, min(settings.settle_seconds * 2 ** (streak - 1), settings.growing_seconds))
    settled = abs((now - row.seen_at).total_seconds()) >= pause  # the clock may have been set back
    if not (settled or (has_grown and (now - row.waiting_since).total_seconds() >= settings.growing_seconds)):
        return None
    growing = abs((now - row.seen_at).total_seconds()) < settings.settle_seconds
    alike = taken and (taken.size, taken.sidecars) == (look.size, look.sidecars)
    return Ready(row.path, look, growing, streak, row.sha256 if alike else None)
