"""The audit's findings as check results. A check inside a run sees only what came before it, hence a second one."""

from collections.abc import Sequence
from typing import Any

from dagster import (
    AssetCheckEvaluation,
    AssetCheckResult,
    AssetCheckSpec,
    DagsterEvent,
    DagsterEventType,
    DagsterInstance,
    PartitionsDefinition,
)
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData

from vysol_assets.defs.audit.leaks import Leak, Secrets, find_leaks
from vysol_assets.defs.audit.records import RUN_LOGS_CHECK, known_run
from vysol_assets.defs.audit.wording import constant
from vysol_assets.defs.gate import PARSED_SOURCES, SPLIT_CHUNKS, latest_materialization

_SHOWN = 20
_COUNT = constant("leaks")
_FIRST = constant("first_leaks")
_CLEAN = constant("No name or text of this attempt is in the logs.")
_LEAKED = constant("A name or text of this attempt is in the logs. Delete the run, and report which step wrote it.")
_SIGHTINGS = {
    (kind, where, in_step): constant(f"{kind} %d in {where} of {'step %s of ' if in_step else ''}run %s")
    for kind in ("name", "text")
    for where in ("event", "metadata", "tag", "config", "stdout", "stderr")
    for in_step in (True, False)
}


def run_logs_spec(partitions_def: PartitionsDefinition[Any]) -> AssetCheckSpec:
    """The check that `audit_finished_run` reports to. The UI lists it only if the definitions hold it."""
    return AssetCheckSpec(
        RUN_LOGS_CHECK,
        asset=SPLIT_CHUNKS,
        description="No name or text of the attempt is in the logs of a finished run, failed and later steps included.",
        blocking=False,
        partitions_def=partitions_def,
    )


def check_result(leaks: Sequence[Leak]) -> AssetCheckResult:
    """The result for a check that searched the logs. Its wording is constant, so that a later audit passes it."""
    metadata: dict[str, int | str] = {_COUNT: len(leaks)}
    if leaks:
        metadata[_FIRST] = "\n".join(map(_sighting, leaks[:_SHOWN]))
    return AssetCheckResult(passed=not leaks, description=_LEAKED if leaks else _CLEAN, metadata=metadata)


def audit_finished_run(instance: DagsterInstance, run_id: str, attempt: str, secrets: Secrets) -> list[Leak]:
    """Searches a run that has ended, and records the result as that run's evaluation of `no_text_in_run_logs`."""
    leaks = find_leaks(instance, [run_id], secrets)
    result = check_result(leaks)
    split = latest_materialization(instance, SPLIT_CHUNKS, attempt)
    target = None
    if split is not None:
        target = AssetCheckEvaluationTargetMaterializationData(
            storage_id=split.storage_id, run_id=split.run_id, timestamp=split.timestamp
        )
    evaluation = AssetCheckEvaluation(
        SPLIT_CHUNKS,
        RUN_LOGS_CHECK,
        result.passed,
        result.metadata,
        target_materialization_data=target,
        description=result.description,
        blocking=False,
        partition=attempt,
    )
    # Filed under the run, not as a runless event: the history then links to it, and a second audit replaces the first.
    event = DagsterEvent(
        DagsterEventType.ASSET_CHECK_EVALUATION.value,
        known_run(instance, run_id).job_name,
        event_specific_data=evaluation,
        message=result.description,
    )
    instance.report_dagster_event(event, run_id, log_level="ERROR" if leaks else "INFO")
    return leaks


def runs_of(instance: DagsterInstance, attempt: str) -> list[str]:
    """The runs that made the attempt's latest `parsed_sources` and `split_chunks`, unless they were deleted since."""
    records = (latest_materialization(instance, asset, attempt) for asset in (PARSED_SOURCES, SPLIT_CHUNKS))
    run_ids = dict.fromkeys(record.run_id for record in records if record is not None)
    return [run_id for run_id in run_ids if run_id and instance.has_run(run_id)]


def _sighting(leak: Leak) -> str:
    step = (leak.step_key,) if leak.step_key else ()
    return _SIGHTINGS[leak.kind, leak.where, bool(step)] % (leak.index, *step, leak.run_id)
