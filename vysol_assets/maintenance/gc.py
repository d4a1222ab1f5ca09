"""`gc`: leaving nothing on the disk that the worlds no longer hold.

It needs room for the files that it rewrites, and on a disk with no free block it may not even open the catalog.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from vysol_assets.catalog.answers import drop_answers
from vysol_assets.catalog.attempts import attempt_states, forgotten_files
from vysol_assets.catalog.connection import Catalog, Row
from vysol_assets.catalog.findings import drop_unused_readings, drop_vectors_but, select_findings
from vysol_assets.catalog.revisions import (
    delete_revisions,
    listed_files,
    move_revisions,
    relist_files,
    shared_copies,
    stored_revisions,
)
from vysol_assets.catalog.worlds import read_world, update_world, world_names
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.index.upkeep import purge_index
from vysol_assets.knowledge.findings import Findings, vector_key
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.knowledge.upkeep import purge_tables
from vysol_assets.maintenance.forget import finish_withdrawals
from vysol_assets.maintenance.sweep import sweep_early, sweep_workspaces
from vysol_assets.privacy.scratch import sweep_scratch
from vysol_assets.world import files
from vysol_assets.world.files import finish_change, require_known_files
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD, PARTS, rewrite_segment, segment_name

COUNTS = ("workspaces_swept", "episodes_withdrawn", "revisions_dropped", "files_removed", "answers_dropped")


def drop_unneeded(catalog: Catalog, world: str, *, only_forgotten: bool = False) -> dict[str, int]:
    """Keep the revisions that are current or still in the graph. Be `alone_in` the world."""
    staying, going = stored_revisions(catalog, world, only_forgotten=only_forgotten)
    listed, forgotten = (
        listed_files(catalog, world),
        {files.copy_name(r.sha256) for r in forgotten_files(catalog, world)},
    )
    kept: dict[str, list[Row]] = defaultdict(list)
    for row in (row for row in staying if not row.within):
        kept[row.segment].append(row)

    # A copy of a file of several sources goes as soon as one of them does. The others' parsed text is in the segments.
    stale = {files.copy_name(row.file_sha256) for row in going}
    held = {files.copy_name(row.file_sha256) for row in staying}
    unlisted = (stale - held) | ((stale | forgotten) & shared_copies(catalog, world))
    rewritten, damaged = [], set()
    with files.changing_files(catalog, world) as change:
        # One that is not listed was damaged, and has been given up.
        for segment in sorted({row.segment for row in going if segment_name("chunks", row.segment) in listed}):
            try:
                rewritten.append(rewrite_segment(change, segment, kept[segment]))
                unlisted |= {segment_name(part, segment) for part in PARTS}
            except VysolError:
                damaged.add(segment)
        going = [row for row in going if row.segment not in damaged]
        files.sync_folders(change.folder)
        change.announce(unlisted)
        with catalog.write() as db:
            relist_files(db, world, [file for new in rewritten for file in new.files], unlisted)
            delete_revisions(db, [row.id for row in going])
            for new in rewritten:
                move_revisions(db, new.extents)
            if going:
                update_world(db, world)
    return {"revisions_dropped": len(going), "files_removed": change.removed, "segments_damaged": len(damaged)}


def collect(
    catalog: Catalog, worlds: Sequence[str], is_live: Callable[[str], bool], *, only_forgotten: bool = False
) -> dict[str, int]:
    """`is_live` tells whether an attempt has a run that is under way or queued."""
    for world in worlds:
        require_known_files(catalog, world)
    counts = Counter(workspaces_swept=sweep_workspaces(catalog, is_live), files_removed=_sweep_unborn(catalog))
    for world in worlds:
        counts["workspaces_swept"] += sweep_early(catalog, world, is_live)
        counts["episodes_withdrawn"] += finish_withdrawals(catalog, world)
        with catalog.alone_in(world):
            counts.update(drop_unneeded(catalog, world, only_forgotten=only_forgotten))
            counts["files_removed"] += purge_tables(catalog, world)
            _drop_extracted(catalog, world)
            counts["answers_dropped"] += drop_answers(catalog, world)
        purge_index(catalog, world)
    sweep_scratch()
    catalog.scrub()
    if catalog.home.graph.exists() and not catalog.home.graph_url:
        with open_store(catalog.home) as store:
            store.compact(thorough=True)
    if counts["segments_damaged"]:
        raise VysolError(DAMAGED_WORLD, "Text that is no longer needed lies in a file that cannot be written again")
    return {name: counts[name] for name in COUNTS}


def _drop_extracted(catalog: Catalog, name: str) -> None:
    """The names and vectors of text that the world no longer has."""
    world, used = read_world(catalog, name), set[str]()
    with catalog.read() as db:
        for found in (Findings.read(row.found) for row in select_findings(db, name)):
            used.update(vector_key(world, entity.uuid, entity.name) for entity in found.entities)
            used.update(vector_key(world, fact.uuid, fact.text) for fact in found.facts)
    if world.graph.extractor == "local":
        with WorldReader(catalog, name) as reader, Knowledge(reader) as knowledge:
            texts = knowledge.rows("SELECT name FROM internal.named UNION SELECT text FROM internal.supports")
        used.update(vector_key(world, "", text) for (text,) in texts)
    with catalog.write() as db:
        drop_unused_readings(db, name)
        drop_vectors_but(db, name, used)


def _sweep_unborn(catalog: Catalog) -> int:
    """A world whose first commit was killed has files, but no row."""
    named = {row.world for row in attempt_states(catalog)}
    removed = 0
    for world in sorted(named - set(world_names(catalog))):
        with catalog.lock(f"commit:{world}"):
            removed += finish_change(catalog, world)
    return removed
