"""The lineage gate: Dagster lets anyone materialize `committed_world` alone, whatever the checks said."""

from hashlib import sha256

from dagster import AssetCheckKey, AssetKey, AssetRecordsFilter, DagsterInstance, DagsterRunStatus, EventLogRecord

from vysol_assets.defs.internals import AssetCheckExecutionRecord, check_history
from vysol_assets.defs.names import BLOCKING_CHECKS, Names
from vysol_assets.errors import Kind, Problem, VysolError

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
CHECK_QUEUED = Problem(
    "gate_check_queued",
    "Another run waits to repeat a blocking check, and this Dagster does not give the result before it.",
    "Let that run finish, or cancel it and run the checks of split_chunks again.",
    Kind.TRANSIENT,
)
CHECK_STALE = Problem(
    "gate_check_stale",
    "A blocking check has not run on the latest materialization of split_chunks.",
    "Run the checks of split_chunks again.",
)

_VERSION_TAG = "dagster/data_version"
_WAITING = (DagsterRunStatus.QUEUED, DagsterRunStatus.NOT_STARTED, DagsterRunStatus.STARTING)


def passed_version(instance: DagsterInstance, names: Names, attempt: str) -> str:
    """The data version of the attempt's chunks, if they come from its latest parse and passed every blocking check."""
    source = names.asset("parsed_sources")
    parsed, parsed_tags = _versioned(instance, source, attempt)
    split, split_tags = _versioned(instance, names.asset("split_chunks"), attempt)
    # Dagster's input event pointer names the latest event of any partition, so it is of no use here. Its input
    # version does belong to the partition, but is hashed once more. The order catches a parse with an equal version.
    read = split_tags.get(f"dagster/input_data_version/{source.to_user_string()}")
    descends = read == sha256(parsed_tags[_VERSION_TAG].encode()).hexdigest()
    if not descends or parsed.storage_id > split.storage_id:
        raise VysolError(SPLIT_STALE, attempt=attempt)

    objections = {
        name: _objection(_latest_execution(instance, names.check(name), attempt), split) for name in BLOCKING_CHECKS
    }
    # A failure comes first, as the other remedies would not get past it.
    for problem in (CHECK_FAILED, CHECK_CRASHED, CHECK_STALE, CHECK_MISSING):
        for name, objection in objections.items():
            if objection is problem:
                raise VysolError(problem, f"Check {name}", attempt=attempt, check=name)
    return split_tags[_VERSION_TAG]


def latest_materialization(instance: DagsterInstance, asset: AssetKey, attempt: str) -> EventLogRecord | None:
    records = instance.fetch_materializations(AssetRecordsFilter(asset, asset_partitions=[attempt]), limit=1).records
    return records[0] if records else None


def runs_of(instance: DagsterInstance, names: Names, attempt: str) -> list[str]:
    """The runs that made the attempt's latest `parsed_sources` and `split_chunks`, unless they were deleted since."""
    records = (
        latest_materialization(instance, names.asset(name), attempt) for name in ("parsed_sources", "split_chunks")
    )
    run_ids = dict.fromkeys(record.run_id for record in records if record is not None)
    return [run_id for run_id in run_ids if run_id and instance.has_run(run_id)]


def _versioned(instance: DagsterInstance, asset: AssetKey, attempt: str) -> tuple[EventLogRecord, dict[str, str]]:
    name = asset.path[-1]
    record = latest_materialization(instance, asset, attempt)
    if record is None or record.asset_materialization is None:
        raise VysolError(ASSET_MISSING, f"Asset {name}", attempt=attempt, asset=name)
    tags = dict(record.asset_materialization.tags or {})
    if not record.run_id or _VERSION_TAG not in tags:
        raise VysolError(ASSET_RUNLESS, f"Asset {name}", attempt=attempt, asset=name)
    return record, tags


def _latest_execution(
    instance: DagsterInstance, check: AssetCheckKey, attempt: str
) -> AssetCheckExecutionRecord | None:
    """A run plans its checks when it is created, so one that still waits in the queue is passed over."""
    try:
        for execution in check_history(instance, check, attempt):
            run = instance.get_run_by_id(execution.run_id) if execution.status.name == "PLANNED" else None
            if run is None or run.status not in _WAITING:
                return execution
    except NotImplementedError:
        raise VysolError(CHECK_QUEUED, f"Check {check.name}", attempt=attempt, check=check.name) from None
    return None


def _objection(execution: AssetCheckExecutionRecord | None, split: EventLogRecord) -> Problem | None:
    if execution is None:
        return CHECK_MISSING
    if execution.status.name == "PLANNED" or execution.evaluation is None:
        return CHECK_CRASHED
    target = execution.evaluation.target_materialization_data
    if target is not None and target.storage_id != split.storage_id:
        return CHECK_STALE
    if not execution.evaluation.passed:
        return CHECK_FAILED
    # A pass that was reported from outside a run checked nothing.
    return None if target is not None and execution.run_id else CHECK_STALE
