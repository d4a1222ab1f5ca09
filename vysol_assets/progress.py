"""How long work tells its caller where it stands."""

from collections.abc import Callable

type Progress = Callable[[int, int], None]
"""Called with the number of things done, and their total."""


def no_progress(done: int, total: int) -> None:
    """For callers who do not watch."""
