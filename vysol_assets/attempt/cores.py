"""Spreading pure Python over the cores. That takes processes, which are worth starting only for much text."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress

from vysol_assets.attempt import worker
from vysol_assets.models.onnx.runtime import usable_cores

_WORTH_PROCESSES = 2_000_000  # characters
_AHEAD = 4  # items for each process
# Python would import from the current folder, which may be the one being ingested, and warn of semaphores after a kill.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}


def across_cores[R](tasks: Iterable[Callable[[], R]], characters: int) -> Generator[R]:
    """The results of pure, picklable tasks over so much text, in order. Few tasks are held at a time.

    One that fails in another process is run in this one, so its error is the caller's own and is never pickled.
    """
    if characters < _WORTH_PROCESSES or (count := usable_cores()) < 2:
        yield from (task() for task in tasks)
        return
    import loky

    begun: deque[tuple[Callable[[], R], Future[R] | None]] = deque()
    with children_allowed(), ExitStack() as stack:
        pool = None
        with suppress(OSError):
            pool = loky.ProcessPoolExecutor(count, initializer=worker.prepare, initargs=(os.getpid(),))
            stack.callback(pool.shutdown, kill_workers=True)
        for task in tasks:
            future = None
            with suppress(OSError, RuntimeError):  # no process can be started, or one has died
                future = pool and pool.submit(task)
            begun.append((task, future))
            if len(begun) > _AHEAD * count:
                yield _result(*begun.popleft())
        while begun:
            yield _result(*begun.popleft())


def _result[R](task: Callable[[], R], future: Future[R] | None) -> R:
    return future.result() if future and not future.exception() else task()


@contextmanager
def children_allowed() -> Iterator[None]:
    """A daemonic process, such as Celery's, may have none, lest it orphan them. Ours die with their parent."""
    process = multiprocessing.current_process()
    with ExitStack() as stack:
        stack.callback(setattr, process, "daemon", process.daemon)
        process.daemon = False
        for name in _ENVIRONMENT.keys() - os.environ.keys():  # loky's `env` would not reach its resource trackers
            os.environ[name] = _ENVIRONMENT[name]
            stack.callback(os.environ.pop, name, None)
        yield
