"""`vysol diff`: the sections that differ between two revisions, or two sources."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vysol_assets.cli.arguments import Once, add_json, add_source, add_until, add_world
from vysol_assets.cli.terminal import Terminal, one_line, shown
from vysol_assets.retrieval.differences import Difference, Edit, compared, differences
from vysol_assets.retrieval.shelf import Shelf, read_bound
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world

_LONGEST = 600  # characters of removed or added text that the terminal shows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("other", nargs="?", metavar="OTHER", help="The newer source. Default: SOURCE as it is now.")
    add_world(parser)
    add_json(parser)
    parser.add_argument("--revision", action=Once, metavar="ID", help="The old revision. Default: the one before.")
    add_until(parser, "Nothing from later in the story.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    counts: Counter[str] = Counter()
    with open_world(Home.from_environment(), arguments.world) as reader:
        shelf = Shelf(reader, read_bound(reader, arguments.until))
        old, new = compared(shelf, arguments.source, arguments.other, arguments.revision)
        for side, source in (("old", old), ("new", new)) if not terminal.as_json else ():
            terminal.result({}, f"{side}: {shown(source.name)}, book {source.book_number}, revision {source.revision}")
        for row in differences(shelf, old, new):
            terminal.result(row.record(), "" if terminal.as_json else "\n".join(_lines(row)))
            counts[row.change] += 1
    terminal.note(
        (", ".join(f"{count:,} {change}" for change, count in counts.most_common()) or "No differences") + "."
    )
    return 0


def _lines(row: Difference) -> Iterator[str]:
    was = f", was {row.old['number'] or 'unnumbered'}" if row.old and row.renumbered else ""
    places = "; ".join(f"{side} {_place(cited)}" for side, cited in (("old", row.old), ("new", row.new)) if cited)
    yield f"\n{row.change}: {one_line(row.section, 400) or 'text under no heading'}{was} ({places})"
    for passage in _passages(row.edits):
        yield textwrap.fill(
            " ".join(passage.split()), 110, initial_indent="   ", subsequent_indent="     ", break_on_hyphens=False
        )


def _place(cited: Mapping[str, Any]) -> str:
    return f"{cited['start']} to {cited['end']}" + (f", page {cited['page']}" if cited["page"] else "")


def _passages(edits: Sequence[Edit]) -> Iterator[str]:
    """Edits that lie close together share their surroundings."""
    parts: list[str] = []
    for edit, following in zip(edits, [*edits[1:], None], strict=False):
        parts = parts or [edit.before]
        gap = " " if not edit.added and edit.before[-1:].strip() and edit.removed[:1].isalnum() else ""
        parts.append(f"{gap}[-{one_line(edit.removed, _LONGEST)}-]" if edit.removed else "")
        parts.append(f"{{+{one_line(edit.added, _LONGEST)}+}}" if edit.added else "")
        if following and (between := (following.new_start or 0) - (edit.new_end or 0)) <= len(edit.after):
            parts.append(edit.after[:between])
        else:
            yield "".join([*parts, edit.after])
            parts = []
