"""Finding what is wrong with a world, and mending its files, its graph and its index."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from vysol_assets.errors import VysolError
from vysol_assets.graph.embedded import GRAPH_NOT_STARTED
from vysol_assets.graph.store import open_store
from vysol_assets.graph.verification import graph_faults, mend, summarize
from vysol_assets.maintenance.catchup import Show, catch_up
from vysol_assets.retrieval.index import index_faults, rebuild_index
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.files import CATALOG_BEHIND
from vysol_assets.world.mending import Mended, mend_world
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.schema import episodes
from vysol_assets.world.verification import Finding, check_files, is_lossless
from vysol_assets.world.worlds import read_world


def examine(catalog: Catalog, name: str) -> list[Finding]:
    with WorldReader(catalog, name) as reader:
        findings = list(check_files(reader))
    if read_world(catalog, name).graph.extractor:
        try:
            with open_store(catalog.home) as store, catalog.lock(f"graph:{name}"):
                findings += summarize(list(graph_faults(catalog, store, read_world(catalog, name))))
        except VysolError as error:
            if error.problem is not GRAPH_NOT_STARTED:
                raise
            findings.append(Finding(error.code, f"{error.problem.cause} {error.problem.remedy}"))
    return findings + index_faults(catalog, name)


def repair(
    catalog: Catalog, name: str, findings: Sequence[Finding], show: Show, max_calls: int | None = None
) -> tuple[Mended, dict[str, dict[str, Any]]]:
    """What was mended of the files, and the reports of the steps that followed. It pays only for what was lost."""
    codes = {finding.code for finding in findings}
    if CATALOG_BEHIND.code in codes:  # the graph and the index would lose all that this catalog does not know
        return Mended(), {}
    with catalog.lock(f"commit:{name}"):
        mended = (
            mend_world(catalog, read_world(catalog, name)) if any(c.startswith("file_") for c in codes) else Mended()
        )
    if any(code.startswith("index_") for code in codes):
        rebuild_index(catalog, name)
    if GRAPH_NOT_STARTED.code in codes or not read_world(catalog, name).graph.extractor:
        return mended, {}
    with open_store(catalog.home) as store:
        with catalog.lock(f"graph:{name}"), WorldReader(catalog, name) as reader:
            world, spared = read_world(catalog, name), _of_damaged_sources(reader) if "text_differs" in codes else set()
            faults = [fault for fault in graph_faults(catalog, store, world) if fault[2] not in spared]
            mend(catalog, world, faults)
        redo = {which for _, _, which in faults}
        return mended, catch_up(catalog, name, show, max_calls, held=False, failed=not world.is_paid, redo=redo)


def _of_damaged_sources(reader: WorldReader) -> set[str]:
    """Their ids and their episodes': the graph may hold the only copy of that text."""
    damaged = {source.id for source in reader.sources() if not is_lossless(reader, source)}
    planned = reader.catalog.rows(sa.select(episodes.c.uuid, episodes.c.source).filter_by(world=reader.world))
    return damaged | {uuid for uuid, source in planned if source in damaged}
