"""`vysol retry`: load the episodes that failed or are still pending, and finish the summaries and the index."""

import argparse

from vysol_assets.catalog.connection import Catalog
from vysol_assets.cli.arguments import add_json, add_limit, add_settings, add_world, read_limit, read_settings
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.events import announce
from vysol_assets.cli.reports import describe_model_work, labelled
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import VysolError
from vysol_assets.graph.step import EPISODES_FAILED
from vysol_assets.maintenance.retry import catch_up
from vysol_assets.runtime.outcome import held_back, model_work
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import GraphChoice
from vysol_assets.summaries.upkeep import SUMMARIES_FAILED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    add_settings(parser, "episodes", GraphChoice, ("subchunk_size",))
    add_limit(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    asked, max_calls = read_settings(arguments, GraphChoice), read_limit(arguments)
    with Catalog(Home.from_environment(), create=False) as catalog, progress_bars() as show:
        name = arguments.world
        reports = catch_up(catalog, name, show, max_calls, asked)
        announce(catalog.home, reports["change"], terminal)
        record = {"world": name} | model_work(reports) | held_back(catalog, name)
    has_failed = record["episodes_failed"] or reports["summaries"]["sources_failed"]
    if not (has_failed and terminal.as_json):
        terminal.result(record, labelled(f"World {name}", describe_model_work(record)))
    if has_failed:
        terminal.failure(
            VysolError(EPISODES_FAILED if record["episodes_failed"] else SUMMARIES_FAILED).record(), record
        )
    return 1 if has_failed else 0
