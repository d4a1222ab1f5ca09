"""Upkeep. A schedule launches its job only when there is something for it to do."""

from dagster import (
    Config,
    DefaultScheduleStatus,
    Nothing,
    OpExecutionContext,
    Out,
    RunRequest,
    RunsFilter,
    ScheduleEvaluationContext,
    SkipReason,
    job,
    op,
    schedule,
)
from pydantic import Field

from vysol_assets.attempt.record import find_attempt
from vysol_assets.catalog.worlds import world_names
from vysol_assets.defs.dead_runs import fail_dead_runs
from vysol_assets.defs.inbox_sensor import WORLD_TAG
from vysol_assets.defs.instance import UNFINISHED, attempts_with_runs
from vysol_assets.defs.resources import VysolHome, logged_progress
from vysol_assets.errors import VysolError
from vysol_assets.graph.step import EPISODES_FAILED
from vysol_assets.maintenance import sweep as sweeping
from vysol_assets.maintenance.retry import catch_up, unfinished_work
from vysol_assets.settings.world import DEFAULT_WORLD, AttemptSettings

MOST_RETRIES = 3  # of the very same episodes: what a model has refused that often, it will refuse again at a price
_WORK_TAG = "vysol/episodes"


class RetryConfig(Config):
    world: str = Field(default=DEFAULT_WORLD, description="The world whose failed and pending episodes are loaded.")
    held: bool = Field(default=True, description="Also pay for what a limit, a cancel or commit_only held back.")
    max_llm_calls: int | None = Field(
        default=None, description=AttemptSettings.model_fields["max_llm_calls"].description
    )


@op(out=Out(Nothing))
def load_again(context: OpExecutionContext, config: RetryConfig, vysol_home: VysolHome) -> None:
    """Does what vysol retry does."""
    with vysol_home.catalog() as catalog:
        log, limit = logged_progress(context), AttemptSettings(max_llm_calls=config.max_llm_calls).max_llm_calls
        reports = catch_up(catalog, config.world, lambda _, done, total: log(done, total), limit, held=config.held)
        counts = {name: reports["graph"][name] for name in ("episodes_loaded", "episodes_failed")} | reports["spent"]
        context.log.info(", ".join(f"{name} = {count}" for name, count in counts.items()))
        if counts["episodes_failed"]:
            raise VysolError(EPISODES_FAILED, world=config.world, episodes_failed=counts["episodes_failed"])


@op(out=Out(Nothing))
def sweep(context: OpExecutionContext, vysol_home: VysolHome) -> None:
    """An attempt keeps its manifest, and can still be materialized."""
    with vysol_home.catalog() as catalog:
        fail_dead_runs(catalog, context.instance)
        swept = sweeping.sweep_workspaces(catalog, attempts_with_runs(context.instance).__contains__)
        context.log.info(f"Workspaces swept: {swept}.")


@job(description="Loads a world's failed and pending episodes.")
def retry_episodes() -> None:
    load_again()


@job(description="Removes the workspaces of attempts that have been idle for 24 hours, and what a kill left behind.")
def sweep_workspaces() -> None:
    sweep()


@schedule(
    job=retry_episodes,
    cron_schedule="17 * * * *",
    default_status=DefaultScheduleStatus.RUNNING,
    description="Retries failed episodes, three times at most. Leaves alone what was held back on purpose.",
)
def hourly_retry(context: ScheduleEvaluationContext, vysol_home: VysolHome) -> list[RunRequest] | SkipReason:
    instance, requests = context.instance, []
    with vysol_home.catalog() as catalog:
        running = (find_attempt(catalog, key) for key in attempts_with_runs(instance))
        busy = {attempt.world for attempt in running if attempt}
        for world in sorted(set(world_names(catalog)) - busy):
            work = unfinished_work(catalog, world)
            if work is None or instance.get_runs_count(RunsFilter(statuses=UNFINISHED, tags={WORLD_TAG: world})):
                continue
            tags = {WORLD_TAG: world, _WORK_TAG: work}
            if instance.get_runs_count(RunsFilter(tags=tags)) < MOST_RETRIES:
                config = {"ops": {load_again.name: {"config": {"world": world, "held": False}}}}
                requests.append(RunRequest(run_key=world, run_config=config, tags=tags))
    return requests or SkipReason("No episode is due for a retry.")


@schedule(
    job=sweep_workspaces,
    cron_schedule="47 * * * *",
    default_status=DefaultScheduleStatus.RUNNING,
    description="Sweeps abandoned workspaces.",
)
def hourly_sweep(context: ScheduleEvaluationContext, vysol_home: VysolHome) -> RunRequest | SkipReason:
    with vysol_home.catalog() as catalog:
        if sweeping.sweepable(catalog, attempts_with_runs(context.instance).__contains__):
            return RunRequest()
    return SkipReason("No workspace is abandoned.")
