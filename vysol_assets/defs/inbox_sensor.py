"""The sensor over the inbox and the configured folders. It has no cursor: paths stay in the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass

from dagster import (
    DagsterInstance,
    DagsterRun,
    DefaultSensorStatus,
    RunRequest,
    RunsFilter,
    SensorEvaluationContext,
    SensorResult,
    sensor,
)

from vysol_assets.defs.audit import constant
from vysol_assets.defs.failures import failure_of
from vysol_assets.defs.jobs import ingest
from vysol_assets.defs.own_runs import is_ours
from vysol_assets.defs.partitions import ATTEMPTS, PARTITION_TAG, PARTITIONS_NAME
from vysol_assets.defs.resources import VysolHome
from vysol_assets.errors import Kind
from vysol_assets.inbox.launches import Outcome, Run
from vysol_assets.inbox.tick import Tick, run_tick

WORLD_TAG = constant("vysol/world")


@dataclass(frozen=True, slots=True)
class InstanceRuns:
    instance: DagsterInstance

    def is_registered(self, attempt: str) -> bool:
        return self.instance.has_dynamic_partition(PARTITIONS_NAME, attempt)

    def of(self, attempt: str) -> Sequence[Run]:
        records = self.instance.get_run_records(RunsFilter(tags={PARTITION_TAG: attempt}), ascending=True)
        ours = [record for record in records if is_ours(self.instance, record.dagster_run)]
        return [Run(r.dagster_run.run_id, self._outcome(r.dagster_run), r.update_timestamp) for r in ours]

    def _outcome(self, run: DagsterRun) -> Outcome:
        if not run.is_finished:
            return "live"
        if run.is_failure:
            return "failed_in_passing" if failure_of(self.instance, run).problem.kind is Kind.TRANSIENT else "failed"
        return "succeeded" if run.is_success else "cancelled"


@sensor(
    job=ingest,
    minimum_interval_seconds=10,
    default_status=DefaultSensorStatus.RUNNING,
    description="Stages new and changed files from inbox/WORLD/ and the folders in vysol.toml, and ingests them.",
)
def inbox(context: SensorEvaluationContext, vysol_home: VysolHome) -> SensorResult:
    with vysol_home.catalog() as catalog:
        tick = run_tick(catalog, InstanceRuns(context.instance))
        if not tick.launches:
            return SensorResult(skip_reason=_why_nothing(tick))
        requests = [
            RunRequest(run_key=launch.key, partition_key=launch.attempt, tags={WORLD_TAG: launch.world})
            for launch in tick.launches
        ]
        return SensorResult(
            run_requests=[] if tick.register_only else requests,
            dynamic_partitions_requests=[ATTEMPTS.build_add_request([launch.attempt for launch in tick.launches])],
        )


def _why_nothing(tick: Tick) -> str:
    held_up = [f"World {world} is held up, as vysol status explains: {error}" for world, error in tick.faults.items()]
    if tick.links:
        held_up.append(f"Links passed over, which vysol status names: {len(tick.links):,}.")
    return " ".join(
        [f"Files watched: {tick.files:,}. Waiting to settle or for their turn: {tick.waiting:,}.", *held_up]
    )
