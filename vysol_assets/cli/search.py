"""`vysol search`: cited passages and facts, best first."""

import argparse
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from vysol_assets.cli.arguments import Once, add_filter, add_json, add_limit, add_until, add_world, day, read_limit
from vysol_assets.cli.labels import add_label, remarks
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.models.llm.meter import calls_in
from vysol_assets.retrieval.results import READING, Result
from vysol_assets.retrieval.scope import Filters
from vysol_assets.retrieval.search import MODES, Searcher
from vysol_assets.retrieval.shelf import read_bound
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import WorldReader, open_world

EMPTY_QUERY = Problem("empty_query", "The query is empty.", "Give some words or a question.", Kind.INPUT)

_COPIES_SHOWN = 3


class Asking(NamedTuple):
    query: str
    filters: Filters
    reader: WorldReader
    searcher: Searcher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query(parser, "QUERY", "Words or a question. It is only text: no operators.")
    parser.add_argument(
        "--limit", type=int, metavar="K", help=f"Most results. Default: as many as fill {READING:,} characters."
    )
    parser.add_argument("--mode", choices=MODES, default="hybrid", help="What to search by. Default: hybrid.")
    parser.add_argument("--context", type=int, default=0, metavar="N", help="Passages to add on each side of a hit.")


def add_query(parser: argparse.ArgumentParser, name: str, meaning: str) -> None:
    """With the filters, which `vysol ask` shares."""
    parser.add_argument("query", nargs="+", metavar=name, help=meaning)
    add_world(parser)
    add_json(parser)
    add_filter(parser, "--source", "SOURCE", "Only this file, folder, pattern, session id or book number.")
    add_label(parser)
    for grouping in ("session", "phase"):
        add_filter(parser, f"--{grouping}", "NAME", f"Only sources of this {grouping}.")
    add_filter(parser, "--section", "NAME", "Only the section or chapter of this number or title.")
    for flag, when in (
        ("--since", "said or written on this day or later"),
        ("--as-of", "known by the end of this day"),
    ):
        parser.add_argument(flag, action=Once, type=day, metavar="DATE", help=f"Only what was {when}.")
    add_until(parser, "Nothing from later in the story.")
    add_limit(parser)


@contextmanager
def asking(arguments: argparse.Namespace, terminal: Terminal) -> Iterator[Asking]:
    query = " ".join(arguments.query)
    if not query.strip():
        raise VysolError(EMPTY_QUERY)
    given = {
        name: getattr(arguments, name) for name in ("source", "label", "session", "phase", "section", "since", "as_of")
    }
    with (
        open_world(Home.from_environment(), arguments.world) as reader,
        Searcher(reader.catalog, reader.world, terminal.note, read_limit(arguments)) as searcher,
    ):
        yield Asking(query, Filters.asked(until=read_bound(reader, arguments.until), **given), reader, searcher)
    for notice in searcher.notices:
        terminal.note(notice)
    if calls_in(spent := searcher.meter.usage()):
        from vysol_assets.cli.reports import describe_cost  # which imports all that an ingest needs

        terminal.note(f"Model: {describe_cost(spent)}.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with asking(arguments, terminal) as (query, filters, reader, searcher):
        results = searcher.search(
            query, limit=arguments.limit, mode=arguments.mode, filters=filters, context=arguments.context
        )
    for rank, result in enumerate(results, 1):
        terminal.result(result.record(), f"{rank}. {citation(result.record())}\n{_body(result)}\n")
    if not results:
        terminal.note(f"Nothing in world {reader.world} matches.")
    return 0


def citation(cited: Mapping[str, Any]) -> str:
    parts = [
        {"fact": "fact from ", "summary": "summary of "}.get(cited.get("kind", ""), "") + cited["source"],
        *remarks(cited),
        f"book {cited['book_number']}, chunk {cited['chunk_number']}",
        cited["section"],
        cited["page"] and f"page {cited['page']}",
        cited["time"] and f"{cited['time']:%Y-%m-%d}",
        cited.get("invalid_at") and f"no longer so from {cited['invalid_at']:%Y-%m-%d}",
        f"characters {cited['start']} to {cited['end']}",
        f"revision {cited['revision']}",
    ]
    return " ".join(", ".join(str(part) for part in parts if part).split())


def _body(result: Result) -> str:
    lines = [f"via {' '.join(result.via.split())}"] if result.via else []
    lines += [f"also in {citation(copy)}" for copy in result.also[:_COPIES_SHOWN]]
    lines += [f"and in {len(more)} more"] if (more := result.also[_COPIES_SHOWN:]) else []
    lines += [line.rstrip() for line in result.text.replace("\r\n", "\n").split("\n") if line.strip()]
    return textwrap.indent("\n".join(lines), "   ")
