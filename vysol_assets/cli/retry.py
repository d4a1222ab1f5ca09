"""`vysol retry`: load the episodes that failed or are still pending, and finish the summaries and the index."""

import argparse
from functools import partial

from vysol_assets.cli.arguments import add_json, add_settings, add_world, read_settings
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.closing import describe_model_work, model_work
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import VysolError
from vysol_assets.graph.loading import EPISODES_FAILED, retry_failed
from vysol_assets.retrieval.index import update_index
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import AttemptSettings, GraphChoice
from vysol_assets.summaries.updating import SUMMARIES_FAILED, update_summaries
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.worlds import read_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    add_settings(parser, "episodes", GraphChoice, ("subchunk_size",))
    add_settings(parser, "cost", AttemptSettings, ("max_llm_calls",))


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    asked, max_calls = read_settings(arguments, GraphChoice), read_settings(arguments, AttemptSettings).max_llm_calls
    with Catalog(Home.from_environment(), create=False) as catalog, progress_bars() as show:
        name = arguments.world
        load = retry_failed(catalog, name, partial(show, "graphiti_episodes"), max_calls, asked)
        world = read_world(catalog, name)
        summaries = update_summaries(catalog, world, partial(show, "summaries"), load["calls_left"])
        update_index(catalog, world, partial(show, "passage_index"))
    record = {"world": name} | model_work({"graph": load, "summaries": summaries})
    lines = (f"  {label:<9} {text}" for label, text in describe_model_work(record).items())
    terminal.result(record, "\n".join([f"World {name}", *lines]))
    if load["episodes_failed"] or summaries["sources_failed"]:
        raise VysolError(EPISODES_FAILED if load["episodes_failed"] else SUMMARIES_FAILED)
    return 0
