"""The graph's three steps of an attempt, and the loading of whatever a world still lacks."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from vysol_assets.attempt.later_steps import Report, committed_attempt, is_rebuild, metered_step
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.attempts import record_result
from vysol_assets.catalog.connection import Catalog, Condition, Row
from vysol_assets.catalog.episodes import episode_states, of_sources, retry_failed, withdraw_sources
from vysol_assets.catalog.holds import NOT_PRIVATE, asked_by, release
from vysol_assets.catalog.resolutions import select_resolutions
from vysol_assets.catalog.sources import EVERY, sighted_by, unseen_after
from vysol_assets.catalog.worlds import World, read_world
from vysol_assets.errors import Problem
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.extractors.step import Planner, read_pending
from vysol_assets.graph.choice import chosen_world, make_extractor, remember
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.format_1 import import_graph
from vysol_assets.graph.loader import Loader
from vysol_assets.graph.projection import Tally
from vysol_assets.knowledge.upkeep import damaged_tables, drop_damaged_tables, resolve_shared
from vysol_assets.models.llm.meter import Meter
from vysol_assets.privacy.wording import Wording
from vysol_assets.records import Progress, no_progress
from vysol_assets.settings.world import GraphChoice
from vysol_assets.world.reader import WorldReader

EPISODES_FAILED = Problem(
    "episodes_failed",
    "Some episodes could not be extracted; the others are loaded.",
    "vysol status lists them, and vysol retry loads just those.",
)


@dataclass(frozen=True, slots=True)
class Request:
    """What a run asks for, beside the attempt's own settings. Whichever step comes first carries it out."""

    choice: GraphChoice = field(default_factory=GraphChoice)
    force: bool = False
    rebuild: bool = False
    max_calls: int | None = None
    run: str = ""


class _Adoption:
    """An attempt's settings take effect once: materializing it again neither undoes later choices nor reloads."""

    def __init__(self, catalog: Catalog, key: str, request: Request | None) -> None:
        self._catalog, self._request = catalog, (request := request or Request())
        self.attempt: Attempt = (attempt := committed_attempt(catalog, key))
        self._choice, self._force, self._rebuild = request.choice, request.force, request.rebuild
        if (adopted := attempt.results.get("adopted")) is None:
            self._choice = request.choice.over(attempt.settings.graph)
            self._force, self._rebuild = (
                request.force or attempt.settings.force,
                request.rebuild or attempt.settings.rebuild,
            )
        self._is_done = bool(adopted and request.run and adopted.get("run") == request.run)
        self.is_rebuild = self._rebuild or is_rebuild(attempt)
        asked = GraphChoice() if self._is_done else self._choice
        self.world: World = chosen_world(catalog, attempt.world, asked, rebuild=self._rebuild)

    def carry_out(self, extractor: Extractor, meter: Meter) -> None:
        catalog, attempt, name, own = self._catalog, self.attempt, self.world.name, sighted_by(self.attempt.key)
        if self._is_done:
            return
        if self._force or self._rebuild:
            extractor.prepare()
        import_graph(catalog, name)
        with catalog.lock(f"graph:{name}"):
            before, chosen = read_world(catalog, name), chosen_world(catalog, name, self._choice, rebuild=self._rebuild)
            with catalog.write() as db:
                remember(db, before, chosen, rebuild=self._rebuild)
                if self._force:
                    withdraw_sources(db, name, own)
                if self.world.is_paid:
                    # The Launchpad overrules the choice at staging. A later attempt may have brought a private text.
                    overruled = self._request.choice.extractor == "llm"
                    named = own & unseen_after(attempt.sequence) & (EVERY if overruled else NOT_PRIVATE)
                    release(db, name, EVERY if self._rebuild else named, limited=meter.is_limited)
                retry_failed(db, name, own)
                record_result(db, attempt.key, "adopted", {"rebuild": self.is_rebuild, "run": self._request.run})


def extract_attempt(
    catalog: Catalog, key: str, request: Request | None = None, progress: Progress = no_progress
) -> Report:
    """Plan the world's episodes, and find the names in the attempt's own. `llm` does both as it loads the graph."""
    adoption, counts = _Adoption(catalog, key, request), Counter[str]()
    world, own, damaged = adoption.world, sighted_by(key), set[str]()
    if not world.is_paid:
        meter = Meter(catalog.home.llm())
        with WorldReader(catalog, world.name) as reader, closing(make_extractor(catalog, world, meter)) as extractor:
            adoption.carry_out(extractor, meter)
            with catalog.lock(f"graph:{world.name}"):
                Planner(reader, extractor, EVERY, damaged).follow()
            if not extractor.reads_graph:
                counts = read_pending(reader, extractor, damaged, progress, EVERY if adoption.is_rebuild else own)
    done = [row.uuid for row in episode_states(catalog, of_sources(own), world=world.name) if row.extracted]
    return {name: counts[name] for name in ("episodes_extracted", "texts_read", "names")} | {
        "version": _digest(str(world.graph.extractor), *done),
        "extractor": world.graph.extractor,
        "episodes": len(done),
        "sources_damaged": len(damaged),
    }


def resolve_attempt(
    catalog: Catalog, key: str, request: Request | None = None, progress: Progress = no_progress
) -> Report:
    """Bring the world's tables up to what is extracted, and count the rows of the attempt's sources."""
    extracted, name = extract_attempt(catalog, key, request, progress), committed_attempt(catalog, key).world
    done, damaged = 0, set[str]()
    if extracted["extractor"] != "llm":
        with WorldReader(catalog, name) as reader:
            done = resolve_shared(reader, damaged, progress, sighted_by(key))
            done += resolve_shared(reader, damaged, progress)
    with catalog.read() as db:
        states = [state for state in select_resolutions(db, name, sighted_by(key)).values() if state.is_current]
    counts = sum((Counter(state.counts) for state in states), Counter[str]())
    return {table: counts[table] for table in ("mentions", "facts", "sections")} | {
        "entities": counts["things"],
        "sources_resolved": done,
        "version": _digest(extracted["version"], *(f"{state.revision} {state.corrections}" for state in states)),
    }


def load_attempt(
    catalog: Catalog, key: str, request: Request | None = None, progress: Progress = no_progress
) -> Report:
    """Bring the world's graph up to date, but for what others have held back, and report on the attempt's sources."""
    adoption, request = _Adoption(catalog, key, request), request or Request()
    world = adoption.world

    def keep(report: Report) -> None:
        with catalog.write() as db:
            record_result(db, key, "graph", report)

    with (
        metered_step(catalog, adoption.attempt, request.run, request.max_calls, paid=world.is_paid) as meter,
        closing(make_extractor(catalog, world, meter)) as extractor,
    ):
        adoption.carry_out(extractor, meter)
        if damaged_tables(catalog, world.name, sighted_by(key)):
            with catalog.alone_in(world.name):
                drop_damaged_tables(catalog, world.name)
        payable = asked_by(key, rebuild=adoption.is_rebuild) if world.is_paid else EVERY
        return _load(catalog, world.name, extractor, meter, progress, payable, sighted_by(key), keep)


def load_world(
    catalog: Catalog, name: str, meter: Meter, payable: Condition, asked: GraphChoice, progress: Progress = no_progress
) -> Report:
    """Load the pending episodes of the `payable` sources, and any whose findings are on record."""
    import_graph(catalog, name)
    with catalog.lock(f"graph:{name}"):
        world, chosen = read_world(catalog, name), chosen_world(catalog, name, asked, rebuild=False)
        with catalog.write() as db:
            remember(db, world, chosen, rebuild=False)
    with closing(make_extractor(catalog, chosen, meter)) as extractor:
        return _load(catalog, name, extractor, meter, progress, payable, EVERY, lambda report: None)


def _load(
    catalog: Catalog,
    name: str,
    extractor: Extractor,
    meter: Meter,
    progress: Progress,
    payable: Condition,
    own: Condition,
    keep: Callable[[Report], None],
) -> Report:
    """`keep` gets the report even if the load stops half-way."""
    tally = Tally()
    try:
        with WorldReader(catalog, name) as reader, open_store(catalog.home) as store:
            try:
                Loader(reader, store, extractor, tally, payable).run(progress)
            except Exception:  # but Ctrl-C does not wait
                extractor.settle()
                raise
            extractor.settle()
            store.compact(thorough=False)
    finally:
        report = _report(episode_states(catalog, of_sources(own), world=name), tally, extractor) | meter.usage()
        keep(report)
    return report


def _report(rows: Sequence[Row], tally: Tally, extractor: Extractor) -> Report:
    loaded = sorted(row.uuid for row in rows if row.state == "loaded")
    return {
        "version": _digest(extractor.name, *loaded),
        "extractor": extractor.name,
        "episodes": len(loaded),
        "episodes_loaded": len(tally.loaded),
        "episodes_skipped": len(set(loaded) - tally.loaded),
        "episodes_failed": len(tally.failed | {row.uuid for row in rows if row.state == "failed"}),
        "episodes_pending": sum(row.state == "pending" for row in rows),
        "episodes_withdrawn": tally.withdrawn,
        "sources_damaged": len(tally.damaged),
        "stopped": tally.stopped,
        **_counts("", tally.own),
        **_counts("world_", tally.world),
    }


def _counts(prefix: str, counted: Mapping[str, Counter[str]]) -> Report:
    """They go to logs. A kind that is no word of our own code may quote a text, so it counts as Other."""
    report: Report = {}
    for table in ("entities", "facts"):
        kinds, ours = Counter[str](), Wording((), ()) if counted.get(table) else None
        for kind, count in counted.get(table, {}).items():
            kinds[kind if ours and kind.isidentifier() and ours.knows(kind) else "Other"] += count
        report |= {f"{prefix}{table}": kinds.total(), f"{prefix}{table}_by_kind": dict(kinds.most_common())}
    return report


def _digest(*parts: str) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()
