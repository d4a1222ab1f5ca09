"""The Dagster instance under VYSOL_HOME, which the command line and the UI share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from dagster import DagsterInstance

from vysol_assets.settings.bundled import bundled
from vysol_assets.settings.home import Home
from vysol_assets.world.locks import file_lock


@contextmanager
def open_instance(home: Home) -> Iterator[DagsterInstance]:
    with file_lock(home.locks, "instance"):  # Dagster's first set-up of its databases is not safe in parallel
        settings = home.dagster / "dagster.yaml"
        if not settings.exists():
            home.dagster.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(bundled("dagster.yaml"), settings.with_suffix(".draft")).replace(settings)
        instance = DagsterInstance.from_config(str(home.dagster))
        # It opens each store on first use.
        _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
    with instance:
        yield instance
