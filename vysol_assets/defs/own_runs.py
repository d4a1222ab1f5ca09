"""Telling VySol's runs from those of a project that shares the instance, whose job may be called `ingest` too."""

from dagster import DagsterInstance, DagsterRun

ASSET_JOBS = ("ingest", "commit_only")
ASSET_STEPS = {
    "parsed_sources",
    "split_chunks",
    "split_chunks_chunk_ordering",
    "split_chunks_offset_continuity",
    "split_chunks_no_text_in_logs",
    "run_logs",
    "committed_world",
    "graphiti_episodes",
    "graphiti_episodes_episodes_complete",
    "passage_index",
    "source_summaries",
}
OP_OF_JOB = {
    "stage_files": "stage_attempt",
    "retry_episodes": "load_again",
    "sweep_workspaces": "sweep",
    "audit_run_logs": "search_logs",
}


def is_ours(instance: DagsterInstance, run: DagsterRun) -> bool:
    """Whether all of its steps are VySol's. Assets are also materialized outside our jobs, as by a backfill."""
    plan = run.execution_plan_snapshot_id and instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    if not (plan and plan.step_keys_to_execute):
        return run.job_name in (*ASSET_JOBS, *OP_OF_JOB)
    return all(step in ASSET_STEPS or step == OP_OF_JOB.get(run.job_name) for step in plan.step_keys_to_execute)
