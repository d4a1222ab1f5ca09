"""One load's use of the model. Episodes are finished in turn, and their earlier stages run ahead.

While one episode's facts are resolved, the next one's entities are matched, and those after it are extracted.
"""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from vysol_assets.catalog.answers import Answers
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import Episode
from vysol_assets.catalog.worlds import World
from vysol_assets.extractors.extractor import Extraction, GraphView, Row, Surroundings
from vysol_assets.extractors.graphiti import remembering_name_hashes
from vysol_assets.extractors.llm import prompts
from vysol_assets.extractors.llm.driver import Candidates, ReadingDriver
from vysol_assets.extractors.llm.ontology import Ontology
from vysol_assets.extractors.llm.prompter import Fitter, Prompter
from vysol_assets.extractors.llm.prompts import PREVIOUS_EPISODES, Sizing
from vysol_assets.extractors.llm.stages import Scene, Stages, episodic_node
from vysol_assets.models.llm.cache import Asker
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.embedder import Embedder, embed_once, world_embedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import REFUSAL, REJECTED, Refused
from vysol_assets.models.llm.threads import in_background
from vysol_assets.registry.contents import Content

_MOST_AHEAD = 4  # episodes
_CALLS_KEPT_BACK = 60  # near a limit on calls, they go to finishing episodes rather than to beginning more
_VECTORS_REMEMBERED = 4096


class _Begun(NamedTuple):
    """The work is in threads, because the caller may be inside an event loop, and must stay open to Ctrl-C."""

    stages: Stages
    work: Future[None]
    is_matching: bool = False

    def matching(self, unwritten: Mapping[str, Row]) -> "_Begun":
        def match() -> None:
            self.work.result()
            asyncio.run(self.stages.match(unwritten))

        return self if self.is_matching else _Begun(self.stages, in_background(match), is_matching=True)


class Session:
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
        self._ahead: dict[str, _Begun] = {}  # by episode
        self._vectors: dict[str, list[float]] = {}

    @cached_property
    def embedder(self) -> Embedder:
        return self._held.enter_context(world_embedder(self.llm.meter, self._choice))

    def settle(self) -> None:
        self.llm.settle()
        wait([begun.work for begun in self._ahead.values()])

    def close(self) -> None:
        self._held.close()

    def extract(self, store: GraphView, content: Content, surroundings: Surroundings) -> Extraction:
        scene = self._scene(content, surroundings.before(content, PREVIOUS_EPISODES))
        try:
            return self._finish(store, content, scene, surroundings)
        except Refused:  # it may be the text around the episode that the server will not take
            alone = self._scene(replace(content, context="", overlap_text=""), [])
            if alone.shown == scene.shown:
                raise
        return self._finish(store, content, alone, surroundings)

    def _finish(self, store: GraphView, content: Content, scene: Scene, surroundings: Surroundings) -> Extraction:
        begun = self._begin(store, content, scene)
        if not begun.is_matching:
            self._look_ahead(store, surroundings)
        begun.matching({}).work.result()
        if not begun.stages.catch_up():  # the episode before has failed, or another run has written
            begun = self._begin(store, content, scene)
            begun.matching({}).work.result()
            begun.stages.catch_up()
        stages, expected = begun.stages, begun.stages.expected()
        found = in_background(lambda: asyncio.run(stages.finish()))
        for following in self._look_ahead(store, surroundings)[:1]:
            unwritten = expected if following.group_id == content.episode.group_id else {}
            self._ahead[following.uuid] = self._ahead[following.uuid].matching(unwritten)
        return found.result()

    def _look_ahead(self, store: GraphView, surroundings: Surroundings) -> list[Episode]:
        """Begin the next episodes, and return them."""
        is_free = self.llm.meter.calls_left() > _CALLS_KEPT_BACK
        upcoming = list(surroundings.upcoming(min(_MOST_AHEAD, self.llm.concurrency // 2))) if is_free else []
        for later in upcoming:
            if later.episode.uuid not in self._ahead:
                scene = self._scene(later, surroundings.before(later, PREVIOUS_EPISODES))
                self._ahead[later.episode.uuid] = self._begin(store, later, scene)
        return [later.episode for later in upcoming]

    def _scene(self, content: Content, before: Sequence[Content]) -> Scene:
        """Text that the server has refused is not sent again as context."""
        taken = [each for each in before if each.episode.error_code not in (REFUSAL.code, REJECTED.code)]
        shown = content if taken[-1:] == before[-1:] else replace(content, overlap_text="")
        instructions, is_cut = self.sizing.instructions(shown)
        return Scene(episodic_node(content), list(map(episodic_node, taken)), instructions, is_cut)

    def _begin(self, store: GraphView, content: Content, scene: Scene) -> _Begun:
        episode = content.episode
        if (begun := self._ahead.pop(episode.uuid, None)) and begun.stages.scene.shown == scene.shown:
            return begun
        asker = Asker(episode.world, episode.source, episode.uuid)
        embed = partial(self._embed, asker)

        def rank(names: Sequence[str], others: Sequence[str]) -> list[int]:
            """Each name's likeliest candidate, then each one's second, and so on."""
            likeness = np.array(embed(names)) @ np.array(embed(others)).T
            places = (-likeness).argsort(axis=1, kind="stable").argsort(axis=1)
            return [int(index) for index in places.min(axis=0).argsort(kind="stable")]

        self.llm.meter.tally(llm_context_truncations=scene.is_cut)
        fitter = Fitter(self.llm.budget, rank, partial(self.llm.meter.tally, llm_context_truncations=1))
        candidates = self._candidates.setdefault(episode.group_id, Candidates(store, episode.group_id))
        stages = Stages(scene, self._ontology, ReadingDriver(candidates, embed), Prompter(self.llm, fitter, asker))
        return _Begun(stages, in_background(lambda: asyncio.run(stages.extract())))

    def _embed(self, asker: Asker, texts: Sequence[str]) -> list[list[float]]:
        if len(self._vectors) > _VECTORS_REMEMBERED:
            self._vectors = {}
        vectors = self._vectors
        if missing := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(missing, embed_once(self._answers, self.embedder, missing, asker), strict=True))
        return [vectors[text] for text in texts]
