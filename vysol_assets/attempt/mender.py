"""Writing damaged Parquet files again, from what can still be read of them, from the copies or from the originals."""

import os
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from vysol_assets.attempt.parsed import FileReading, fingerprint
from vysol_assets.attempt.parser import PARSER_VERSION
from vysol_assets.attempt.pool import Task, parse_within_limits
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.holds import UNHELD, WAITING, set_hold
from vysol_assets.catalog.places import Place, all_places, write_places
from vysol_assets.catalog.revisions import copy_revision, listed_files, move_revisions, relist_files, segments_by_path
from vysol_assets.catalog.sources import Source, among, update_sources
from vysol_assets.catalog.worlds import World, update_world
from vysol_assets.errors import VysolError
from vysol_assets.records import Neighbours, ParsedSource, own_labels, text_sha256
from vysol_assets.splitting import SPLITTER_VERSION, split_source, stored_spans
from vysol_assets.world import files
from vysol_assets.world.files import file_sha256
from vysol_assets.world.integrity import damaged_files, is_lossless
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import PARTS, Rows, segment_name, write_segment


@dataclass(slots=True)
class Mended:
    """The names of sources."""

    restored: list[str] = field(default_factory=list)  # with the very text that they had
    read_anew: list[str] = field(default_factory=list)  # as a new revision, since that text was not to be had


def mend_world(catalog: Catalog, world: World, ending: str = "") -> Mended:
    """Mend the files whose names have that ending. Hold the world's commit lock."""
    listed = listed_files(catalog, world.name)
    kept = (name for name in listed if name.endswith(ending) and not name.startswith("tables/"))  # those are derived
    damaged = damaged_files(catalog, world.name, {name: listed[name] for name in kept})
    if not damaged:
        return Mended()
    standing = Standing(catalog, world.name)
    # A file that has become a link is no longer the one that the user named.
    originals = {
        path: path for path in {place.path for place in all_places(catalog, world.name)} if path == path.resolve()
    }
    mended = _mend(catalog, world, standing, damaged, originals)
    _mend_copies(catalog, standing, damaged, originals)
    return mended


def mend_staged(catalog: Catalog, world: World, workspace: Workspace, entries: Sequence[Entry]) -> Mended:
    """Mend the segments that hold the sources of an attempt's files. Hold the world's commit lock."""

    staged = {entry.path: entry for entry in entries}
    held = segments_by_path(catalog, world.name, staged)
    names = {segment_name(part, row.segment) for row in held for part in PARTS}
    if not (damaged := damaged_files(catalog, world.name, listed_files(catalog, world.name, names))):
        return Mended()
    originals = {row.path: workspace.staged(staged[row.path].id) for row in held}
    return _mend(catalog, world, Standing(catalog, world.name), damaged, originals)


def _mend(
    catalog: Catalog, world: World, standing: Standing, damaged: Collection[str], originals: Mapping[Path, Path]
) -> Mended:
    segments = {Path(name).stem for name in damaged if name.endswith(".parquet")}
    with WorldReader(catalog, world.name) as reader, files.changing_files(catalog, world.name) as change:
        mender = _Mender(reader, world, standing, [s for s in reader.sources() if s.segment in segments], damaged)
        segment = write_segment(change, mender.rows(originals))
        files.sync_folders(change.folder)
        # A damaged file stays for as long as it may hold the only copy of a source.
        going = [segment_name(p, s) for s in segments - {s.segment for s in mender.wanted.values()} for p in PARTS]
        change.announce(going)
        with catalog.write() as db:
            relist_files(db, world.name, segment.files, going)
            mender.record(db, segment.extents)
            update_world(db, world.name)
    return mender.mended


class _Mender:
    def __init__(
        self, reader: WorldReader, world: World, standing: Standing, wanted: Sequence[Source], damaged: Collection[str]
    ) -> None:
        self._reader, self._world, self._standing, self._damaged = reader, world, standing, damaged
        self._limits = reader.catalog.home.config().world(world.name).parsing.limits()
        self.wanted = {source.id: source for source in wanted}
        self._places = [place for place in standing.load("source", self.wanted) if not place.forgotten]
        self._moved: list[str] = []  # revisions that are as they were
        self._new: list[tuple[Source, dict[str, Any]]] = []
        self.mended = Mended()

    def rows(self, originals: Mapping[Path, Path]) -> Iterator[Rows]:
        reader = self._reader
        for source in list(self.wanted.values()):
            if is_lossless(reader, source):
                self._moved.append(self.wanted.pop(source.id).revision)
                self.mended.restored.append(source.name)
                yield source.revision, reader.chunks(source), reader.spans(source)
        folder, hash_of = reader.catalog.home.world(reader.world), cache(_sha256_if_readable)

        def copy(place: Place) -> Path | None:
            name = files.copy_name(self.wanted[place.source].file_sha256)
            return None if name in self._damaged or place.path != self.wanted[place.source].path else folder / name

        for exact in (True, False):
            for content_of in (copy, lambda place: originals.get(place.path)):
                yield from self._from_files(content_of, hash_of, exact=exact)

    def _from_files(
        self, content_of: Callable[[Place], Path | None], hash_of: Callable[[Path], str], *, exact: bool
    ) -> Iterator[Rows]:
        """Each file is parsed once, however many sources it holds."""
        by_file: dict[tuple[Path, Path], list[Place]] = defaultdict(list)
        for place in self._places:
            is_due = place.source in self.wanted and (exact or place.path == self.wanted[place.source].path)
            if is_due and (content := content_of(place)) and hash_of(content):
                by_file[content, place.path].append(place)
        for (content, path), held in by_file.items():
            sha256 = hash_of(content)
            keyed: dict[object, list[str]] = defaultdict(list)
            for place in (place for place in held if place.source in self.wanted):
                keyed[self.wanted[place.source].sha256 if exact else self._key(place, sha256)].append(place.source)
            settings = FileReading({}, held[0].parsing).settings(self._limits)
            neighbours = held[0].neighbours or (None if path.exists() else Neighbours())
            with suppress(VysolError):  # another file may serve
                for parsed in parse_within_limits(Task(content, path, settings, neighbours), lambda notice: None):
                    key = (
                        text_sha256(parsed.text) if exact else parsed.session.key if parsed.session else parsed.position
                    )
                    for source in filter(self.wanted.__contains__, keyed[key]):
                        yield self._taken(self.wanted[source], parsed, sha256, int(content.stat().st_mtime))

    def _key(self, place: Place, sha256: str) -> object:
        """What finds a source in its file, whatever its text is now. In a changed file, a position says little."""
        if self._standing.is_session(place.source):
            return re.sub(r"~\d+$", "", self.wanted[place.source].name)
        return place.position if sha256 == place.file_sha256 or len(self._standing.at(place.path)) == 1 else None

    def _taken(self, source: Source, parsed: ParsedSource, file: str, modified: int) -> Rows:
        world, sha256, revision = self._world, text_sha256(parsed.text), source.revision
        assert world.splitter
        prefix = replace(source, source_type=parsed.source_type, layout=parsed.layout).key_prefix
        chunks, headings = split_source(parsed, world.splitter, prefix, world.splitter_version or SPLITTER_VERSION)
        if fingerprint(parsed, sha256) == self._standing[source.id].fingerprint:
            self._moved.append(revision)
        else:
            revision = f"{source.attempt}.{secrets.token_hex(6)}"
            row = {name: getattr(parsed, name) for name in ("source_type", "layout", "secondary", "message_count")}
            row |= {"id": revision, "sha256": sha256, "fingerprint": fingerprint(parsed, sha256)}
            row["labels"] = own_labels(parsed.spans)
            if sha256 != source.sha256:
                row |= {"length": len(parsed.text), "omitted": dict(parsed.omitted), "file_sha256": file}
                # Which lines are new can no longer be told, so all have the latest time that any may have.
                times = [*(time for *_, time in source.added), *([modified] if file != source.file_sha256 else [])]
                is_timed = any(span.time for span in parsed.spans)
                row["added"] = [(0, len(parsed.text), max(times))] if times and not is_timed else None
            self._new.append((source, row | {"parser_version": PARSER_VERSION}))
        (self.mended.restored if sha256 == source.sha256 else self.mended.read_anew).append(source.name)
        del self.wanted[source.id]
        return revision, chunks, stored_spans(parsed, headings)

    def record(self, db: Transaction, extents: Mapping[str, Mapping[str, Any]]) -> None:
        move_revisions(db, {revision: extents[revision] for revision in self._moved})
        for source, row in self._new:
            copy_revision(db, source.revision, {**row, **extents[row["id"]]})
            update_sources(db, self._world.name, among(source.id), revision=row["id"], planned=False)
            if "file_sha256" in row:
                set_hold(db, self._world.name, UNHELD & among(source.id), WAITING)
                held = [place for place in self._places if place.source == source.id]
                own = {"file_sha256": row["file_sha256"], "parser_version": PARSER_VERSION}
                write_places(db, [replace(place, **own) for place in held if place.path == source.path], held)


def _mend_copies(
    catalog: Catalog, standing: Standing, damaged: Collection[str], originals: Mapping[Path, Path]
) -> None:
    """A copy whose original is gone is given up, unless it may hold the only text of a source."""
    world, listed = standing.world, listed_files(catalog, standing.world)
    with WorldReader(catalog, world) as reader, files.changing_files(catalog, world) as change:
        for name in (name for name in damaged if name.startswith("copies/")):
            same = (p.path for p in standing.load("file_sha256", [listed[name]]) if p.path in originals)
            if original := next((path for path in same if _sha256_if_readable(path) == listed[name]), None):
                (change.folder / name).unlink(missing_ok=True)
                shutil.copyfile(original, change.folder / name)
                files.sync(change.folder / name)
            elif all(is_lossless(reader, s) for s in reader.sources() if s.file_sha256 == listed[name]):
                change.announce([name])
                with catalog.write() as db:
                    relist_files(db, world, removed=[name])


def _sha256_if_readable(path: Path) -> str:
    try:
        return file_sha256(path) if os.path.isfile(path) else ""
    except OSError:
        return ""
