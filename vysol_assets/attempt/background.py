"""Overlapping the caller's work with one other thread's, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Background:
    """For calls that release the GIL. One thread runs them in order.

    The caller waits when it is too far ahead, so that memory stays bounded. A call's error is raised by a later `run`
    or on leaving, and no call is running once the block is left.
    """

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._pending: deque[Future[object]] = deque()

    def __enter__(self) -> Self:
        self._pool.submit(int)  # a pool never waits for a thread in whose start a Ctrl-C fell, so that gets no work
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            while kind is None and self._pending:
                self._pending.popleft().result()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def run[*Arguments](self, call: Callable[[*Arguments], object], *arguments: *Arguments) -> None:
        if len(self._pending) >= 2:
            self._pending.popleft().result()
        self._pending.append(self._pool.submit(call, *arguments))


def read_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of them None. Another thread fetches the next while the caller works on one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
