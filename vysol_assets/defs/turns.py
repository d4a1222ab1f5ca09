"""The runs of a backfill go side by side, but a world's commits keep their order, and so its books do."""

import dagster as dg

from vysol_assets.catalog.attempts import select_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.runs import BACKFILL_TAG, UNFINISHED, attempt_of

_LONGEST_PAUSE = 30  # seconds


def await_turn(context: dg.AssetExecutionContext, catalog: Catalog) -> None:
    """Asks Dagster to come back while an earlier run may still commit. Waiting here would hold a worker's slot.

    Earlier is in the order of Dagster's queue, so no run waits for one that is queued behind it.
    """
    if not (backfill := context.run.tags.get(BACKFILL_TAG)):
        return
    unfinished = dg.RunsFilter(statuses=UNFINISHED, tags={BACKFILL_TAG: backfill})
    earlier = context.instance.get_runs(unfinished, cursor=context.run.run_id)  # the newest come first
    if not (keys := set(map(attempt_of, earlier))):
        return
    for own in select_attempts(catalog, key=context.partition_key):
        if any(row.key in keys and row.state != "committed" for row in select_attempts(catalog, world=own.world)):
            raise dg.RetryRequested(context.retry_number + 1, min(1 + context.retry_number / 2, _LONGEST_PAUSE))
