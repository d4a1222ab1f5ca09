"""Taking revisions that nothing needs out of a world's files."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.errors import VysolError
from vysol_assets.world import files, schema
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import entries, episodes, revisions, sightings, sources
from vysol_assets.world.segments import EXTENT, PARTS, PartReader, Segment, SegmentWriter, segment_name
from vysol_assets.world.worlds import update_world

type _Revision = sa.Row[*tuple[Any, ...]]


def forgotten_entries(world: str) -> sa.Select[Path, str]:
    """The path and hash of every file in which a source was seen that is now forgotten."""
    return (
        sa.select(entries.c.path, entries.c.sha256)
        .join(sightings, (sightings.c.attempt == entries.c.attempt) & (sightings.c.entry == entries.c.id))
        .join(sources, sources.c.id == sightings.c.source)
        .where(sources.c.world == world, sources.c.revision.is_(None))
        .distinct()
    )


def drop_unneeded(catalog: Catalog, world: str, *, only_forgotten: bool = False) -> dict[str, int]:
    """Keep the revisions that are current or still in the graph. Hold the world's graph lock, then its commit lock."""
    with catalog.read() as db:
        stored = db.execute(sa.select(revisions).where(revisions.c.world == world).order_by("first_chunk")).all()
        current = {
            row.id: row.revision for row in db.execute(sa.select(*sources.c["id", "revision"]).filter_by(world=world))
        }
        needed = {*current.values(), *db.scalars(sa.select(episodes.c.revision).filter_by(world=world).distinct())}
        listed = {row.name: row.shared for row in db.execute(sa.select(schema.files).filter_by(world=world))}
        forgotten = {files.copy_name(row.sha256) for row in db.execute(forgotten_entries(world))}
    going = [row for row in stored if row.id not in needed and not (only_forgotten and current[row.source])]
    gone = {row.id for row in going}
    kept: dict[str, list[_Revision]] = defaultdict(list)
    for row in stored:
        if row.id not in gone:
            kept[row.segment].append(row)

    # A copy of a file of several sources goes as soon as one of them does. The others' parsed text is in the segments.
    stale = {files.copy_name(row.file_sha256) for row in going}
    held = {files.copy_name(row.file_sha256) for rows in kept.values() for row in rows}
    unlisted = (stale - held) | {name for name in stale | forgotten if listed.get(name)}
    rewritten, damaged = [], set()
    with files.changing_files(catalog, world) as change:
        # One that is not listed was damaged, and has been given up.
        for segment in sorted({row.segment for row in going if segment_name("chunks", row.segment) in listed}):
            try:
                rewritten.append(_rewrite(change, segment, kept[segment]))
                unlisted |= {segment_name(part, segment) for part in PARTS}
            except VysolError:
                damaged.add(segment)
        going = [row for row in going if row.segment not in damaged]
        files.sync_folders(change.folder)
        change.announce(unlisted)
        with catalog.write() as db:
            for name in unlisted:
                db.execute(schema.files.delete().filter_by(world=world, name=name))
            for row in going:
                db.execute(revisions.delete().filter_by(id=row.id))
            for new in rewritten:
                for file in new.files:
                    db.execute(schema.files.insert().values(world=world, **file))
                for revision, values in new.extents.items():
                    db.execute(revisions.update().filter_by(id=revision).values(values))
            if going:
                update_world(db, world)
    return {"revisions_dropped": len(going), "files_removed": change.removed, "segments_damaged": len(damaged)}


def _rewrite(change: files.Change, old: str, kept: Sequence[_Revision]) -> Segment:
    """A new segment with just these revisions."""
    with SegmentWriter(change) as writer:
        for part, (first, count) in EXTENT.items():
            if filled := [row for row in kept if getattr(row, count)]:
                with closing(PartReader(change.folder, part, old)) as reader:
                    for row in filled:
                        for table in reader.rows(getattr(row, first), getattr(row, count)):
                            for batch in table.to_batches():
                                writer.write(part, batch)
        return writer.finish()
