"""The jobs over one attempt."""

from dagster import AssetCheckKey, AssetSelection, define_asset_job

from vysol_assets.defs.assets import GROUP, committed_world, split_chunks
from vysol_assets.defs.audit import RUN_LOGS_CHECK

# That check is reported once the run has ended, so running it as a step too would only search twice.
_AFTERWARDS = AssetSelection.checks(AssetCheckKey(split_chunks.key, RUN_LOGS_CHECK))

ingest = define_asset_job(
    "ingest",
    AssetSelection.groups(GROUP) - _AFTERWARDS,
    description="Takes a staged attempt all the way into the graph.",
)
commit_only = define_asset_job(
    "commit_only",
    AssetSelection.assets(committed_world).upstream() - _AFTERWARDS,
    description="Parses, splits and commits a staged attempt, and leaves the graph for later.",
)
