"""Bringing a world's graph up to its commits: plan, extract, resolve, project. Each stage catches up its input."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress

from vysol_assets.catalog.connection import Condition
from vysol_assets.catalog.episodes import (
    EXTRACTED,
    Episode,
    count_states,
    due,
    episode_groups,
    episode_states,
    in_states,
    mark_extracted,
    of_sources,
    queued_withdrawals,
    select_episodes,
    update_episodes,
)
from vysol_assets.catalog.findings import keep_endings, keep_findings, keep_vectors, next_written
from vysol_assets.catalog.sources import among
from vysol_assets.catalog.worlds import World, mark_store, read_world, update_world
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.extractors.extractor import Attributes, Extraction, Extractor, Surroundings
from vysol_assets.extractors.step import Planner, passing_over, read_pending
from vysol_assets.extractors.versions import EXTRACTOR_VERSIONS
from vysol_assets.graph.nodes import held_nodes
from vysol_assets.graph.ownership import check_groups
from vysol_assets.graph.projection import Projection, Tally
from vysol_assets.graph.sagas import place_loaded
from vysol_assets.graph.store import GraphStore, stamp
from vysol_assets.graph.vectors import embed_ahead
from vysol_assets.graph.wanted import FromExtraction
from vysol_assets.graph.writer import FACT, Writer, census, keyed, stored_digests
from vysol_assets.knowledge.findings import Findings, FoundEntity, FoundFact, packed, vector_key
from vysol_assets.knowledge.upkeep import resolve_shared
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.models.llm.problems import BadAnswer, CallLimit
from vysol_assets.records import Progress
from vysol_assets.registry.contents import Content, Contents
from vysol_assets.world.reader import WorldReader

OTHER_EMBEDDER = Problem(
    "embedder_differs",
    "The world was loaded with another embedder, and their vectors cannot be compared.",
    "Go back to that embedder, or pass --rebuild.",
    Kind.INPUT,
)

_SECONDS_BETWEEN_PLACINGS = 5.0
_SHARE_FOR_PLACING = 0.01  # of a load's time: placing reads a whole saga, so it grows dearer with it


class Loader:
    def __init__(
        self, reader: WorldReader, store: GraphStore, extractor: Extractor, tally: Tally, payable: Condition
    ) -> None:
        """`payable` are the sources that it may extract."""
        self._catalog, self._reader, self._store, self._name = reader.catalog, reader, store, reader.world
        self._extractor, self._tally, self._payable = extractor, tally, payable
        self._planner = Planner(reader, extractor, payable, tally.damaged)
        self._contents = Contents(reader)

    def run(self, progress: Progress) -> None:
        with self._catalog.lock(f"graph:{self._name}"):
            self._heal(read_world(self._catalog, self._name))
            self._planner.follow()
        if not self._extractor.reads_graph:
            read_pending(self._reader, self._extractor, self._tally.damaged, progress)
            resolve_shared(self._reader, self._tally.damaged, progress)
            embed_ahead(self._reader, self._embedder, progress)
            self._project(progress)
            return
        try:
            self._project()
            while not self._load_in_turn(progress):
                self._project()
        except CallLimit as stop:
            self._tally.stopped = stop.code
        except BaseException:
            with suppress(Exception), self._catalog.lock(f"graph:{self._name}"):  # the first failure is to be reported
                place_loaded(self._catalog, self._store, self._planner.world)
            raise
        if self._tally.loaded:
            self._project()

    def _project(self, *progress: Progress) -> None:
        Projection(self._reader, self._store, self._tally, self._embedder).run(*progress)

    def _heal(self, world: World) -> None:
        """An episode that the store has lost is written again, from what is on record."""
        check_groups(self._catalog, self._store, world, self._extractor.embedder)
        found = census(self._store, episode_groups(self._catalog, world.name), world.owner)
        is_sound = found.held >= count_states(self._catalog, world.name)["loaded"] and not found.unsettled
        if is_sound and world.store_mark is not None and found.latest >= world.store_mark:
            return
        with self._catalog.write() as db:
            mark_store(db, world.name, None)
        rows = episode_states(self._catalog, world=world.name, state="loaded")
        held = {group: stored_digests(self._store, group, world.owner) for group in {row.group_id for row in rows}}
        if lost := [row.uuid for row in rows if row.uuid not in held[row.group_id]]:
            with self._catalog.write() as db:
                update_episodes(db, lost, state="pending", placed=False)

    def _embedder(self) -> Embedder:
        embedder = self._extractor.embedder()
        assert embedder
        self._hold_to(embedder.name)
        return embedder

    def _hold_to(self, embedder: str) -> None:
        remembered = read_world(self._catalog, self._name).embedder
        if remembered not in (None, embedder):
            raise VysolError(OTHER_EMBEDDER, f"The world has {remembered}, not {embedder}", world=self._name)
        if embedder != remembered:
            with self._catalog.write() as db:
                update_world(db, self._name, embedder=embedder)

    def _load_in_turn(self, progress: Progress) -> bool:
        """Each episode is resolved against those before it. Returns False if some must be withdrawn first."""
        tally, left, next_placing = self._tally, 0, 0.0
        while True:
            with self._catalog.lock(f"graph:{self._name}"):
                if self._planner.follow() or not next_placing:
                    splitter = self._planner.world.splitter
                    self._contents = Contents(self._reader, splitter.overlap if splitter else 0)
                if queued_withdrawals(self._catalog, self._name, 1):
                    return False
                if (began := time.monotonic()) > next_placing:
                    place_loaded(self._catalog, self._store, self._planner.world)
                    left = count_states(self._catalog, self._name, *self._due)["pending"]
                    pause = max(_SECONDS_BETWEEN_PLACINGS, (time.monotonic() - began) / _SHARE_FOR_PLACING)
                    next_placing = time.monotonic() + pause
                done, pending = len(tally.loaded) + len(tally.failed), self._next(1)
                progress(done, done + (max(left, 1) if pending else 0))
                if not pending:
                    return True
                with passing_over(pending[0].source, tally.damaged):
                    self._load(pending[0])
                left -= 1

    @property
    def _due(self) -> tuple[Condition, ...]:
        damaged = self._tally.damaged
        return (
            in_states(["pending"]),
            ~EXTRACTED,
            due(self._payable),
            *([~of_sources(among(*damaged))] if damaged else []),
        )

    def _next(self, count: int) -> list[Episode]:
        with self._catalog.read() as db:
            return select_episodes(db, *self._due, world=self._name, limit=count)

    def _upcoming(self, count: int) -> Iterator[Content]:
        for episode in self._next(count + 1)[1:]:
            with passing_over(episode.source, self._tally.damaged):
                yield self._contents.of(episode)

    def _load(self, episode: Episode) -> None:
        outcome: dict[str, object] = {"state": "loaded", "placed": False, "error_code": None}
        with self._catalog.lock(f"group:{episode.group_id}"):
            self._store.prepare(episode.group_id)
            if embedder := self._extractor.embedder():
                self._hold_to(embedder.name)
            content, around = self._contents.of(episode), Surroundings(self._contents.before, self._upcoming)
            try:
                found = self._extractor.extract(self._store, content, around)
            except BadAnswer as failure:
                outcome |= {"state": "failed", "error_code": failure.code}
                self._tally.failed.add(episode.uuid)
            else:
                self._record(episode, found, embedder.name if embedder else "")
                wanted = FromExtraction(episode.uuid, episode.reference_time, found)
                writer = Writer(self._store, episode.group_id, self._planner.world.owner, wanted)
                writer.write([episode.uuid], {episode.uuid: content})
                self._tally.loaded.add(episode.uuid)
        with self._catalog.write() as db:
            update_episodes(db, [episode.uuid], **outcome)

    def _record(self, episode: Episode, found: Extraction, embedder: str) -> None:
        """Before the store is written, so that it can always be written again."""
        world, group = self._planner.world, episode.group_id
        nodes = held_nodes(self._store, group, world.owner, [entity.uuid for entity in found.entities])
        query = f"UNWIND $rows AS row {FACT} RETURN e.uuid AS uuid"
        edges = {row["uuid"] for row in self._store.read(group, query, rows=keyed([f.uuid for f in found.facts]))}
        entities = []
        for entity in found.entities:
            node = nodes.get(entity.uuid)
            is_own = not node or (node["base"] is None and node["every"] == node["own"] > 0)
            summary = entity.summary if is_own else None
            told = (summary, node["own"] if node else 0, _as_json(entity.attributes))
            entities.append(FoundEntity(entity.uuid, entity.name, entity.kind, *told))
        facts = [
            FoundFact(
                *(fact.uuid, fact.source, fact.target, fact.name, fact.text, *fact.evidence),
                *(stamp(fact.valid_at), stamp(fact.invalid_at), False, fact.uuid not in edges),
                _as_json(fact.attributes),
            )
            for fact in found.facts
        ]
        embedded = {uuid for uuid, node in nodes.items() if node["embedded"]}
        new = [*((e.uuid, e.name, e.embedding) for e in found.entities if e.uuid not in embedded)]
        new += [(f.uuid, f.text, f.embedding) for f in found.facts if f.uuid not in edges]
        with self._catalog.write() as db:
            written = next_written(db, world.name)
            keep_findings(
                db, world.name, [(episode.uuid, episode.source, written, Findings(entities, facts)._asdict())]
            )
            keep_endings(db, world.name, [(end.fact, end.by, end.invalid_at, written) for end in found.invalidations])
            keep_vectors(
                db,
                world.name,
                embedder,
                {vector_key(world, *n[:2]): packed(n[2], whole=world.is_paid) for n in new if n[2]},
            )
            mark_extracted(db, [episode], EXTRACTOR_VERSIONS[self._extractor.name])


def _as_json(attributes: Attributes) -> str | None:
    return json.dumps(attributes, ensure_ascii=False) if attributes else None
