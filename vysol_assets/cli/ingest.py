"""`vysol ingest`: stage files as an attempt, and run the Dagster job on it."""

import argparse
import sys
import time
from collections.abc import Mapping
from typing import Any

from vysol_assets.attempt.texts import Handed, Text, checked
from vysol_assets.cli.arguments import Once, add_json, add_limit, add_settings, add_world, read_settings
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.forecast import forecast
from vysol_assets.cli.reports import describe, describe_cost
from vysol_assets.cli.terminal import Terminal, one_line, shown
from vysol_assets.errors import BAD_SETTING, Kind, VysolError, minding_the_disk
from vysol_assets.runtime.ingestion import Ingestion
from vysol_assets.runtime.outcome import notices, outcome
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import (
    GROUPS,
    SWITCHES,
    AttemptSettings,
    GraphChoice,
    GroupingChoice,
    ParseSettings,
    SplitterChoice,
    parse_labels,
)

_FLAGS = {
    "--no-graph": "Stop after the commit.",
    "--dry-run": "Name the files that would change, count the work, and store nothing.",
    "--skip-bad": "Take the files that can be read, and list the others.",
    "--force": "Parse and load these files again, though they are as committed.",
    "--rebuild": "Load the whole world again from its chunks; needed to switch extractor, model, group or --fast.",
}

_VERBS = {"add": "added", "revise": "revised", "withdraw": "withdrawn"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="Files, folders, addresses, or - for standard input. Default: the world's folders.",
    )
    add_world(parser)
    add_json(parser)
    for flag, meaning in _FLAGS.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument(
        "--sync", action=argparse.BooleanOptionalAction, help="Withdraw the sources whose files have left the folders."
    )
    parser.add_argument(
        "--label", action="append", default=[], metavar="KEY=VALUE", help="A label for these files; KEY= removes it."
    )
    parser.add_argument(
        "--from-world", action=Once, metavar="NAME", help="Split that world's text again, as a new world."
    )
    parser.add_argument("--name", action=Once, help="The name of standard input. Default: from its content.")
    parser.add_argument("--time", action=Once, help="Its time, in ISO 8601. Default: now.")
    add_settings(parser, "splitting, locked at the world's first commit", SplitterChoice)
    add_settings(parser, "reading", ParseSettings, ("encoding", "date_order", "include_tools"))
    add_settings(
        parser, "the graph", GraphChoice, (name for name in GraphChoice.model_fields if name != "whole_chunk_groups")
    )
    add_limit(parser)
    add_settings(parser, "grouping", GroupingChoice)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    switches = {name: getattr(arguments, name) for name in SWITCHES if getattr(arguments, name) is not None}
    groups: dict[str, Any] = {name: read_settings(arguments, group) for name, group in GROUPS.items()}
    asked = AttemptSettings(**groups, **switches, labels=parse_labels(arguments.label))
    paths, texts = [path for path in arguments.paths if path != "-"], _piped(arguments)
    ingestion = Ingestion(
        Home.from_environment(), arguments.world, paths or None, asked, terminal.note, texts, arguments.no_graph
    )
    if arguments.dry_run:
        return _show_preview(terminal, ingestion.foresee())
    began, world = time.monotonic(), ingestion.world
    with ingestion.open_catalog() as catalog, minding_the_disk(catalog.home.root):
        with progress_bars(lambda step: forecast(catalog, world) if step == "extracted_names" else "") as show:
            attempt = ingestion.run(catalog, show)
        record = outcome(catalog, attempt)
        if attempt.committed:
            from vysol_assets.cli.glimpse import learned

            for notice in notices(catalog, attempt):
                terminal.note(shown(notice))
            text = describe(record, time.monotonic() - began)
            if not (terminal.as_json and attempt.error):
                terminal.result(record, text + ("" if terminal.as_json or attempt.error else learned(catalog, attempt)))
    if not attempt.error:
        return 0
    terminal.failure(attempt.error, record)
    terminal.note("The commit stands: run again to go on." if attempt.committed else "The world is as it was.")
    return 2 if attempt.error["kind"] == Kind.INPUT else 1


def _piped(arguments: argparse.Namespace) -> list[Handed]:
    if "-" not in arguments.paths:
        if arguments.name or arguments.time:
            raise VysolError(BAD_SETTING, "--name and --time describe standard input, so give - as a path")
        return []
    limit = Home.from_environment().config().world(arguments.world).parsing.max_export_bytes
    content = bytearray()
    while sys.stdin and len(content) <= limit and (block := sys.stdin.buffer.read(1 << 20)):
        content += block
    return [checked(Text(bytes(content), arguments.name, arguments.time), 1)]


def _show_preview(terminal: Terminal, record: Mapping[str, Any]) -> int:
    found, world = {name.removeprefix("sources_"): value for name, value in record.items()}, record["world"]
    model = f"\n  model     about {describe_cost(found, 'estimated_llm')}" if found["extractor"] == "llm" else ""
    named = [(verb, path) for verb, kind in _VERBS.items() for path in found[f"files_{kind}"]]
    named += [("move", f"{move['from']} -> {move['to']}") for move in found["files_moved"]]
    others = ", ".join(f"{found[k]:,} {k}" for k in ("unchanged", "moved", "withdrawn") if found[k] or k == "unchanged")
    terminal.result(
        record,
        f"Dry run for world {world}; nothing was stored.\n"
        + "".join(f"  {verb:9} {one_line(path, 4096)}\n" for verb, path in named)
        + f"  sources   {found['added']:,} new, {found['revised']:,} changed, {others}\n"
        f"  chunks    {record['chunks']:,} to commit\n"
        f"  episodes  {found['episodes_new']:,} new, {found['episodes_known']:,} known{model}",
    )
    return 0
