"""The summary step of an attempt."""

from vysol_assets.errors import VysolError
from vysol_assets.graph.choosing import world_of
from vysol_assets.progress import Progress, no_progress
from vysol_assets.summaries.updating import SUMMARIES_FAILED, update_summaries
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.later_steps import Report, run_later_step


def summarize_attempt(catalog: Catalog, key: str, run: str = "", progress: Progress = no_progress) -> Report:
    """Bring the whole world's trees up to date, with the model calls that the same run's load has left."""

    def work(attempt: Attempt) -> Report:
        load = attempt.results.get("graph", {})
        max_calls = load["calls_left"] if load.get("run") == run else attempt.settings.max_llm_calls
        report = update_summaries(
            catalog, world_of(catalog, attempt), progress, max_calls, recheck=attempt.settings.rebuild
        )
        if report["sources_failed"]:
            raise VysolError(SUMMARIES_FAILED, sources_failed=report["sources_failed"])
        return report

    return run_later_step(catalog, key, "summaries", work)
