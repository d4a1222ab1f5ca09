"""Running `add_episode`, with the calls that do not read the graph made ahead of their turn."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from graphiti_core import Graphiti
from graphiti_core.graphiti import AddEpisodeResults
from graphiti_core.nodes import EpisodeType, EpisodicNode
from graphiti_core.utils.maintenance.edge_operations import extract_edges
from graphiti_core.utils.maintenance.node_operations import extract_nodes

from vysol_assets.catalog.answers import Answers
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import World
from vysol_assets.extractors.extractor import Extraction, GraphView, Surroundings
from vysol_assets.extractors.graphiti import remembering_name_hashes
from vysol_assets.extractors.llm import prompts
from vysol_assets.extractors.llm.driver import Candidates, NoReranker, ReadingDriver
from vysol_assets.extractors.llm.findings import findings, with_attributes
from vysol_assets.extractors.llm.ontology import Ontology
from vysol_assets.extractors.llm.prompter import Fitter, Prompter, Rehearsal
from vysol_assets.extractors.llm.prompts import PREVIOUS_EPISODES, Sizing
from vysol_assets.models.llm.cache import Asker
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.embedder import Embedder, embed_once, world_embedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import REFUSAL, Refused
from vysol_assets.models.llm.threads import in_background
from vysol_assets.registry.contents import Content

_MOST_AHEAD = 3  # episodes
_CALLS_KEPT_BACK = 60  # near a limit on calls, they go to finishing episodes rather than to beginning more
_VECTORS_REMEMBERED = 4096
_REFUSALS = (REFUSAL.code,)


class _Scene(NamedTuple):
    """An episode, and those that are shown with it."""

    content: Content
    previous: list[Content]

    @classmethod
    def of(cls, content: Content, surroundings: Surroundings) -> "_Scene":
        """Text that the server has refused is not sent again as context."""
        before = surroundings.before(content, PREVIOUS_EPISODES)
        taken = [each for each in before if each.episode.error_code not in _REFUSALS]
        return cls(content if taken[-1:] == before[-1:] else replace(content, overlap_text=""), taken)

    def alone(self) -> "_Scene":
        return _Scene(replace(self.content, overlap_text="", context=""), [])


class _Run(NamedTuple):
    graphiti: Graphiti
    driver: ReadingDriver
    prompter: Prompter


class Session:
    """One load's use of the model."""

    def __init__(self, catalog: Catalog, meter: Meter, world: World) -> None:
        self._choice = world.graph
        self._ontology = Ontology(catalog.home.config().world(world.name).extraction)
        self._answers = Answers(catalog)
        with ExitStack() as stack:
            self.llm = stack.enter_context(closing(Llm(self._answers, meter, prompts.fixed_wording())))
            self.sizing = Sizing(self.llm.budget, self._ontology)
            stack.enter_context(remembering_name_hashes())
            self._held = stack.pop_all()
        self._candidates: dict[str, Candidates] = {}
        self._begun: set[str] = set()
        self._vectors: dict[str, list[float]] = {}

    @cached_property
    def embedder(self) -> Embedder:
        return self._held.enter_context(world_embedder(self.llm.meter, self._choice))

    def close(self) -> None:
        self._held.close()

    def extract(self, store: GraphView, content: Content, surroundings: Surroundings) -> Extraction:
        group = content.episode.group_id
        candidates = self._candidates.setdefault(group, Candidates(store, group))
        candidates.begin_episode()
        self._begun.discard(content.episode.uuid)
        scene = _Scene.of(content, surroundings)
        # In a thread of its own, because the caller may be inside an event loop, and must stay open to Ctrl-C.
        found = in_background(partial(self._extract, candidates, scene))
        if self.llm.concurrency > 1 and self.llm.meter.calls_left() > _CALLS_KEPT_BACK:
            rehearsal = in_background(lambda: asyncio.run(self._add(self._run(candidates, scene, Rehearsal), scene)))
            for later in surroundings.upcoming(min(_MOST_AHEAD, self.llm.concurrency // 2)):
                if later.episode.uuid not in self._begun:
                    self._begun.add(later.episode.uuid)
                    theirs = Candidates(store, later.episode.group_id)
                    in_background(partial(self._run_ahead, theirs, _Scene.of(later, surroundings)))
            rehearsal.exception()  # it must not read the graph once that has changed; its faults are the real run's too
        return found.result()

    def _extract(self, candidates: Candidates, scene: _Scene) -> Extraction:
        try:
            return asyncio.run(self._find(candidates, scene))
        except Refused:  # it may be the text around the episode that the server will not take
            if scene == scene.alone():
                raise
        return asyncio.run(self._find(candidates, scene.alone()))

    async def _find(self, candidates: Candidates, scene: _Scene) -> Extraction:
        on_cut = partial(self.llm.meter.tally, llm_context_truncations=1)
        run = self._run(candidates, scene, Prompter, on_cut)
        self.llm.meter.tally(llm_context_truncations=self.sizing.instructions(scene.content)[1])
        results = await self._add(run, scene)
        if run.prompter.notes.fault:
            raise run.prompter.notes.fault
        found = findings(results, run.driver, run.prompter.notes, self._ontology.entity_types)
        return await with_attributes(found, results.episode, self._ontology, run.prompter)

    async def _add(self, run: _Run, scene: _Scene) -> AddEpisodeResults:
        *previous, episode = run.driver.episodes.values()
        return await run.graphiti.add_episode(
            episode.name,
            episode.content,
            episode.source_description,
            episode.valid_at,
            episode.source,
            episode.group_id,
            uuid=episode.uuid,
            previous_episode_uuids=[earlier.uuid for earlier in previous],
            entity_types=self._ontology.entity_types,
            edge_types=self._ontology.edge_types,
            edge_type_map=self._ontology.edge_type_map,
            custom_extraction_instructions=self.sizing.instructions(scene.content)[0],
        )

    def _run_ahead(self, candidates: Candidates, scene: _Scene) -> None:
        """The same requests that `add_episode` will make. It then finds their answers, or their failures, waiting."""
        run, ontology = self._run(candidates, scene, Prompter), self._ontology
        (*previous, episode), clients = run.driver.episodes.values(), run.graphiti.clients
        instructions, _ = self.sizing.instructions(scene.content)

        async def extract() -> None:
            nodes, _ = await extract_nodes(clients, episode, previous, ontology.entity_types, None, instructions)
            typed = (ontology.edge_type_map, episode.group_id, ontology.edge_types)
            edges, _ = await extract_edges(clients, episode, nodes, previous, *typed, False, instructions)
            await clients.embedder.create_batch([*(node.name for node in nodes), *(edge.fact for edge in edges)])

        asyncio.run(extract())

    def _run(
        self, candidates: Candidates, scene: _Scene, kind: type[Prompter], on_cut: Callable[[], None] = lambda: None
    ) -> _Run:
        episode = scene.content.episode
        asker = Asker(episode.world, episode.source, episode.uuid)
        embed = partial(self._embed, asker)

        def rank(names: Sequence[str], others: Sequence[str]) -> list[int]:
            """Each name's likeliest candidate, then each one's second, and so on."""
            likeness = np.array(embed(names)) @ np.array(embed(others)).T
            places = (-likeness).argsort(axis=1, kind="stable").argsort(axis=1)
            return [int(index) for index in places.min(axis=0).argsort(kind="stable")]

        prompter = kind(self.llm, Fitter(self.llm.budget, rank, on_cut), asker)
        driver = ReadingDriver(candidates, [_node(each) for each in (*scene.previous, scene.content)], embed)
        graphiti = Graphiti(
            graph_driver=driver, llm_runtime=prompter, embedder=driver.embeddings, cross_encoder=NoReranker()
        )
        return _Run(graphiti, driver, prompter)

    def _embed(self, asker: Asker, texts: Sequence[str]) -> list[list[float]]:
        if len(self._vectors) > _VECTORS_REMEMBERED:
            self._vectors = {}
        vectors = self._vectors
        if missing := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(missing, embed_once(self._answers, self.embedder, missing, asker), strict=True))
        return [vectors[text] for text in texts]


def _node(content: Content) -> EpisodicNode:
    episode = content.episode
    return EpisodicNode(
        uuid=episode.uuid,
        name=episode.name,
        group_id=episode.group_id,
        source=EpisodeType.message if content.conversation else EpisodeType.text,
        source_description=episode.source_description,
        content=content.text,
        valid_at=episode.reference_time,
    )
