"""Finding what is wrong with a world, and rebuilding its graph and index from what is committed."""

from vysol_assets.errors import VysolError
from vysol_assets.graph.embedded import GRAPH_NOT_STARTED
from vysol_assets.graph.loading import retry_failed
from vysol_assets.graph.store import open_store
from vysol_assets.graph.verification import graph_faults, mend, summarize
from vysol_assets.progress import Progress, no_progress
from vysol_assets.retrieval.index import drop_index, index_faults, update_index
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.verification import Finding, check_files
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


def repair(catalog: Catalog, name: str, findings: list[Finding], progress: Progress = no_progress) -> None:
    """Nothing is touched while the world's own text is damaged: the graph may then hold the only copy."""
    codes = {finding.code for finding in findings}
    if codes & {"text_differs", GRAPH_NOT_STARTED.code} or not read_world(catalog, name).graph.extractor:
        return
    with open_store(catalog.home) as store:
        with catalog.lock(f"graph:{name}"):
            world = read_world(catalog, name)
            mend(catalog, world, list(graph_faults(catalog, store, world)))
        retry_failed(catalog, name, progress)
    if any(code.startswith("index_") for code in codes):
        drop_index(catalog, name)
    update_index(catalog, read_world(catalog, name), progress)
