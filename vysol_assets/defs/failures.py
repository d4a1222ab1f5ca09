"""Why a run failed, from its events and in constant wording."""

from dataclasses import dataclass

from dagster import DagsterEventType, DagsterInstance, DagsterRun

from vysol_assets.defs.checks import CHECK_FAILED
from vysol_assets.defs.dead_runs import RUN_DIED
from vysol_assets.errors import Kind, Problem
from vysol_assets.faults import UNEXPECTED

_BY_EXCEPTION = {
    "DagsterAssetCheckFailedError": CHECK_FAILED,
    "DagsterExecutionInterruptedError": RUN_DIED,
    "KeyboardInterrupt": RUN_DIED,
}


@dataclass(frozen=True, slots=True)
class RunFailure:
    problem: Problem
    step: str | None = None


def failure_of(instance: DagsterInstance, run: DagsterRun) -> RunFailure:
    """The first step to fail tells. A run that failed with no such step died, or never started."""
    for entry in instance.all_logs(run.run_id, of_type=DagsterEventType.STEP_FAILURE):
        data = entry.get_dagster_event().step_failure_data
        metadata = data.user_failure_data.metadata if data.user_failure_data else {}
        if {"code", "cause", "remedy", "kind"} <= metadata.keys():
            code, cause, remedy, kind = (str(metadata[name].value) for name in ("code", "cause", "remedy", "kind"))
            return RunFailure(Problem(code, cause, remedy, Kind(kind)), entry.step_key)
        exception = data.error.cls_name if data.error else None
        return RunFailure(_BY_EXCEPTION.get(exception or "", UNEXPECTED), entry.step_key)
    return RunFailure(RUN_DIED)
