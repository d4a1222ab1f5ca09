"""The sensors and schedules with no web server: Dagster's daemon in this process, and one more for each run."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from dagster import DagsterInstance, Definitions

from vysol_assets.catalog.locks import confirm_locks
from vysol_assets.defs.executor import chosen_executor
from vysol_assets.defs.factory import build_definitions
from vysol_assets.defs.internals import LaunchRunContext, RunLauncher, daemon_here, execute_run, kept_open, unmirrored
from vysol_assets.defs.resources import VysolHome
from vysol_assets.defs.runs import vouching
from vysol_assets.runtime.instance import open_instance
from vysol_assets.runtime.services import Services, supervised
from vysol_assets.runtime.ui import show_news
from vysol_assets.settings.home import Home


@cache
def definitions() -> Definitions:
    eager = build_definitions(VysolHome(), running=True, eager=True)
    return Definitions.merge(eager, Definitions(executor=chosen_executor()))


def watch(home: Home, instance: DagsterInstance, show: Callable[[str], None], begun: Callable[[], None]) -> None:
    """Until it is interrupted. Its runs are then interrupted too, and waited for."""
    variables = {"VYSOL_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    os.environ.update(variables)
    with (
        supervised(home.dagster, variables, partial(show_news, show)) as services,
        daemon_here(instance, __name__, definitions.__name__, _Launcher(services)) as check,
    ):
        begun()
        while True:
            services.forget_ended()
            confirm_locks()
            check()
            time.sleep(1)


class _Launcher(RunLauncher):
    def __init__(self, services: Services) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._services = services

    def launch_run(self, context: LaunchRunContext) -> None:
        self._services.start(context.dagster_run.run_id, f"{__name__}:_execute", context.dagster_run.run_id)

    def terminate(self, run_id: str) -> bool:
        found = [process.pid for process in self._services.processes if process.name == run_id and process.pid]
        for pid in found:
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGTERM)
        return bool(found)


def _execute(run_id: str) -> None:
    home = Home.from_environment()
    with vouching(home, run_id), open_instance(home) as instance, kept_open(), unmirrored():
        execute_run(instance, run_id)
