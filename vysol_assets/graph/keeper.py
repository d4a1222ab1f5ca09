"""The process that runs the embedded graph server for as long as anyone uses it.

Users hold a shared lock on a file, and the keeper waits for that lock alone. It gets it when the last user has gone,
however that user ended, and then stops the server. This file is run as a script, so it imports nothing of VySol's.

Only Linux ends the server with a keeper that was killed. On macOS it then keeps running.
"""

import ctypes
import fcntl
import os
import resource
import signal
import subprocess
import sys
import threading
from functools import partial

_PR_SET_PDEATHSIG = 1
_SHUTDOWN_SECONDS = 30


def _die_with(keeper: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != keeper:  # it was killed before that took hold
        os._exit(1)


def keep(users_path: str, running: int, command: list[str]) -> None:
    """`running` is a locked file that the server inherits, so it stays locked while either process lives."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a limit on file size ends the server with a dump of the text
    server = subprocess.Popen(command, pass_fds=[running], preexec_fn=partial(_die_with, os.getpid()))
    with open(users_path, "ab") as users:

        def stop_when_unused() -> None:
            fcntl.flock(users, fcntl.LOCK_EX)
            server.terminate()
            try:
                server.wait(_SHUTDOWN_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()  # every acknowledged write is already on the disk

        threading.Thread(target=stop_when_unused, daemon=True).start()
        server.wait()


if __name__ == "__main__":
    keep(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
