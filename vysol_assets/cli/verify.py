"""`vysol verify`: catalog, files, registry and graph, held against each other."""

import argparse
from collections import Counter
from dataclasses import asdict

from vysol_assets.cli.arguments import add_json, add_world
from vysol_assets.cli.terminal import Terminal
from vysol_assets.graph import registry
from vysol_assets.graph.store import open_store
from vysol_assets.graph.verification import graph_faults, summarize
from vysol_assets.settings.home import Home
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.schema import episodes
from vysol_assets.world.status import source_counts
from vysol_assets.world.verification import Finding, check_files
from vysol_assets.world.worlds import World, require_world, world_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser, every=True)
    add_json(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    problems = []
    counts: Counter[str] = Counter()
    with Catalog(Home.from_environment(), create=False) as catalog:
        names = [arguments.world] if arguments.world else world_names(catalog)
        for name in names:
            problems += [{"world": name, **asdict(found)} for found in _findings(catalog, require_world(catalog, name))]
            with catalog.read() as db:
                states = registry.count_states(db, episodes.c.world == name)
            counts.update(source_counts(catalog, name) | {f"episodes_{state}": n for state, n in states.items()})
    lines = [f"{problem['world']}: {problem['message']} [{problem['code']}]" for problem in problems]
    if not problems:
        sizes = f"{counts['sources']:,} sources, {counts['chunks']:,} chunks, {counts['episodes_loaded']:,} episodes"
        lines.append(f"No problem found in {', '.join(names) or 'an empty home'}: {sizes}.")
    if counts["episodes_pending"] or counts["episodes_failed"] or counts["sources_unplanned"]:
        lines.append("Part of the world is not in the graph yet: see vysol status.")
    terminal.result({"ok": not problems, "problems": problems, "worlds": names, **counts}, "\n".join(lines))
    return 1 if problems else 0


def _findings(catalog: Catalog, world: World) -> list[Finding]:
    with WorldReader(catalog, world.name) as reader:
        findings = list(check_files(reader))
    if world.graph.extractor:
        with open_store(catalog.home) as store, catalog.lock(f"graph:{world.name}"):
            findings += summarize(list(graph_faults(catalog, store, world)))
    return findings
