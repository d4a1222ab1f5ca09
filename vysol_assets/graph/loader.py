"""Reconciling the graph with the world's current revisions, one episode at a time."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from vysol_assets.catalog.connection import Condition
from vysol_assets.catalog.episodes import (
    Episode,
    count_states,
    due,
    in_states,
    of_sources,
    planned_otherwise,
    replace_plan,
    select_episodes,
    update_episodes,
)
from vysol_assets.catalog.sources import UNPLANNED, Source, among, mark_planned, select_sources, source_rows
from vysol_assets.catalog.worlds import World, generation_of, read_world, update_world
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.extractors.extractor import EXTRACTOR_VERSIONS, Extractor, Surroundings
from vysol_assets.graph import upkeep
from vysol_assets.graph.store import GraphStore
from vysol_assets.graph.writer import has_episode, write_episode
from vysol_assets.models.llm.problems import BadAnswer, CallLimit
from vysol_assets.records import Progress
from vysol_assets.registry.contents import Content, Contents
from vysol_assets.registry.plan import plan_label, plan_source
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

EXTRACTOR_SWITCHED = Problem(
    "extractor_switched", "Another run has switched the world's extractor.", "Run again.", Kind.TRANSIENT
)
OTHER_EMBEDDER = Problem(
    "embedder_differs",
    "The world was loaded with another embedder, and their vectors cannot be compared.",
    "Go back to that embedder, or pass --rebuild.",
    Kind.INPUT,
)

_SECONDS_BETWEEN_PLACINGS = 5.0
_SHARE_FOR_PLACING = 0.01  # of a load's time: placing reads a whole saga, so it grows dearer with it


@dataclass(slots=True)
class Tally:
    """What one load has done so far."""

    loaded: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    damaged: set[str] = field(default_factory=set)  # sources whose chunks cannot be read
    withdrawn: int = 0
    stopped: str | None = None  # the code of the limit that ended it early


class Loader:
    """Each step decides under the world's graph lock, from the catalog as it then stands. So any number of loaders
    may run, in any order, and each may die at any moment."""

    def __init__(
        self,
        reader: WorldReader,
        store: GraphStore,
        extractor: Extractor,
        tally: Tally,
        payable: Condition,
        redo: Collection[str],
    ) -> None:
        self._catalog, self._reader, self._store = reader.catalog, reader, store
        self._extractor, self._tally = extractor, tally
        self._world = World(reader.world, generation=-1)
        self._contents = Contents(reader)
        self._payable = payable  # the sources that it may work on
        self._allowed = due(payable, redo)
        self._placed_at, self._between_placings = time.monotonic(), _SECONDS_BETWEEN_PLACINGS

    def run(self, progress: Progress) -> None:
        name, tally = self._world.name, self._tally
        with self._catalog.lock(f"graph:{name}"):
            upkeep.heal(self._catalog, self._store, read_world(self._catalog, name))
        try:
            remaining, counted_at = 0, -1.0
            while True:
                with self._catalog.lock(f"graph:{name}"):
                    self._follow_world()
                    if counted_at != self._placed_at:  # other loaders take their share, so count afresh now and then
                        remaining = count_states(self._catalog, name, *self._due)["pending"]
                        counted_at = self._placed_at
                    done = len(tally.loaded) + len(tally.failed)
                    progress(done, done + remaining)
                    if not self._step():
                        progress(done, done)
                        return
                    remaining = max(0, remaining + done - len(tally.loaded) - len(tally.failed))
        except CallLimit as stop:
            tally.stopped = stop.code
            self._place_finished()
        except BaseException:
            with suppress(Exception):  # the first failure is the one to report
                self._place_finished()
            raise

    @property
    def _due(self) -> tuple[Condition, ...]:
        damaged = self._tally.damaged
        return in_states(["pending"]), self._allowed, *([~of_sources(among(*damaged))] if damaged else [])

    @contextmanager
    def _passing_over(self, source: str) -> Iterator[None]:
        """A source whose chunks are damaged waits for a repair, and holds up no other."""
        try:
            yield
        except VysolError as error:
            if error.problem is not DAMAGED_WORLD:
                raise
            self._tally.damaged.add(source)

    def _place_finished(self) -> None:
        with self._catalog.lock(f"graph:{self._world.name}"):
            upkeep.place_loaded(self._catalog, self._store, self._world)

    def _step(self) -> bool:
        withdrawn = upkeep.withdraw_some(self._catalog, self._store, self._world)
        if withdrawn is not None:
            self._tally.withdrawn += withdrawn
            return True
        pending = self._next(1)
        if pending:
            with self._passing_over(pending[0].source):
                self._load(pending[0])
        if not pending or time.monotonic() - self._placed_at > self._between_placings:
            began = time.monotonic()
            upkeep.place_loaded(self._catalog, self._store, self._world)
            self._placed_at = time.monotonic()
            self._between_placings = max(_SECONDS_BETWEEN_PLACINGS, (self._placed_at - began) / _SHARE_FOR_PLACING)
        return bool(pending)

    def _next(self, count: int) -> list[Episode]:
        with self._catalog.read() as db:
            return select_episodes(db, *self._due, world=self._world.name, limit=count)

    def _upcoming(self, count: int) -> Iterator[Content]:
        for episode in self._next(count + 1)[1:]:
            with self._passing_over(episode.source):
                yield self._contents.of(episode)

    def _load(self, episode: Episode) -> None:
        outcome: dict[str, object] = {"state": "loaded", "placed": False, "error_code": None}
        with self._catalog.lock(f"group:{episode.group_id}"):
            self._store.prepare(episode.group_id)
            if not has_episode(self._store, episode):
                self._hold_to_embedder()
                content = self._contents.of(episode)
                try:
                    found = self._extractor.extract(
                        self._store, content, Surroundings(self._contents.before, self._upcoming)
                    )
                except BadAnswer as failure:
                    outcome |= {"state": "failed", "error_code": failure.code}
                    self._tally.failed.add(episode.uuid)
                else:
                    write_episode(self._store, self._world.owner, content, found)
                    outcome["extractor_version"] = EXTRACTOR_VERSIONS[self._extractor.name]
                    self._tally.loaded.add(episode.uuid)
        with self._catalog.write() as db:
            update_episodes(db, [episode.uuid], **outcome)

    def _hold_to_embedder(self) -> None:
        embedder, remembered = self._extractor.embedder(), self._world.embedder
        if remembered not in (None, embedder):
            raise VysolError(OTHER_EMBEDDER, f"The world has {remembered}, not {embedder}", world=self._world.name)
        if embedder != remembered:
            with self._catalog.write() as db:
                update_world(db, self._world.name, embedder=embedder)

    def _follow_world(self) -> None:
        """Plan whatever has been committed, or has had its limits changed, since the last step."""
        name = self._world.name
        if generation_of(self._catalog, name) == self._world.generation:
            return
        world = self._world = read_world(self._catalog, name)
        if world.graph.extractor != self._extractor.name:
            raise VysolError(EXTRACTOR_SWITCHED, world=name)
        self._contents = Contents(self._reader, world.splitter.overlap if world.splitter else 0)
        with self._catalog.read() as db:
            waiting = select_episodes(db, ~in_states(["loaded"]), self._allowed, world=name, order="any", limit=1)
        stale = UNPLANNED | planned_otherwise(name, plan_label(world, self._extractor)) if waiting else UNPLANNED
        stale &= self._payable  # planning shows the text to a server that counts its tokens
        with self._catalog.read() as db:
            unplanned = select_sources(db, name, stale)
            seen = {row.id: row.sequence for row in source_rows(db, name, stale)}
        for source in unplanned:
            with self._passing_over(source.id):
                self._plan(source, seen[source.id])
        self._placed_at = time.monotonic()

    def _plan(self, source: Source, sequence: int) -> None:
        with self._catalog.read() as db:
            before = select_episodes(db, source=source.id)
        after = plan_source(self._world, source, self._reader.chunks(source), before, self._extractor)
        with self._catalog.write() as db:
            replace_plan(db, source.id, before, after)
            mark_planned(db, source, sequence)
