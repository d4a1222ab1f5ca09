"""The `vysol` command. Only the chosen command's module is imported, so that each starts as fast as it can."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import NoReturn

from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError, classify
from vysol_assets.privacy.silence import silenced

COMMANDS = {
    "ingest": "Parse, split and commit files and folders, and load them into the graph.",
    "split": "Show how a file would be split. Stores nothing.",
    "chunks": "List the world's current chunks.",
    "episodes": "List the world's episodes, in time order.",
    "search": "Find passages and facts, with exact citations.",
    "ask": "Answer a question, with checked citations.",
    "read": "Print a source's text, or one section of it.",
    "diff": "List the sections that changed since a source's last revision, or between two sources.",
    "entities": "List the world's entities, or show one with its names and cited facts.",
    "sql": "Query the world's text and its graph.",
    "export": "Write the graph as GraphML, Parquet or JSON Lines.",
    "graph": "Draw the graph as one HTML file.",
    "mcp": "Serve the world to agents, over MCP on stdio.",
    "status": "Show worlds, attempts and what has failed.",
    "retry": "Load the episodes that failed, are pending or were held back.",
    "summary": "Show a source's tree of summaries.",
    "forget": "Take sources, or a whole world, out of the graph and off the disk.",
    "gc": "Remove what is abandoned or superseded from the disk.",
    "verify": "Hold catalog, files, registry and graph against each other.",
    "watch": "Ingest new and changed files as they come, with no web server.",
    "ui": "Start the Dagster UI and daemon on loopback.",
}

_OBJECTS_A_COLLECTION = 100_000  # imports make few cycles, and with Python's 700 they set off hundreds of collections

BAD_USAGE = Problem("bad_usage", "The command line is not valid.", "See --help.", Kind.INPUT)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The message quotes arguments, and a shell's wildcard makes any file's name one."""
        self.print_usage(sys.stderr)
        raise VysolError(BAD_USAGE, message.replace("\n", "\\n"))


class _WithoutPandas:
    """No command uses it, but Arrow and DuckDB import it wherever they can."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def build_parser(*commands: str) -> argparse.ArgumentParser:
    """A parser that lists every command, and knows the arguments of the given ones."""
    parser = _Parser(
        prog="vysol",
        description="Books, specifications and chat sessions into a Graphiti knowledge graph.",
        epilog="Data is kept under VYSOL_HOME (default: data). Exit 0: done; 1: work failed; 2: bad usage or input.",
        allow_abbrev=False,
    )
    if not COMMANDS.keys() & commands:  # looking it up takes as long as the rest of this module
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=f"vysol {version('vysol')}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = choices.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in commands:
            module = import_module(f"vysol_assets.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _suit_the_process()
    words = list(sys.argv[1:] if argv is None else argv)
    # Known before parsing, which may itself fail.
    terminal = Terminal(as_json="--json" in takewhile(lambda word: word != "--", words))
    with silenced():
        try:
            status = _run(words, terminal)
            sys.stdout.flush()
        except KeyboardInterrupt:
            terminal.note("Stopped. Finished work is kept: run the same command to go on.")
            return 128 + signal.SIGINT
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
    return status


def _suit_the_process() -> None:
    """What only the owner of a process may do to shorten its start and its exit."""
    sys.meta_path.insert(0, _WithoutPandas())
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would ask every installed package for one
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's would spin as they start, and have no large work
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)  # or the exit would walk all that was imported


def _run(words: Sequence[str], terminal: Terminal) -> int:
    try:
        arguments = build_parser(*words[:1]).parse_args(words)
        return int(arguments.run(arguments, terminal))
    except BrokenPipeError:
        raise
    except Exception as error:
        fault = classify(error)
        from vysol_assets.settings.environment import Environment

        if Environment().debug and fault.problem is not BAD_USAGE:
            raise
        terminal.failure(fault.record())
        return 2 if fault.problem.kind is Kind.INPUT else 1
