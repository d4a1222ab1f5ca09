"""Where a run's steps go: into its own process or, with VYSOL_BROKER_URL, to Celery workers."""

from dagster import (
    Executor,
    ExecutorDefinition,
    InitExecutorContext,
    executor,
    in_process_executor,
    multiple_process_executor_requirements,
)

from vysol_assets.defs.containment import contained
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.home import Home

NO_CELERY = Problem("celery_missing", "Celery is not installed.", "Install VySol's cluster extra.", Kind.INPUT)


def chosen_executor() -> ExecutorDefinition:
    # On one machine, a process for each step would cost more than most steps take.
    return on_workers if Home.from_environment().broker_url else in_process_executor


@executor(name="celery", requirements=multiple_process_executor_requirements())
def on_workers(context: InitExecutorContext) -> Executor:
    """Dagster's Celery executor, set up from the environment. It has no config, because Dagster stores config."""
    with contained():
        try:
            from vysol_assets.defs.dispatch import Dispatcher
        except ImportError:
            raise VysolError(NO_CELERY) from None
        return Dispatcher(Home.from_environment(), context.instance)
