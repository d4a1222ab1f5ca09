"""VySol's Dagster definitions. Another project can merge `mergeable_defs()` into its own."""

import warnings

from dagster import (
    BetaWarning,
    Definitions,
    load_asset_checks_from_modules,
    load_assets_from_modules,
)

from vysol_assets.defs import assets, checks, inbox_sensor, index, jobs, run_sensors, schedules, stage_files, webhook
from vysol_assets.defs.executor import chosen_executor
from vysol_assets.defs.resources import VysolHome

# Dagster passes this parameter by itself, when it gives a sensor's job its resources.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer `S", BetaWarning)


def mergeable_defs() -> Definitions:
    """With no executor, which is for the project that merges them to choose."""
    return Definitions(
        # By name: other modules of the package need extras, and must not be imported in a search.
        assets=load_assets_from_modules([assets, index]),
        asset_checks=load_asset_checks_from_modules([checks]),
        jobs=[
            jobs.ingest,
            jobs.commit_only,
            stage_files.stage_files,
            schedules.retry_episodes,
            schedules.sweep_workspaces,
            run_sensors.audit_run_logs,
        ],
        sensors=[inbox_sensor.inbox, run_sensors.ended_runs, webhook.failure_webhook],
        schedules=[schedules.hourly_retry, schedules.hourly_sweep],
        resources={"vysol_home": VysolHome()},
    )


defs = Definitions.merge(mergeable_defs(), Definitions(executor=chosen_executor()))
