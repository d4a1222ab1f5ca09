"""Which sources a model server may be paid for.

A commit holds its sources, and only a command that names them lets them go. So what `--no-graph`, a limit on calls or
Ctrl-C has left undone is not paid for by whatever comes next. Work that costs nothing heeds no hold.
"""

import sqlalchemy as sa

from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import episodes, sightings, sources

type Condition = sa.ColumnElement[bool]

WAITING = "waiting"  # for `vysol retry`, or an ingest of it
PRIVATE = "private"  # committed for an extractor that sends nothing, so the user must name its file or the extractor

EVERY: Condition = sa.true()
UNHELD: Condition = sources.c.hold.is_(None)
NOT_PRIVATE: Condition = sources.c.hold.is_distinct_from(PRIVATE)


def hold_for(settings: AttemptSettings) -> str:
    return PRIVATE if settings.graph.extractor in ("none", "local") else WAITING


def sighted_by(attempt: str) -> sa.Select[str]:
    """The ids of the sources that an attempt brought, whether or not it changed them."""
    return sa.select(sightings.c.source).where(sightings.c.attempt == attempt, sightings.c.outcome != "forgotten")


def asked_by(attempt: str, *, rebuild: bool) -> Condition:
    return NOT_PRIVATE if rebuild else UNHELD | (NOT_PRIVATE & sources.c.id.in_(sighted_by(attempt)))


def release(db: sa.Connection, world: str, which: Condition, *, limited: bool) -> None:
    """Under a limit on calls they stay held, in case the command is killed before it has reached that."""
    set_hold(db, world, which, WAITING if limited else None)


def set_hold(db: sa.Connection, world: str, which: Condition, hold: str | None) -> None:
    differs = sources.c.hold.is_distinct_from(hold)
    db.execute(sources.update().where(sources.c.world == world, which, differs).values(hold=hold))


def source_ids(catalog: Catalog, world: str, which: Condition) -> set[str]:
    return {row.id for row in catalog.rows(sa.select(sources.c.id).where(sources.c.world == world, which))}


def count_held(catalog: Catalog, world: str) -> dict[str, int]:
    """By the kind of hold, the sources that are not whole in the graph."""
    pending = sa.select(episodes.c.source).filter_by(world=world, state="pending")
    unfinished = sources.c.revision.is_not(None) & (~sources.c.planned | sources.c.id.in_(pending))
    return {hold: len(source_ids(catalog, world, unfinished & (sources.c.hold == hold))) for hold in (WAITING, PRIVATE)}
