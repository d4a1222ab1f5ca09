"""The one function that builds VySol's definitions."""

import warnings
from collections.abc import Mapping, Sequence

import dagster as dg

from vysol_assets.defs.assets import build_assets
from vysol_assets.defs.checks import build_checks
from vysol_assets.defs.jobs import build_jobs
from vysol_assets.defs.names import Names
from vysol_assets.defs.resources import VysolHome
from vysol_assets.defs.schedules import build_schedules
from vysol_assets.defs.sensors import build_sensors

# Dagster passes this parameter by itself, when it gives a sensor's job its resources.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer `S", dg.BetaWarning)


def build_definitions(
    home: VysolHome,
    key_prefix: str | Sequence[str] = (),
    *,
    deps: Sequence[str | dg.AssetKey] = (),
    group_name: str | None = None,
    owners: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
    running: bool = False,
    eager: bool = False,
) -> dg.Definitions:
    """One copy, with no executor. `deps` feed its folders, and `running` starts its sensors and schedules.

    An `eager` inbox sensor looks every second, which suits a daemon that has nothing else to do.
    """
    names = Names(tuple(filter(None, key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix)))
    upstream = [dg.AssetKey.from_user_string(key) if isinstance(key, str) else key for key in deps]
    jobs = build_jobs(names)
    return dg.Definitions(
        assets=build_assets(names, upstream, group_name=group_name or names.of("vysol"), owners=owners, tags=tags),
        asset_checks=build_checks(names),
        jobs=jobs,
        sensors=build_sensors(names, jobs, running=running, eager=eager),
        schedules=build_schedules(names, jobs, running=running),
        resources={names.resource: home},
    )
