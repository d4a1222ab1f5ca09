"""Which file holds each source's rows of the graph's tables, and whether those are up to date."""

from collections.abc import Iterable, Mapping
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Transaction, upsert_rows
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


def select_resolutions(db: Transaction, world: str) -> dict[str, Resolution]:
    """By source, in book order."""
    query = (
        sa.select(
            *sources.c["id", "revision", "edition", "planned"],
            (resolutions.c.revision == sources.c.revision) & (resolutions.c.edition == sources.c.edition),
            sources.c.id.in_(sa.select(episodes.c.source).filter_by(world=world, extracted=False)),
            sa.exists().where(findings.c.source == sources.c.id),
            *resolutions.c["corrections", "segment", "counts"],
        )
        .outerjoin_from(sources, resolutions, resolutions.c.source == sources.c.id)
        .where(sources.c.world == world, sources.c.revision.is_not(None))
        .order_by(sources.c.book_number)
    )
    return {row.id: Resolution._make(row) for row in db.execute(query)}


def keep_resolutions(db: Transaction, world: str, rows: Iterable[Mapping[str, Any]]) -> None:
    upsert_rows(db, resolutions, rows, world=world)


def move_resolutions(db: Transaction, world: str, segments: Iterable[str], target: str) -> None:
    for some in batched(segments, AT_ONCE):
        held = resolutions.c.world == world, resolutions.c.segment.in_(some)
        db.execute(resolutions.update().where(*held).values(segment=target))


def outdate_resolutions(db: Transaction, world: str, segments: Iterable[str]) -> None:
    for some in batched(segments, AT_ONCE):
        held = resolutions.c.world == world, resolutions.c.segment.in_(some)
        db.execute(resolutions.update().where(*held).values(edition=-1, segment="", counts={}))


def knowledge_mark(catalog: Catalog, world: str) -> tuple[int, ...]:
    """It changes whenever the world's entities and facts may have."""
    editions = sa.select(sa.func.sum(sources.c.edition)).filter_by(world=world).scalar_subquery()
    return tuple(
        n or 0
        for row in catalog.rows(sa.select(worlds.c.generation, editions).where(worlds.c.name == world))
        for n in row
    )
