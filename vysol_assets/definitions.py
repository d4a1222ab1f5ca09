"""VySol's Dagster definitions. Another project can merge `defs` into its own."""

from dagster import (
    Definitions,
    in_process_executor,
    load_asset_checks_from_package_module,
    load_assets_from_package_module,
)

import vysol_assets.defs as package
from vysol_assets.defs import jobs, run_sensors
from vysol_assets.defs.resources import VysolHome

defs = Definitions(
    assets=load_assets_from_package_module(package),
    asset_checks=load_asset_checks_from_package_module(package),
    jobs=[jobs.ingest, jobs.commit_only],
    sensors=run_sensors.AUDITORS,
    resources={"vysol_home": VysolHome()},
    # A process for each step would cost more than most steps take.
    executor=in_process_executor,
)
