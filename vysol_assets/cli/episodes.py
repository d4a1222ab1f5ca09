"""`vysol episodes`: the registry, filtered."""

import argparse
from dataclasses import asdict, fields

from vysol_assets.cli.arguments import add_filter, add_json, add_world, day
from vysol_assets.cli.terminal import Terminal, one_line
from vysol_assets.registry.contents import Contents
from vysol_assets.registry.filters import EpisodeFilter, list_episodes
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world

_SHOWN = (
    *("uuid", "key", "name", "group_id", "group_path", "session", "phase", "role", "source_description"),
    *("reference_time", "state", "error_code", "extractor", "plan", "content_hash", "book_number", "chunk_number"),
    "revision",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    for name in ("session", "phase", "role"):
        add_filter(parser, f"--{name}", "NAME", f"Only episodes of this {name}.")
    add_filter(parser, "--on", "DATE", "Only episodes of this day, in UTC.", type=day)
    add_filter(parser, "--group", "PATTERN", "Only these group paths, such as 'namespace/session/*'.")
    add_filter(parser, "--state", None, "Only episodes in this state.", choices=("pending", "loaded", "failed"))


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    wanted = EpisodeFilter(**{field.name: getattr(arguments, field.name) for field in fields(EpisodeFilter)})
    shown = 0
    with open_world(Home.from_environment(), arguments.world) as reader:
        contents = Contents(reader)
        for episode in list_episodes(reader.catalog, reader.world, wanted):
            text, values = contents.of(episode).text, asdict(episode)
            place = {"start": episode.start_offset, "end": episode.end_offset}
            source = contents.source(episode.revision).name
            terminal.result(
                {name: values[name] for name in _SHOWN} | {"source": source, **place, "text": text},
                f"{episode.reference_time:%Y-%m-%d %H:%M}  {episode.state:<7}  {episode.group_path}  {episode.name}"
                f"\n    {one_line(text)}",
            )
            shown += 1
    if not shown:
        terminal.note(f"No episode of world {reader.world} matches.")
    return 0
