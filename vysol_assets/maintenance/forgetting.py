"""Withdrawing sources on purpose. Their book numbers stay taken, and `gc` removes their text from the disk."""

from collections.abc import Sequence

import sqlalchemy as sa

from vysol_assets.graph import registry, upkeep
from vysol_assets.graph.store import open_store
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.reader import Named, choose_named
from vysol_assets.world.schema import answers, attempts, sources, summaries, withdrawals
from vysol_assets.world.worlds import read_world, update_world


def sources_named(catalog: Catalog, world: str, name: str) -> list[Named]:
    """Those already forgotten answer too, so that a `forget` that was cut short can be run again."""
    columns = sources.c["id", "book_number", "name", "path", "revision"]
    rows = catalog.rows(sa.select(*columns).where(sources.c.world == world).order_by(sources.c.book_number))
    every = [Named(row.id, row.book_number, row.name, row.path) for row in rows]
    current = [named for named, row in zip(every, rows, strict=True) if row.revision]
    return choose_named(name, world, current, every)


def forget(catalog: Catalog, world: str, ids: Sequence[str]) -> int:
    """One transaction takes the sources out of the world. Returns how many episodes then left the graph."""
    with catalog.lock(f"graph:{world}"), catalog.lock(f"commit:{world}"), catalog.write() as db:
        sequence = _take_sequence(db, world)
        for source in ids:
            registry.withdraw_sources(db, world, sources.c.id == source)
            blank: dict[str, object] = {"revision": None, "grouping": {}, "grouping_flags": {}, "planned": True}
            db.execute(sources.update().where(sources.c.id == source).values(sequence=sequence, **blank))
            db.execute(summaries.delete().where(summaries.c.source == source))
            db.execute(answers.delete().where(answers.c.source == source))
        update_world(db, world)
    return finish_withdrawals(catalog, world)


def finish_withdrawals(catalog: Catalog, world: str) -> int:
    with catalog.read() as db:
        queued = db.scalar(sa.select(withdrawals.c.uuid).where(withdrawals.c.world == world).limit(1))
        if not (queued or registry.groups(db, world)):
            return 0
    with open_store(catalog.home) as store, catalog.lock(f"graph:{world}"):
        return upkeep.finish_withdrawals(catalog, store, read_world(catalog, world))


def _take_sequence(db: sa.Connection, world: str) -> int:
    """A number above that of every attempt staged so far. Numbers are never given twice, so the row need not stay."""
    now = sa.func.current_timestamp()
    row = {"world": world, "origin": "cli", "state": "staging", "settings": {}, "results": {}}
    insert = attempts.insert().values(**row, staged_at=now, touched_at=now).returning(attempts.c.sequence)
    sequence: int = db.execute(insert).scalar_one()
    db.execute(attempts.delete().where(attempts.c.sequence == sequence))
    return sequence
