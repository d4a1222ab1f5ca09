"""The steps before the commit: parse, split and check. They write only to the attempt's workspace and its record.

For an attempt that is already committed, each returns what it recorded at the time.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from vysol_assets.attempt import checks
from vysol_assets.attempt.moves import Moves
from vysol_assets.attempt.offspring import copy_texts
from vysol_assets.attempt.parsed import FileReading, ParsedWriter, SourceInfo, parsed_version, read_sources
from vysol_assets.attempt.parser import PARSER_VERSION, is_slow, may_hold_sessions, parse_file
from vysol_assets.attempt.pool import ParserPool, Task, parse_within_limits
from vysol_assets.attempt.record import NEVER_STAGED, Attempt, entry_row, read_attempt, read_entries
from vysol_assets.attempt.standing import Standing, contested_files
from vysol_assets.attempt.table import NO_TABLE, write_table
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.attempts import read_manifest, record_result, update_entries
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import Kind, VysolError, about_file, as_text
from vysol_assets.records import Chunk, ParsedSource, Progress, Span, no_progress
from vysol_assets.settings.world import AttemptSettings, SplitterChoice
from vysol_assets.splitting import SPLITTER_VERSION, split_source, stored_spans

type Result = dict[str, Any]
type CheckName = Literal["chunk_ordering", "offset_continuity"]


@contextmanager
def holding(catalog: Catalog, key: str) -> Iterator[Attempt]:
    """The attempt as it stands, with no other run or sweep working on it."""
    with catalog.lock(f"attempt:{key}"):
        attempt = read_attempt(catalog, key)
        if attempt.state == "staging":
            raise VysolError(NEVER_STAGED)
        yield attempt


def parse_attempt(catalog: Catalog, key: str, progress: Progress = no_progress) -> Result:
    with holding(catalog, key) as attempt:
        return _once(catalog, attempt, "parse", lambda: _parse(catalog, attempt, progress))


def split_attempt(
    catalog: Catalog, key: str, asked: SplitterChoice | None = None, progress: Progress = no_progress
) -> Result:
    with holding(catalog, key) as attempt:
        choice = asked.over(attempt.settings.splitter) if asked else attempt.settings.splitter
        return _once(catalog, attempt, "split", lambda: _split(catalog, attempt, choice, progress))


def check_attempt(catalog: Catalog, key: str, name: CheckName) -> Result:
    """The faults that a check finds, by kind: none if it passes."""
    with holding(catalog, key) as attempt:

        def check() -> Result:
            if "split" not in attempt.results:
                raise VysolError(NO_TABLE, attempt=key)
            if name == "chunk_ordering":
                return {"faults": dict(checks.ordering_faults(attempt.workspace))}
            overlap = attempt.results["split"]["settings"]["overlap"]
            return {"faults": dict(checks.continuity_faults(attempt.workspace, overlap))}

        return _once(catalog, attempt, name, check)


def _once(catalog: Catalog, attempt: Attempt, step: str, work: Callable[[], Result]) -> Result:
    if attempt.committed:
        return {**attempt.results.get(step, {}), "recorded": True}
    result = work()
    with catalog.write() as db:
        record_result(db, attempt.key, step, result, state="staged")
    return result | {"recorded": False}


def _parse(catalog: Catalog, attempt: Attempt, progress: Progress) -> Result:
    manifest = read_manifest(catalog, attempt.key)
    was_refused = {row.id for row in manifest if row.error_code}
    changes: list[tuple[int, dict[str, Any]]] = []
    entries, refused = [], len(manifest)

    def note(entry: Entry, notices: Sequence[str], error: VysolError | None) -> None:
        nonlocal refused
        if error:
            changes.append((entry.id, {"error_code": error.code, "error": as_text(error.explain())}))
            return
        refused -= 1
        if notices or entry.id in was_refused:
            kept = [as_text(notice) for notice in notices] or None
            changes.append((entry.id, {"error_code": None, "error": None, "notices": kept}))

    try:
        for entry in read_entries(catalog, attempt.key):
            try:
                entries.append(_restaged(attempt, entry, changes))
            except VysolError as error:
                note(entry, (), error)
                _raise_unless_skipped(error, entry, attempt.settings)
        contested = contested_files(catalog, attempt.world, attempt.sequence, entries)
        standing = Standing(catalog, attempt.world, entries)
        Moves(standing, attempt.sequence, attempt.settings, entries, attempt.missed("twins"))  # spares parsing those
        if attempt.settings.from_world:
            writer = copy_texts(catalog, attempt.world, attempt.settings.from_world, attempt.workspace, progress)
        else:
            writer = parse_entries(attempt.workspace, standing, entries, attempt.settings, note, contested, progress)
    finally:
        with catalog.write() as db:
            update_entries(db, attempt.key, changes)
    return {
        "version": parsed_version(attempt.workspace),
        "parser_version": PARSER_VERSION,
        "files": len(manifest),
        "files_skipped": refused,
        "files_as_committed": sum(not reading.parsed for reading in writer.readings.values()),
        "sources": writer.sources,
        "characters": writer.characters,
        "omitted": dict(writer.omitted),
    }


def parse_entries(
    workspace: Workspace,
    standing: Standing,
    entries: Sequence[Entry],
    settings: AttemptSettings,
    note: Callable[[Entry, Sequence[str], VysolError | None], None],
    contested: Collection[Path] = (),
    progress: Progress = no_progress,
) -> ParsedWriter:
    """Parse the staged files that are not as committed. `note` gets each file's notices, or why it was refused."""
    readings = {entry.id: standing.reading_for(entry, settings, contested=entry.path in contested) for entry in entries}
    with_tools = standing.sessions_with_tools()

    def task(entry: Entry) -> Task:
        own = readings[entry.id].settings(settings.parsing)
        return Task(workspace.staged(entry.id), entry.path, own, entry.neighbours)

    def parse(entry: Entry, notify: Callable[[str], None]) -> Iterator[ParsedSource]:
        content, origin, own, neighbours = task(entry)
        if entry.id in slow and entry.id not in ahead:
            return parse_within_limits(task(entry), notify)
        return parse_file(content, origin, own, notify, neighbours)

    def must_keep_tools(entry: Entry) -> bool:
        """Or a later copy of a session would withdraw the tool text that was asked for."""
        reading = readings[entry.id]
        if not with_tools or not may_hold_sessions(entry.path) or "include_tools" in reading.flags | reading.parsing:
            return False
        return any(source.session and source.session.key in with_tools for source in parse(entry, lambda notice: None))

    slow = {e.id: e for e in entries if readings[e.id].parsed and is_slow(workspace.staged(e.id), e.path)}
    # The settings for a packed session are known only once it has been looked into.
    ahead = {e.id: task(e) for e in slow.values() if not (with_tools and may_hold_sessions(e.path))}
    with ParsedWriter(workspace) as writer, ParserPool(workspace.root, ahead) as pool:
        for done, entry in enumerate(entries, 1):
            notices: list[str] = []
            try:
                if readings[entry.id].parsed:
                    if must_keep_tools(entry):
                        flags = readings[entry.id].flags | {"include_tools": True}
                        readings[entry.id] = FileReading.of(flags, settings.parsing)
                    writer.add_file(entry, pool.parsed(entry.id, notices.append) or parse(entry, notices.append))
            except VysolError as error:
                if settings.force or not standing.is_as_committed(entry, readings[entry.id]):
                    note(entry, (), error)
                    _raise_unless_skipped(error, entry, settings)
                    continue
                readings[entry.id] = readings[entry.id]._replace(parsed=False)
                notices = [f"It stays as it was committed, since it can no longer be read. {error.explain()}"]
            writer.readings[entry.id] = readings[entry.id]
            note(entry, notices, None)
            progress(done, len(entries))
    return writer


def _raise_unless_skipped(error: VysolError, entry: Entry, settings: AttemptSettings) -> None:
    if not settings.skip_bad or error.problem.kind is not Kind.INPUT:
        raise about_file(error, entry.path, entry=entry.id) from None


def _restaged(attempt: Attempt, entry: Entry, changes: list[tuple[int, dict[str, Any]]]) -> Entry:
    """The entry, copied anew from its manifest if the workspace was swept or damaged."""
    if attempt.workspace.holds(entry):
        return entry
    entry = attempt.workspace.stage(entry.id, entry.path, attempt.settings.parsing, named=entry.named)
    changes.append((entry.id, entry_row(entry)))
    return entry


def _split(catalog: Catalog, attempt: Attempt, choice: SplitterChoice, progress: Progress) -> Result:
    world = read_world(catalog, attempt.world)
    settings = world.splitter_for(choice)
    splitter_version = world.splitter_version or SPLITTER_VERSION
    parsed = parsed_version(attempt.workspace)
    total = attempt.results.get("parse", {}).get("sources", 0)
    counts: list[int] = []

    def split_each() -> Iterator[tuple[SourceInfo, Sequence[Chunk], Sequence[Span]]]:
        for info, source in read_sources(attempt.workspace):
            chunks, headings = split_source(source, settings, info.key_prefix, splitter_version)
            counts.append(len(chunks))
            yield info, chunks, stored_spans(source, headings)
            del source, chunks, headings  # before the next is read
            progress(info.order, total)

    return {
        "version": write_table(attempt.workspace, split_each(), splitter_version),
        "parsed_version": parsed,
        "settings": settings.model_dump(),
        "splitter_version": splitter_version,
        "sources": len(counts),
        "chunks": sum(counts),
        "chunks_by_source": counts,
    }
