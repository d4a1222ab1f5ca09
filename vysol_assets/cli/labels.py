"""Labels on the command line: the filter, and how they are shown."""

import argparse
from collections.abc import Mapping
from typing import Any

from vysol_assets.cli.arguments import add_filter
from vysol_assets.cli.terminal import one_line
from vysol_assets.records import names_a_session


def add_label(parser: argparse.ArgumentParser) -> None:
    add_filter(parser, "--label", "KEY=VALUE", "Only sources with this label.")


def spelled(labels: Mapping[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in labels.items()]


def remarks(cited: Mapping[str, Any]) -> list[str]:
    """What follows a source's name. A session's name is only an id, so its title is added."""
    title = cited["session"] if names_a_session(cited["source"]) else None
    said = [f"“{one_line(title, 80)}”"] if title else []
    return said + spelled(cited["labels"]) + (["its file is gone"] if cited["file_gone"] else [])
