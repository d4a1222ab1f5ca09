"""How every door opens a world's entities and facts. The graph store is not started, but once for a format 1 world."""

from collections.abc import Collection
from datetime import date
from functools import lru_cache, partial

import duckdb

from vysol_assets.catalog.resolutions import knowledge_mark
from vysol_assets.catalog.sources import Labels
from vysol_assets.errors import VysolError
from vysol_assets.graph.format_1 import import_graph
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.knowledge.snapshot import open_snapshot
from vysol_assets.knowledge.views import gather_sources
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD


def open_knowledge(
    reader: WorldReader,
    bound: Bound | None = None,
    as_of: date | None = None,
    labels: Labels = (),
    only: Collection[str] | None = None,
) -> Knowledge:
    import_graph(reader.catalog, reader.world)
    knowledge = Knowledge(reader, bound, as_of, gather_sources(reader, only, bound, labels))
    if knowledge.damaged:
        knowledge.db.close()
        raise VysolError(DAMAGED_WORLD, sources=len(knowledge.damaged))
    return knowledge


def open_sql(reader: WorldReader) -> duckdb.DuckDBPyConnection:
    """A graph that cannot be imported does not keep the other tables from being read."""
    try:
        import_graph(reader.catalog, reader.world)
    except VysolError as error:
        return open_snapshot(reader, error)
    return open_snapshot(reader)


class KnowledgeCache:
    """For a door that stays open: the last bounds that it was asked for, until the world changes."""

    def __init__(self, reader: WorldReader) -> None:
        self._reader = reader
        self._mark: tuple[int, ...] = ()
        self._opened = lru_cache(maxsize=4)(partial(open_knowledge, reader))

    def within(self, bound: Bound | None, as_of: date | None = None, labels: Labels = ()) -> Knowledge:
        if (mark := knowledge_mark(self._reader.catalog, self._reader.world)) != self._mark:
            self.close()
            self._mark = mark
        return self._opened(bound, as_of, labels)

    def close(self) -> None:
        self._opened.cache_clear()
