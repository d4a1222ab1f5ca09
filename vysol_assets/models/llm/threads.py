"""Work in the background that never holds up an exit: a pool's threads would be joined, however long a call takes."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial


def in_background[T](work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, name="vysol-llm", daemon=True).start()
    return future


def map_in_background[T, R](work: Callable[[T], R], items: Iterable[T], width: int) -> Iterator[R]:
    """The results in order, with at most `width` under way."""
    running: deque[Future[R]] = deque()
    for item in items:
        running.append(in_background(partial(work, item)))
        if len(running) >= width:
            yield running.popleft().result()
    yield from (future.result() for future in running)
