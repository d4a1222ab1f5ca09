import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest

from vysol_assets.catalog.locks import file_lock


def test_one_who_will_not_wait_does_not_queue_behind_one_who_does(tmp_path):
    def take():
        with file_lock(tmp_path, "model:w", wait=False):
            pass

    with (
        ThreadPoolExecutor(1) as pool,
        file_lock(tmp_path, "model:w"),
        next(tmp_path.glob("*.queue")).open("ab") as queue,
    ):
        fcntl.flock(queue, fcntl.LOCK_EX)  # as a waiter holds it
        with pytest.raises(BlockingIOError):
            pool.submit(take).result(timeout=5)
