"""The asset checks. The gate in `committed_world` requires the three that block."""

import warnings
from collections.abc import Iterator
from typing import Any

from dagster import (
    AssetCheckExecutionContext,
    AssetCheckResult,
    AssetCheckSeverity,
    PreviewWarning,
    asset_check,
    multi_asset_check,
)

from vysol_assets.attempt.preparation import CheckName, check_attempt
from vysol_assets.catalog.attempts import record_error
from vysol_assets.defs import audit
from vysol_assets.defs.assets import graphiti_episodes, split_chunks
from vysol_assets.defs.partitions import ATTEMPTS
from vysol_assets.defs.resources import VysolHome
from vysol_assets.defs.secrets import secrets_of
from vysol_assets.errors import Problem, VysolError
from vysol_assets.graph.integrity import completeness

CHECK_FAILED = Problem(
    "check_failed",
    "A check failed, so nothing was committed.",
    "Its result in the Dagster UI counts the faults. Materialize the attempt again from parsed_sources.",
)

GRAPH_INCOMPLETE = Problem(
    "graph_incomplete",
    "The check episodes_complete failed: the graph does not hold the attempt's sources whole.",
    "Run vysol verify --repair.",
)

_BLOCKING: dict[str, Any] = {"asset": split_chunks, "blocking": True, "partitions_def": ATTEMPTS}
_RECORDED = audit.constant("The attempt is committed: this is the result that was recorded before its commit.")


def _table_check(context: AssetCheckExecutionContext, home: VysolHome, name: CheckName) -> AssetCheckResult:
    with home.catalog(context.partition_key) as catalog:
        result = check_attempt(catalog, context.partition_key, name)
        faults = result.get("faults", {})
        if faults:
            record_error(catalog, context.partition_key, VysolError(CHECK_FAILED, name))
        metadata = {"faults": sum(faults.values()), **faults, "recorded": result["recorded"]}
        return AssetCheckResult(
            passed=not faults, metadata=metadata, description=_RECORDED if result["recorded"] else None
        )


def _log_check(context: AssetCheckExecutionContext, home: VysolHome, name: str) -> AssetCheckResult:
    attempt = context.partition_key
    with home.catalog(attempt) as catalog, secrets_of(catalog, attempt) as secrets:
        runs = [context.run.run_id, *audit.runs_of(context.instance, attempt)]
        if leaks := audit.find_leaks(context.instance, runs, secrets):
            record_error(catalog, attempt, VysolError(CHECK_FAILED, name))
        return audit.check_result(leaks)


with warnings.catch_warnings(action="ignore", category=PreviewWarning):

    @asset_check(**_BLOCKING)
    def chunk_ordering(context: AssetCheckExecutionContext, vysol_home: VysolHome) -> AssetCheckResult:
        """Sources follow in staged order, and each one's chunks are numbered from 1 without a gap."""
        return _table_check(context, vysol_home, "chunk_ordering")

    @asset_check(**_BLOCKING)
    def offset_continuity(context: AssetCheckExecutionContext, vysol_home: VysolHome) -> AssetCheckResult:
        """Each source's chunks run from 0 to its length with no gap or overlap, and join to its parsed text."""
        return _table_check(context, vysol_home, "offset_continuity")

    @asset_check(**_BLOCKING)
    def no_text_in_logs(context: AssetCheckExecutionContext, vysol_home: VysolHome) -> AssetCheckResult:
        """No file name, path or 64 characters of text are in the run's events, metadata, tags, config or output."""
        return _log_check(context, vysol_home, "no_text_in_logs")

    @asset_check(asset=graphiti_episodes, partitions_def=ATTEMPTS)
    def episodes_complete(context: AssetCheckExecutionContext, vysol_home: VysolHome) -> AssetCheckResult:
        """The attempt's sources are covered exactly once by episodes of the registry, and the graph has each whole."""
        with vysol_home.catalog(context.partition_key) as catalog:
            gaps = completeness(catalog, context.partition_key)
            unfinished = gaps.keys() <= {"episodes_pending", "sources_unplanned"}
            if not unfinished:
                found = ", ".join(f"{kind} {count:,}" for kind, count in gaps.items())
                record_error(catalog, context.partition_key, VysolError(GRAPH_INCOMPLETE, found))
        severity = AssetCheckSeverity.WARN if unfinished else AssetCheckSeverity.ERROR
        return AssetCheckResult(passed=not gaps, severity=severity, metadata={"faults": sum(gaps.values()), **gaps})

    @multi_asset_check(specs=[audit.run_logs_spec(ATTEMPTS)])
    def run_logs(context: AssetCheckExecutionContext, vysol_home: VysolHome) -> Iterator[AssetCheckResult]:
        """Reported again when a run has ended, with its failed and later steps."""
        yield _log_check(context, vysol_home, audit.RUN_LOGS_CHECK)
