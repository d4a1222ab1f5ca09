"""`vysol split`: the chunks of a file, with nothing stored."""

import argparse
import os
from pathlib import Path
from typing import Any

from vysol_assets.cli.arguments import add_json, add_settings, add_world, read_settings
from vysol_assets.cli.terminal import Terminal, counted
from vysol_assets.errors import BAD_SETTING, VysolError, about_file, as_text
from vysol_assets.locations import is_remote, located
from vysol_assets.records import Chunk, key_prefix, source_name
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import ParseSettings, SplitterChoice, SplitterSettings, check_world_name
from vysol_assets.splitting import SPLITTER_VERSION, split_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_world(parser)
    add_json(parser)
    add_settings(parser, "splitting", SplitterChoice)
    add_settings(parser, "reading", ParseSettings, ("encoding", "date_order", "include_tools"))


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    from vysol_assets.attempt.pool import Task, parse_within_limits

    home = Home.from_environment()
    configured = home.config().world(check_world_name(arguments.world))
    splitter, version = _splitter(home, arguments.world, read_settings(arguments, SplitterChoice), configured.splitter)
    parsing = read_settings(arguments, ParseSettings).over(configured.parsing)
    if is_remote(located(arguments.file)):
        raise VysolError(BAD_SETTING, "split reads only local files. For an address, use ingest --dry-run")
    path = Path(os.path.realpath(arguments.file))
    shown = as_text(path)
    try:
        for source in parse_within_limits(
            Task(path, path, parsing, None), lambda notice: terminal.note(f"{shown}: {notice}")
        ):
            name = source_name(source, path)
            for chunk in split_source(source, splitter, key_prefix(source, path), version).chunks:
                show_chunk(terminal, name, chunk)
            if source.omitted:
                terminal.note(
                    f"{name}: left out or replaced: {', '.join(f'{k} {n}' for k, n in source.omitted.items())}"
                )
    except VysolError as error:
        raise about_file(error, path) from None
    return 0


def show_chunk(terminal: Terminal, source: str, chunk: Chunk, **more: Any) -> None:
    record = {"source": source, **more, "chunk_number": chunk.number, **chunk._asdict()}
    del record["number"]
    size = counted(chunk.end - chunk.start, "character")
    head = f"--- {source}, chunk {chunk.number} [{chunk.start}:{chunk.end}], {size}"
    section = chunk.context.partition("\n")[0]
    terminal.result(record, f"{head}{section and f', in {section}'}\n{chunk.text.removesuffix('\n')}")


def _splitter(home: Home, name: str, flags: SplitterChoice, configured: SplitterChoice) -> tuple[SplitterSettings, int]:
    """The world's own settings, unless the flags ask to try others."""
    if home.catalog_url or home.catalog.exists():
        from vysol_assets.catalog.connection import Catalog
        from vysol_assets.catalog.worlds import read_world

        with Catalog(home, create=False) as catalog:
            world = read_world(catalog, name)
        if world.splitter and flags.given().items() <= world.splitter.model_dump().items():
            return world.splitter, world.splitter_version or SPLITTER_VERSION
    return flags.over(configured).with_defaults(), SPLITTER_VERSION
