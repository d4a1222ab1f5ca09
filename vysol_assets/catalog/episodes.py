"""One row for each episode that the world should have, and a queue of those that must go."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import batched
from typing import Any, Literal

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Condition, Row, Transaction, insert_rows, where_in
from vysol_assets.catalog.schema import episodes, findings, sources, withdrawals
from vysol_assets.catalog.sources import UNPLANNED, raise_editions

type State = Literal["pending", "loaded", "failed"]


_STORY = (episodes.c.book_number, episodes.c.start_offset)
_ORDERS = {
    "story": _STORY,
    "time": (episodes.c.reference_time, *_STORY),
    "backwards": (episodes.c.start_offset.desc(),),
    "any": (),
}

EXTRACTED: Condition = episodes.c.extracted == sa.true()
STAYING: Condition = ~sa.exists().where(
    withdrawals.c.uuid == episodes.c.uuid, withdrawals.c.group_id == episodes.c.group_id
)


_QUEUED: Condition = sa.exists().where(withdrawals.c.uuid == episodes.c.uuid)


@dataclass(frozen=True, slots=True)
class Episode:
    """A row of the registry. Offsets are into its source's parsed text."""

    uuid: str
    world: str
    source: str
    revision: str
    group_id: str
    content_hash: str
    chunk_hash: str
    chunk_offset: int
    key: str
    book_number: int
    chunk_number: int
    start_offset: int
    end_offset: int
    name: str
    group_path: str
    session: str
    phase: str
    role: str
    source_description: str
    reference_time: datetime
    saga: str
    extractor: str
    plan: str
    state: State = "pending"
    placed: bool = False
    error_code: str | None = None
    extractor_version: int = 1
    extracted: bool = False  # what it holds is on record, whether or not the graph store has it

    @property
    def length(self) -> int:
        return self.end_offset - self.start_offset


_FIELDS = tuple(field.name for field in fields(Episode))


def of_sources(which: Condition) -> Condition:
    """The episodes of those sources, which are looked up first: for when they are few."""
    return episodes.c.source.in_(sa.select(sources.c.id).where(which))


def due(which: Condition) -> Condition:
    """The episodes of those sources, judged one by one: for finding the next in story order."""
    return sa.exists().where(sources.c.id == episodes.c.source, which)


def with_uuids(uuids: Collection[str]) -> Condition:
    return episodes.c.uuid.in_(uuids)


def of_sagas(sagas: Collection[str]) -> Condition:
    return episodes.c.saga.in_(sagas)


def starting_before(offset: int) -> Condition:
    return episodes.c.start_offset < offset


def dated(first: datetime, last: datetime) -> Condition:
    return episodes.c.reference_time.between(first, last)


def in_states(states: Collection[str]) -> Condition:
    return episodes.c.state.in_(states)


def with_work_left(world: str, *, failed: bool = False) -> Condition:
    """The sources that are not planned, or have pending episodes, or `failed` ones."""
    left = in_states(["pending", "failed"] if failed else ["pending"])
    return UNPLANNED | sources.c.id.in_(sa.select(episodes.c.source).filter_by(world=world).where(left))


def planned_otherwise(world: str, plan: str) -> Condition:
    """The sources with episodes that are not extracted, and were cut under other limits."""
    other = (episodes.c.world == world, ~EXTRACTED, episodes.c.plan != plan)
    return sources.c.id.in_(sa.select(episodes.c.source).where(*other))


def select_episodes(
    db: Transaction, *conditions: Condition, order: str = "story", limit: int | None = None, **equal: object
) -> list[Episode]:
    query = sa.select(*episodes.c[_FIELDS]).filter_by(**equal).where(*conditions)
    return [Episode(*row) for row in db.execute(query.order_by(*_ORDERS[order]).limit(limit))]


def episode_states(catalog: Catalog, *conditions: Condition, **equal: object) -> list[Row]:
    """The uuid, source, group and state of each, and whether it is extracted, by uuid."""
    query = (
        sa.select(*episodes.c["uuid", "source", "group_id", "state", "extracted", "world"])
        .filter_by(**equal)
        .where(*conditions)
    )
    return sorted(catalog.rows(query))


def unplaced_sagas(catalog: Catalog, world: str) -> list[str]:
    query = sa.select(episodes.c.saga).filter_by(world=world, placed=False, state="loaded").distinct()
    return [saga for (saga,) in catalog.rows(query)]


def count_states(catalog: Catalog, world: str, *conditions: Condition) -> dict[str, int]:
    query = sa.select(episodes.c.state, sa.func.count()).where(episodes.c.world == world, *conditions)
    counted = catalog.rows(query.group_by(episodes.c.state))
    return {"loaded": 0, "pending": 0, "failed": 0} | {state: count for state, count in counted}  # noqa: C416


def pending_characters(catalog: Catalog, world: str) -> int:
    query = sa.select(sa.func.sum(episodes.c.end_offset - episodes.c.start_offset))
    return int(catalog.rows(query.where(episodes.c.world == world, episodes.c.state == "pending"))[0][0] or 0)


def count_extracted_by_older(catalog: Catalog, world: str, versions: Mapping[str, int]) -> int:
    """The episodes of which `--rebuild` may make something better."""
    older = (
        (episodes.c.extractor == name) & (episodes.c.extractor_version < version) for name, version in versions.items()
    )
    return count_states(catalog, world, sa.or_(*older))["loaded"]


def episode_groups(catalog: Catalog, world: str, *, going: bool = True) -> list[str]:
    """Every group that should hold episodes of the world, and those that may hold some that are `going`."""
    tables = (episodes, withdrawals) if going else (episodes,)
    named = (sa.select(table.c.group_id).where(table.c.world == world).distinct() for table in tables)
    with catalog.read() as db:
        return sorted(db.scalars(sa.union(*named)))


def update_episodes(db: Transaction, uuids: Iterable[str], **values: Any) -> None:
    where_in(db, episodes.update().values(**values), episodes.c.uuid, uuids)


def retry_failed(db: Transaction, world: str, which: Condition) -> None:
    """Make the failed episodes of those sources pending."""
    db.execute(
        episodes.update().filter_by(world=world, state="failed").where(of_sources(which)).values(state="pending")
    )


def mark_extracted(db: Transaction, done: Collection[Episode], version: int) -> None:
    """Unless they have since been planned for another extractor."""
    for batch in batched(done, AT_ONCE):
        same = episodes.c.uuid.in_([episode.uuid for episode in batch]), episodes.c.extractor == batch[0].extractor
        db.execute(episodes.update().where(*same).values(extracted=True, extractor_version=version))
    raise_editions(db, {episode.source for episode in done})


def queue_stray(db: Transaction, world: str, uuid: str, group: str) -> None:
    """An episode that the graph store has, and the registry does not."""
    finish_withdrawal(db, uuid, group)
    db.execute(withdrawals.insert().values(uuid=uuid, group_id=group, world=world, source="", forced=True))


def replace_plan(db: Transaction, source: str, before: Sequence[Episode], after: Sequence[Episode]) -> None:
    """Swap a source's rows. What is no longer planned is queued, whatever its state says: the graph may have it."""
    wanted = {(episode.uuid, episode.group_id) for episode in after}
    queue_withdrawals(
        db, [episode for episode in before if (episode.uuid, episode.group_id) not in wanted], forced=False
    )
    waiting = db.execute(sa.select(withdrawals).where(withdrawals.c.source == source, ~withdrawals.c.forced))
    for row in waiting.all():
        if (row.uuid, row.group_id) in wanted:
            finish_withdrawal(db, row.uuid, row.group_id)
    db.execute(episodes.delete().where(episodes.c.source == source))
    insert_rows(db, episodes, ({name: getattr(episode, name) for name in _FIELDS} for episode in after))
    # One that comes back before it was withdrawn still has its findings.
    kept = sa.exists().where(findings.c.episode == episodes.c.uuid)
    db.execute(episodes.update().where(episodes.c.source == source, ~EXTRACTED, kept, ~_QUEUED).values(extracted=True))
    raise_editions(db, [source])
    _unplace(db, before)


def withdraw_sources(db: Transaction, world: str, *which: Condition) -> None:
    """Queue all episodes of some sources to go, and leave the sources to be planned afresh."""
    chosen = sa.select(sources.c.id).where(sources.c.world == world, *which)
    going = select_episodes(db, episodes.c.source.in_(chosen))
    db.execute(withdrawals.update().where(withdrawals.c.source.in_(chosen)).values(forced=True))
    queue_withdrawals(db, going, forced=True)
    db.execute(episodes.delete().where(episodes.c.source.in_(chosen)))
    db.execute(
        sources.update().where(sources.c.world == world, *which).values(planned=False, edition=sources.c.edition + 1)
    )
    _unplace(db, going)


def queue_withdrawals(db: Transaction, going: Sequence[Episode], *, forced: bool) -> None:
    if not going:
        return
    listed = sa.select(withdrawals.c.uuid, withdrawals.c.group_id).where(withdrawals.c.world == going[0].world)
    queued = {tuple(row) for row in db.execute(listed)}
    rows = [
        {"uuid": e.uuid, "group_id": e.group_id, "world": e.world, "source": e.source, "forced": forced}
        for e in going
        if (e.uuid, e.group_id) not in queued
    ]
    insert_rows(db, withdrawals, rows)


def queued_withdrawals(catalog: Catalog, world: str, limit: int | None = None) -> list[Row]:
    return catalog.rows(sa.select(withdrawals).filter_by(world=world).limit(limit))


def finish_withdrawal(db: Transaction, uuid: str, group: str) -> None:
    db.execute(withdrawals.delete().where(withdrawals.c.uuid == uuid, withdrawals.c.group_id == group))


def _unplace(db: Transaction, leaving: Sequence[Episode]) -> None:
    """The sagas that episodes leave have to be linked again."""
    where_in(db, episodes.update().values(placed=False), episodes.c.saga, {episode.saga for episode in leaving})
