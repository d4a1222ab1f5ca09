"""`vysol export`: the graph, for other tools."""

import argparse
from pathlib import Path

from vysol_assets.catalog.sources import is_source_file
from vysol_assets.cli.arguments import add_json, add_until, add_world
from vysol_assets.cli.glimpse import note_missing
from vysol_assets.cli.output import BAD_OUTPUT, private_file
from vysol_assets.cli.terminal import Terminal, counted
from vysol_assets.errors import VysolError, as_text
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.export import ORDERS, write_graphml, write_jsonl, write_parquet
from vysol_assets.retrieval.shelf import read_bound
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world

_WRITERS = {"graphml": write_graphml, "jsonl": write_jsonl}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    parser.add_argument("--format", required=True, choices=("graphml", "parquet", "jsonl"), help="What to write.")
    parser.add_argument(
        "--output", required=True, metavar="PATH", help="The file; for parquet, a folder with a file for each table."
    )
    add_until(parser, "Leave out all that is learned later.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    path = Path(arguments.output).expanduser().absolute()
    with (
        open_world(Home.from_environment(), arguments.world) as reader,
        open_knowledge(reader, bound := read_bound(reader, arguments.until)) as knowledge,
    ):
        if is_source_file(reader.catalog, path.resolve()):
            raise VysolError(BAD_OUTPUT, f"{as_text(path)} is a source")
        if arguments.format == "parquet":
            for table in ORDERS:
                with private_file(path / f"{table}.parquet") as file:
                    write_parquet(knowledge, table, file)
        else:
            with private_file(path) as file:
                _WRITERS[arguments.format](knowledge, file)
        counts = knowledge.counts()
        note_missing(terminal, knowledge, bound)
    terminal.note(f"{counted(counts['entities'], 'entity', 'entities')} and {counted(counts['facts'], 'fact')}.")
    terminal.result({"path": as_text(path), **counts, "until": bound and str(bound)}, as_text(path))
    return 0
