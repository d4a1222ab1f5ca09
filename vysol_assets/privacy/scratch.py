"""Private temporary folders for text, which do not stay for long after a kill."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "vysol-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    sweep_scratch()
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, Path(name, "claim").open("ab") as claim:
        fcntl.flock(claim, fcntl.LOCK_EX)
        Path(name, "claim").rename(Path(name, "lock"))  # so that a sweep never finds it free before it is held
        yield Path(name)


def sweep_scratch() -> None:
    """Remove this user's folders whose process has died."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/lock"):
        with suppress(OSError):
            if lock.parent.lstat().st_uid == os.getuid():
                with lock.open("r+b") as held:
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(lock.parent)
