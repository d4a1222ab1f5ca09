"""The sensors: over the watched folders, over runs that have ended, and for the webhook."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from vysol_assets.attempt.record import find_attempt, read_entries
from vysol_assets.defs.audit import audit_run
from vysol_assets.defs.history import trim_history
from vysol_assets.defs.jobs import Jobs
from vysol_assets.defs.names import Names
from vysol_assets.defs.resources import home_of
from vysol_assets.defs.runs import PARTITION_TAG, RUN_DIED, WORLD_TAG, attempt_of, fail_dead_runs, failure_of, is_ours
from vysol_assets.defs.webhook import post_failure
from vysol_assets.errors import Kind, classify
from vysol_assets.inbox.tick import Outcome, Run, Tick, run_tick
from vysol_assets.settings.environment import Environment

LARGEST_AUDIT_IN_A_TICK = 64 << 20  # bytes of files; a tick dies at 60 s
_TICK_SECONDS = 20
_RUNS_AT_ONCE = 50
_ENDINGS = (dg.DagsterEventType.RUN_SUCCESS, dg.DagsterEventType.RUN_FAILURE, dg.DagsterEventType.RUN_CANCELED)


def build_sensors(names: Names, jobs: Jobs, *, running: bool, eager: bool = False) -> list[dg.SensorDefinition]:
    def described(name: str, seconds: int, *, on: bool = True) -> dict[str, Any]:
        return {
            "name": names.of(name),
            "minimum_interval_seconds": seconds,
            "required_resource_keys": {names.resource},
            "default_status": dg.DefaultSensorStatus.RUNNING if running and on else dg.DefaultSensorStatus.STOPPED,
        }

    @dg.sensor(job=jobs.ingest, **described("inbox", 1 if eager else 10))
    def inbox(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Stages new and changed files from inbox/WORLD/ and each world's folders, and ingests them."""
        with home_of(context, names).catalog() as catalog:  # it has no cursor: paths stay in the catalog
            tick = run_tick(catalog, _InstanceRuns(context.instance, names), eager=eager)
        if not tick.launches:
            return dg.SensorResult(skip_reason=_why_nothing(tick))
        requests = [
            dg.RunRequest(run_key=launch.key, partition_key=launch.attempt, tags={WORLD_TAG: launch.world})
            for launch in tick.launches
        ]
        added = names.attempts.build_add_request([launch.attempt for launch in tick.launches])
        return dg.SensorResult([] if tick.register_only else requests, dynamic_partitions_requests=[added])

    @dg.sensor(job=jobs.audit_run_logs, **described("ended_runs", 15))
    def ended_runs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Marks VySol's dead runs as failed, searches each that ended for no_text_in_run_logs, and drops old ones."""
        return _audit_ended_runs(context, names)

    def failure_webhook(context: dg.RunStatusSensorContext) -> None:
        run, url = context.dagster_run, Environment().webhook_url
        with home_of(context, names).catalog() as catalog:
            if url and is_ours(context.instance, names, run):
                post_failure(url, run, find_attempt(catalog, attempt_of(run)), failure_of(context.instance, run))

    webhook = dg.RunStatusSensorDefinition(
        run_status=dg.DagsterRunStatus.FAILURE,
        run_status_sensor_fn=failure_webhook,
        monitor_all_code_locations=True,  # a run of `vysol ingest` belongs to none
        description="Posts the ids, cause and remedy of each failed run to VYSOL_WEBHOOK_URL.",
        **described("failure_webhook", 15, on=bool(Environment().webhook_url)),
    )
    return [inbox, ended_runs, webhook]


@dataclass(frozen=True, slots=True)
class _InstanceRuns:
    instance: dg.DagsterInstance
    names: Names

    def is_registered(self, attempt: str) -> bool:
        return self.instance.has_dynamic_partition(self.names.partitions, attempt)

    def of(self, attempt: str) -> Sequence[Run]:
        records = self.instance.get_run_records(dg.RunsFilter(tags={PARTITION_TAG: attempt}), ascending=True)
        ours = [record for record in records if is_ours(self.instance, self.names, record.dagster_run)]
        return [Run(r.dagster_run.run_id, self._outcome(r.dagster_run), r.update_timestamp) for r in ours]

    def _outcome(self, run: dg.DagsterRun) -> Outcome:
        if not run.is_finished:
            return "live"
        if run.is_failure:
            return "failed_in_passing" if failure_of(self.instance, run).problem.kind is Kind.TRANSIENT else "failed"
        return "succeeded" if run.is_success else "cancelled"


def _why_nothing(tick: Tick) -> str:
    held_up = [f"World {world} is held up, as vysol status explains: {error}" for world, error in tick.faults.items()]
    if tick.links:
        held_up.append(f"Links passed over, which vysol status names: {len(tick.links):,}.")
    return " ".join(
        [f"Files watched: {tick.files:,}. Waiting to settle or for their turn: {tick.waiting:,}.", *held_up]
    )


def _audit_ended_runs(context: dg.SensorEvaluationContext, names: Names) -> dg.SensorResult:
    instance, deadline = context.instance, time.monotonic() + _TICK_SECONDS
    requests, audited = [], 0
    with home_of(context, names).catalog() as catalog:
        cursor = json.loads(context.cursor or "{}")
        dead = fail_dead_runs(catalog, instance, names)
        for run in _newly_ended(instance, cursor):
            if (attempt := find_attempt(catalog, attempt_of(run))) and is_ours(instance, names, run):
                if sum(entry.size for entry in read_entries(catalog, attempt.key)) > LARGEST_AUDIT_IN_A_TICK:
                    ops = {names.of("search_logs"): {"config": {"run_id": run.run_id, "attempt": attempt.key}}}
                    requests.append(dg.RunRequest(run_key=run.run_id, run_config={"ops": ops}))
                    continue
                try:
                    audit_run(catalog, instance, names, run.run_id, attempt.key)
                    audited += 1
                except Exception as error:  # one such run must not keep all later ones from being searched
                    context.log.error(f"The logs of run {run.run_id} could not be searched. {classify(error)}")
            if time.monotonic() > deadline:
                break
        else:
            if cursor != json.loads(context.cursor or "{}") and not requests:
                try:
                    trim_history(catalog, instance, names)
                except Exception as error:  # the cursor must still move
                    context.log.error(f"Old runs could not be removed. {classify(error)}")
    done = f"Runs searched: {audited}. Dead runs marked: {dead}."
    return dg.SensorResult(requests, skip_reason=None if requests else done, cursor=json.dumps(cursor))


def _newly_ended(instance: dg.DagsterInstance, cursor: dict[str, int]) -> Iterator[dg.DagsterRun]:
    """Moves the cursor past each run as it is given. A run status sensor would skip those before its first tick."""
    for ending in _ENDINGS:
        since = dg.RunStatusChangeRecordsFilter(ending, after_storage_id=cursor.get(ending.name))  # type: ignore[arg-type]
        for record in instance.fetch_run_status_changes(since, limit=_RUNS_AT_ONCE, ascending=True).records:
            cursor[ending.name] = record.storage_id
            run = instance.get_run_by_id(record.run_id)
            # `vysol ingest` searches its own run, unless it is killed, and may then remove the text to search for.
            if run and (run.remote_job_origin or RUN_DIED.cause in record.event_log_entry.message):
                yield run
