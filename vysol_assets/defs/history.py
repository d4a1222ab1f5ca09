"""Keeping the history of the home's own Dagster instance to its latest runs, and those that are still needed."""

import os
import time
from collections import Counter
from functools import cache, partial
from itertools import islice

from dagster import DagsterInstance, DagsterRun

from vysol_assets.attempt.record import find_attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.watched import open_launches
from vysol_assets.defs.internals import erase_run
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import BACKFILL_TAG, WORK_TAG, WORLD_TAG, attempt_of, is_ours
from vysol_assets.maintenance.retry import unfinished_work

GRACE_SECONDS = 600  # for the sensors that act on a run's end
_AT_ONCE = 50  # so that the history of an older release goes over several runs, and holds up none


def trim_history(catalog: Catalog, instance: DagsterInstance, names: Names) -> None:
    """A partition goes with its last run, if nothing is left to do for it. Another project's instance is left alone."""
    if os.path.realpath(instance.root_directory) != os.path.realpath(catalog.home.dagster):
        return
    keep = catalog.home.config().history.keep_runs
    if instance.get_runs_count() <= keep:
        return
    with catalog.lock("history"):
        records = instance.get_run_records()  # latest first
        runs, settled = [record.dagster_run for record in records], time.time() - GRACE_SECONDS
        busy = {row.key for row in open_launches(catalog)} | {attempt_of(run) for run in runs if not run.is_finished}
        work_of = cache(partial(unfinished_work, catalog))

        def is_needed(run: DagsterRun) -> bool:
            if WORK_TAG in run.tags:  # the schedule counts its tries
                return run.tags[WORK_TAG] == work_of(run.tags[WORLD_TAG])
            backfill = BACKFILL_TAG in run.tags and instance.get_backfill(run.tags[BACKFILL_TAG])
            if backfill and backfill.status.name in ("REQUESTED", "CANCELING", "FAILING"):
                return True
            attempt = find_attempt(catalog, attempt_of(run))  # the gate reads the runs of one that is staged
            return bool(attempt and (attempt.key in busy or attempt.state == "staged"))

        old = (r.dagster_run for r in reversed(records[keep:]) if r.update_timestamp.timestamp() < settled)
        due = (run for run in old if run.is_finished and not is_needed(run) and is_ours(instance, names, run))
        holders = Counter(held for run in runs for held in (attempt_of(run), *_snapshots(run)))
        for run in islice(due, _AT_ONCE):
            holders.subtract([key := attempt_of(run), *_snapshots(run)])
            attempt = find_attempt(catalog, key)
            if attempt and attempt.committed and not attempt.error and not holders[key]:
                instance.delete_dynamic_partition(names.partitions, attempt.key)
            erase_run(instance, run, [snapshot for snapshot in _snapshots(run) if not holders[snapshot]])


def _snapshots(run: DagsterRun) -> list[str]:
    return list(filter(None, [run.job_snapshot_id, run.execution_plan_snapshot_id]))
