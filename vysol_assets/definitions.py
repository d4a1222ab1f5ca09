"""VySol's Dagster definitions. Another project can merge `defs` into its own."""

import warnings

from dagster import (
    BetaWarning,
    Definitions,
    in_process_executor,
    load_asset_checks_from_package_module,
    load_assets_from_package_module,
)

import vysol_assets.defs as package
from vysol_assets.defs import inbox_sensor, jobs, run_sensors, schedules, stage_files, webhook
from vysol_assets.defs.resources import VysolHome

# Dagster passes this parameter by itself, when it gives a sensor's job its resources.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer `S", BetaWarning)

defs = Definitions(
    assets=load_assets_from_package_module(package),
    asset_checks=load_asset_checks_from_package_module(package),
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
    # A process for each step would cost more than most steps take.
    executor=in_process_executor,
)
