"""`vysol verify`: catalog, files, registry, graph and index, held against each other."""

import argparse
from collections import Counter
from dataclasses import asdict
from functools import partial

from vysol_assets.cli.arguments import add_json, add_world
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.terminal import Terminal
from vysol_assets.graph import registry
from vysol_assets.maintenance.repairing import examine, repair
from vysol_assets.settings.home import Home
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import episodes
from vysol_assets.world.status import source_counts
from vysol_assets.world.worlds import require_home, require_world, world_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser, every=True)
    add_json(parser)
    parser.add_argument("--repair", action="store_true", help="Rebuild what is wrong in the graph and the index.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    problems, repaired = [], []
    counts: Counter[str] = Counter()
    with Catalog(Home.from_environment(), create=False) as catalog:
        require_home(catalog)
        names = [require_world(catalog, arguments.world).name] if arguments.world else world_names(catalog)
        for name in names:
            before = findings = examine(catalog, name)
            if arguments.repair:
                with progress_bars() as show:
                    repair(catalog, name, before, partial(show, "repairing"))
                findings = examine(catalog, name)
            left = {finding.code for finding in findings}
            problems += [{"world": name, **asdict(finding)} for finding in findings]
            repaired += [{"world": name, **asdict(finding)} for finding in before if finding.code not in left]
            with catalog.read() as db:
                states = registry.count_states(db, episodes.c.world == name)
            counts.update(source_counts(catalog, name) | {f"episodes_{state}": n for state, n in states.items()})
    lines = [f"{each['world']}: repaired: {each['message']}" for each in repaired]
    lines += [f"{each['world']}: {each['message']} [{each['code']}]" for each in problems]
    if not problems:
        sizes = f"{counts['sources']:,} sources, {counts['chunks']:,} chunks, {counts['episodes_loaded']:,} episodes"
        lines.append(f"No problem found in {', '.join(names) or 'an empty home'}: {sizes}.")
    elif any(each["code"].startswith(("file_", "text_")) for each in problems):
        lines.append("Restore the world's files from a backup.")
    elif not arguments.repair and all(each["repairable"] for each in problems):
        lines.append("vysol verify --repair rebuilds this from the committed world.")
    if counts["episodes_pending"] or counts["episodes_failed"] or counts["sources_unplanned"]:
        lines.append("Part of the world is not in the graph yet: see vysol status.")
    record = {"ok": not problems, "problems": problems, "repaired": repaired, "worlds": names, **counts}
    terminal.result(record, "\n".join(lines))
    return 1 if problems else 0
