"""Where things stand, as the catalog has it."""

from pathlib import Path

import sqlalchemy as sa

from vysol_assets.world.catalog import Catalog
from vysol_assets.world.identity import Outcome
from vysol_assets.world.schema import attempts, entries, revisions, sightings, sources, watched, worlds


def used_world_names(catalog: Catalog) -> list[str]:
    """Worlds that have a commit, or only attempts or watched files so far."""
    with catalog.read() as db:
        return sorted(db.scalars(sa.union(*map(sa.select, (worlds.c.name, attempts.c.world, watched.c.world)))))


def source_counts(catalog: Catalog, world: str) -> dict[str, int]:
    query = (
        sa.select(
            sa.func.count().label("sources"),
            sa.func.sum(revisions.c.chunk_count).label("chunks"),
            sa.func.sum(revisions.c.length).label("characters"),
            sa.func.count().filter(sources.c.planned == sa.false()).label("sources_unplanned"),
        )
        .join_from(sources, revisions, revisions.c.id == sources.c.revision)
        .where(sources.c.world == world)
    )
    return {name: int(value or 0) for name, value in catalog.rows(query)[0]._asdict().items()}


def passed_over(catalog: Catalog, attempt: str) -> list[tuple[Path, str, str]]:
    """The file, the outcome and the source's name, for each sighting that was set aside."""
    query = (
        sa.select(entries.c.path, sightings.c.outcome, sources.c.name)
        .join_from(sightings, sources, sources.c.id == sightings.c.source)
        .join(entries, (entries.c.attempt == sightings.c.attempt) & (entries.c.id == sightings.c.entry))
        .where(sightings.c.attempt == attempt)
        .where(sightings.c.outcome.not_in([Outcome.ADDED.value, Outcome.REVISED.value, Outcome.UNCHANGED.value]))
        .order_by(sightings.c.source_order)
    )
    return [(row.path, row.outcome, row.name) for row in catalog.rows(query)]
