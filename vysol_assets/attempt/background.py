"""Calls that run on other threads while their caller prepares the next."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Background:
    """For calls that release the GIL. One thread runs them in order.

    The caller waits when it is too far ahead, so that memory stays bounded. A call's error is raised by a later `run`
    or on leaving, and no call is running once the block is left.
    """

    def __init__(self, threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._most = 2 * threads
        self._pending: deque[Future[object]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            while kind is None and self._pending:
                self._pending.popleft().result()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def run[*Arguments](self, call: Callable[[*Arguments], object], *arguments: *Arguments) -> None:
        if len(self._pending) >= self._most:
            self._pending.popleft().result()
        self._pending.append(self._pool.submit(call, *arguments))


def read_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of them None. Another thread fetches the next while the caller works on one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
