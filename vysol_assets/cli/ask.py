"""`vysol ask`: an answer, with its citations."""

import argparse
import textwrap

from vysol_assets.cli.search import add_query, asking, citation
from vysol_assets.cli.terminal import Terminal
from vysol_assets.retrieval.answers import answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_query(parser, "QUESTION", "The question, in plain words.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with asking(arguments, terminal) as (question, filters, reader, searcher):
        found = answer(reader, searcher, question, filters)
    paragraphs = [textwrap.fill(paragraph, 110) for paragraph in found.text.split("\n\n")]
    notes = "\n".join(f"[{number}] {citation(cited.record())}" for number, cited in enumerate(found.citations, 1))
    terminal.result(found.record(), "\n\n".join([*paragraphs, notes]).rstrip())
    return 0
