"""Revisions, and the list of the files that hold them."""

from collections.abc import Collection, Iterable, Mapping
from itertools import batched
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Row, Transaction, insert_rows, where_in
from vysol_assets.catalog.schema import episodes, files, places, revisions, sources
from vysol_assets.catalog.sources import sighted_by

_SHARED = ("segment", "first_chunk", "first_span", "span_count")


def listed_files(catalog: Catalog, world: str, names: Iterable[str] | None = None, below: str = "") -> dict[str, str]:
    """The hash of each file that the catalog lists, by its name below the world's folder."""
    query = sa.select(files.c.name, files.c.sha256).where(files.c.world == world)
    query = query.where(files.c.name.startswith(below)) if below else query
    queries = [query] if names is None else (query.where(files.c.name.in_(some)) for some in batched(names, AT_ONCE))
    return {row.name: row.sha256 for each in queries for row in catalog.rows(each)}


def are_listed(catalog: Catalog, world: str, names: Iterable[str]) -> bool:
    query = sa.select(sa.func.count()).select_from(files).where(files.c.world == world)
    return all(catalog.rows(query.where(files.c.name.in_(some)))[0][0] == len(some) for some in batched(names, AT_ONCE))


def shared_copies(catalog: Catalog, world: str) -> set[str]:
    """The copies of files that hold several sources."""
    return {row.name for row in catalog.rows(sa.select(files.c.name).filter_by(world=world, shared=True))}


def relist_files(
    db: Transaction, world: str, added: Iterable[Mapping[str, Any]] = (), removed: Iterable[str] = ()
) -> None:
    where_in(db, files.delete().filter_by(world=world), files.c.name, removed)
    insert_rows(db, files, added, world=world)


def insert_revisions(db: Transaction, world: str, rows: Iterable[Mapping[str, Any]]) -> None:
    born = (db.scalar(sa.select(sa.func.max(revisions.c.born)).filter_by(world=world)) or 0) + 1
    insert_rows(db, revisions, ({**row, "born": born} for row in rows))


def newest_revision(catalog: Catalog, world: str) -> str | None:
    query = sa.select(revisions.c.id).filter_by(world=world).order_by(revisions.c.born.desc()).limit(1)
    return next((row.id for row in catalog.rows(query)), None)


def birth_of(catalog: Catalog, revision: str | None) -> int:
    """0 if there is no such revision."""
    return next((row.born for row in catalog.rows(sa.select(revisions.c.born).filter_by(id=revision))), 0)


def current_among(catalog: Catalog, ids: Iterable[str]) -> dict[str, str]:
    """Those of these revisions that are current, with their sources."""
    query = sa.select(revisions.c.id, revisions.c.source).join(sources, sources.c.id == revisions.c.source)
    query = query.where(sources.c.revision == revisions.c.id)
    with catalog.read() as db:
        return {row.id: row.source for row in where_in(db, query, revisions.c.id, ids)}


def revisions_in(catalog: Catalog, world: str, segment: str) -> list[Row]:
    """Those that have rows of their own there, in file order."""
    query = sa.select(revisions).filter_by(segment=segment, within=None).order_by("first_chunk")
    return [row for row in catalog.rows(query) if row.world == world]


def segment_length(catalog: Catalog, segment: str) -> int:
    query = sa.select(sa.func.sum(revisions.c.length)).filter_by(segment=segment, within=None)
    return int(catalog.rows(query)[0][0] or 0)


def share_rows(db: Transaction, old: str, new: str) -> None:
    """Also for those that shared the old one's."""
    extent = db.execute(sa.select(*revisions.c[_SHARED]).filter_by(id=new)).one()._asdict()
    db.execute(
        revisions.update().where((revisions.c.id == old) | (revisions.c.within == old)).values(within=new, **extent)
    )


def unneeded_copies(db: Transaction, world: str, hashes: Collection[str]) -> set[str]:
    """Those of these files' hashes from which no revision with rows of its own was read."""
    query = sa.select(revisions.c.file_sha256).filter_by(world=world, within=None).distinct()
    return set(hashes) - {sha256 for (sha256,) in where_in(db, query, revisions.c.file_sha256, hashes)}


def copy_revision(db: Transaction, old: str, values: Mapping[str, Any]) -> None:
    """A new revision, which is as the old one but for `values`."""
    row = {**db.execute(sa.select(revisions).filter_by(id=old)).one()._asdict(), **values}
    insert_revisions(db, row["world"], [row])


def move_revisions(db: Transaction, extents: Mapping[str, Mapping[str, Any]]) -> None:
    for revision, values in extents.items():
        db.execute(revisions.update().filter_by(id=revision).values(**values))
        db.execute(revisions.update().filter_by(within=revision).values({name: values[name] for name in _SHARED}))


def delete_revisions(db: Transaction, ids: Iterable[str]) -> None:
    where_in(db, revisions.delete(), revisions.c.id, ids)


def stored_revisions(catalog: Catalog, world: str, *, only_forgotten: bool) -> tuple[list[Row], list[Row]]:
    """Those that are needed, being current or still in the graph, and those that may go. Each is in file order."""
    with catalog.read() as db:
        stored = db.execute(sa.select(revisions).filter_by(world=world).order_by("first_chunk")).all()
        current = {
            row.id: row.revision for row in db.execute(sa.select(*sources.c["id", "revision"]).filter_by(world=world))
        }
        needed = {*current.values(), *db.scalars(sa.select(episodes.c.revision).filter_by(world=world).distinct())}
    needed |= {row.id for row in stored if only_forgotten and current[row.source]}
    needed |= {row.within for row in stored if row.id in needed}
    return [row for row in stored if row.id in needed], [row for row in stored if row.id not in needed]


def segments_by_path(catalog: Catalog, world: str, paths: Iterable[Path]) -> list[Row]:
    """Each of these files that has a current source, with the segment that holds that source."""
    query = (
        sa.select(places.c.path, revisions.c.segment, sources.c.world)
        .join_from(places, sources, sources.c.id == places.c.source)
        .join(revisions, revisions.c.id == sources.c.revision)
    )
    with catalog.read() as db:
        return [row for row in where_in(db, query.distinct(), places.c.path, paths) if row.world == world]


def extents_seen_by(catalog: Catalog, world: str, attempt: str) -> list[Row]:
    """Where the chunks lie of the revisions that it brought, and of the current ones of all the sources that it saw."""
    # No join: SQLite would scan the revisions once for each source.
    is_current = revisions.c.id.in_(sa.select(sources.c.revision).where(sighted_by(attempt, forgotten=True)))
    return catalog.rows(
        sa.select(revisions.c.segment, revisions.c.first_chunk, revisions.c.chunk_count)
        .where(revisions.c.world == world, (revisions.c.attempt == attempt) | is_current)
        .order_by(revisions.c.segment, revisions.c.first_chunk)
    )
