"""`vysol read`: a source's exact text, a section of it, or its outline."""

import argparse
from typing import Any

from vysol_assets.cli.arguments import Once, add_json, add_until, add_world
from vysol_assets.cli.terminal import Terminal, one_line, shown
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.knowledge.known import Cited, naming
from vysol_assets.retrieval.shelf import UNPINNED, Shelf, read_bound, section_record
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "A file's path or name, a session id, or a book number. With --revision it can be left out."
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=meaning)
    add_world(parser)
    add_json(parser)
    parser.add_argument(
        "--section", action=Once, metavar="NAME", help="Its number or title, such as 7.2 or 'chapter 10'."
    )
    parser.add_argument("--start", type=int, metavar="N", help="The first character, from 0, as in a citation.")
    parser.add_argument("--end", type=int, metavar="N", help="The character after the last.")
    parser.add_argument("--revision", action=Once, metavar="ID", help="Read the text as it was when it was cited.")
    parser.add_argument("--outline", action="store_true", help="List the sections, and print no text.")
    add_until(parser, "Nothing from later in the story.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    is_span = (arguments.start, arguments.end) != (None, None)
    if is_span + arguments.outline + (arguments.section is not None) > 1:
        raise VysolError(BAD_SETTING, "Give one of --section, --outline, and --start with --end")
    with open_world(Home.from_environment(), arguments.world) as reader:
        shelf = Shelf(reader, read_bound(reader, arguments.until))
        source, now = shelf.cited(arguments.source, arguments.revision)
        if arguments.outline:
            for section in (sections := shelf.sections(source)):
                line = "  " * section.path.count(" > ") + one_line(f"{section.number} {section.title}")
                terminal.result(naming(source) | section_record(section), line)
            if not sections:
                terminal.note("The source has no sections.")
            return 0
        spans = [(arguments.start or 0, source.length if arguments.end is None else arguments.end, "")]
        if arguments.section is not None:
            spans = [(each.start, each.end, each.path) for each in shelf.section(source, arguments.section)]
        if len(spans) > 1:
            terminal.note(f"{len(spans)} sections answer to that name. To choose one, put its parent first: 'A > B'.")
        if is_span and arguments.revision is None and shelf.was_revised(source):
            terminal.note(f"{UNPINNED} --revision.")
        for start, end, path in spans:
            chunk, text = shelf.text(source, start, end)
            end = start + len(text)
            cited = Cited(source, chunk, start, end).record() | {"section": path or None}
            fate = {} if arguments.revision is None else shelf.fate(source, now, start, end)
            terminal.result(cited | fate | {"text": text}, text.replace("\r\n", "\n").removesuffix("\n"))
            if fate:
                terminal.note(_told(**fate))
    return 0


def _told(status: str, now: dict[str, Any] | None) -> str:
    if status == "same":
        return "This text is the same now, and in the same place."
    if not now:
        return "This text has changed: it is no longer there."
    lead = "This text has moved to" if status == "moved" else "This text has changed. In its place is"
    where = (shown(now["source"]), one_line(now["section"], 400), f"characters {now['start']} to {now['end']}")
    return f"{lead} {', '.join(filter(None, where))}, revision {now['revision']}."
