"""A source that only grows, as a session does, is stored once: its earlier revisions share the rows of its latest."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from vysol_assets.catalog.revisions import (
    move_revisions,
    relist_files,
    revisions_in,
    segment_length,
    share_rows,
    unneeded_copies,
)
from vysol_assets.catalog.sources import Source, source_at, sources_by_id
from vysol_assets.world import files
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import PARTS, rewrite_segment, segment_name

_MOST_MOVED = 4  # times the text that is freed
_ALWAYS_MOVED = 1 << 20  # characters


def fold_earlier(reader: WorldReader, replaced: Mapping[str, str]) -> None:
    """`replaced` has each revision that was just superseded, with its source. Hold the world's commit lock.

    Its own rows go at once, as `forget` could no longer find them. So one among much other text is left as it is.
    """
    catalog, world = reader.catalog, reader.world
    with catalog.read() as db:
        current = {source.id: source for source in sources_by_id(db, world, replaced.values())}
    grown: dict[str, dict[Source, Source]] = defaultdict(dict)
    for revision, source in replaced.items():
        if (
            (old := source_at(catalog, world, revision))
            and source in current
            and _goes_on(reader, old, current[source])
        ):
            grown[old.segment][old] = current[source]
    for segment, pairs in grown.items():
        freed = sum(old.length for old in pairs)
        if segment_length(catalog, segment) - freed > max(_MOST_MOVED * freed, _ALWAYS_MOVED):
            continue
        going, hashes = {old.revision for old in pairs}, {old.file_sha256 for old in pairs}
        with files.changing_files(catalog, world) as change:
            rest = rewrite_segment(
                change, segment, [r for r in revisions_in(catalog, world, segment) if r.id not in going]
            )
            files.sync_folders(change.folder)
            names = [segment_name(part, segment) for part in PARTS]
            change.announce([*names, *map(files.copy_name, hashes)])
            with catalog.write() as db:
                move_revisions(db, rest.extents)
                for old, new in pairs.items():
                    share_rows(db, old.revision, new.revision)
                relist_files(db, world, rest.files, [*names, *map(files.copy_name, unneeded_copies(db, world, hashes))])


def _goes_on(reader: WorldReader, old: Source, new: Source) -> bool:
    """Whether the new one's rows give the old one's chunks."""
    if new.length <= old.length or new.chunk_count < old.chunk_count:
        return False
    shared = replace(old, segment=new.segment, first_chunk=new.first_chunk, within=new.revision)
    pairs = zip(reader.chunks(old), reader.chunks(shared), strict=True)
    return all((own.start, own.text) == (other.start, other.text) for own, other in pairs)
