"""Handing a run's steps to Celery workers. Needs the `cluster` extra."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import redis
from celery.exceptions import TaskRevokedError
from dagster import DagsterEvent, DagsterInstance
from dagster._core.errors import DagsterSubprocessError
from dagster._core.execution.retries import RetryMode
from dagster._core.storage.runs import SqliteRunStorage
from dagster_celery import core_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from kombu.exceptions import OperationalError

from vysol_assets.defs.assets import graphiti_episodes, source_summaries
from vysol_assets.defs.broker import BROKER_UNREACHABLE, NOT_SHARED, celery_arguments, connect
from vysol_assets.defs.containment import contained
from vysol_assets.defs.dead_runs import RUN_DIED
from vysol_assets.defs.index import passage_index
from vysol_assets.errors import VysolError
from vysol_assets.settings.home import Home

core_execution_loop.TICK_SECONDS = 0.2  # type: ignore[assignment]  # most steps take less than its whole second

_LOAD = graphiti_episodes.op.name


class Dispatcher(CeleryExecutor):
    def __init__(self, home: Home, instance: DagsterInstance) -> None:
        if isinstance(instance.run_storage, SqliteRunStorage):
            raise VysolError(NOT_SHARED)
        connect(home).close()
        super().__init__(RetryMode.ENABLED, **celery_arguments(home))  # type: ignore[no-untyped-call]

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[DagsterEvent]:
        # Summaries get the model calls that the load has left, and the load's config may change the index.
        configured = _LOAD in plan_context.dagster_run.run_config.get("ops", {})
        after_load = {source_summaries.op.name, *([passage_index.op.name] if configured else [])}
        tasks: dict[str, _Task] = {}

        def submit(app: Any, context: Any, step: Any, *more: Any) -> _Task:
            before = tasks.get(_LOAD) if step.key in after_load else None
            tasks[step.key] = _Task(partial(_submit_task, app, context, step, *more), before)
            return tasks[step.key]

        loop: Any = core_execution_loop.core_celery_execution_loop
        with contained():
            try:
                yield from loop(plan_context, execution_plan, submit)
            except DagsterSubprocessError:  # a step's own failure is among its events, so this is a worker's
                raise VysolError(RUN_DIED) from None


class _Task:
    """What Dagster's loop needs of a Celery result, for a step that is sent once another has ended, well or badly."""

    def __init__(self, send: Callable[[], Any], before: "_Task | None") -> None:
        self._send, self._before = send, before
        self._result: Any = None
        self._revoked = False
        self.ready()

    def ready(self) -> bool:
        if self._result is None and not self._revoked and (self._before is None or self._before.ready()):
            self._result = _on_broker(self._send)
        return self._revoked if self._result is None else bool(_on_broker(self._result.ready))

    def get(self) -> Any:
        if self._result is None:
            raise TaskRevokedError
        return self._result.get()

    def revoke(self) -> None:
        self._revoked = True
        if self._result is not None:
            _on_broker(self._result.revoke)


def _on_broker(call: Callable[[], Any]) -> Any:
    with contained():
        try:
            return call()
        except (redis.RedisError, OperationalError):
            raise VysolError(BROKER_UNREACHABLE) from None
