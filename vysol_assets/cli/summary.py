"""`vysol summary`: a source's tree of summaries."""

import argparse
import textwrap
from dataclasses import asdict

from vysol_assets.catalog.sources import Source
from vysol_assets.catalog.summaries import Summary
from vysol_assets.cli.arguments import add_json, add_source, add_world
from vysol_assets.cli.terminal import Terminal
from vysol_assets.knowledge.known import naming
from vysol_assets.settings.home import Home
from vysol_assets.summaries.upkeep import summaries_of
from vysol_assets.world.reader import open_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_world(parser)
    add_json(parser)
    parser.add_argument("--depth", type=int, metavar="N", help="Levels below the whole to show. Default: all.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with open_world(Home.from_environment(), arguments.world) as reader:
        for source in reader.named(arguments.source):
            for summary in summaries_of(reader, source):
                if arguments.depth is None or summary.depth <= max(0, arguments.depth):
                    terminal.result(_record(source, summary), _text(source, summary))
    return 0


def _record(source: Source, summary: Summary) -> dict[str, object]:
    values = {name.removesuffix("_offset"): value for name, value in asdict(summary).items() if name != "digest"}
    return naming(source) | values


def _text(source: Source, summary: Summary) -> str:
    first, last = summary.first_chunk, summary.last_chunk
    place = f"chunk {first}" if first == last else f"chunks {first} to {last}"
    head = f"{summary.title} ({place})" if summary.title else place.capitalize()
    if not summary.depth:
        extractor, _, model = summary.method.partition(" ")
        made = (
            f"written by {model}" if extractor == "llm" else "names and representative sentences, picked from the text"
        )
        head = f"{source.name}, {place}. Summaries: {made}."
    return textwrap.indent(f"{head}\n{textwrap.indent(summary.text, '  ')}\n", "  " * summary.depth)
