"""The asset checks. The gate in `committed_world` requires the three that block."""

import warnings
from collections import Counter
from collections.abc import Iterator

import dagster as dg

from vysol_assets.attempt.preparation import CheckName, check_attempt
from vysol_assets.catalog.attempts import read_manifest, record_error
from vysol_assets.defs import audit
from vysol_assets.defs.gate import runs_of
from vysol_assets.defs.names import RUN_LOGS_CHECK, Names
from vysol_assets.defs.resources import home_of
from vysol_assets.defs.runs import CHECK_FAILED
from vysol_assets.errors import PROBLEMS, Problem, VysolError
from vysol_assets.graph.integrity import completeness

GRAPH_INCOMPLETE = Problem(
    "graph_incomplete",
    "The check episodes_complete failed: the graph does not hold the attempt's sources whole.",
    "Run vysol verify --repair.",
)

_RECORDED = "The attempt is committed: this is the result that was recorded before its commit."
_AFTER_THE_RUN = "No name or text of the attempt is in the logs of a finished run, failed and later steps included."


def build_checks(names: Names) -> list[dg.AssetChecksDefinition]:
    split, attempts, resources = names.asset("split_chunks"), names.attempts, {names.resource}
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        blocking = dg.asset_check(asset=split, blocking=True, partitions_def=attempts, required_resource_keys=resources)

        @blocking
        def chunk_ordering(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
            """Sources follow in staged order, and each one's chunks are numbered from 1 without a gap."""
            return _table_check(context, names, "chunk_ordering")

        @blocking
        def offset_continuity(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
            """Each source's chunks run from 0 to its length with no gap or overlap, and join to its parsed text."""
            return _table_check(context, names, "offset_continuity")

        @blocking
        def no_text_in_logs(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
            """No file name, path or 64 characters of text are in the run's events, metadata, tags, config or output."""
            return _log_check(context, names, "no_text_in_logs")

        @dg.asset_check(
            asset=names.asset("graphiti_episodes"), partitions_def=attempts, required_resource_keys=resources
        )
        def episodes_complete(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
            """The attempt's sources are covered exactly once by the registry's episodes, each whole in the graph."""
            return _graph_check(context, names)

        @dg.asset_check(asset=names.asset("parsed_sources"), partitions_def=attempts, required_resource_keys=resources)
        def all_files_read(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
            """No file was set aside. If one was, the others still go on."""
            return _files_check(context, names)

        afterwards = dg.AssetCheckSpec(RUN_LOGS_CHECK, asset=split, description=_AFTER_THE_RUN, partitions_def=attempts)

        @dg.multi_asset_check(name=names.of("run_logs"), specs=[afterwards], required_resource_keys=resources)
        def run_logs(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
            """Reported again when a run has ended, with its failed and later steps."""
            yield _log_check(context, names, RUN_LOGS_CHECK)

    return [chunk_ordering, offset_continuity, no_text_in_logs, episodes_complete, all_files_read, run_logs]


def _table_check(context: dg.AssetCheckExecutionContext, names: Names, name: CheckName) -> dg.AssetCheckResult:
    with home_of(context, names).catalog(context.partition_key) as catalog:
        result = check_attempt(catalog, context.partition_key, name)
        if faults := result.get("faults", {}):
            record_error(catalog, context.partition_key, VysolError(CHECK_FAILED, name))
    metadata = {"faults": sum(faults.values()), **faults, "recorded": result["recorded"]}
    description = _RECORDED if result["recorded"] else None
    return dg.AssetCheckResult(passed=not faults, metadata=metadata, description=description)


def _files_check(context: dg.AssetCheckExecutionContext, names: Names) -> dg.AssetCheckResult:
    with home_of(context, names).catalog(key := context.partition_key) as catalog:
        codes = Counter(row.error_code for row in read_manifest(catalog, key) if row.error_code)
    if not codes:
        return dg.AssetCheckResult(passed=True, metadata={"files_set_aside": 0})
    causes = " ".join(f"[{code}] {PROBLEMS[code].cause if code in PROBLEMS else ''}" for code in codes)
    command = f"vysol status --attempt {key}"
    warning = f"Files set aside: {codes.total()}. {causes} To see their names, run: {command}"
    context.log.warning(warning)
    metadata: dict[str, str | int] = {"files_set_aside": codes.total(), "cause": causes, "command": command}
    return dg.AssetCheckResult(
        passed=False, severity=dg.AssetCheckSeverity.WARN, description=warning, metadata=metadata
    )


def _log_check(context: dg.AssetCheckExecutionContext, names: Names, name: str) -> dg.AssetCheckResult:
    attempt = context.partition_key
    with home_of(context, names).catalog(attempt) as catalog, audit.secrets_of(catalog, attempt) as secrets:
        runs = [context.run.run_id, *runs_of(context.instance, names, attempt)]
        if leaks := audit.find_leaks(context.instance, runs, secrets):
            record_error(catalog, attempt, VysolError(CHECK_FAILED, name))
    return audit.check_result(leaks)


def _graph_check(context: dg.AssetCheckExecutionContext, names: Names) -> dg.AssetCheckResult:
    with home_of(context, names).catalog(context.partition_key) as catalog:
        gaps = completeness(catalog, context.partition_key)
        unfinished = gaps.keys() <= {"episodes_pending", "sources_unplanned"}
        if not unfinished:
            found = ", ".join(f"{kind} {count:,}" for kind, count in gaps.items())
            record_error(catalog, context.partition_key, VysolError(GRAPH_INCOMPLETE, found))
    severity = dg.AssetCheckSeverity.WARN if unfinished else dg.AssetCheckSeverity.ERROR
    return dg.AssetCheckResult(passed=not gaps, severity=severity, metadata={"faults": sum(gaps.values()), **gaps})
