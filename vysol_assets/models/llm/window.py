"""Taking turns in a context window that a server shares among the requests under way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Window:
    def __init__(self, tokens: int, *, is_shared: bool) -> None:
        self.is_shared, self._free = is_shared, tokens
        self._queue, self._changed = threading.Lock(), threading.Condition()

    @contextmanager
    def taking(self, tokens: int) -> Iterator[None]:
        """Tokens are counted even while it is not known to be shared, as that may turn out at any time."""
        with self._queue, self._changed:  # the queue keeps small requests from overtaking a large one for ever
            self._changed.wait_for(lambda: not self.is_shared or tokens <= self._free)
            self._free -= tokens
        try:
            yield
        finally:
            with self._changed:
                self._free += tokens
                self._changed.notify_all()
