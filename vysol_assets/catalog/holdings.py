"""Which sources hold which keys, and which the graph store has yet to follow."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from vysol_assets.catalog.connection import Transaction, insert_rows, where_in
from vysol_assets.catalog.schema import episodes, holdings, sources, withdrawals


class Holding(NamedTuple):
    source: str
    key: str
    linked: str
    is_claim: bool


class Newcomer(NamedTuple):
    source: str
    episodes: int
    length: int


def unsettled_sources(db: Transaction, world: str) -> set[str]:
    """With those that have episodes to be written or withdrawn."""
    marked = sa.select(sources.c.id).filter_by(world=world, unsettled=True)
    coming = sa.select(episodes.c.source).filter_by(world=world, state="pending", extracted=True)
    return set(db.scalars(sa.union(marked, coming, sa.select(withdrawals.c.source).filter_by(world=world))))


def newcomers(db: Transaction, world: str) -> list[Newcomer]:
    """The sources of which the graph store has nothing and is to get something, in the order of their books."""
    other = episodes.alias()
    is_held = sa.exists().where(other.c.source == episodes.c.source, other.c.state == "loaded")
    is_going = episodes.c.source.in_(sa.select(withdrawals.c.source).filter_by(world=world))
    size = sa.func.sum(episodes.c.end_offset - episodes.c.start_offset)
    coming = sa.select(episodes.c.source, sa.func.count(), size).filter_by(world=world, state="pending", extracted=True)
    query = coming.group_by(episodes.c.source).having(~is_held, ~is_going).order_by(sa.func.min(episodes.c.book_number))
    return [Newcomer(*row) for row in db.execute(query)]


def mark_unsettled(db: Transaction, ids: Iterable[str], unsettled: bool = True) -> None:
    where_in(db, sources.update().values(unsettled=unsettled), sources.c.id, ids)


def keys_of(db: Transaction, ids: Iterable[str]) -> set[str]:
    return {key for (key,) in where_in(db, sa.select(holdings.c.key), holdings.c.source, ids)}


def holdings_around(db: Transaction, world: str, keys: set[str], new: Iterable[str]) -> list[Holding]:
    """Those of the `new` keys, and of all that are linked to them. They are added to `keys`, which have been seen."""
    found: list[Holding] = []
    while new := set(new) - keys:
        keys |= new
        rows = where_in(db, sa.select(holdings), holdings.c.key, new)
        held = [Holding(*row[:-1]) for row in rows if row.world == world]
        found, new = found + held, {row.linked for row in held}
    return found


def settle(db: Transaction, world: str, ids: Collection[str], held: Iterable[Holding]) -> None:
    where_in(db, holdings.delete(), holdings.c.source, ids)
    insert_rows(db, holdings, (row._asdict() for row in held), world=world)
    mark_unsettled(db, ids, False)
