"""The commit: write an attempt's files, then make them visible in one catalog transaction."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import batched, count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from vysol_assets.attempt.background import Background
from vysol_assets.attempt.parsed import parsed_version, read_infos
from vysol_assets.attempt.table import Digest, read_table
from vysol_assets.errors import Problem, VysolError
from vysol_assets.model import Grouping
from vysol_assets.settings.splitter import SplitterChoice
from vysol_assets.world import attempts, files, schema
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.identity import Outcome, Sighting, judge, known_sources
from vysol_assets.world.preparation import Result, holding
from vysol_assets.world.segments import PARTS, Part, PartWriter
from vysol_assets.world.worlds import World, check_name_is_free, read_world, update_world

TABLE_CHANGED = Problem(
    "table_changed",
    "The workspace on disk is not the one that passed its checks.",
    "Materialize parsed_sources and split_chunks again.",
)

_ROWS_AT_ONCE = 2000
_COPIES_AT_ONCE = 64

type _Extents = dict[Part, dict[str, tuple[int, int]]]


def commit_attempt(catalog: Catalog, key: str, gate: Callable[[], str]) -> Result:
    """Commit the table whose data version `gate` vouches for. A committed attempt is left as it is."""
    with holding(catalog, key) as attempt:
        if attempt.committed:
            result = {**attempt.results["commit"], "recorded": True}
        else:
            version = gate()
            with catalog.lock(f"commit:{attempt.world}"):
                result = _commit(catalog, attempt, version) | {"recorded": False}
        attempt.workspace.remove()
    return result


def _commit(catalog: Catalog, attempt: Attempt, version: str) -> Result:
    split = attempt.results.get("split", {})
    if split.get("version") != version or split["parsed_version"] != parsed_version(attempt.workspace):
        raise VysolError(TABLE_CHANGED, attempt=attempt.key)
    check_name_is_free(catalog, attempt.world)
    world = read_world(catalog, attempt.world)
    _check_settings(world, split)
    entries = {entry.id: entry for entry in attempts.read_entries(catalog, attempt.key)}
    with catalog.read() as db:
        known = known_sources(db, world.name)
    infos = list(read_infos(attempt.workspace))
    sightings = judge(world.name, attempt.sequence, attempt.settings.revive, infos, entries, known)
    stored = [sighting for sighting in sightings if sighting.stored]

    with files.changing_files(catalog, world.name) as folder:
        file_rows, extents = _write_files(catalog, attempt, folder, sightings, version)
        counts = Counter(sighting.outcome for sighting in sightings)
        result = {
            "version": version,
            **{outcome.value: counts[outcome] for outcome in Outcome},
            "chunks": sum(rows for _, rows in extents["chunks"].values()),
        }
        with catalog.write() as db:
            locked = {"splitter": split["settings"], "splitter_version": split["splitter_version"]}
            update_world(db, world.name, **locked if stored else {})
            _insert(db, schema.files, file_rows)
            _insert(db, schema.revisions, (_revision_row(attempt, sighting, extents) for sighting in stored))
            books = count(len(known) + 1)
            for some in batched(sightings, _ROWS_AT_ONCE):
                _record_sources(db, attempt, some, books)
            attempts.record_result(db, attempt.key, "commit", result, state="committed")
    return result


def _check_settings(world: World, split: Result) -> None:
    """Another attempt may have locked the world since this one was split."""
    settings = world.splitter_for(SplitterChoice(**split["settings"]))
    if settings.model_dump() != split["settings"] or world.splitter_version not in (None, split["splitter_version"]):
        raise VysolError(TABLE_CHANGED, world=world.name)


def _revision_id(attempt: Attempt, sighting: Sighting) -> str:
    return f"{attempt.key}.{sighting.info.order}"


def _write_files(
    catalog: Catalog, attempt: Attempt, folder: Path, sightings: Sequence[Sighting], version: str
) -> tuple[list[dict[str, Any]], _Extents]:
    listed = files.listed_files(catalog, attempt.world)
    sources_in = Counter(sighting.entry.id for sighting in sightings)
    # A copy of a file that also holds a forgotten source would bring that text back.
    tainted = {sighting.entry.id for sighting in sightings if sighting.outcome is Outcome.FORGOTTEN}
    copies = {
        files.copy_name(sighting.entry.sha256): sighting.entry
        for sighting in sightings
        if sighting.stored and sighting.entry.id not in tainted and files.copy_name(sighting.entry.sha256) not in listed
    }
    rows = [
        {"name": name, "sha256": entry.sha256, "shared": sources_in[entry.id] > 1} for name, entry in copies.items()
    ]
    revisions = pa.array([None, *(_revision_id(attempt, s) if s.stored else None for s in sightings)], pa.string())
    extents: _Extents = {}
    digest = Digest()
    with ThreadPoolExecutor(8) as pool, ExitStack() as stack:  # the threads only wait for the disk
        stack.callback(pool.shutdown, cancel_futures=True)  # after a failure, the other copies are not waited for
        copied = [
            pool.submit(
                files.keep_copies, ((attempt.workspace.staged(entry.id), folder / name) for name, entry in some)
            )
            for some in batched(copies.items(), _COPIES_AT_ONCE)
        ]
        for part in PARTS:
            with PartWriter(folder, part, attempt.key) as writer:
                with Background() as background:
                    for batch in read_table(attempt.workspace, f"split_{part}"):
                        # The digest is of the very rows that are written, so no change can slip in after it.
                        digest.update(f"split_{part}", batch)
                        orders = batch.column("source_order").fill_null(0).to_numpy()
                        owner = revisions.take(np.clip(orders, 0, len(sightings)))
                        labelled = batch.append_column("revision", owner)
                        background.run(
                            writer.write, labelled.filter(owner.is_valid()) if owner.null_count else labelled
                        )
                extents[part] = writer.extents()
                if extents[part]:
                    rows.append({"name": writer.name, "sha256": writer.finish(), "shared": False})
            if not extents[part]:
                (folder / writer.name).unlink()
        for copy in copied:
            copy.result()
    if digest.hexdigest() != version:
        raise VysolError(TABLE_CHANGED, attempt=attempt.key)
    files.sync_folders(folder)
    return [row | {"world": attempt.world} for row in rows], extents


def _revision_row(attempt: Attempt, sighting: Sighting, extents: _Extents) -> dict[str, Any]:
    info, revision = sighting.info, _revision_id(attempt, sighting)
    kept = (
        "source_type",
        "layout",
        "position",
        "sha256",
        "fingerprint",
        "length",
        "secondary",
        "message_count",
        "omitted",
    )
    first_chunk, chunk_count = extents["chunks"][revision]
    first_span, span_count = extents["spans"].get(revision, (0, 0))
    return {name: getattr(info, name) for name in kept} | {
        "id": revision,
        "world": attempt.world,
        "source": sighting.source,
        "attempt": attempt.key,
        "parser_version": attempt.results["parse"]["parser_version"],
        "file_sha256": sighting.entry.sha256,
        "segment": attempt.key,
        "first_chunk": first_chunk,
        "chunk_count": chunk_count,
        "first_span": first_span,
        "span_count": span_count,
    }


def _record_sources(db: sa.Connection, attempt: Attempt, sightings: Sequence[Sighting], books: Iterator[int]) -> None:
    new: list[dict[str, Any]] = []
    changed: list[dict[str, Any]] = []
    for sighting in sightings:
        if sighting.outcome is Outcome.ADDED:
            modified = datetime.fromtimestamp(sighting.entry.modified, UTC)
            first = {"id": sighting.source, "book_number": next(books), "first_modified": modified}
            new.append(_source_row(attempt, sighting) | first | {"world": attempt.world, "planned": False})
        elif sighting.outcome in (Outcome.REVISED, Outcome.UNCHANGED):
            row = _source_row(attempt, sighting)
            before = sighting.known._asdict() if sighting.known else {}
            same = all(before.get(name) == value for name, value in row.items() if name != "sequence")
            changed.append(row | {"which": sighting.source, "same": same})
    _insert(db, schema.sources, new)
    if changed:
        update = schema.sources.update().where(schema.sources.c.id == sa.bindparam("which"))
        db.execute(update.values(planned=schema.sources.c.planned & sa.bindparam("same", type_=sa.Boolean)), changed)
    seen = (
        {
            "attempt": attempt.key,
            "source_order": s.info.order,
            "source": s.source,
            "entry": s.entry.id,
            "outcome": s.outcome.value,
        }
        for s in sightings
    )
    _insert(db, schema.sightings, seen)


def _source_row(attempt: Attempt, sighting: Sighting) -> dict[str, Any]:
    known, info = sighting.known, sighting.info
    flags = attempt.settings.grouping.as_grouping().over(Grouping(**known.grouping_flags) if known else Grouping())
    kept = None if sighting.stored else known
    return {
        "sequence": max(attempt.sequence, known.sequence if known else 0),
        "revision": kept.revision if kept else _revision_id(attempt, sighting),
        "name": info.name,
        "path": kept.path if kept else sighting.entry.path,
        "grouping": info.grouping,
        "grouping_flags": asdict(flags),
        "research": info.research,
    }


def _insert(db: sa.Connection, table: sa.Table, rows: Iterable[dict[str, Any]]) -> None:
    for some in batched(rows, _ROWS_AT_ONCE):
        db.execute(table.insert(), some)
