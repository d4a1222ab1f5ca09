"""VySol's Dagster definitions. Another project can merge `defs` into its own."""

from dagster import Definitions, in_process_executor

from vysol_assets.defs import assets, checks, jobs, run_sensors
from vysol_assets.defs.resources import VysolHome

defs = Definitions(
    assets=[assets.parsed_sources, assets.split_chunks, assets.committed_world, assets.graphiti_episodes],
    asset_checks=[checks.chunk_ordering, checks.offset_continuity, checks.no_text_in_logs, checks.run_logs],
    jobs=[jobs.ingest, jobs.commit_only],
    sensors=run_sensors.AUDITORS,
    resources={"vysol_home": VysolHome()},
    # A process for each step would cost more than most steps take.
    executor=in_process_executor,
)
