"""What the server keeps open between calls."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups
from vysol_assets.catalog.worlds import require_world
from vysol_assets.errors import Kind, VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.knowledge import Knowledge
from vysol_assets.graph.store import GraphStore
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.retrieval.search import Searcher
from vysol_assets.settings.home import Home


class Opened(ExitStack):
    """Each part opens when it is first needed, so that the server starts at once."""

    def __init__(self, home: Home, world: str, max_calls: int | None) -> None:
        super().__init__()
        self.world, self._max_calls = world, max_calls
        with ExitStack() as unless_found:
            self.catalog = unless_found.enter_context(Catalog(home, create=False))
            require_world(self.catalog, world)
            self.enter_context(unless_found.pop_all())

    @cached_property
    def searcher(self) -> Searcher:
        return self.enter_context(Searcher(self.catalog, self.world, max_calls=self._max_calls))

    @cached_property
    def _store(self) -> GraphStore:
        return self.enter_context(open_store(self.catalog.home))

    def knowledge(self, bound: Bound | None) -> Knowledge | None:
        """None if the world has no graph: asking would create the embedded one."""
        groups = episode_groups(self.catalog, self.world)
        return Knowledge(self.catalog, self._store, self.world, bound) if groups else None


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
