"""`vysol verify`: catalog, files, registry, graph and index, held against each other."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vysol_assets.cli.arguments import add_json, add_limit, add_world, read_limit
from vysol_assets.cli.bars import progress_bars
from vysol_assets.cli.closing import describe_cost
from vysol_assets.cli.terminal import Terminal, shown
from vysol_assets.errors import VysolError
from vysol_assets.graph import registry
from vysol_assets.llm.meter import calls_in
from vysol_assets.llm.problems import CALL_LIMIT
from vysol_assets.maintenance.recovery import recover_all, recover_unknown
from vysol_assets.maintenance.repairing import examine, repair
from vysol_assets.settings.home import Home
from vysol_assets.world.catalog import CATALOG_LOST, Catalog
from vysol_assets.world.files import unknown_files
from vysol_assets.world.schema import episodes
from vysol_assets.world.status import source_counts
from vysol_assets.world.verification import Finding
from vysol_assets.world.worlds import require_home, require_world, world_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser, every=True)
    add_json(parser)
    parser.add_argument("--repair", action="store_true", help="Mend the world's files, its graph and its index.")
    parser.add_argument(
        "--recover", action="store_true", help="Save as files the text that the catalog does not know; then repair."
    )
    add_limit(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    home, max_calls = Home.from_environment(), read_limit(arguments)
    try:
        catalog = Catalog(home, create=False)
    except VysolError as error:
        if error.problem is not CATALOG_LOST:
            raise
        saved = recover_all(home) if arguments.recover else {}
        lost = [] if saved else [(name, Finding(error.code, error.explain())) for name in home.stored_worlds()]
        return _Report(sorted(saved) or home.stored_worlds(), lost, recovered=saved).show(terminal, repairing=True)
    with catalog:
        require_home(catalog)
        # A folder that the catalog has never heard of is a world all the same.
        stored = {name for name in home.stored_worlds() if unknown_files(catalog, name)}
        if arguments.world and arguments.world not in stored:
            require_world(catalog, arguments.world)
        report = _Report([arguments.world] if arguments.world else sorted({*world_names(catalog), *stored}))
        for name in report.worlds:
            if arguments.recover and (folder := recover_unknown(catalog, name)):
                report.recovered[name] = folder
            before = findings = examine(catalog, name)
            if arguments.repair or arguments.recover:
                with progress_bars() as show:
                    mended, steps = repair(catalog, name, before, show, max_calls)
                report.restored += mended.restored
                report.read_anew += mended.read_anew
                report.spent.update(steps.get("spent", {}))
                findings = examine(catalog, name)
            left = {finding.code for finding in findings}
            report.problems += [(name, finding) for finding in findings]
            report.repaired += [(name, finding) for finding in before if finding.code not in left]
            with catalog.read() as db:
                states = registry.count_states(db, episodes.c.world == name)
            report.counts.update(source_counts(catalog, name) | {f"episodes_{key}": n for key, n in states.items()})
    return report.show(terminal, repairing=arguments.repair or arguments.recover)


@dataclass
class _Report:
    worlds: list[str]
    problems: list[tuple[str, Finding]] = field(default_factory=list)
    repaired: list[tuple[str, Finding]] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    read_anew: list[str] = field(default_factory=list)
    recovered: dict[str, Path] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    spent: Counter[str] = field(default_factory=Counter)

    def show(self, terminal: Terminal, *, repairing: bool) -> int:
        record: dict[str, Any] = {"ok": not self.problems, "worlds": self.worlds, **self.counts}
        for name, findings in (("problems", self.problems), ("repaired", self.repaired)):
            record[name] = [{"world": world, **asdict(finding)} for world, finding in findings]
        if repairing:
            record |= {"restored": self.restored, "read_anew": self.read_anew, "recovered": self.recovered}
            record |= {
                "llm_calls": 0,
                "embedding_calls": 0,
                **self.spent,
                "stopped": CALL_LIMIT.code if self.spent["stopped"] else None,
            }
        terminal.result(record, "\n".join(self._lines(repairing)))
        return 1 if self.problems else 0

    def _lines(self, repairing: bool) -> Iterator[str]:
        counts = self.counts
        for world, folder in self.recovered.items():
            yield f"{world}: saved the text that the catalog did not know in {shown(folder)}."
            yield "  Ingest the original files again or, where they are gone, these."
        yield from (f"{world}: repaired: {shown(finding.message)}" for world, finding in self.repaired)
        yield from (f"Its text was not to be had, so {shown(name)} has a new revision." for name in self.read_anew)
        yield from (f"{world}: {shown(each.message)} [{each.code}]" for world, each in self.problems)
        if calls_in(self.spent) or self.spent["stopped"]:
            yield f"Model: {describe_cost(self.spent)}."
        if not self.problems:
            sizes = (
                f"{counts['sources']:,} sources, {counts['chunks']:,} chunks, {counts['episodes_loaded']:,} episodes"
            )
            yield f"No problem found in {', '.join(self.worlds) or 'an empty home'}: {sizes}."
        elif repairing and any(finding.code == "text_differs" for _, finding in self.problems):
            yield "No copy or original has that text. Restore the files from a backup, or forget those sources."
        elif not repairing and all(finding.repairable for _, finding in self.problems):
            yield "vysol verify --repair mends this."
        if counts["episodes_pending"] or counts["episodes_failed"] or counts["sources_unplanned"]:
            yield "Part of the world is not in the graph yet: see vysol status."
