from types import SimpleNamespace

import dagster as dg
import pytest
from dagster._core.test_utils import create_run_for_test

from tests.pipeline import commit, stage
from vysol_assets.defs.runs import PARTITION_TAG
from vysol_assets.defs.turns import await_turn


def test_a_commit_comes_back_later_only_for_an_earlier_live_run_of_its_backfill_and_world(catalog, write):
    def run(world, backfill="one"):
        key = stage(catalog, write(f"{len(instance.get_runs())}.txt", "Words."), world=world)
        made = create_run_for_test(instance, tags={PARTITION_TAG: key, "dagster/backfill": backfill})
        return SimpleNamespace(instance=instance, run=made, partition_key=key, retry_number=0)

    with dg.DagsterInstance.ephemeral() as instance:
        first, second, elsewhere, apart, last = run("w"), run("w"), run("v"), run("w", "two"), run("w")
        for context in (first, elsewhere, apart):
            await_turn(context, catalog)
        commit(catalog, first.partition_key)
        await_turn(second, catalog)
        with pytest.raises(dg.RetryRequested):
            await_turn(last, catalog)
        instance.report_run_failed(second.run)
        await_turn(last, catalog)
