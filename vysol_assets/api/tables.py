"""A world's tables, as a DuckDB connection and as pandas frames."""

import os
from typing import TYPE_CHECKING

import duckdb

from vysol_assets.api.snapshot import open_snapshot
from vysol_assets.privacy.containment import contained
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.worlds import require_world

if TYPE_CHECKING:
    import pandas as pd

type Folder = str | os.PathLike[str] | None


def connect(world: str = DEFAULT_WORLD, *, home: Folder = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with the views `sources`, `chunks` and `episodes`, as the world stands now.

    It is a snapshot: it blocks no commit, and answers the same until it is closed. `home` stands in for VYSOL_HOME.
    """
    with contained(), open_catalog(home) as catalog:
        return open_snapshot(catalog, require_world(catalog, world).name)


def sources(world: str = DEFAULT_WORLD, *, home: Folder = None) -> "pd.DataFrame":
    """The world's current sources, in book order."""
    return _frame("FROM sources ORDER BY book_number", world, home)


def chunks(world: str = DEFAULT_WORLD, *, home: Folder = None) -> "pd.DataFrame":
    """The world's current chunks with their text, in story order."""
    return _frame("FROM chunks ORDER BY book_number, chunk_number", world, home)


def episodes(world: str = DEFAULT_WORLD, *, home: Folder = None) -> "pd.DataFrame":
    """The world's episodes with their text and state, in story order."""
    return _frame("FROM episodes ORDER BY book_number, start_offset", world, home)


def open_catalog(home: Folder) -> Catalog:
    return Catalog(Home.from_environment(home), create=False)


def _frame(query: str, world: str, home: Folder) -> "pd.DataFrame":
    with contained(), connect(world, home=home) as db:
        return db.sql(query).df()
