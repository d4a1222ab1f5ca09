"""`verify`: catalog, files, registry, graph and index, held against each other."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from vysol_assets.catalog.connection import CATALOG_LOST, Catalog
from vysol_assets.catalog.episodes import count_states
from vysol_assets.catalog.sources import source_counts
from vysol_assets.catalog.worlds import read_world, require_home, require_world, world_names
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.embedded import GRAPH_NOT_STARTED
from vysol_assets.graph.integrity import graph_faults, summarize
from vysol_assets.index.upkeep import index_faults
from vysol_assets.maintenance.changes import Change
from vysol_assets.maintenance.recovery import recover_all, recover_unknown
from vysol_assets.maintenance.repair import repair
from vysol_assets.records import Show
from vysol_assets.settings.home import Home
from vysol_assets.world.files import unknown_files
from vysol_assets.world.integrity import Finding, check_files
from vysol_assets.world.reader import WorldReader


@dataclass
class Verified:
    worlds: list[str]
    problems: list[tuple[str, Finding]] = field(default_factory=list)
    repaired: list[tuple[str, Finding]] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    read_anew: list[str] = field(default_factory=list)
    recovered: dict[str, Path] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    spent: Counter[str] = field(default_factory=Counter)
    changes: list[Change] = field(default_factory=list)


def verify_home(
    home: Home, world: str | None, *, mend: bool, recover: bool, show: Show, max_calls: int | None = None
) -> Verified:
    """One world, or all. `recover` first saves as files the text that the catalog does not know."""
    try:
        catalog = Catalog(home, create=False)
    except VysolError as error:
        if error.problem is not CATALOG_LOST:
            raise
        saved = recover_all(home) if recover else {}
        lost = [] if saved else [(name, Finding(error.code, error.explain())) for name in home.stored_worlds()]
        return Verified(sorted(saved) or home.stored_worlds(), lost, recovered=saved)
    with catalog:
        require_home(catalog)
        # A folder that the catalog has never heard of is a world all the same.
        stored = {name for name in home.stored_worlds() if unknown_files(catalog, name)}
        if world and world not in stored:
            require_world(catalog, world)
        report = Verified([world] if world else sorted({*world_names(catalog), *stored}))
        for name in report.worlds:
            if recover and (folder := recover_unknown(catalog, name)):
                report.recovered[name] = folder
            before = findings = examine(catalog, name)
            if mend:
                mended, steps = repair(catalog, name, before, show, max_calls)
                report.restored += mended.restored
                report.read_anew += mended.read_anew
                report.spent.update(steps.get("spent", {}))
                findings = examine(catalog, name)
            left = {finding.code for finding in findings}
            report.problems += [(name, finding) for finding in findings]
            report.repaired += [(name, finding) for finding in before if finding.code not in left]
            if mend:
                done = steps.get("change") or Change(name, "repair", (), is_loaded=False)
                counts = {**done.counts, "problems_repaired": sum(finding.code not in left for finding in before)}
                report.changes.append(replace(done, deed="repair", counts=counts))
            states = {f"episodes_{state}": count for state, count in count_states(catalog, name).items()}
            report.counts.update(source_counts(catalog, name) | states)
    return report


def examine(catalog: Catalog, name: str) -> list[Finding]:
    with WorldReader(catalog, name) as reader:
        findings = list(check_files(reader))
    if read_world(catalog, name).graph.extractor:
        try:
            with open_store(catalog.home) as store, catalog.lock(f"graph:{name}"):
                findings += summarize(list(graph_faults(catalog, store, read_world(catalog, name))))
        except VysolError as error:
            if error.problem is not GRAPH_NOT_STARTED:
                raise
            findings.append(Finding(error.code, f"{error.problem.cause} {error.problem.remedy}"))
    return findings + index_faults(catalog, name)
