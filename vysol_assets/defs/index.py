"""The search index, as an asset."""

from dagster import AssetExecutionContext, MaterializeResult, asset

from vysol_assets.defs.assets import GROUP, committed_world
from vysol_assets.defs.partitions import ATTEMPTS
from vysol_assets.defs.resources import VysolHome, progress_of
from vysol_assets.defs.results import materialized
from vysol_assets.retrieval.index import index_attempt
from vysol_assets.retrieval.index.pages import SCHEMA


@asset(partitions_def=ATTEMPTS, group_name=GROUP, kinds={"python"}, deps=[committed_world])
def passage_index(context: AssetExecutionContext, vysol_home: VysolHome) -> MaterializeResult[None]:
    """The world's current text as short passages, found by their words and, with a model, by their meaning."""
    with vysol_home.catalog(context.partition_key) as catalog:
        report = index_attempt(catalog, context.partition_key, progress_of(context), context.run.run_id)
        return materialized(context, report, SCHEMA, "passages")
