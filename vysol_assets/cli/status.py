"""`vysol status`: worlds, attempts, and the names behind the ids in Dagster's logs."""

import argparse
from typing import Any

from vysol_assets.attempt.parser import improved_in
from vysol_assets.attempt.record import Attempt, list_attempts, read_attempt
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import count_extracted_by_older, count_states, select_episodes
from vysol_assets.catalog.places import count_read_by_older
from vysol_assets.catalog.sources import source_counts, source_names
from vysol_assets.catalog.watched import waiting_rows
from vysol_assets.catalog.worlds import World, read_world, require_home, require_world, used_world_names
from vysol_assets.cli.arguments import add_json, add_world
from vysol_assets.cli.labels import remarks, spelled
from vysol_assets.cli.reports import describe_held
from vysol_assets.cli.terminal import Terminal, counted, one_line, shown, table
from vysol_assets.errors import VysolError, as_text
from vysol_assets.extractors.versions import EXTRACTOR_VERSIONS
from vysol_assets.inbox.aside import hindrances, set_aside
from vysol_assets.models.llm.problems import OF_ONE_REQUEST
from vysol_assets.registry.groups import world_group
from vysol_assets.runtime.outcome import held_back, summary
from vysol_assets.settings.home import Home

_RECENT_ATTEMPTS = 5
_MOST_LISTED = 20
_FAILED = "{source}, chunk {chunk_number}, characters {start_offset} to {end_offset}: {error_code}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser, every=True)
    add_json(parser)
    parser.add_argument("--attempt", metavar="KEY", help="One attempt, with its files and its error.")
    parser.add_argument("--sources", action="store_true", help="List the sources, with their titles, dates and labels.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with Catalog(Home.from_environment(), create=False) as catalog:
        require_home(catalog)
        if arguments.attempt:
            _show_attempt(catalog, read_attempt(catalog, arguments.attempt), terminal)
            return 0
        used = used_world_names(catalog)
        names = [arguments.world] if arguments.world else used
        for name in names:
            world = read_world(catalog, name) if name in used else require_world(catalog, name)
            (_show_sources if arguments.sources else _show_world)(catalog, world, terminal)
        for hindrance in hindrances(catalog):
            terminal.note(f"Sensor: {shown(hindrance)}")
        if not names:
            terminal.note(f"Nothing has been ingested into {catalog.home.root} yet.")
    return 0


def _show_world(catalog: Catalog, world: World, terminal: Terminal) -> None:
    counts = source_counts(catalog, world.name)
    states = count_states(catalog, world.name)
    failed = _failed_episodes(catalog, world.name)
    extracted = count_extracted_by_older(catalog, world.name, EXTRACTOR_VERSIONS)
    read = count_read_by_older(catalog, world.name, improved_in)
    recent = list_attempts(catalog, _RECENT_ATTEMPTS, world=world.name)
    aside, waiting = set_aside(catalog, world.name), len(waiting_rows(catalog, world.name))
    record = {
        "world": world.name,
        **counts,
        **{f"episodes_{state}": count for state, count in states.items()},
        "splitter": world.splitter and world.splitter.model_dump(),
        "extractor": world.graph.extractor,
        "embedder": world.embedder,
        "group_id": world_group(world),
        "failed_episodes": failed,
        **held_back(catalog, world.name),
        "sources_read_by_older": read,
        "episodes_extracted_by_older": extracted,
        "files_waiting": waiting,
        "set_aside": [file._asdict() | {"path": as_text(file.path)} for file in aside],
        "attempts": [_attempt_record(attempt) for attempt in recent],
    }
    head = f"World {world.name}: {counted(counts['sources'], 'source')}, {counted(counts['chunks'], 'chunk')}"
    rows = []
    if world.splitter:
        rows.append(("splitter", ", ".join(f"{name} {value}" for name, value in world.splitter.given().items())))
    if world.graph.extractor:
        tally = ", ".join(f"{count:,} {state}" for state, count in states.items())
        rows.append(("episodes", f"{tally} (extractor {world.graph.extractor}, group {record['group_id']})"))
    if counts["sources_unplanned"]:
        rows.append(("waiting", f"{counted(counts['sources_unplanned'], 'source')} for the next load of the graph"))
    rows += describe_held(record).items()
    if read:
        rows.append(("older", f"{counted(read, 'source')} would be read better now: ingest the files with --force"))
    if extracted:
        rows.append(("older", f"{counted(extracted, 'episode')} would be extracted better now: ingest with --rebuild"))
    rows += [("failed", _FAILED.format_map(episode)) for episode in failed[:_MOST_LISTED]]
    if len(failed) > _MOST_LISTED:
        rows.append(("", "... vysol episodes --state failed lists them all"))
    codes = {episode["error_code"] for episode in failed}
    rows += [("", VysolError(problem).explain()) for problem in OF_ONE_REQUEST if problem.code in codes]
    if waiting:
        rows.append(("waiting", f"{counted(waiting, 'file')} for the sensor"))
    rows += [("set aside", f"{as_text(file.path)}: {file.error}") for file in aside[:_MOST_LISTED]]
    if len(aside) > _MOST_LISTED:
        rows.append(("", f"... vysol status --json lists all {len(aside):,}"))
    rows += [("attempt", _attempt_line(attempt)) for attempt in recent]
    terminal.result(record, f"{head}\n{table(rows, indent=2)}".rstrip())


def _failed_episodes(catalog: Catalog, world: str) -> list[dict[str, Any]]:
    with catalog.read() as db:
        failed = select_episodes(db, world=world, state="failed")
    names = {source.id: source.name for source in source_names(catalog, world)[1]} if failed else {}
    fields = ("uuid", "key", "name", "book_number", "chunk_number", "start_offset", "end_offset", "error_code")
    return [{name: getattr(each, name) for name in fields} | {"source": names[each.source]} for each in failed]


def _show_sources(catalog: Catalog, world: World, terminal: Terminal) -> None:
    from vysol_assets.retrieval.listing import listed
    from vysol_assets.retrieval.shelf import Shelf
    from vysol_assets.world.reader import WorldReader

    with WorldReader(catalog, world.name) as reader:
        shelf = Shelf(reader, None)
        for source in shelf.sources:
            row, others = listed(shelf, source), {as_text(o.path): dict(o.labels) for o in source.elsewhere}
            about = [one_line(row["title"]), f"{row['date']:%Y-%m-%d}", *remarks(row | {"session": None})]
            lines = [
                f"{world.name}  book {source.book_number}  {source.name}  "
                f"({source.source_type}, {counted(source.chunk_count, 'chunk')})",
                f"    {', '.join(about)}",
                *(", ".join([f"    also in {path}", *spelled(labels)]) for path, labels in others.items()),
            ]
            row |= {"path": source.path, "attempt": source.attempt, "other_paths": list(others)}
            terminal.result(
                {"world": world.name, **row, "other_labels": list(others.values())}, "\n".join(map(shown, lines))
            )


def _show_attempt(catalog: Catalog, attempt: Attempt, terminal: Terminal) -> None:
    files = [
        {"entry": row.id, "path": as_text(row.path), "error": row.error, "notices": row.notices or []}
        for row in read_manifest(catalog, attempt.key)
    ]
    lines = [f"World {attempt.world}, attempt {_attempt_line(attempt)}"]
    for file in files:
        lines.append(f"  {file['entry']:>4}  {file['path']}")
        lines += [f"        {remark}" for remark in (file["error"], *file["notices"]) if remark]
    terminal.result(_attempt_record(attempt) | {"files": files}, "\n".join(map(shown, lines)))


def _attempt_record(attempt: Attempt) -> dict[str, Any]:
    kept = ("world", "origin", "state", "staged_at", "error")
    return summary(attempt.key, attempt.results) | {name: getattr(attempt, name) for name in kept}


def _attempt_line(attempt: Attempt) -> str:
    line = f"{attempt.key}  {attempt.staged_at:%Y-%m-%d %H:%M} UTC  from {attempt.origin}  {attempt.state}"
    return f"{line}, failed: {attempt.error['message']}" if attempt.error else line
