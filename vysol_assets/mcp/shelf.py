"""What the server keeps open between calls, and a world's sources as if they ended at the bound."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property

from vysol_assets.catalog.sources import Source
from vysol_assets.catalog.summaries import Summary
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph.tables import KnowledgeCache
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.registry.filters import Names
from vysol_assets.retrieval.scope import named_by_any
from vysol_assets.retrieval.search import Searcher
from vysol_assets.settings.home import Home
from vysol_assets.summaries.upkeep import summaries_of
from vysol_assets.world.reader import AMBIGUOUS_SOURCE, WorldReader, open_world

NO_SUCH_SPAN = Problem(
    "no_such_span", "The source has no text there.", "Give a citation's start and end, with its source.", Kind.INPUT
)


class Opened(ExitStack):
    """Each part opens when it is first needed, so that the server starts at once."""

    def __init__(self, home: Home, world: str, max_calls: int | None) -> None:
        super().__init__()
        self.world, self._max_calls = world, max_calls
        reader = self.enter_context(open_world(home, world))
        self.catalog, self.knowledge = reader.catalog, self.enter_context(closing(KnowledgeCache(reader)))

    @cached_property
    def searcher(self) -> Searcher:
        return self.enter_context(Searcher(self.catalog, self.world, max_calls=self._max_calls))


class Resources:
    """Calls take turns. After a failure all is opened afresh, so that the server outlives a restart of a store."""

    def __init__(self, home: Home, world: str, max_calls: int | None) -> None:
        self._home, self._world, self._max_calls = home, world, max_calls
        self._turn = threading.Lock()
        self._opened: Opened | None = None

    @property
    def opened(self) -> Opened:
        """For use within a turn."""
        self._opened = self._opened or Opened(self._home, self._world, self._max_calls)
        return self._opened

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except Exception as error:
                if not (isinstance(error, VysolError) and error.problem.kind is Kind.INPUT):
                    self.close()
                raise

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened.close()


class Shelf:
    """What lies beyond the bound gets the same answers and errors as what does not exist."""

    def __init__(self, reader: WorldReader, bound: Bound | None) -> None:
        self._reader, self._bound = reader, bound
        self.sources = [source for source in reader.sources() if bound is None or bound.admits(source.book_number, 1)]

    def named(self, names: Names) -> list[Source]:
        return self.sources if names is None else named_by_any(names, self._reader.world, self.sources)

    def one(self, name: str) -> Source:
        source, *others = self.named((name,))
        if others:
            raise VysolError(AMBIGUOUS_SOURCE)
        return source

    def chunk_count(self, source: Source) -> int:
        return self._bound.chunks_of(source.book_number, source.chunk_count) if self._bound else source.chunk_count

    def length(self, source: Source) -> int:
        count = self.chunk_count(source)
        return source.length if count == source.chunk_count else self._reader.chunk(source, count).end

    def text(self, source: Source, start: int, end: int) -> tuple[int, str]:
        """The number of the chunk in which the span begins, and as much of the span as there is."""
        if not start < min(end, self.length(source)):
            raise VysolError(NO_SUCH_SPAN)
        numbers = range(1, self.chunk_count(source) + 1)
        first = bisect_right(numbers, start, key=lambda number: self._reader.chunk(source, number).start)
        pieces = []
        for chunk in self._reader.chunks(source, first, len(numbers) - first + 1):
            if chunk.start >= end:
                break
            pieces.append(chunk.text[max(0, start - chunk.start) : end - chunk.start])
        return first, "".join(pieces)

    def summaries(self, source: Source, first: int, last: int | None) -> Iterator[Summary]:
        """Those that rest on these chunks alone, parents first. Depth counts from the widest of them."""
        last, top, covered = min(self.chunk_count(source), last or source.chunk_count), 0, 0
        for summary in summaries_of(self._reader, source):
            if first <= summary.first_chunk and summary.last_chunk <= last:
                if summary.first_chunk > covered:
                    top, covered = summary.depth, summary.last_chunk
                yield replace(summary, depth=summary.depth - top)
