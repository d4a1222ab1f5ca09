"""Searching a world: cited passages and facts, best first."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import Source
from vysol_assets.catalog.worlds import World, generation_of, read_world
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.graph.tables import KnowledgeCache
from vysol_assets.index.manifest import FORMAT, index_folder
from vysol_assets.index.pages import as_codes
from vysol_assets.index.snapshot import manifest_mark, open_snapshot
from vysol_assets.index.step import update_index
from vysol_assets.index.terms import ENGLISH, language_of
from vysol_assets.index.upkeep import being_written
from vysol_assets.index.words import Numbers
from vysol_assets.models.llm.embedder import Embedder, world_embedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.onnx.table import table_name
from vysol_assets.retrieval.facts import beside_passages, find_facts, rank_facts
from vysol_assets.retrieval.judge import Judge
from vysol_assets.retrieval.look import Look
from vysol_assets.retrieval.names import Names
from vysol_assets.retrieval.question import Question, read_question
from vysol_assets.retrieval.ranker import Method, Ranked, rank
from vysol_assets.retrieval.results import Result, assemble
from vysol_assets.retrieval.scope import Filters, Scope
from vysol_assets.retrieval.verdicts import is_relevant, latest_first
from vysol_assets.retrieval.walk import Walk
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

Mode = Literal["keyword", "semantic", "graph", "hybrid"]
MODES: tuple[Mode, ...] = get_args(Mode)

NO_VECTORS = Problem(
    "no_vectors",
    "The world has no vectors, so it cannot be searched by meaning.",
    "Use --mode keyword, or ingest with --extractor local --rebuild.",
    Kind.INPUT,
)
OTHER_EMBEDDER = Problem(
    "index_embedder_changed",
    "The search index was made with another embedding model than is set now.",
    "Set the former model again, or run vysol retry to embed the passages anew.",
    Kind.INPUT,
)

_LONGEST_QUERY = 2000
_QUERY_FOR_JUDGE = 400
_SEEDS, _SEEDS_BESIDE_PASSAGES = 20, 4
_FACTS_JUDGED = 50


class Searcher:
    """Keeps the index, the models and the graph's tables open, and follows later commits. Threads take turns."""

    def __init__(
        self,
        catalog: Catalog,
        world: str | World,
        announce: Callable[[str], None] | None = None,
        max_calls: int | None = None,
        method: Method | None = None,
    ) -> None:
        """`announce` is told when a search has to wait for the index to catch up. `max_calls` is for each search."""
        self._announce, self._method = announce, method or Method()
        self.meter = Meter(catalog.home.llm(max_calls))
        """What the last search has spent on an embedding server."""
        self._catalog, self._name = catalog, world if isinstance(world, str) else world.name
        self._folder = index_folder(catalog, self._name)
        self._stack, self._turn = ExitStack(), threading.Lock()
        self._reader = self._stack.enter_context(WorldReader(catalog, self._name))
        self._knowledge = self._stack.enter_context(closing(KnowledgeCache(self._reader)))
        self._chunk = lru_cache(maxsize=256)(self._reader.chunk)
        self._state: tuple[object, bytes] | None = None
        self._names = lru_cache(maxsize=4)(Names)
        self._embedders: dict[object, Embedder] = {}
        self.notices: list[str] = []
        """What the last search could not take into account, in words for its user."""
        self.look: Look | None = None
        """How the last search read its query, if it had one and anything to search."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        mode: Mode = "hybrid",
        filters: Filters | None = None,
        context: int = 0,
    ) -> list[Result]:
        """Without a limit, as many hits as fill `results.READING` characters. Each gets `context` passages a side."""
        if mode not in MODES or (limit is not None and limit < 1) or context < 0:
            detail = f"The mode is one of {', '.join(MODES)}, the limit at least 1, and the context at least 0"
            raise VysolError(BAD_SETTING, detail)
        with self._turn:
            self.notices, self.look = [], None
            self.meter.reset()
            self._catch_up()
            scope = self._scope(filters or Filters())
            if scope.filters.as_of and scope.snapshot.manifest.format != FORMAT:
                self.notices.append("Until the search index is built again, any date in a heading dates its text.")
            if scope.unindexed:
                self.notices.append(f"Not in the search index yet: {scope.unindexed} of the world's sources.")
            query = " ".join(query.encode(errors="replace").decode().split())
            if len(query) > _LONGEST_QUERY:
                self.notices.append(f"Only the first {_LONGEST_QUERY:,} characters of the query were used.")
            if not (query and scope.admitted.any()):
                return []
            ranked, facts = self._rank(scope, query[:_LONGEST_QUERY], mode, limit or 0)
            return assemble(scope, ranked, facts, limit, context, self._text)

    def _catch_up(self) -> None:
        """Index the words of what is new, unless another process is at it. No model is called."""
        scope = self._scope(Filters())
        if not scope.unindexed and scope.snapshot.manifest.format == FORMAT:
            return
        try:
            if not being_written(self._catalog, self._name):
                if self._announce:
                    self._announce("Adding what is new to the search index.")
                if update_index(self._catalog, scope.world, words_only=True)["sources_damaged"]:
                    raise VysolError(DAMAGED_WORLD)
        except OSError as error:  # as in a home that cannot be written, which is searched as it is
            if scope.unindexed:
                self.notices.append(f"The search index cannot be updated: {error.strerror}.")
        except VysolError as error:
            self.notices.append(f"The search index is not up to date. {error.explain()}")

    def _rank(self, scope: Scope, query: str, mode: Mode, wanted: int) -> tuple[Ranked, list[Result]]:
        has_graph = scope.world.graph.extractor not in (None, "none")
        if mode == "graph" and not has_graph:
            self.notices.append("The world has no facts: it was not loaded with the extractor local or llm.")
            return Ranked(), []
        names = self._known_names(scope) if has_graph and mode in ("graph", "hybrid") else self._names(scope, None)
        question = read_question(query, scope, names)
        vector = None if mode == "keyword" else self._vector(scope, question, needed=mode == "semantic")
        codes = None if vector is None else as_codes(vector)
        self.look = look = Look(scope, question, words=mode != "semantic", codes=codes, wanted=wanted)
        if codes is not None and (embedder := self._embedder(scope)).name != scope.snapshot.manifest.embedder:
            look.look_closer(rank(look, self._method).numbers, embedder)
        ranked, facts = rank(look, self._method), []
        if look.lacking:
            self.notices.append(f"What is searched has no such section of {look.lacking}.")
        judge = self.judge(scope, query) if mode in ("graph", "hybrid") else None
        if mode == "graph":
            found = self._facts(scope, ranked.numbers, max(_SEEDS, wanted // 2), vector, needed=True)
            facts = rank_facts(look, ranked, found, judge, max(_FACTS_JUDGED, wanted))
            judged = Ranked(ranked.numbers, ranked.scores, logits={0: facts[0].score} if facts and judge else {})
            return Ranked(), facts if is_relevant(look, judged) else []
        if mode == "hybrid" and len(ranked.numbers) and not look.is_only_address:
            ranked = Walk(look, names, judge, self._method).run(ranked)
        if not is_relevant(look, ranked):
            return Ranked(), []
        if mode == "hybrid" and scope.world.graph.extractor == "llm":
            found = self._facts(scope, ranked.numbers, _SEEDS_BESIDE_PASSAGES, vector, needed=False)
            facts = beside_passages(look, ranked, found, judge)
        return latest_first(look, ranked), facts

    def _known_names(self, scope: Scope) -> Names:
        try:
            return self._names(scope, self._knowledge.within(scope.filters.until, scope.filters.as_of))
        except VysolError as error:
            self.notices.append(f"Aliases, definitions and references are not followed. {error.explain()}")
            return self._names(scope, None)

    def _scope(self, filters: Filters) -> Scope:
        generation = generation_of(self._catalog, self._name)
        state = (generation, manifest_mark(self._folder))
        if state != self._state:
            if self._state is None or state[1] != self._state[1]:
                self._snapshot = open_snapshot(self._folder)
            world = read_world(self._catalog, self._name)
            self._scopes = lru_cache(maxsize=8)(partial(Scope, world, self._reader.sources(), self._snapshot))
            self._names.cache_clear()
            self._state = state
        return self._scopes(filters)

    def _vector(self, scope: Scope, question: Question, *, needed: bool) -> NDArray[np.float32] | None:
        """The question's own, and then the mean of those of its spoken forms, if it has any."""
        made_with, extractor = scope.snapshot.manifest.embedder, scope.world.graph.extractor
        if made_with is None and extractor in (None, "none") and not needed:
            return None
        if scope.unembedded and (made_with or not needed):
            self.notices.append(f"Found by their words only, until vysol retry has run: {scope.unembedded} passages.")
        try:
            if made_with is None or not scope.snapshot.dimensions:
                if needed:
                    raise VysolError(NO_VECTORS, world=self._name)
                return None
            embedder = self._embedder(scope)
            is_alike = made_with in (embedder.name, table_name(embedder.name))
            vector = embedder.embed([question.text, *question.spoken]) if is_alike else None
            if vector is None or vector.shape[1] != scope.snapshot.dimensions:
                raise VysolError(OTHER_EMBEDDER, world=self._name)
        except VysolError as error:
            if needed:
                raise
            self.notices.append(f"Not searched by meaning. {error.explain()}")
            return None
        return np.stack([vector[0], vector[1:].mean(axis=0)]) if question.spoken else vector

    def _embedder(self, scope: Scope) -> Embedder:
        """A fast world is asked with the network that its table was made from."""
        graph = scope.world.graph.model_copy(update={"fast": False})
        if (choice := (graph.extractor, graph.embedder)) not in self._embedders:
            self._embedders[choice] = self._stack.enter_context(world_embedder(self.meter, graph))
        return self._embedders[choice]

    def judge(self, scope: Scope, query: str) -> Judge | None:
        """The cross-encoder knows only English; and a world without models loads none."""
        letters = [letter for letter in query if letter.isalpha()]
        is_english = 2 * sum(letter < "\u0250" for letter in letters) > len(letters) and language_of(query) == ENGLISH
        if not is_english or scope.world.graph.extractor in (None, "none"):
            return None
        from vysol_assets.models.onnx.reranker import load_reranker

        try:
            reranker = load_reranker()
            return lambda query, texts: reranker.score(query[:_QUERY_FOR_JUDGE], texts)
        except VysolError as error:
            self.notices.append(f"Not reranked. {error.explain()}")
            return None

    def _facts(
        self, scope: Scope, numbers: Numbers, chunks: int, vector: NDArray[np.float32] | None, *, needed: bool
    ) -> list[Result]:
        """Those drawn from the first `chunks` chunks among these passages and, if a model wrote them, the nearest."""
        snapshot, reworded = scope.snapshot, scope.world.graph.extractor == "llm"
        first = np.unique(snapshot.revision[numbers] << 32 | snapshot.chunk[numbers], return_index=True)[1]
        seeds = numbers[np.sort(first)[:chunks]].tolist()
        comparable = reworded and scope.world.embedder == snapshot.manifest.embedder
        nearest: Sequence[float] | None = vector[0].tolist() if comparable and vector is not None else None
        if not (seeds or nearest):
            return []
        try:
            knowledge = self._knowledge.within(scope.filters.until, scope.filters.as_of)
            return find_facts(knowledge, scope, seeds, nearest)
        except VysolError as error:
            if needed:
                raise
            self.notices.append(f"Facts are left out. {error.explain()}")
            return []

    def _text(self, source: Source, number: int, start: int, end: int) -> str:
        chunks = [self._chunk(source, number)]
        while chunks[-1].end < end:
            chunks.append(self._chunk(source, chunks[-1].number + 1))
        return "".join(chunk.text for chunk in chunks)[start - chunks[0].start : end - chunks[0].start]
