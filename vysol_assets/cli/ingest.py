"""`vysol ingest`: stage files as an attempt, and run the Dagster job on it."""

import argparse
import gc
import os
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from vysol_assets.attempt.record import read_attempt
from vysol_assets.attempt.stage import effective_settings, own_folders, stage
from vysol_assets.catalog.connection import Catalog
from vysol_assets.cli.arguments import Once, add_json, add_limit, add_settings, add_world, read_settings
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.forecast import forecast
from vysol_assets.cli.reports import describe, describe_cost, held_back, learned, summary, tell_of_files
from vysol_assets.cli.terminal import Terminal, one_line
from vysol_assets.errors import BAD_SETTING, DISK_FULL, Kind, VysolError, classify, is_full, minding_the_disk
from vysol_assets.graph.choice import chosen_world
from vysol_assets.graph.drivers import store_ahead
from vysol_assets.maintenance.preview import preview
from vysol_assets.models.llm.problems import NO_MODEL_NAMED
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import (
    AttemptSettings,
    GraphChoice,
    GroupingChoice,
    ParseSettings,
    SplitterChoice,
    check_world_name,
    parse_labels,
)

_SWITCHES = {
    "--no-graph": "Stop after the commit.",
    "--dry-run": "Name the files that would change, count the work, and store nothing.",
    "--skip-bad": "Take the files that can be read, and list the others.",
    "--force": "Parse and load these files again, though they are as committed.",
    "--rebuild": "Load the whole world again from its chunks; needed to switch extractor, model, group or --fast.",
}

_VERBS = {"add": "added", "revise": "revised", "withdraw": "withdrawn"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="Files and folders. Default: the world's folders."
    )
    add_world(parser)
    add_json(parser)
    for flag, meaning in _SWITCHES.items():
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
    add_settings(parser, "splitting, locked at the world's first commit", SplitterChoice)
    add_settings(parser, "reading", ParseSettings, ("encoding", "date_order", "include_tools"))
    add_settings(
        parser, "the graph", GraphChoice, (name for name in GraphChoice.model_fields if name != "whole_chunk_groups")
    )
    add_limit(parser)
    add_settings(parser, "grouping", GroupingChoice)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    world, home = check_world_name(arguments.world), Home.from_environment()
    if arguments.from_world and (arguments.paths or arguments.sync):
        raise VysolError(BAD_SETTING, "--from-world takes no paths and no --sync")
    if not (arguments.paths or arguments.from_world or (arguments.rebuild and not arguments.sync)):
        arguments.paths = own_folders(home, world, terminal.note)
        arguments.sync = home.config().world(world).sync if arguments.sync is None else arguments.sync
    for model in ("ner_model", "embedder"):
        if os.path.isdir(folder := getattr(arguments, model) or ""):
            setattr(arguments, model, os.path.abspath(folder))
    asked = AttemptSettings(
        splitter=read_settings(arguments, SplitterChoice),
        parsing=read_settings(arguments, ParseSettings),
        graph=read_settings(arguments, GraphChoice),
        grouping=read_settings(arguments, GroupingChoice),
        labels=parse_labels(arguments.label),
        sync=bool(arguments.sync),
        from_world=arguments.from_world and check_world_name(arguments.from_world),
        skip_bad=arguments.skip_bad,
        force=arguments.force,
        rebuild=arguments.rebuild,
        max_llm_calls=arguments.max_llm_calls,
    )
    with minding_the_disk(home.root), Catalog(home, create=False) as catalog:  # a refusal or a dry run makes no home
        if arguments.dry_run:
            found = preview(catalog, world, arguments.paths, asked, terminal.note)
            return _show_preview(terminal, world, found)
        chosen = chosen_world(catalog, world, effective_settings(catalog, world, asked).graph, rebuild=asked.rebuild)
        if chosen.graph.extractor == "llm" and not (arguments.no_graph or home.llm().model):
            raise VysolError(NO_MODEL_NAMED)
    with minding_the_disk(home.root), Catalog(home) as catalog:
        return _ingest(catalog, world, asked, arguments, terminal)


def _ingest(
    catalog: Catalog, world: str, asked: AttemptSettings, arguments: argparse.Namespace, terminal: Terminal
) -> int:
    began = time.monotonic()
    with (
        store_ahead(catalog.home, needed=not arguments.no_graph),
        progress_bars(lambda step: forecast(catalog, world) if step == "extracted_names" else "") as show,
    ):
        staged = stage(catalog, world, arguments.paths, asked, "cli", partial(show, "staging"), terminal.note)
        from vysol_assets.definitions import defs
        from vysol_assets.runtime.launch import run_attempt

        job = defs.resolve_job_def("commit_only" if arguments.no_graph else "ingest")
        gc.freeze()  # or every full collection, and the exit, would walk all that Dagster has imported
        try:
            with minding_the_disk(catalog.home.root):
                succeeded = run_attempt(catalog, job, staged.key, show)
            if not succeeded and is_full(catalog.home.root):
                raise VysolError(DISK_FULL)
        except Exception as error:
            if classify(error).problem is DISK_FULL:
                staged.workspace.remove()  # or each try would leave less room for the next
            raise
    attempt = read_attempt(catalog, staged.key)
    if not (succeeded or attempt.error):
        raise KeyboardInterrupt  # Dagster took the signal, and ended the run
    record: dict[str, Any] = {"attempt": attempt.key, "world": world}
    if attempt.committed:
        record |= summary(attempt.key, attempt.results) | held_back(catalog, world)
        record["left_out"] = tell_of_files(catalog, attempt, terminal)
        text = describe(record, time.monotonic() - began)
        if not (terminal.as_json and attempt.error):
            terminal.result(record, text + ("" if terminal.as_json or attempt.error else learned(catalog, attempt)))
    if not attempt.error:
        return 0
    terminal.failure(attempt.error, record)
    terminal.note("The commit stands: run again to go on." if attempt.committed else "The world is as it was.")
    refused = attempt.error["kind"] == Kind.INPUT
    if refused or attempt.error["code"] == DISK_FULL.code:
        attempt.workspace.remove()  # the manifest stays, so the attempt can still be run once the cause is mended
    return 2 if refused else 1


def _show_preview(terminal: Terminal, world: str, found: Mapping[str, Any]) -> int:
    record = summary(None, {"commit": found}) | {"world": world, "dry_run": True}
    record |= {name: value for name, value in found.items() if name.startswith(("episodes_", "estimated_", "files_"))}
    record["episodes_skipped"] = found["episodes_known"]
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
