"""Keeping the files of a world's tables in step with its sources. Hold the world's graph lock, unless told not to."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import batched, product
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vysol_assets.attempt.shares import share_out
from vysol_assets.catalog.connection import AT_ONCE, Catalog, Condition
from vysol_assets.catalog.resolutions import (
    Resolution,
    keep_resolutions,
    lying_in,
    move_resolutions,
    outdate_resolutions,
    outdated,
    segment_sizes,
    select_resolutions,
)
from vysol_assets.catalog.revisions import listed_files, relist_files
from vysol_assets.catalog.sources import EVERY, Source, among, sources_by_id
from vysol_assets.catalog.worlds import World, read_world, update_world
from vysol_assets.errors import VysolError
from vysol_assets.knowledge.findings import retire_findings
from vysol_assets.knowledge.resolution import resolve_sources
from vysol_assets.knowledge.tables import FOLDER, Rows, as_tables, file_name, segment_of, write_table
from vysol_assets.records import Progress
from vysol_assets.world import files
from vysol_assets.world.integrity import damaged_files
from vysol_assets.world.reader import REVISION_GONE, WorldReader

_SOURCES_A_SEGMENT, _CHARACTERS_A_SEGMENT = 2000, 4_000_000
_MOST_SHARES = 16  # each takes a segment and a look at all that is due
_SMALL, _MOST_SMALL = 20_000, 16  # a segment's rows; and how many such there may be, since a reader opens them all


def unresolved(
    catalog: Catalog, world: World, damaged: Collection[str] = (), only: Condition = EVERY
) -> list[Resolution]:
    """A local extraction is waited for, as it may be another worker's. That of `llm` may rest for days."""
    there = files.stored_files(catalog.home.world(world.name), [FOLDER])
    lost = {segment for name, segment in _listed(catalog, world.name).items() if name not in there}
    with catalog.read() as db:
        states = select_resolutions(db, world.name, outdated(world.corrections.digest) | lying_in(lost), only).values()
    return [s for s in states if s.planned and s.source not in damaged and (world.is_paid or not s.is_waiting)]


def resolve_some(reader: WorldReader, world: World, damaged: set[str]) -> int:
    """Commit the rows of some sources. Returns how many those were."""
    retire_findings(reader.catalog, world.name)
    states = {state.source: state for state in unresolved(reader.catalog, world, damaged)[:_SOURCES_A_SEGMENT]}
    with closing(_segments(reader, world, states, damaged, spread=False)) as segments:
        return _commit(reader.catalog, world, states, next(segments, {}))


def resolve_shared(reader: WorldReader, damaged: set[str], progress: Progress, only: Condition = EVERY) -> int:
    """Hold no lock: this takes the world's only to commit, and runs share the work by the attempts that brought it.

    Returns how many sources it resolved. Those that change meanwhile are left for `resolve_some`.
    """
    catalog, name, done = reader.catalog, reader.world, 0
    due = [state.source for state in unresolved(catalog, read_world(catalog, name), damaged, only)]
    shares: dict[str, set[str]] = defaultdict(set)
    with catalog.read() as db:
        for source in sources_by_id(db, name, due):
            shares[source.attempt].add(source.id)

    def resolve(share: set[str]) -> None:
        nonlocal done
        with catalog.lock(f"graph:{name}"):
            retire_findings(catalog, name)
            world = read_world(catalog, name)
            states = {s.source: s for s in unresolved(catalog, world, damaged, only) if s.source in share}
        with closing(_segments(reader, world, states, damaged, spread=True)) as segments:
            for resolved in segments:
                with catalog.lock(f"graph:{name}"):
                    now = read_world(catalog, name)
                    is_alike = (now.corrections, now.grouping, now.graph) == (
                        world.corrections,
                        world.grouping,
                        world.graph,
                    )
                    same = {
                        s.source for s in unresolved(catalog, now) if is_alike and states.get(s.source, s)[:3] == s[:3]
                    }
                    done += _commit(catalog, world, states, {id: resolved[id] for id in resolved if id in same})
                progress(done, len(due))

    try:
        share_out(catalog, shares if len(shares) <= _MOST_SHARES else {name: set(due)}, resolve)
    except VysolError as error:
        if error.problem is not REVISION_GONE:
            raise
    return done


def stored_wordings(catalog: Catalog, world: str, sources: Sequence[Source]) -> list[str]:
    """The names and sentences of those of these sources that are resolved, each once. It takes no lock."""
    segments, found = defaultdict(list), dict[str, None]()
    with catalog.read() as db:
        for some in batched((source.id for source in sources), AT_ONCE):
            for state in select_resolutions(db, world, among(*some)).values():
                if state.is_current and state.segment:
                    segments[state.segment].append(state.source)
    for (segment, ids), (name, column) in product(segments.items(), (("things", "name"), ("facts", "text"))):
        if table := _read(catalog.home.world(world) / file_name(segment, name), ["source_id", column]):
            found |= dict.fromkeys(table.filter(pc.field("source_id").isin(ids))[column].to_pylist())
    return list(found)


def _segments(
    reader: WorldReader, world: World, states: Mapping[str, Resolution], damaged: set[str], *, spread: bool
) -> Generator[dict[str, Rows]]:
    """The rows of these sources, a segment's worth at a time."""
    with reader.catalog.read() as db:
        sources = [s for s in sources_by_id(db, world.name, states) if s.revision == states[s.id].revision]
    resolved, size = dict[str, Rows](), 0
    with closing(resolve_sources(reader, world, sources, spread=spread)) as results:
        for source, rows in results:
            if rows is None:
                damaged.add(source.id)
                continue
            resolved[source.id], size = rows, size + source.length
            if size > _CHARACTERS_A_SEGMENT or len(resolved) == _SOURCES_A_SEGMENT:
                yield resolved
                resolved, size = {}, 0
    yield from [resolved] if resolved else []


def _commit(catalog: Catalog, world: World, states: Mapping[str, Resolution], resolved: Mapping[str, Rows]) -> int:
    if resolved:
        made = [
            {name: getattr(states[source], name) for name in ("source", "revision", "edition")}
            | {"corrections": world.corrections.digest, "counts": rows.counts()}
            for source, rows in resolved.items()
        ]
        with catalog.lock(f"commit:{world.name}"):
            _write_segment(catalog, world.name, as_tables(resolved), made)
    return len(resolved)


def purge_tables(catalog: Catalog, world: str) -> int:
    """Leave no rows of a forgotten source, nor any that later ones have replaced. Hold the world's commit lock too.

    Returns how many files went.
    """
    folder, listed, stale = catalog.home.world(world), _listed(catalog, world), set()
    live = _live_sources(catalog, world, set(listed.values()))
    with files.changing_files(catalog, world) as change:
        change.announce(files.stored_files(folder, [FOLDER]) - listed.keys())  # newer than a restored catalog
    for name in listed:
        if segment := segment_of(name):
            table = _read(folder / name, ["source_id"])
            if table is None or set(pc.unique(table["source_id"]).to_pylist()) - live[segment]:
                stale.add(segment)
    return change.removed + sum(_write_segment(catalog, world, {}, [], [segment]) for segment in sorted(stale))


def damaged_tables(catalog: Catalog, world: str, which: Condition = EVERY) -> set[str]:
    """The damaged segments, of those that hold these sources."""
    with catalog.read() as db:
        states = select_resolutions(db, world, which).values()
    names = {file_name(state.segment or "", table) for state in states for table in state.counts or ()}
    listed = listed_files(catalog, world, below=f"{FOLDER}/") if which is EVERY else listed_files(catalog, world, names)
    return {segment_of(name) or "" for name in damaged_files(catalog, world, listed)}


def drop_damaged_tables(catalog: Catalog, world: str) -> bool:
    """So that their sources are resolved again. Hold the world's commit lock too. Returns whether there were any."""
    segments = damaged_tables(catalog, world)
    if going := [name for name, segment in _listed(catalog, world).items() if segment in segments]:
        with files.changing_files(catalog, world) as change:
            change.announce(going)
            with catalog.write() as db:
                relist_files(db, world, removed=going)
                outdate_resolutions(db, world, segments)
                update_world(db, world)
    return bool(going)


def _live_sources(catalog: Catalog, world: str, segments: Collection[str]) -> dict[str, set[str]]:
    """For each of these, the sources whose rows there are up to date."""
    live: dict[str, set[str]] = defaultdict(set)
    with catalog.read() as db:
        for state in select_resolutions(db, world, lying_in(segments)).values():
            if state.is_current and state.segment and state.counts:
                live[state.segment].add(state.source)
    return live


def _listed(catalog: Catalog, world: str) -> dict[str, str]:
    """The segment of each file."""
    return {name: segment_of(name) or "" for name in listed_files(catalog, world, below=f"{FOLDER}/")}


def _write_segment(
    catalog: Catalog,
    world: str,
    tables: Mapping[str, pa.Table],
    made: Collection[Mapping[str, Any]],
    absorbed: Iterable[str] = (),
) -> int:
    """A new segment with these tables and what is live of some old ones. Returns how many files went."""
    folder, segment = catalog.home.world(world), f"t{secrets.token_hex(8)}"
    with catalog.read() as db:
        sizes = segment_sizes(db, world)
        for some in batched((row["source"] for row in made), AT_ONCE):
            for state in select_resolutions(db, world, among(*some)).values():
                sizes[state.segment or ""] -= sum(state.counts.values()) if state.is_current and state.counts else 0
    small = [old for old, size in sizes.items() if 0 < size < _SMALL]
    moving, broken = {*absorbed, *(small if len(small) > _MOST_SMALL else ())}, set()
    replaced, listed = {row["source"] for row in made}, _listed(catalog, world)
    live = {old: held - replaced for old, held in _live_sources(catalog, world, moving).items() if sizes[old]}
    going = [name for name, old in listed.items() if old in moving or not sizes[old]]
    parts = defaultdict(list, {name: [table] for name, table in tables.items()})
    for name in (name for name in going if listed[name] in live):
        if (table := _read(folder / name)) is None:
            broken.add(listed[name])
        elif len(kept := table.filter(pc.field("source_id").isin(list(live[listed[name]])))):
            parts[name.split(".")[-2]].append(kept)
    with files.changing_files(catalog, world) as change:
        written = {file_name(segment, name): pa.concat_tables(held) for name, held in parts.items()}
        change.announce([*written, *going])
        for name, table in written.items():
            write_table(table, folder / name)
            files.sync(folder / name)
        if written:
            files.sync_folders(folder)
        added = [{"name": name, "sha256": files.file_sha256(folder / name), "shared": False} for name in written]
        with catalog.write() as db:
            relist_files(db, world, added, going)
            outdate_resolutions(db, world, broken)
            move_resolutions(db, world, moving, segment)
            keep_resolutions(db, world, [{**row, "segment": segment} for row in made])
            update_world(db, world)
    return change.removed


def _read(path: Path, columns: list[str] | None = None) -> pa.Table | None:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            return file.read(columns, use_threads=False)
    except (OSError, pa.ArrowException):
        return None
