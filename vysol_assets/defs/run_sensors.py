"""What happens when a run has ended, or its process has gone."""

import json
import time
from collections.abc import Iterator

from dagster import (
    Config,
    DagsterEventType,
    DagsterInstance,
    DagsterRun,
    DefaultSensorStatus,
    Nothing,
    OpExecutionContext,
    Out,
    RunRequest,
    RunStatusChangeRecordsFilter,
    SensorEvaluationContext,
    SensorResult,
    job,
    op,
    sensor,
)

from vysol_assets.attempt.record import find_attempt, read_entries
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.dead_runs import RUN_DIED, fail_dead_runs
from vysol_assets.defs.own_runs import is_ours
from vysol_assets.defs.partitions import attempt_of
from vysol_assets.defs.resources import VysolHome
from vysol_assets.defs.secrets import audit_run
from vysol_assets.faults import classify

LARGEST_AUDIT_IN_A_TICK = 64 << 20  # bytes of files; a tick dies at 60 s
_TICK_SECONDS = 20
_RUNS_AT_ONCE = 50
_ENDINGS = (DagsterEventType.RUN_SUCCESS, DagsterEventType.RUN_FAILURE, DagsterEventType.RUN_CANCELED)


class AuditConfig(Config):
    run_id: str
    attempt: str


@op(out=Out(Nothing))
def search_logs(context: OpExecutionContext, config: AuditConfig, vysol_home: VysolHome) -> None:
    """Reports the check no_text_in_run_logs for a run that has ended."""
    with vysol_home.catalog() as catalog:
        audit_run(catalog, context.instance, config.run_id, config.attempt)


@job(description="Launched by the sensor ended_runs, to search the logs of a run over large files.")
def audit_run_logs() -> None:
    search_logs()


@sensor(
    job=audit_run_logs,
    minimum_interval_seconds=15,
    default_status=DefaultSensorStatus.RUNNING,
    description="Marks VySol's dead runs as failed. Searches each that ended, for the check no_text_in_run_logs.",
)
def ended_runs(context: SensorEvaluationContext, vysol_home: VysolHome) -> SensorResult:
    instance, deadline = context.instance, time.monotonic() + _TICK_SECONDS
    requests, audited = [], 0
    with vysol_home.catalog() as catalog:
        cursor = json.loads(context.cursor or "{}")
        dead = fail_dead_runs(catalog, instance)
        for run in _newly_ended(instance, cursor):
            if (key := _staged_attempt(catalog, run)) and is_ours(instance, run):
                if sum(entry.size for entry in read_entries(catalog, key)) > LARGEST_AUDIT_IN_A_TICK:
                    config = {"ops": {search_logs.name: {"config": {"run_id": run.run_id, "attempt": key}}}}
                    requests.append(RunRequest(run_key=run.run_id, run_config=config))
                    continue
                try:
                    audit_run(catalog, instance, run.run_id, key)
                    audited += 1
                except Exception as error:  # one such run must not keep all later ones from being searched
                    context.log.error(f"The logs of run {run.run_id} could not be searched. {classify(error)}")
            if time.monotonic() > deadline:
                break
    done = f"Runs searched: {audited}. Dead runs marked: {dead}."
    return SensorResult(requests, skip_reason=None if requests else done, cursor=json.dumps(cursor))


def _newly_ended(instance: DagsterInstance, cursor: dict[str, int]) -> Iterator[DagsterRun]:
    """Moves the cursor past each run as it is given. A run status sensor would skip those before its first tick."""
    for ending in _ENDINGS:
        since = RunStatusChangeRecordsFilter(ending, after_storage_id=cursor.get(ending.name))  # type: ignore[arg-type]
        for record in instance.fetch_run_status_changes(since, limit=_RUNS_AT_ONCE, ascending=True).records:
            cursor[ending.name] = record.storage_id
            run = instance.get_run_by_id(record.run_id)
            # `vysol ingest` searches its own run, unless it is killed, and may then remove the text to search for.
            if run and (run.remote_job_origin or RUN_DIED.cause in record.event_log_entry.message):
                yield run


def _staged_attempt(catalog: Catalog, run: DagsterRun) -> str | None:
    attempt = find_attempt(catalog, attempt_of(run))
    return attempt.key if attempt else None
