"""Taking revisions that nothing needs out of a world's files."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.world import files, schema
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import entries, episodes, revisions, sightings, sources
from vysol_assets.world.segments import PARTS, Part, PartReader, PartWriter, segment_name
from vysol_assets.world.worlds import update_world

type _Revision = sa.Row[*tuple[Any, ...]]

_EXTENT: dict[Part, tuple[str, str]] = {"chunks": ("first_chunk", "chunk_count"), "spans": ("first_span", "span_count")}


def forgotten_entries(world: str) -> sa.Select[Path, str]:
    """The path and hash of every file in which a source was seen that is now forgotten."""
    return (
        sa.select(entries.c.path, entries.c.sha256)
        .join(sightings, (sightings.c.attempt == entries.c.attempt) & (sightings.c.entry == entries.c.id))
        .join(sources, sources.c.id == sightings.c.source)
        .where(sources.c.world == world, sources.c.revision.is_(None))
        .distinct()
    )


def drop_unneeded(catalog: Catalog, world: str) -> dict[str, int]:
    """Keep the revisions that are current or still in the graph. Hold the world's graph lock, then its commit lock."""
    with catalog.read() as db:
        stored = db.execute(sa.select(revisions).where(revisions.c.world == world).order_by("first_chunk")).all()
        needed = {
            *db.scalars(sa.select(sources.c.revision).where(sources.c.world == world)),
            *db.scalars(sa.select(episodes.c.revision).where(episodes.c.world == world).distinct()),
        }
        shared = set(db.scalars(sa.select(schema.files.c.name).filter_by(world=world, shared=True)))
        forgotten = {files.copy_name(row.sha256) for row in db.execute(forgotten_entries(world))}
    going = [row for row in stored if row.id not in needed]
    kept: dict[str, list[_Revision]] = defaultdict(list)
    for row in stored:
        if row.id in needed:
            kept[row.segment].append(row)
    # A copy of a file of several sources goes as soon as one of them does. The others' parsed text is in the segments.
    stale = {files.copy_name(row.file_sha256) for row in going}
    held = {files.copy_name(row.file_sha256) for rows in kept.values() for row in rows}
    segments = {row.segment for row in going}
    unlisted = (stale - held) | (shared & (stale | forgotten)) | {segment_name(p, s) for s in segments for p in PARTS}

    with files.changing_files(catalog, world) as folder:
        rewritten = [_rewrite(folder, segment, kept[segment]) for segment in sorted(segments) if kept[segment]]
        files.sync_folders(folder)
        with catalog.write() as db:
            for name in unlisted:
                db.execute(schema.files.delete().filter_by(world=world, name=name))
            for row in going:
                db.execute(revisions.delete().filter_by(id=row.id))
            for hashes, moves in rewritten:
                for name, sha256 in hashes.items():
                    db.execute(schema.files.insert().values(world=world, name=name, sha256=sha256, shared=False))
                for revision, values in moves.items():
                    db.execute(revisions.update().filter_by(id=revision).values(values))
            if going:
                update_world(db, world)
        removed = files.sweep_unlisted(catalog, world)
    return {"revisions_dropped": len(going), "files_removed": removed}


def _rewrite(folder: Path, old: str, kept: Sequence[_Revision]) -> tuple[dict[str, str], dict[str, dict[str, Any]]]:
    """A new segment with just these revisions: the hash of each of its files, and each revision's new place."""
    segment = f"{old.partition('.')[0]}.{secrets.token_hex(4)}"
    hashes = {}
    moves: dict[str, dict[str, Any]] = {row.id: {"segment": segment} for row in kept}
    for part, (first, count) in _EXTENT.items():
        if filled := [row for row in kept if getattr(row, count)]:
            reader = PartReader(folder, part, old)
            with PartWriter(folder, part, segment) as writer:
                for row in filled:
                    for table in reader.rows(getattr(row, first), getattr(row, count)):
                        for batch in table.to_batches():
                            writer.write(batch)
                hashes[writer.name] = writer.finish()
                for revision, (start, _) in writer.extents().items():
                    moves[revision][first] = start
            reader.close()
    return hashes, moves
