"""The summary step of an attempt."""

from vysol_assets.errors import VysolError
from vysol_assets.graph.choosing import world_of
from vysol_assets.graph.loading import is_rebuild
from vysol_assets.llm.meter import metered_step
from vysol_assets.progress import Progress, no_progress
from vysol_assets.summaries.stored import stored_roots
from vysol_assets.summaries.updating import SUMMARIES_FAILED, update_summaries, wants_model
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.holds import asked_by, sighted_by
from vysol_assets.world.later_steps import Report, run_later_step


def summarize_attempt(catalog: Catalog, key: str, run: str = "", progress: Progress = no_progress) -> Report:
    """Bring the world's trees up to date, but for those that others have held back from the model."""

    def work(attempt: Attempt) -> Report:
        world, payable = world_of(catalog, attempt), asked_by(key, rebuild=is_rebuild(attempt))
        with metered_step(catalog, attempt, run, paid=wants_model(world)) as meter:
            report = update_summaries(catalog, world, progress, meter, payable, recheck=attempt.settings.rebuild)
        own = {row.source for row in catalog.rows(sighted_by(key))}
        if report["sources_failed"]:
            raise VysolError(SUMMARIES_FAILED, sources_failed=report["sources_failed"])
        return report | {"trees": len(stored_roots(catalog, world.name).keys() & own)}

    return run_later_step(catalog, key, "summaries", work)
