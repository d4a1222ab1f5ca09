"""Where a run's steps go: into its own process or, with VYSOL_BROKER_URL, to Celery workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import dagster as dg

from vysol_assets.defs.containment import contained
from vysol_assets.defs.internals import celery_executor, is_on_files
from vysol_assets.defs.runs import RUN_DIED
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.home import Home

NO_CELERY = Problem("celery_missing", "Celery is not installed.", "Install VySol's cluster extra.", Kind.INPUT)


def chosen_executor() -> dg.ExecutorDefinition:
    # On one machine, a process for each step would cost more than most steps take.
    return on_workers if Home.from_environment().broker_url else dg.in_process_executor


@dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
def on_workers(context: dg.InitExecutorContext) -> dg.Executor:
    """Dagster's Celery executor, set up from the environment. It has no config, because Dagster stores config."""
    from vysol_assets.defs.broker import NOT_SHARED, celery_arguments, connect

    with contained():
        if not find_spec("dagster_celery"):
            raise VysolError(NO_CELERY)
        if is_on_files(context.instance):
            raise VysolError(NOT_SHARED)
        home = Home.from_environment()
        connect(home).close()
        return celery_executor(celery_arguments(home), _on_broker)


@contextmanager
def _on_broker() -> Iterator[None]:
    from kombu.exceptions import OperationalError
    from redis import RedisError

    from vysol_assets.defs.broker import BROKER_UNREACHABLE

    with contained():
        try:
            yield
        except (RedisError, OperationalError):
            raise VysolError(BROKER_UNREACHABLE) from None
        except dg.DagsterSubprocessError:  # a step's own failure is among its events, so this is a worker's
            raise VysolError(RUN_DIED) from None
