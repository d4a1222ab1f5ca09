"""Upkeep. A schedule launches its job only when there is something for it to do."""

import dagster as dg

from vysol_assets.attempt.record import find_attempt
from vysol_assets.catalog.worlds import world_names
from vysol_assets.defs.jobs import Jobs
from vysol_assets.defs.names import Names
from vysol_assets.defs.resources import home_of
from vysol_assets.defs.runs import UNFINISHED, WORK_TAG, WORLD_TAG, attempts_with_runs, is_ours
from vysol_assets.maintenance.retry import unfinished_work
from vysol_assets.maintenance.sweep import sweepable

MOST_RETRIES = 3  # of the very same episodes: what a model has refused that often, it will refuse again at a price


def build_schedules(names: Names, jobs: Jobs, *, running: bool) -> list[dg.ScheduleDefinition]:
    def hourly_retry(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Retries failed episodes, three times at most. Leaves alone what was held back on purpose."""
        instance, requests = context.instance, []
        with home_of(context, names).catalog() as catalog:
            attempts = (find_attempt(catalog, key) for key in attempts_with_runs(instance))
            runs = (run for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)) if WORLD_TAG in run.tags)
            busy = {attempt.world for attempt in attempts if attempt}
            busy |= {run.tags[WORLD_TAG] for run in runs if is_ours(instance, names, run)}
            for world in sorted(set(world_names(catalog)) - busy):
                if (work := unfinished_work(catalog, world)) is None:
                    continue
                tags = {WORLD_TAG: world, WORK_TAG: work}
                if instance.get_runs_count(dg.RunsFilter(job_name=jobs.retry_episodes.name, tags=tags)) < MOST_RETRIES:
                    config = {"ops": {names.of("load_again"): {"config": {"world": world, "held": False}}}}
                    requests.append(dg.RunRequest(run_key=world, run_config=config, tags=tags))
        return requests or dg.SkipReason("No episode is due for a retry.")

    def hourly_sweep(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Sweeps abandoned workspaces."""
        with home_of(context, names).catalog() as catalog:
            if sweepable(catalog, attempts_with_runs(context.instance).__contains__):
                return dg.RunRequest()
        return dg.SkipReason("No workspace is abandoned.")

    return [
        dg.schedule(
            f"{minute} * * * *",
            name=names.of(body.__name__),
            description=body.__doc__,
            job=job,
            required_resource_keys={names.resource},
            default_status=dg.DefaultScheduleStatus.RUNNING if running else dg.DefaultScheduleStatus.STOPPED,
        )(body)
        for body, job, minute in ((hourly_retry, jobs.retry_episodes, 17), (hourly_sweep, jobs.sweep_workspaces, 47))
    ]
