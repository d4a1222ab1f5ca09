"""What the inbox sensor knows of its files, and the runs that it still owes."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Condition, Row, Transaction, insert_rows
from vysol_assets.catalog.schema import attempts, entries, launches, watched


def update_watched(db: Transaction, world: str, changes: Sequence[Mapping[str, Any]], **shared: Any) -> None:
    """Each change names its file under `which`."""
    if changes:
        db.execute(watched.update().where(*_one_file(world)).values(**shared), changes)


def _one_file(world: str) -> tuple[Condition, ...]:
    return watched.c.world == world, watched.c.path == sa.bindparam("which")


def last_looks(catalog: Catalog, world: str) -> dict[str, str]:
    """How each file looked, by its path."""
    rows = catalog.rows(sa.select(watched.c.path, watched.c.seen).filter_by(world=world))
    return {str(path): seen for path, seen in rows}


def write_looks(
    db: Transaction,
    world: str,
    new: Mapping[Path, str],
    changed: Mapping[Path, str],
    gone: Sequence[Path],
    now: datetime,
) -> None:
    rows = ({"path": path, "seen": seen} for path, seen in new.items())
    insert_rows(db, watched, rows, world=world, seen_at=now, waiting_since=now, streak=0)
    since = sa.func.coalesce(watched.c.waiting_since, sa.literal(now, watched.c.waiting_since.type))
    changes = [{"which": path, "seen": seen} for path, seen in changed.items()]
    update_watched(db, world, changes, seen_at=now, waiting_since=since)
    if gone:
        db.execute(watched.delete().where(*_one_file(world)), [{"which": path} for path in gone])


def waiting_rows(catalog: Catalog, world: str) -> list[Row]:
    """Of the files that have changed since they were last staged."""
    return catalog.rows(sa.select(watched).where(watched.c.world == world, watched.c.waiting_since.is_not(None)))


def aside_rows(catalog: Catalog, world: str) -> list[Row]:
    """Of the files that were refused, with their entry's error, and of those whose attempt's `failure` was final."""
    given_up = sa.select(launches.c.attempt).where(launches.c.given_up == sa.true())
    return catalog.rows(
        sa.select(watched, entries.c.error_code, entries.c.error, attempts.c.error.label("failure"))
        .join_from(watched, entries, (entries.c.attempt == watched.c.attempt) & (entries.c.id == watched.c.entry))
        .join(attempts, attempts.c.key == watched.c.attempt)
        .where(watched.c.world == world)
        .where(entries.c.error_code.is_not(None) | (attempts.c.key.in_(given_up) & (attempts.c.state != "committed")))
        .order_by(attempts.c.sequence, entries.c.id)
    )


def owe_launch(db: Transaction, attempt: str) -> None:
    db.execute(launches.insert().values(attempt=attempt, given_up=False))


def open_launches(catalog: Catalog) -> list[Row]:
    """The key, world and state of each attempt that the sensor has yet to see through, in staging order."""
    query = sa.select(*attempts.c["key", "world", "state"]).join(launches, launches.c.attempt == attempts.c.key)
    return catalog.rows(query.where(launches.c.given_up == sa.false()).order_by(attempts.c.sequence))


def close_launch(catalog: Catalog, attempt: str, *, given_up: bool) -> None:
    with catalog.write() as db:
        if given_up:  # its files may well be sound, so touching one is enough to have it taken again
            db.execute(launches.update().filter_by(attempt=attempt).values(given_up=True))
            db.execute(watched.update().filter_by(attempt=attempt).values(sha256=None))
        else:
            db.execute(launches.delete().filter_by(attempt=attempt))
