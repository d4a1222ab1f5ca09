"""The process that parses files for a `ParserPool`, and what the two say to each other.

It sends READY once. Then, for each file that it is given, it sends the pickled notices, sources and error in the
order in which they arose, and DONE.
"""

import ctypes
import os
import pickle
import resource
import signal
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.parsing import parse_file
from vysol_assets.records import Neighbours
from vysol_assets.settings.world import ParseSettings

READY, DONE = b"ready", b"done"
FAILED = b"failed"  # in place of DONE, for a reason that is not the file's

_PR_SET_PDEATHSIG = 1


def serve(parent: Connection) -> None:
    _die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the text
    parent.send_bytes(READY)
    while True:
        task = parent.recv()
        try:
            _parse(parent, *task)
        except Exception:
            parent.send_bytes(FAILED)
        else:
            parent.send_bytes(DONE)


def _parse(
    parent: Connection, content: Path, origin: Path, settings: ParseSettings, neighbours: Neighbours | None
) -> None:
    def send(item: object) -> None:
        parent.send_bytes(pickle.dumps(item))

    try:
        for source in parse_file(content, origin, settings, send, neighbours):
            send(source)
    except VysolError as error:
        send(error)


def _die_with_parent() -> None:
    def watch() -> None:
        os.read(0, 1)  # nothing is ever written: this returns when the parent's end closes
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":  # this also ends a parser that never lets go of the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
