"""The Celery app of a worker: `celery -A vysol_assets.defs.worker worker`. Needs the `cluster` extra."""

import gc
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

import vysol_assets.defs.factory  # noqa: F401 - for the slots, which are forked and so start at once
from vysol_assets.defs.broker import LEASE_SECONDS, LEASES, celery_arguments, connect
from vysol_assets.defs.containment import contained
from vysol_assets.defs.internals import capture_interrupts, celery_app, run_of_task
from vysol_assets.defs.runs import RUN_DIED, alongside, cancellable
from vysol_assets.errors import VysolError
from vysol_assets.settings.home import Home

MOST_DELIVERIES = 3  # a step that kills its worker, as by using up its memory, must not go on to kill them all

_NAME = f"worker-{secrets.token_hex(4)}"  # Dagster would record the machine's
_A_WEEK = 7 * 24 * 3600


class Step(Task):  # type: ignore[misc]
    """Dagster's own task, which here also keeps its lease and heeds Terminate."""

    def __call__(self, **arguments: Any) -> Any:
        self.request.hostname = _NAME
        ref, run_id = run_of_task(arguments)
        with (
            contained(),
            connect(_HOME) as broker,
            _leased(broker, self.request.properties["delivery_tag"]),
            DagsterInstance.from_ref(ref) as instance,
        ):
            run = instance.get_run_by_id(run_id)
            if run is None or run.status is not DagsterRunStatus.STARTED:
                return []
            counter = f"vysol:deliveries:{self.request.id}"
            if broker.pipeline().incr(counter).expire(counter, _A_WEEK).execute()[0] > MOST_DELIVERIES:
                raise VysolError(RUN_DIED)
            with (
                suppress(DagsterExecutionInterruptedError, KeyboardInterrupt),
                capture_interrupts(),
                cancellable(instance, run_id),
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
app = celery_app(celery_arguments(_HOME), Step)
gc.freeze()
