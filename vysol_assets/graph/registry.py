"""The registry: one row for each episode that the world should have, and a queue of those that must go."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from itertools import batched
from typing import Any

import sqlalchemy as sa

from vysol_assets.graph.episode import Episode
from vysol_assets.graph.extraction import EXTRACTOR_VERSIONS
from vysol_assets.world.schema import episodes, sources, withdrawals

type Condition = sa.ColumnElement[bool]

STORY_ORDER = (episodes.c.book_number, episodes.c.start_offset)
_FIELDS = tuple(field.name for field in fields(Episode))
_PARAMETERS_AT_ONCE = 5000


def select(
    db: sa.Connection, *conditions: Condition, order: Sequence[Any] = STORY_ORDER, limit: int | None = None
) -> list[Episode]:
    query = sa.select(*episodes.c[_FIELDS]).where(*conditions).order_by(*order).limit(limit)
    return [Episode(*row) for row in db.execute(query)]


def count_states(db: sa.Connection, *conditions: Condition) -> dict[str, int]:
    counted = db.execute(sa.select(episodes.c.state, sa.func.count()).where(*conditions).group_by(episodes.c.state))
    return {"loaded": 0, "pending": 0, "failed": 0} | {state: count for state, count in counted}  # noqa: C416


def count_extracted_by_older(db: sa.Connection, world: str) -> int:
    """The episodes of which `--rebuild` may make something better."""
    older = (
        (episodes.c.extractor == name) & (episodes.c.extractor_version < version)
        for name, version in EXTRACTOR_VERSIONS.items()
    )
    return count_states(db, episodes.c.world == world, sa.or_(*older))["loaded"]


def groups(db: sa.Connection, world: str) -> list[str]:
    """Every group that holds, or should hold, episodes of the world."""
    named = (sa.select(table.c.group_id).where(table.c.world == world) for table in (episodes, withdrawals))
    return sorted(db.scalars(sa.union(*named)))


def update(db: sa.Connection, uuids: Iterable[str], **values: Any) -> None:
    for batch in batched(uuids, _PARAMETERS_AT_ONCE):
        db.execute(episodes.update().where(episodes.c.uuid.in_(batch)).values(**values))


def replace_plan(db: sa.Connection, source: str, before: Sequence[Episode], after: Sequence[Episode]) -> None:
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
    if after:
        db.execute(episodes.insert(), [{name: getattr(episode, name) for name in _FIELDS} for episode in after])
    _unplace(db, before)


def withdraw_sources(db: sa.Connection, world: str, *which: Condition) -> None:
    """Queue all episodes of some sources to go, and leave the sources to be planned afresh."""
    chosen = sa.select(sources.c.id).where(sources.c.world == world, *which)
    going = select(db, episodes.c.source.in_(chosen))
    db.execute(withdrawals.update().where(withdrawals.c.source.in_(chosen)).values(forced=True))
    queue_withdrawals(db, going, forced=True)
    db.execute(episodes.delete().where(episodes.c.source.in_(chosen)))
    db.execute(sources.update().where(sources.c.world == world, *which).values(planned=False))
    _unplace(db, going)


def queue_withdrawals(db: sa.Connection, going: Sequence[Episode], *, forced: bool) -> None:
    if not going:
        return
    listed = sa.select(withdrawals.c.uuid, withdrawals.c.group_id).where(withdrawals.c.world == going[0].world)
    queued = {tuple(row) for row in db.execute(listed)}
    rows = [
        {"uuid": e.uuid, "group_id": e.group_id, "world": e.world, "source": e.source, "forced": forced}
        for e in going
        if (e.uuid, e.group_id) not in queued
    ]
    if rows:
        db.execute(withdrawals.insert(), rows)


def finish_withdrawal(db: sa.Connection, uuid: str, group: str) -> None:
    db.execute(withdrawals.delete().where(withdrawals.c.uuid == uuid, withdrawals.c.group_id == group))


def _unplace(db: sa.Connection, leaving: Sequence[Episode]) -> None:
    """The sagas that episodes leave have to be linked again."""
    for batch in batched({episode.saga for episode in leaving}, _PARAMETERS_AT_ONCE):
        db.execute(episodes.update().where(episodes.c.saga.in_(batch)).values(placed=False))
