"""What the server keeps open between calls."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

from vysol_assets.errors import Kind, VysolError
from vysol_assets.graph.tables import KnowledgeCache
from vysol_assets.retrieval.search import Searcher
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world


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
