"""What runs in the processes of a `ParserPool`, and how any of our processes is prepared."""

import ctypes
import gc
import os
import pickle
import resource
import signal
import sys
import threading
import time
from pathlib import Path

from vysol_assets.attempt.parser import parse_file
from vysol_assets.errors import VysolError
from vysol_assets.records import Neighbours
from vysol_assets.settings.world import ParseSettings

_PR_SET_PDEATHSIG = 1
_NETWORK = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "socket.sendmsg"}


def prepare(parent: int) -> None:
    os.setpgid(0, 0)  # or Ctrl-C would reach it, and look like a crash
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the text
    for stream in (1, 2):  # and so may what a parser prints
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if sys.platform == "linux":  # this also ends a parser that never lets go of the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    gc.set_threshold(50_000)  # rows are many and hold no cycles
    sys.addaudithook(_stay_offline)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def parse(result: Path, content: Path, origin: Path, settings: ParseSettings, neighbours: Neighbours | None) -> None:
    """Pickle the notices, sources and error into `result`, in the order in which they arise.

    Each time that the file grows, the limit on time starts again. None is written for just that.
    """
    with result.open("wb") as file:

        def put(item: object = None) -> None:
            pickle.dump(item, file)
            file.flush()

        try:
            for source in parse_file(content, origin, settings, put, neighbours, put):
                put(source)
        except VysolError as error:
            put(error)


def _stay_offline(event: str, _: object) -> None:
    if event in _NETWORK:
        raise PermissionError("A parser may not use the network")


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)
