"""Real `vysol` processes, forked from one that has done the importing, and held at a chosen operation."""

import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from tests.economies import economize
from tests.ui import PATIENCE

_WARMED = (
    "tests.crashes.operations",
    "alembic.command",
    "pandas",
    "httpcore2",
    *(f"vysol_assets.cli.{name}" for name in ("main", "ingest", "forget", "gc", "verify")),
    *(f"vysol_assets.{name}" for name in ("runtime.launch", "extractors.llm.session", "index.vectors")),
)


class Command:
    """One process. With `at`, which is "first" or a step, a place and a count, it waits there until `go_on`."""

    def __init__(self, forker, words, environment, at=None):
        self._line, theirs = Pipe()
        self._printed = TemporaryFile()  # noqa: SIM115 - closed by `finish`
        with theirs:
            socket.send_fds(forker, [b"!"], [theirs.fileno(), self._printed.fileno()])
        self._line.send(([str(word) for word in words], dict(os.environ) | environment, at))
        self.process = psutil.Process(self._receive())
        self.status = self.operations = self.output = None

    def reached(self):
        """Whether it got to its operation. Threads make some counts vary, so it may have ended instead."""
        return self._receive() == "reached"

    def go_on(self):
        with suppress(OSError):
            self._line.send(None)

    def finish(self):
        """Its exit status, or None if it was killed."""
        self.go_on()
        while self._receive() is not None:
            pass
        with self._line, self._printed:
            self._printed.seek(0)
            self.output = self._printed.read().decode(errors="replace")
        return self.status

    def _receive(self):
        if not self._line.poll(PATIENCE):
            self.process.kill()
            raise AssertionError("The command hangs.")
        with suppress(EOFError, ConnectionResetError):
            message = self._line.recv()
            if isinstance(message, tuple):
                self.status, self.operations = message
            return message
        return None


@contextmanager
def warm_process():
    """Gives a function that starts a `Command`."""
    ours, theirs = socket.socketpair()
    started = []

    def start(*arguments, **options):
        started.append(Command(ours, *arguments, **options))
        return started[-1]

    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-m", "tests.crashes.processes"], stdin=theirs, cwd=root), ours:
        theirs.close()
        try:
            yield start
        finally:
            for command in started:
                with suppress(psutil.NoSuchProcess):
                    command.process.kill()


def _serve():
    for name in _WARMED:
        importlib.import_module(name)
    importlib.import_module("vysol_assets.definitions").defs.resolve_job_def("ingest")
    _fill_caches()
    economize()
    warnings.filterwarnings("ignore", ".*multi-threaded")  # the idle pools of libraries, which no child waits for
    signal.signal(signal.SIGCHLD, _reap)
    orders = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(orders, 1, 2)[1]:
        if os.fork() == 0:
            try:
                _run(Connection(descriptors[0]), descriptors[1])
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _fill_caches():
    """Those that each ingest would otherwise fill for itself."""
    from vysol_assets.defs.internals import logging_code
    from vysol_assets.parsing.secrets import _scanner
    from vysol_assets.privacy.wording import Wording

    _scanner()
    Wording(logging_code(), ())


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _run(line, printed):
    from tests.crashes.operations import watch
    from vysol_assets.cli.main import main

    os.setsid()
    os.set_inheritable(line.fileno(), False)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for target, source in enumerate((os.open(os.devnull, os.O_RDONLY), printed, printed)):
        os.dup2(source, target)
    words, environment, at = line.recv()
    for name in [name for name in os.environ if name.startswith("VYSOL_")]:
        del os.environ[name]
    os.environ.update(environment)
    line.send(os.getpid())
    counts = Counter()

    def notice(operation):
        counts[operation] += 1
        if at == (*operation, counts[operation]) or (at == "first" and counts.total() == 1):
            # Ctrl-C may come within this call. `send` would leave a view of a BytesIO, which crashes Python 3.12.1.
            line.send_bytes(pickle.dumps("reached"))
            line.recv()

    watch(notice)
    status = main(words)
    threading._shutdown()  # as an exit does, so that a thread which would hold it up holds this up
    sys.stdout.flush()
    line.send((status, dict(counts.copy())))


if __name__ == "__main__":
    _serve()
