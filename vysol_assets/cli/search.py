"""`vysol search`: cited passages and facts, best first."""

import argparse
import textwrap

from vysol_assets.cli.arguments import Once, add_filter, add_json, add_limit, add_until, add_world, day, read_limit
from vysol_assets.cli.reports import describe_cost
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.models.llm.meter import calls_in
from vysol_assets.retrieval.results import READING, Result
from vysol_assets.retrieval.scope import Filters
from vysol_assets.retrieval.search import MODES, Searcher
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world

EMPTY_QUERY = Problem("empty_query", "The query is empty.", "Give some words or a question.", Kind.INPUT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="Words or a question. It is only text: no operators.")
    add_world(parser)
    add_json(parser)
    parser.add_argument(
        "--limit", type=int, metavar="K", help=f"Most results. Default: as many as fill {READING:,} characters."
    )
    parser.add_argument("--mode", choices=MODES, default="hybrid", help="What to search by. Default: hybrid.")
    add_filter(parser, "--source", "SOURCE", "Only this file, session id or book number.")
    for name in ("session", "phase"):
        add_filter(parser, f"--{name}", "NAME", f"Only sources of this {name}.")
    parser.add_argument(
        "--as-of", action=Once, type=day, metavar="DATE", help="Only what was known by the end of this day, in UTC."
    )
    add_until(parser, "Nothing from later in the story.")
    add_limit(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    query = " ".join(arguments.query)
    if not query.strip():
        raise VysolError(EMPTY_QUERY)
    filters = Filters.asked(arguments.source, arguments.session, arguments.phase, arguments.as_of, arguments.until)
    with (
        open_world(Home.from_environment(), arguments.world) as reader,
        Searcher(reader.catalog, reader.world, terminal.note, read_limit(arguments)) as searcher,
    ):
        results = searcher.search(query, limit=arguments.limit, mode=arguments.mode, filters=filters)
    for notice in searcher.notices:
        terminal.note(notice)
    if calls_in(spent := searcher.meter.usage()):
        terminal.note(f"Model: {describe_cost(spent)}.")
    for rank, result in enumerate(results, 1):
        terminal.result(result.record(), f"{rank}. {citation(result)}\n{textwrap.indent(_lines(result), '   ')}\n")
    if not results:
        terminal.note(f"Nothing in world {reader.world} matches.")
    return 0


def citation(result: Result) -> str:
    parts = [
        ("fact from " if result.kind == "fact" else "") + result.source,
        f"book {result.book_number}, chunk {result.chunk_number}",
        result.section,
        result.page and f"page {result.page}",
        result.time and f"{result.time:%Y-%m-%d}",
        result.invalid_at and f"no longer so from {result.invalid_at:%Y-%m-%d}",
        f"characters {result.start} to {result.end}",
    ]
    return " ".join(", ".join(str(part) for part in parts if part).split())


def _lines(result: Result) -> str:
    return "\n".join(line.rstrip() for line in result.text.replace("\r\n", "\n").split("\n") if line.strip())
