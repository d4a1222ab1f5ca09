"""Deleting a world's rows from every table, whichever tables there are."""

from collections.abc import Collection

import sqlalchemy as sa

from vysol_assets.catalog.connection import Condition, Transaction
from vysol_assets.catalog.schema import attempts, metadata, sources, watched, withdrawals, worlds
from vysol_assets.catalog.worlds import update_world


def attempt_keys(db: Transaction, world: str) -> set[str]:
    return set(db.scalars(sa.select(attempts.c.key).filter_by(world=world)))


def empty_world(db: Transaction, world: str) -> None:
    """Leave only what tells where the rest of it lies: its mark and group, its withdrawals and its attempts' keys."""
    _delete(db, world, sparing=(worlds, withdrawals, attempts))
    own = attempts.update().filter_by(world=world)
    db.execute(own.values(error=None))
    db.execute(own.where(attempts.c.state != "committed").values(state="staging"))  # which no run accepts
    blank = dict.fromkeys(("splitter", "splitter_version", "embedder", "corrections"))
    update_world(db, world, **blank, grouping={}, to_import=False)


def delete_world(db: Transaction, world: str) -> None:
    """What the sensor has seen since the world was emptied stays, or it would take those files again."""
    _delete(db, world, sparing=(watched,))


def _delete(db: Transaction, world: str, sparing: Collection[sa.Table]) -> None:
    # Other tables' rows are found through those of `attempts` and `sources`, which therefore go last.
    for table in sorted(metadata.tables.values(), key=lambda table: "world" in table.c):
        if table not in sparing:
            db.execute(table.delete().where(_of_world(table, world)))


def _of_world(table: sa.Table, world: str) -> Condition:
    if table is worlds:
        return worlds.c.name == world
    if "world" in table.c:
        return table.c.world == world
    if "attempt" in table.c:
        return table.c.attempt.in_(sa.select(attempts.c.key).filter_by(world=world))
    return table.c.source.in_(sa.select(sources.c.id).filter_by(world=world))
