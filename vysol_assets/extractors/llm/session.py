"""Running `add_episode`, with the calls that do not read the graph made ahead of their turn."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial

import numpy as np
from graphiti_core import Graphiti
from graphiti_core.nodes import EpisodeType, EpisodicNode
from graphiti_core.utils.maintenance.edge_operations import extract_edges
from graphiti_core.utils.maintenance.node_operations import extract_nodes

from vysol_assets.catalog.answers import Answers
from vysol_assets.catalog.connection import Catalog
from vysol_assets.extractors.extractor import Extraction, GraphView, Surroundings
from vysol_assets.extractors.graphiti import remembering_name_hashes
from vysol_assets.extractors.llm import prompts
from vysol_assets.extractors.llm.driver import Candidates, NoReranker, ReadingDriver
from vysol_assets.extractors.llm.findings import findings
from vysol_assets.extractors.llm.prompter import Fitter, Prompter
from vysol_assets.extractors.llm.prompts import PREVIOUS_EPISODES, Sizing
from vysol_assets.models.llm.cache import Asker
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.embedder import Embedder, embed_once, world_embedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.threads import in_background
from vysol_assets.registry.contents import Content
from vysol_assets.settings.world import GraphChoice

_MOST_AHEAD = 3  # episodes
_CALLS_KEPT_BACK = 60  # near a limit on calls, they go to finishing episodes rather than to beginning more
_VECTORS_REMEMBERED = 4096


class Session:
    """One load's use of the model."""

    def __init__(self, catalog: Catalog, meter: Meter, choice: GraphChoice) -> None:
        self._choice = choice
        self._answers = Answers(catalog)
        with ExitStack() as stack:
            self.llm = stack.enter_context(closing(Llm(self._answers, meter, prompts.fixed_wording())))
            self.sizing = Sizing(self.llm.budget)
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

        def episodes_to(last: Content) -> list[EpisodicNode]:
            return [_node(each) for each in (*surroundings.before(last, PREVIOUS_EPISODES), last)]

        # In a thread of its own, because the caller may be inside an event loop, and must stay open to Ctrl-C.
        found = in_background(partial(self._add, candidates, content, episodes_to(content)))
        self._begun.discard(content.episode.uuid)
        if self.llm.meter.calls_left() > _CALLS_KEPT_BACK:
            for later in surroundings.upcoming(min(_MOST_AHEAD, self.llm.concurrency // 2)):
                if later.episode.uuid not in self._begun:
                    self._begun.add(later.episode.uuid)
                    in_background(
                        partial(self._run_ahead, Candidates(store, later.episode.group_id), later, episodes_to(later))
                    )
        return found.result()

    def _add(self, candidates: Candidates, content: Content, episodes: Sequence[EpisodicNode]) -> Extraction:
        on_cut, episode = partial(self.llm.meter.tally, llm_context_truncations=1), episodes[-1]
        graphiti, driver, prompter = self._graphiti(candidates, content, episodes, on_cut)
        background, cut = self.sizing.background(content)
        self.llm.meter.tally(llm_context_truncations=cut)
        results = asyncio.run(
            graphiti.add_episode(
                episode.name,
                episode.content,
                episode.source_description,
                episode.valid_at,
                episode.source,
                episode.group_id,
                uuid=episode.uuid,
                previous_episode_uuids=[earlier.uuid for earlier in episodes[:-1]],
                custom_extraction_instructions=background,
            )
        )
        if prompter.notes.fault:
            raise prompter.notes.fault
        return findings(results, driver, prompter.notes)

    def _run_ahead(self, candidates: Candidates, content: Content, episodes: Sequence[EpisodicNode]) -> None:
        """The same requests that `add_episode` will make. It then finds their answers, or their failures, waiting."""
        clients = self._graphiti(candidates, content, episodes, lambda: None)[0].clients
        (*previous, episode), (background, _) = episodes, self.sizing.background(content)

        async def extract() -> None:
            nodes, _ = await extract_nodes(clients, episode, previous, custom_extraction_instructions=background)
            edges, _ = await extract_edges(
                clients, episode, nodes, previous, {}, episode.group_id, custom_extraction_instructions=background
            )
            await clients.embedder.create_batch([*(node.name for node in nodes), *(edge.fact for edge in edges)])

        asyncio.run(extract())

    def _graphiti(
        self, candidates: Candidates, content: Content, episodes: Sequence[EpisodicNode], on_cut: Callable[[], None]
    ) -> tuple[Graphiti, ReadingDriver, Prompter]:
        asker = Asker(content.episode.world, content.episode.source, content.episode.uuid)
        embed = partial(self._embed, asker)

        def rank(names: Sequence[str], others: Sequence[str]) -> list[int]:
            """Each name's likeliest candidate, then each one's second, and so on."""
            likeness = np.array(embed(names)) @ np.array(embed(others)).T
            places = (-likeness).argsort(axis=1, kind="stable").argsort(axis=1)
            return [int(index) for index in places.min(axis=0).argsort(kind="stable")]

        prompter = Prompter(self.llm, Fitter(self.llm.budget, rank, on_cut), asker)
        driver = ReadingDriver(candidates, episodes, embed)
        graphiti = Graphiti(
            graph_driver=driver, llm_runtime=prompter, embedder=driver.embeddings, cross_encoder=NoReranker()
        )
        return graphiti, driver, prompter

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
