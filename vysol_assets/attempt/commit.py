"""The commit: write an attempt's files, then make them visible in one catalog transaction."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import batched, count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vysol_assets.attempt import rows
from vysol_assets.attempt.ages import added_stretches
from vysol_assets.attempt.background import Background
from vysol_assets.attempt.identity import Outcome, Sighting, Verdict, judge
from vysol_assets.attempt.mender import mend_staged
from vysol_assets.attempt.moves import Moves
from vysol_assets.attempt.offspring import Offspring
from vysol_assets.attempt.parsed import parsed_version, read_infos, read_readings, read_text
from vysol_assets.attempt.preparation import Result, holding
from vysol_assets.attempt.record import Attempt, read_entries
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.sync import still_missing, withdraw_missing
from vysol_assets.attempt.table import Digest, read_table
from vysol_assets.attempt.twins import Succession, rekeyed
from vysol_assets.catalog.attempts import record_result
from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.episodes import select_episodes
from vysol_assets.catalog.places import write_places
from vysol_assets.catalog.revisions import insert_revisions, listed_files, relist_files
from vysol_assets.catalog.sources import last_book
from vysol_assets.catalog.worlds import World, check_name_is_free, find_world, read_world, update_world
from vysol_assets.errors import Problem, VysolError
from vysol_assets.settings.world import SplitterChoice
from vysol_assets.world import files
from vysol_assets.world.growth import fold_earlier
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import PARTS, Segment, SegmentWriter

TABLE_CHANGED = Problem(
    "table_changed",
    "The workspace on disk is not the one that passed its checks.",
    "Materialize parsed_sources and split_chunks again.",
)

_COPIES_AT_ONCE = 64


def commit_attempt(catalog: Catalog, key: str, gate: Callable[[], str]) -> Result:
    """Commit the table whose data version `gate` vouches for. A committed attempt is left as it is."""
    with holding(catalog, key) as attempt:
        if attempt.committed:
            result = {**attempt.results["commit"], "recorded": True}
        else:
            version = gate()
            with (
                catalog.lock(f"graph:{attempt.world}") if attempt.missed("synced") else nullcontext(),
                catalog.lock(f"commit:{attempt.world}"),
                WorldReader(catalog, attempt.world) as reader,
            ):
                result = _commit(reader, attempt, version) | {"recorded": False}
        attempt.workspace.remove()
    return result


def _commit(reader: WorldReader, attempt: Attempt, version: str) -> Result:
    catalog, workspace, split = reader.catalog, attempt.workspace, attempt.results.get("split", {})
    if split.get("version") != version or split["parsed_version"] != parsed_version(workspace):
        raise VysolError(TABLE_CHANGED, attempt=attempt.key)
    check_name_is_free(catalog, attempt.world)
    world = read_world(catalog, attempt.world)
    _check_settings(world, split)
    locked = {"splitter": split["settings"], "splitter_version": split["splitter_version"]}
    if attempt.settings.from_world:
        return _commit_offspring(reader, attempt, version, locked)
    entries = {entry.id: entry for entry in read_entries(catalog, attempt.key)}
    mended = mend_staged(catalog, world, workspace, list(entries.values()))
    standing, infos = Standing(catalog, world.name, entries.values()), list(read_infos(workspace))
    readings, synced = read_readings(workspace, entries, attempt.settings.parsing), attempt.missed("synced")
    moves = Moves(standing, attempt.sequence, attempt.settings, entries.values(), attempt.missed("twins") | synced)
    moves.find_edited(reader, infos, partial(read_text, workspace))
    verdict = judge(reader, standing, attempt.sequence, attempt.settings, infos, entries, readings)
    parsed = verdict.sightings[: len(infos)]
    stored = [sighting for sighting in parsed if sighting.stored]
    added = {s.source: added_stretches(reader, workspace, s.known, s.info, s.entry) for s in stored if s.known}

    with files.changing_files(catalog, world.name) as change:
        with _keeping_copies(catalog, attempt, change, parsed) as (copies, unsafe):
            revisions = {s.info.order: rows.revision_id(attempt, s.info) for s in stored}
            prefixes = {s.info.order: (s.parsed.key_prefix, s.info.key_prefix) for s in stored if s.parsed}
            segment = _write_segment(attempt, change, revisions, prefixes, version)
        succession = Succession(reader, change, verdict.numbering, verdict.orphans)
        files.sync_folders(change.folder)
        sightings = _with_twins_moved(verdict, succession)
        counts = Counter(sighting.outcome for sighting in sightings)
        new = sum(sighting.outcome is Outcome.ADDED for sighting in parsed)
        counts[Outcome.ADDED] = new + len(succession.heirs)
        result = {
            "version": version,
            **{outcome.value: counts[outcome] for outcome in Outcome},
            "chunks": sum(extent["chunk_count"] for extent in segment.extents.values()),
            "restored": len(mended.restored),
            "read_anew": len(mended.read_anew),
            "moved": len(moves.files),
        }
        missing = still_missing(synced)
        with catalog.write() as db:
            update_world(db, world.name, **(locked if stored else {}), **_choice(db, attempt))
            moves.record(db)
            books = last_book(db, world.name)
            relist_files(db, world.name, [*copies, *segment.files], unsafe)
            made = (rows.revision_row(attempt, s, added.get(s.source)) for s in stored)
            insert_revisions(db, world.name, (row | segment.extents[row["id"]] for row in made))
            succession.record(db, count(books + new + 1))
            moved = (replace(place, source=source) for place, source in verdict.moved)
            write_places(db, moved, (place for place, _ in verdict.moved))
            rows.record_sources(db, attempt, sightings, count(books + 1))
            rows.record_places(db, attempt, sightings, readings)
            result["withdrawn"] = len(withdraw_missing(db, world.name, attempt.sequence, missing, verdict.numbering))
            record_result(db, attempt.key, "commit", result, state="committed")
    with suppress(VysolError, OSError):  # the commit stands, and gc can free the same room
        fold_earlier(reader, {s.known.revision: s.source for s in stored if s.known and s.known.revision})
    return result


def _commit_offspring(reader: WorldReader, attempt: Attempt, version: str, locked: Mapping[str, Any]) -> Result:
    catalog = reader.catalog
    with files.changing_files(catalog, attempt.world) as change:
        offspring = Offspring(catalog, attempt, change)
        segment = _write_segment(attempt, change, offspring.revisions, offspring.prefixes, version)
        files.sync_folders(change.folder)
        with catalog.write() as db:
            update_world(db, attempt.world, **(locked if segment.extents else {}), **_choice(db, attempt))
            counts = offspring.record(db, segment)
            result = {"version": version, **{outcome.value: counts[outcome] for outcome in Outcome}}
            result["chunks"] = sum(extent["chunk_count"] for extent in segment.extents.values())
            record_result(db, attempt.key, "commit", result, state="committed")
    return result


def _check_settings(world: World, split: Result) -> None:
    """Another attempt may have locked the world since this one was split."""
    settings = world.splitter_for(SplitterChoice(**split["settings"]))
    if settings.model_dump() != split["settings"] or world.splitter_version not in (None, split["splitter_version"]):
        raise VysolError(TABLE_CHANGED, world=world.name)


def _choice(db: Transaction, attempt: Attempt) -> dict[str, Any]:
    """The world remembers what was asked, though no load may follow. What takes a rebuild is left to the load."""
    asked, world = attempt.settings.graph.given(), find_world(db, attempt.world)
    if select_episodes(db, world=attempt.world, order="any", limit=1):
        fixed = ("extractor", "ner_model", "embedder", "fast", "group_id", "group_per_path")
        asked = {name: value for name, value in asked.items() if name not in fixed}
    return {"graph": (world.graph.given() if world else {}) | asked}


def _with_twins_moved(verdict: Verdict, succession: Succession) -> list[Sighting]:
    """A twin that was not parsed is seen under the source that it now belongs to, if any."""
    moves: dict[tuple[Path, str], str | None] = {(place.path, place.source): None for place in verdict.orphans}
    moves |= {(place.path, place.source): source for place, source in verdict.moved}
    moves |= {(place.path, place.source): heir.id for heir in succession.heirs for place in heir.places}
    heirs = {(heir.places[0].path, heir.id) for heir in succession.heirs}
    sightings = []
    for seen in verdict.sightings:
        source = seen.source if seen.parsed else moves.get((seen.entry.path, seen.source), seen.source)
        if source and (seen.entry.path, source) in heirs:
            entry = seen.entry._replace(neighbours=None)  # as `Succession` leaves it
            sightings.append(replace(seen, entry=entry, source=source, outcome=Outcome.ADDED))
        elif source:
            sightings.append(seen if source == seen.source else replace(seen, source=source))
    return sightings


@contextmanager
def _keeping_copies(
    catalog: Catalog, attempt: Attempt, change: files.Change, sightings: Sequence[Sighting]
) -> Iterator[tuple[list[dict[str, Any]], set[str]]]:
    """Gives the rows of the copies, which are made meanwhile, and the names of older ones that hold a secret."""
    sources_in = Counter(sighting.entry.id for sighting in sightings)
    tainted = [sighting for sighting in sightings if sighting.info.file_has_secrets]
    unsafe = {files.copy_name(s.entry.sha256) for s in tainted}
    unsafe |= {files.copy_name(s.known.file_sha256) for s in tainted if s.known}  # an earlier state may hold it too
    # A copy of a file that also holds a forgotten source would bring that text back.
    barred = unsafe | {files.copy_name(s.entry.sha256) for s in sightings if s.outcome is Outcome.FORGOTTEN}
    wanted = {files.copy_name(s.entry.sha256): s.entry for s in sightings if s.stored}
    listed = listed_files(catalog, attempt.world, {*wanted, *unsafe})
    copies = {name: entry for name, entry in wanted.items() if name not in barred and name not in listed}
    unsafe &= listed.keys()
    change.announce([*copies, *unsafe])
    made = [{"name": name, "sha256": e.sha256, "shared": sources_in[e.id] > 1} for name, e in copies.items()]
    for name, entry in copies.items():  # in this thread: another could outlive a Ctrl-C, and the change's journal
        files.keep_copy(attempt.workspace.staged(entry.id), change.folder / name)

    def sync_all(names: Sequence[str]) -> None:
        for name in names:
            files.sync(change.folder / name)

    with ThreadPoolExecutor(8) as pool, ExitStack() as stack:  # the threads only wait for the disk
        stack.callback(pool.shutdown, cancel_futures=True)  # after a failure, the other copies are not waited for
        synced = [pool.submit(sync_all, some) for some in batched(copies, _COPIES_AT_ONCE)]
        yield made, unsafe
        for some in synced:
            some.result()


def _write_segment(
    attempt: Attempt,
    change: files.Change,
    stored: Mapping[int, str],
    prefixes: Mapping[int, tuple[str, str]],
    version: str,
) -> Segment:
    """By their order in the attempt: the revisions that are `stored`, and their keys as split and as kept."""
    last = max(stored, default=0) + 1
    revisions = pa.array(map(stored.get, range(last + 1)), pa.string())
    renamed = {order: pair for order, pair in prefixes.items() if pair[0] != pair[1]}
    digest = Digest()
    with SegmentWriter(change, attempt.key) as writer:
        for part in PARTS:
            with Background() as background:
                for batch in read_table(attempt.workspace, f"split_{part}"):
                    # The digest is of the very rows that are written, so no change can slip in after it.
                    digest.update(f"split_{part}", batch)
                    orders = batch.column("source_order").fill_null(0).to_numpy()
                    owner = revisions.take(np.clip(orders, 0, last))
                    labelled = batch.append_column("revision", owner)
                    if renamed and part == "chunks":
                        labelled = _with_keys(labelled, renamed)
                    background.run(
                        writer.write, part, labelled.filter(owner.is_valid()) if owner.null_count else labelled
                    )
        if digest.hexdigest() != version:
            raise VysolError(TABLE_CHANGED, attempt=attempt.key)
        return writer.finish()


def _with_keys(batch: pa.RecordBatch, renamed: Mapping[int, tuple[str, str]]) -> pa.RecordBatch:
    """Which source a conversation is, and so its name, is settled only here, under the lock."""
    pairs = zip(batch.column("key").to_pylist(), batch.column("source_order").to_pylist(), strict=True)
    keys = [rekeyed(key, *renamed[order]) if order in renamed else key for key, order in pairs]
    return batch.set_column(batch.schema.get_field_index("key"), "key", pa.array(keys, pa.string()))
