"""Which file holds each source's rows of the graph's tables, and whether those are up to date."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Condition, Transaction, upsert_rows, where_in
from vysol_assets.catalog.holdings import mark_unsettled
from vysol_assets.catalog.schema import episodes, findings, resolutions, sources, worlds


class Resolution(NamedTuple):
    """Of a current source. `segment` is None if it was never resolved."""

    source: str
    revision: str
    edition: int
    planned: bool
    is_current: bool  # but for corrections
    is_waiting: bool  # some of its episodes are not extracted
    has_findings: bool
    corrections: str | None
    segment: str | None
    counts: dict[str, int] | None


_IS_CURRENT = (resolutions.c.revision == sources.c.revision) & (resolutions.c.edition == sources.c.edition)
_JOINED = sources.outerjoin(resolutions, resolutions.c.source == sources.c.id)


def select_resolutions(db: Transaction, world: str, *which: Condition) -> dict[str, Resolution]:
    """By source, in book order."""
    query = sa.select(
        *sources.c["id", "revision", "edition", "planned"],
        _IS_CURRENT,
        sa.exists().where(episodes.c.source == sources.c.id, episodes.c.extracted == sa.false()),
        sa.exists().where(findings.c.source == sources.c.id),
        *resolutions.c["corrections", "segment", "counts"],
    ).select_from(_JOINED)
    query = query.where(sources.c.world == world, sources.c.revision.is_not(None), *which)
    return {row.id: Resolution._make(row) for row in db.execute(query.order_by(sources.c.book_number))}


def lying_in(segments: Collection[str]) -> Condition:
    return resolutions.c.segment.in_(segments)


def outdated(corrections: str) -> Condition:
    return resolutions.c.source.is_(None) | ~_IS_CURRENT | (resolutions.c.corrections != corrections)


def segment_sizes(db: Transaction, world: str) -> Counter[str]:
    """How many rows of each are up to date."""
    query = sa.select(resolutions.c.segment, sa.func.sum(resolutions.c.size)).select_from(_JOINED)
    query = query.where(sources.c.world == world, _IS_CURRENT, resolutions.c.size > 0).group_by(resolutions.c.segment)
    return Counter({segment: int(size) for segment, size in db.execute(query)})


def keep_resolutions(db: Transaction, world: str, rows: Collection[Mapping[str, Any]]) -> None:
    upsert_rows(db, resolutions, ({**row, "size": sum(row["counts"].values())} for row in rows), world=world)
    mark_unsettled(db, (row["source"] for row in rows))


def move_resolutions(db: Transaction, world: str, segments: Iterable[str], target: str) -> None:
    where_in(db, resolutions.update().filter_by(world=world).values(segment=target), resolutions.c.segment, segments)


def outdate_resolutions(db: Transaction, world: str, segments: Iterable[str]) -> None:
    blank = resolutions.update().filter_by(world=world).values(edition=-1, segment="", counts={}, size=0)
    where_in(db, blank, resolutions.c.segment, segments)


def knowledge_mark(catalog: Catalog, world: str) -> tuple[int, ...]:
    """It changes whenever the world's entities and facts may have."""
    editions = sa.select(sa.func.sum(sources.c.edition)).filter_by(world=world).scalar_subquery()
    return tuple(
        n or 0
        for row in catalog.rows(sa.select(worlds.c.generation, editions).where(worlds.c.name == world))
        for n in row
    )
