"""`vysol verify`: catalog, files, registry, graph and index, held against each other."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from vysol_assets.cli.arguments import add_json, add_limit, add_world, read_limit
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.events import announce
from vysol_assets.cli.reports import describe_cost
from vysol_assets.cli.terminal import Terminal, shown
from vysol_assets.maintenance.verify import Verified, verify_home
from vysol_assets.models.llm.meter import calls_in
from vysol_assets.models.llm.problems import CALL_LIMIT
from vysol_assets.settings.home import Home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser, every=True)
    add_json(parser)
    parser.add_argument("--repair", action="store_true", help="Mend the world's files, its graph and its index.")
    parser.add_argument(
        "--recover", action="store_true", help="Save as files the text that the catalog does not know; then repair."
    )
    add_limit(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    home, repairing = Home.from_environment(), arguments.repair or arguments.recover
    with progress_bars() as show:
        report = verify_home(
            home, arguments.world, mend=repairing, recover=arguments.recover, show=show, max_calls=read_limit(arguments)
        )
    for change in report.changes:
        announce(home, change, terminal)
    record: dict[str, Any] = {"ok": not report.problems, "worlds": report.worlds, **report.counts}
    for name, findings in (("problems", report.problems), ("repaired", report.repaired)):
        record[name] = [{"world": world, **asdict(finding)} for world, finding in findings]
    if repairing:
        record |= {"restored": report.restored, "read_anew": report.read_anew, "recovered": report.recovered}
        record |= {
            "llm_calls": 0,
            "embedding_calls": 0,
            **report.spent,
            "stopped": CALL_LIMIT.code if report.spent["stopped"] else None,
        }
    terminal.result(record, "\n".join(_lines(report, repairing)))
    return 1 if report.problems else 0


def _lines(report: Verified, repairing: bool) -> Iterator[str]:
    counts = report.counts
    for world, folder in report.recovered.items():
        yield f"{world}: saved the text that the catalog did not know in {shown(folder)}."
        yield "  Ingest the original files again or, where they are gone, these."
    yield from (f"{world}: repaired: {shown(finding.message)}" for world, finding in report.repaired)
    yield from (f"Its text was not to be had, so {shown(name)} has a new revision." for name in report.read_anew)
    yield from (f"{world}: {shown(each.message)} [{each.code}]" for world, each in report.problems)
    if calls_in(report.spent) or report.spent["stopped"]:
        yield f"Model: {describe_cost(report.spent)}."
    if not report.problems:
        sizes = f"{counts['sources']:,} sources, {counts['chunks']:,} chunks, {counts['episodes_loaded']:,} episodes"
        yield f"No problem found in {', '.join(report.worlds) or 'an empty home'}: {sizes}."
    elif repairing and any(finding.code == "text_differs" for _, finding in report.problems):
        yield "No copy or original has that text. Restore the files from a backup, or forget those sources."
    elif not repairing and all(finding.repairable for _, finding in report.problems):
        yield "vysol verify --repair mends this."
    if counts["episodes_pending"] or counts["episodes_failed"] or counts["sources_unplanned"]:
        yield "Part of the world is not in the graph yet: see vysol status."
