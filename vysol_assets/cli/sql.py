"""`vysol sql`: a query over the world's text and its graph."""

import argparse
import math
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import islice
from typing import Any

import duckdb

from vysol_assets.api import connect
from vysol_assets.cli.arguments import add_json, add_world
from vysol_assets.cli.terminal import Terminal, counted, one_line, table
from vysol_assets.errors import Kind, Problem, VysolError

BAD_QUERY = Problem(
    "bad_query",
    "The query cannot be run.",
    "The tables are sources, chunks, episodes, entities, mentions, facts and sections: try DESCRIBE facts.",
    Kind.INPUT,
)
NOT_A_QUERY = Problem(
    "not_a_query",
    "vysol sql only reads.",
    "End with a SELECT. To export, use vysol export, redirect --json, or use vysol_assets.connect() in Python.",
    Kind.INPUT,
)

_ANSWERING = {"SELECT", "EXPLAIN", "CALL", "PRAGMA", "MULTI"}  # the last is PIVOT
_PREPARING = {"CREATE", "SET"}  # they touch only this process's memory
_MOST_ROWS, _WIDEST_CELL = 1000, 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="DuckDB SQL; SHOW TABLES lists them. - reads stdin.")
    add_world(parser)
    add_json(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    try:
        query = sys.stdin.read() if arguments.query == "-" else arguments.query
        query.encode()
    except UnicodeError:
        raise VysolError(BAD_QUERY, "It is not valid UTF-8") from None
    # DuckDB heeds no Ctrl-C while rows are fetched, so this thread stays free for it.
    with connect(arguments.world) as db, ThreadPoolExecutor(1) as worker:
        db.execute("SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true")
        try:
            worker.submit(_answer, db, query, terminal).result()
        except KeyboardInterrupt:
            db.interrupt()
            raise
        except duckdb.PermissionException:
            raise VysolError(NOT_A_QUERY, "Files and extensions are out of its reach") from None
        except duckdb.Error as error:
            terminal.note(str(error))  # it may quote a source, so it is no part of the error
            raise VysolError(BAD_QUERY) from None
    return 0


def _answer(db: duckdb.DuckDBPyConnection, query: str, terminal: Terminal) -> None:
    kinds = [statement.type.name for statement in db.extract_statements(query)]
    if not kinds or kinds[-1] not in _ANSWERING or set(kinds) - _ANSWERING - _PREPARING:
        raise VysolError(NOT_A_QUERY)
    names = _distinct([column[0] for column in db.execute(query).description])
    if terminal.as_json:
        for row in _rows(db):
            terminal.result(dict(zip(names, map(_jsonable, row), strict=True)), "")
    elif kinds[-1] == "EXPLAIN":
        terminal.result({}, "\n".join(row[-1] for row in _rows(db)))
    else:
        _show_table(terminal, names, _rows(db))


def _rows(db: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := db.fetchmany(256):
        yield from rows


def _distinct(names: Sequence[str]) -> list[str]:
    """As keys of an object, equal names would lose a column."""
    taken: list[str] = []
    for name in names:
        free, number = name, 0
        while free in taken or (number and free in names):
            free = f"{name}_{(number := number + 1)}"
        taken.append(free)
    return taken


def _jsonable(value: Any) -> Any:
    match value:
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case float() if not math.isfinite(value):
            return None
        case bytes():
            return value.hex()
        case list() | tuple():
            return [_jsonable(item) for item in value]
        case dict():
            return {str(key): _jsonable(item) for key, item in value.items()}
    return value


def _show_table(terminal: Terminal, names: Sequence[str], rows: Iterator[tuple[Any, ...]]) -> None:
    shown = list(islice(rows, _MOST_ROWS))
    whole = [["NULL" if value is None else str(value) for value in row] for row in (names, *shown)]
    widest = _WIDEST_CELL if len(names) > 1 else 4 * _WIDEST_CELL
    header, *cells = ([one_line(value, widest) for value in row] for row in whole)
    numeric = [n for n in range(len(names)) if any(isinstance(row[n], int | float | Decimal) for row in shown)]
    terminal.result({}, table(cells, header, right=numeric))
    if next(rows, None) is not None:
        terminal.note(f"The first {counted(len(shown), 'row')}; --json gives all.")
    else:
        cut = any(len(value) > widest for row in whole for value in row)
        terminal.note(f"{counted(len(shown), 'row')}{'; --json gives long values whole' if cut else ''}.")
