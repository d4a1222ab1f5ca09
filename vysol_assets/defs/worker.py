"""The Celery app of a worker: `celery -A vysol_assets.defs.worker worker`. Needs the `cluster` extra."""

import gc
import importlib
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis
from celery import Task
from dagster import DagsterExecutionInterruptedError, DagsterInstance, DagsterRunStatus
from dagster._grpc.types import ExecuteStepArgs
from dagster._utils.interrupts import capture_interrupts
from dagster_celery.config import dict_wrapper
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from dagster_shared.serdes import unpack_value

from vysol_assets.defs.alongside import alongside
from vysol_assets.defs.broker import LEASE_SECONDS, LEASES, celery_arguments, connect
from vysol_assets.defs.containment import contained
from vysol_assets.defs.dead_runs import RUN_DIED
from vysol_assets.defs.launch import cancellable
from vysol_assets.errors import VysolError
from vysol_assets.settings.home import Home

MOST_DELIVERIES = 3  # a step that kills its worker, as by using up its memory, must not go on to kill them all

_NAME = f"worker-{secrets.token_hex(4)}"  # Dagster would record the machine's
_A_WEEK = 7 * 24 * 3600


class Step(Task):  # type: ignore[misc]
    """Dagster's own task, which here also keeps its lease and heeds Terminate."""

    def __call__(self, **arguments: Any) -> Any:
        self.request.hostname = _NAME
        step = unpack_value(arguments["execute_step_args_packed"], ExecuteStepArgs)
        assert step.instance_ref
        with (
            contained(),
            connect(_HOME) as broker,
            _leased(broker, self.request.properties["delivery_tag"]),
            DagsterInstance.from_ref(step.instance_ref) as instance,
        ):
            run = instance.get_run_by_id(step.run_id)
            if run is None or run.status is not DagsterRunStatus.STARTED:
                return []
            counter = f"vysol:deliveries:{self.request.id}"
            if broker.pipeline().incr(counter).expire(counter, _A_WEEK).execute()[0] > MOST_DELIVERIES:
                raise VysolError(RUN_DIED)
            with (
                suppress(DagsterExecutionInterruptedError, KeyboardInterrupt),
                capture_interrupts(),
                cancellable(instance, step.run_id),
            ):
                return self.run(**arguments)
            return []  # its events are stored already


@contextmanager
def _leased(broker: redis.Redis, delivery: str) -> Iterator[None]:
    """Celery cannot tell a long step from a dead worker, and hands both on after a fixed time. This restarts it."""

    def renew(ended: threading.Event) -> None:
        while not ended.wait(LEASE_SECONDS / 8):
            with suppress(redis.RedisError):
                broker.zadd(LEASES, {delivery: time.time()}, xx=True)

    with alongside(renew):
        yield


_HOME = Home.from_environment()
try:
    connect(_HOME).close()
except VysolError as error:
    sys.exit(error.explain())
_arguments = celery_arguments(_HOME)
app = make_app(_arguments | {"config_source": dict_wrapper(_arguments["config_source"])})  # type: ignore[no-untyped-call]
execute_plan = create_task(app, base=Step, shared=False)  # type: ignore[no-untyped-call]

# Before the slots are forked, so that they share the imports and one that replaces a dead one is ready at once.
importlib.import_module("vysol_assets.definitions")
gc.freeze()
