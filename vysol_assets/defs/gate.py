"""The lineage gate: Dagster lets anyone materialize `committed_world` alone, whatever the checks said."""

from hashlib import sha256

from dagster import AssetCheckKey, AssetKey, AssetRecordsFilter, DagsterInstance, DagsterRunStatus, EventLogRecord
from dagster._core.event_api import PartitionKeyFilter
from dagster._core.storage.asset_check_execution_record import (
    AssetCheckExecutionRecord,
    AssetCheckExecutionRecordStatus,
)

from vysol_assets.errors import Problem, VysolError

PARSED_SOURCES = AssetKey("parsed_sources")
SPLIT_CHUNKS = AssetKey("split_chunks")
BLOCKING_CHECKS = ("chunk_ordering", "offset_continuity", "no_text_in_logs")

ASSET_MISSING = Problem(
    "gate_asset_missing",
    "An asset before the commit has not been materialized for this attempt.",
    "Materialize the attempt from parsed_sources on.",
)
ASSET_RUNLESS = Problem(
    "gate_asset_runless",
    "The latest materialization of an asset before the commit was reported from outside a run, or has no data version.",
    "Materialize the attempt from parsed_sources on.",
)
SPLIT_STALE = Problem(
    "gate_split_stale",
    "The sources were parsed again after they were split.",
    "Materialize split_chunks again, with its checks.",
)
CHECK_MISSING = Problem(
    "gate_check_missing", "A blocking check has not run for this attempt.", "Run the checks of split_chunks."
)
CHECK_FAILED = Problem(
    "gate_check_failed",
    "A blocking check failed.",
    "Mend what its result names, then materialize the attempt from parsed_sources on.",
)
CHECK_CRASHED = Problem(
    "gate_check_crashed",
    "A blocking check was planned but gave no result.",
    "Run the checks of split_chunks again, or wait for them if they are still running.",
)
CHECK_STALE = Problem(
    "gate_check_stale",
    "A blocking check has not run on the latest materialization of split_chunks.",
    "Run the checks of split_chunks again.",
)

_VERSION_TAG = "dagster/data_version"
_INPUT_VERSION_TAG = "dagster/input_data_version/parsed_sources"
_WAITING = (DagsterRunStatus.QUEUED, DagsterRunStatus.NOT_STARTED, DagsterRunStatus.STARTING)


def passed_version(instance: DagsterInstance, attempt: str) -> str:
    """The data version of the attempt's chunks, if they come from its latest parse and passed every blocking check."""
    parsed, parsed_tags = _versioned(instance, PARSED_SOURCES, attempt)
    split, split_tags = _versioned(instance, SPLIT_CHUNKS, attempt)
    # Dagster's input event pointer names the latest event of any partition, so it is of no use here. Its input
    # version does belong to the partition, but is hashed once more. The order catches a parse with an equal version.
    descends = split_tags.get(_INPUT_VERSION_TAG) == sha256(parsed_tags[_VERSION_TAG].encode()).hexdigest()
    if not descends or parsed.storage_id > split.storage_id:
        raise VysolError(SPLIT_STALE, attempt=attempt)

    objections = {name: _objection(_latest_execution(instance, name, attempt), split) for name in BLOCKING_CHECKS}
    # A failure comes first, as the other remedies would not get past it.
    for problem in (CHECK_FAILED, CHECK_CRASHED, CHECK_STALE, CHECK_MISSING):
        for name, objection in objections.items():
            if objection is problem:
                raise VysolError(problem, f"Check {name}", attempt=attempt, check=name)
    return split_tags[_VERSION_TAG]


def latest_materialization(instance: DagsterInstance, asset: AssetKey, attempt: str) -> EventLogRecord | None:
    records = instance.fetch_materializations(AssetRecordsFilter(asset, asset_partitions=[attempt]), limit=1).records
    return records[0] if records else None


def _versioned(instance: DagsterInstance, asset: AssetKey, attempt: str) -> tuple[EventLogRecord, dict[str, str]]:
    name = asset.to_user_string()
    record = latest_materialization(instance, asset, attempt)
    if record is None or record.asset_materialization is None:
        raise VysolError(ASSET_MISSING, f"Asset {name}", attempt=attempt, asset=name)
    tags = dict(record.asset_materialization.tags or {})
    if not record.run_id or _VERSION_TAG not in tags:
        raise VysolError(ASSET_RUNLESS, f"Asset {name}", attempt=attempt, asset=name)
    return record, tags


def _latest_execution(instance: DagsterInstance, name: str, attempt: str) -> AssetCheckExecutionRecord | None:
    """A run plans its checks when it is created, so one that still waits in the queue is passed over."""
    cursor = None
    while history := instance.event_log_storage.get_asset_check_execution_history(
        AssetCheckKey(SPLIT_CHUNKS, name), limit=1, cursor=cursor, partition_filter=PartitionKeyFilter(key=attempt)
    ):
        execution = history[0]
        planned = execution.status is AssetCheckExecutionRecordStatus.PLANNED
        run = instance.get_run_by_id(execution.run_id) if planned else None
        if run is None or run.status not in _WAITING:
            return execution
        cursor = execution.id
    return None


def _objection(execution: AssetCheckExecutionRecord | None, split: EventLogRecord) -> Problem | None:
    if execution is None:
        return CHECK_MISSING
    if execution.status is AssetCheckExecutionRecordStatus.PLANNED or execution.evaluation is None:
        return CHECK_CRASHED
    target = execution.evaluation.target_materialization_data
    if target is not None and target.storage_id != split.storage_id:
        return CHECK_STALE
    if not execution.evaluation.passed:
        return CHECK_FAILED
    # A pass that was reported from outside a run checked nothing.
    return None if target is not None and execution.run_id else CHECK_STALE
