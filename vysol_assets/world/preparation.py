"""The steps before the commit: parse, split and check. They write only to the attempt's workspace and its record.

For an attempt that is already committed, each returns what it recorded at the time.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal

from vysol_assets.attempt import checks
from vysol_assets.attempt.parsed import ParsedWriter, SourceInfo, parsed_version, read_sources
from vysol_assets.attempt.pool import ParserPool
from vysol_assets.attempt.table import NO_TABLE, write_table
from vysol_assets.attempt.workspace import Entry
from vysol_assets.errors import Kind, VysolError
from vysol_assets.model import Chunk, Span
from vysol_assets.naming import about_file, as_text
from vysol_assets.parsing import PARSER_VERSION, is_slow, parse_file
from vysol_assets.progress import Progress, no_progress
from vysol_assets.settings.splitter import SplitterChoice
from vysol_assets.splitting import SPLITTER_VERSION, split_source
from vysol_assets.world import attempts
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.worlds import read_world

type Result = dict[str, Any]
type CheckName = Literal["chunk_ordering", "offset_continuity"]


@contextmanager
def holding(catalog: Catalog, key: str) -> Iterator[Attempt]:
    """The attempt as it stands, with no other run or sweep working on it."""
    with catalog.lock(f"attempt:{key}"):
        attempt = attempts.read_attempt(catalog, key)
        if attempt.state == "staging":
            raise VysolError(attempts.NEVER_STAGED)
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
        attempts.record_result(db, attempt.key, step, result, state="staged")
    return result | {"recorded": False}


def _parse(catalog: Catalog, attempt: Attempt, progress: Progress) -> Result:
    workspace, settings = attempt.workspace, attempt.settings
    manifest = attempts.read_manifest(catalog, attempt.key)
    entries = [Entry(row.id, row.path, row.size, row.modified, row.sha256) for row in manifest if row.sha256]
    was_refused = {row.id for row in manifest if row.error_code}
    changes: list[tuple[int, dict[str, Any]]] = []
    refused = len(manifest) - len(entries)
    try:
        slow = []
        for place, entry in enumerate(entries):
            if is_slow(entry.path):
                with suppress(VysolError):  # it is raised again in the file's turn
                    entries[place] = _restaged(attempt, entry, changes)
                    slow.append(entries[place])
        with ParsedWriter(workspace) as writer, ParserPool(workspace, slow, settings.parsing) as pool:
            for done, entry in enumerate(entries, 1):
                notices: list[str] = []
                try:
                    entry = _restaged(attempt, entry, changes)
                    sources = pool.parsed(entry, notices.append) or parse_file(
                        workspace.staged(entry.id), entry.path, settings.parsing, notices.append
                    )
                    writer.add_file(entry, sources)
                except VysolError as error:
                    changes.append((entry.id, {"error_code": error.code, "error": as_text(error.explain())}))
                    if not settings.skip_bad or error.problem.kind is not Kind.INPUT:
                        raise about_file(error, entry.path, entry=entry.id) from None
                    refused += 1
                else:
                    if notices or entry.id in was_refused:
                        kept = [as_text(notice) for notice in notices] or None
                        changes.append((entry.id, {"error_code": None, "error": None, "notices": kept}))
                progress(done, len(entries))
    finally:
        with catalog.write() as db:
            attempts.update_entries(db, attempt.key, changes)
    return {
        "version": parsed_version(workspace),
        "parser_version": PARSER_VERSION,
        "files": len(manifest),
        "files_skipped": refused,
        "sources": writer.sources,
        "characters": writer.characters,
        "omitted": dict(writer.omitted),
    }


def _restaged(attempt: Attempt, entry: Entry, changes: list[tuple[int, dict[str, Any]]]) -> Entry:
    """The entry, copied anew from its manifest if the workspace was swept or damaged."""
    if attempt.workspace.holds(entry):
        return entry
    entry = attempt.workspace.stage(entry.id, entry.path, attempt.settings.parsing)
    changes.append((entry.id, attempts.entry_row(entry)))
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
            yield info, chunks, [*headings, *(span for span in source.spans if span.kind != "heading")]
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
