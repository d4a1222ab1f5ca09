"""Mending a world's files, its graph and its index."""

from collections.abc import Sequence
from typing import Any

from vysol_assets.attempt.mender import Mended, mend_world
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_states
from vysol_assets.catalog.worlds import read_world
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.embedded import GRAPH_NOT_STARTED
from vysol_assets.graph.format_1 import import_graph
from vysol_assets.graph.integrity import graph_faults, mend
from vysol_assets.index.upkeep import rebuild_index
from vysol_assets.knowledge.upkeep import drop_damaged_tables
from vysol_assets.maintenance.retry import catch_up
from vysol_assets.records import Show
from vysol_assets.world.files import CATALOG_BEHIND
from vysol_assets.world.integrity import Finding, is_lossless
from vysol_assets.world.reader import WorldReader


def repair(
    catalog: Catalog, name: str, findings: Sequence[Finding], show: Show, max_calls: int | None = None
) -> tuple[Mended, dict[str, Any]]:
    """What was mended of the files, and the reports of the steps that followed. It pays only for what was lost."""
    codes = {finding.code for finding in findings}
    if CATALOG_BEHIND.code in codes:  # the graph and the index would lose all that this catalog does not know
        return Mended(), {}
    mended = Mended()
    if any(code.startswith("file_") for code in codes):
        with catalog.alone_in(name):
            drop_damaged_tables(catalog, name)
            mended = mend_world(catalog, read_world(catalog, name))
    if any(code.startswith("index_") for code in codes):
        rebuild_index(catalog, name)
    if GRAPH_NOT_STARTED.code in codes or not read_world(catalog, name).graph.extractor:
        return mended, {}
    with open_store(catalog.home) as store:
        import_graph(catalog, name)
        with catalog.lock(f"graph:{name}"), WorldReader(catalog, name) as reader:
            world, spared = read_world(catalog, name), _of_damaged_sources(reader) if "text_differs" in codes else set()
            faults = [fault for fault in graph_faults(catalog, store, world) if fault[2] not in spared]
            mend(catalog, store, world, faults)
        return mended, catch_up(catalog, name, show, max_calls, held=False, failed=not world.is_paid)


def _of_damaged_sources(reader: WorldReader) -> set[str]:
    """Their ids and their episodes': the graph may hold the only copy of that text."""
    damaged = {source.id for source in reader.sources() if not is_lossless(reader, source)}
    return damaged | {row.uuid for row in episode_states(reader.catalog, world=reader.world) if row.source in damaged}
