"""Revisions, and the list of the files that hold them."""

from collections.abc import Iterable, Mapping
from itertools import batched
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Row, Transaction, insert_rows
from vysol_assets.catalog.schema import episodes, files, places, revisions, sources
from vysol_assets.catalog.sources import sighted_by


def listed_files(catalog: Catalog, world: str) -> dict[str, str]:
    """The hash of each file that the catalog lists, by its name below the world's folder."""
    query = sa.select(files.c.name, files.c.sha256).where(files.c.world == world)
    return {row.name: row.sha256 for row in catalog.rows(query)}


def shared_copies(catalog: Catalog, world: str) -> set[str]:
    """The copies of files that hold several sources."""
    return {row.name for row in catalog.rows(sa.select(files.c.name).filter_by(world=world, shared=True))}


def relist_files(
    db: Transaction, world: str, added: Iterable[Mapping[str, Any]] = (), removed: Iterable[str] = ()
) -> None:
    for names in batched(removed, AT_ONCE):
        db.execute(files.delete().where(files.c.world == world, files.c.name.in_(names)))
    insert_rows(db, files, added, world=world)


def insert_revisions(db: Transaction, rows: Iterable[Mapping[str, Any]]) -> None:
    insert_rows(db, revisions, rows)


def copy_revision(db: Transaction, old: str, values: Mapping[str, Any]) -> None:
    """A new revision, which is as the old one but for `values`."""
    insert_revisions(db, [{**db.execute(sa.select(revisions).filter_by(id=old)).one()._asdict(), **values}])


def move_revisions(db: Transaction, extents: Mapping[str, Mapping[str, Any]]) -> None:
    for revision, values in extents.items():
        db.execute(revisions.update().filter_by(id=revision).values(**values))


def delete_revisions(db: Transaction, ids: Iterable[str]) -> None:
    for some in batched(ids, AT_ONCE):
        db.execute(revisions.delete().where(revisions.c.id.in_(some)))


def stored_revisions(catalog: Catalog, world: str, *, only_forgotten: bool) -> tuple[list[Row], list[Row]]:
    """Those that are needed, being current or still in the graph, and those that may go. Each is in file order."""
    with catalog.read() as db:
        stored = db.execute(sa.select(revisions).filter_by(world=world).order_by("first_chunk")).all()
        current = {
            row.id: row.revision for row in db.execute(sa.select(*sources.c["id", "revision"]).filter_by(world=world))
        }
        needed = {*current.values(), *db.scalars(sa.select(episodes.c.revision).filter_by(world=world).distinct())}
    needed |= {row.id for row in stored if only_forgotten and current[row.source]}
    return [row for row in stored if row.id in needed], [row for row in stored if row.id not in needed]


def segments_by_path(catalog: Catalog, world: str) -> list[Row]:
    """Each file of a current source, with the segment that holds that source."""
    query = (
        sa.select(places.c.path, revisions.c.segment)
        .join_from(places, sources, sources.c.id == places.c.source)
        .join(revisions, revisions.c.id == sources.c.revision)
    )
    return catalog.rows(query.where(places.c.world == world).distinct())


def extents_seen_by(catalog: Catalog, world: str, attempt: str) -> list[Row]:
    """Where the chunks lie of the revisions that it brought, and of the current ones of all the sources that it saw."""
    # No join: SQLite would scan the revisions once for each source.
    is_current = revisions.c.id.in_(sa.select(sources.c.revision).where(sighted_by(attempt, forgotten=True)))
    return catalog.rows(
        sa.select(revisions.c.segment, revisions.c.first_chunk, revisions.c.chunk_count)
        .where(revisions.c.world == world, (revisions.c.attempt == attempt) | is_current)
        .order_by(revisions.c.segment, revisions.c.first_chunk)
    )
