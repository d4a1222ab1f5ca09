"""Parsing the slow formats in other processes, ahead of their turn.

Their parsers are native code, so this also keeps a crash to the file that caused it. The workers are plain
subprocesses: `multiprocessing` refuses to start any inside a daemonic process, and leaves them behind on SIGKILL.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from itertools import islice
from multiprocessing.connection import Pipe
from tempfile import SpooledTemporaryFile
from typing import IO, Self

from vysol_assets.attempt import worker
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.records import ParsedSource
from vysol_assets.settings.world import ParseSettings

PARSER_CRASHED = Problem(
    "parser_crashed",
    "The parser crashed on this file: it is damaged, or needs more memory than there is.",
    "Fetch or export it again, or divide it.",
    Kind.INPUT,
)

_MOST_WORKERS = 8
_AHEAD = 8  # files for each worker
_LARGE = 32 << 20  # such files take turns, so that memory follows the largest and not their sum
_HELD = 1 << 20  # a longer result waits on the disk
_WORKER = ("-m", worker.__name__)


def _worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", *_WORKER, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # or Ctrl-C would reach it, and look like a crash
            )

    def send(self, task: object) -> None:
        with suppress(OSError):  # `receive` tells that it has died
            self.connection.send(task)

    def receive(self) -> bytes | None:
        """Its next message, or None if it has died."""
        try:
            return self.connection.recv_bytes()
        except (EOFError, OSError):
            return None

    def close(self) -> None:
        with self.process, self.connection:
            self.process.kill()


class ParserPool:
    """Parses `entries`, which must be asked for in that order. No process is started before there is work for it."""

    def __init__(
        self, workspace: Workspace, entries: Sequence[Entry], settings: Callable[[Entry], ParseSettings]
    ) -> None:
        self._workspace, self._settings = workspace, settings
        self._waiting = iter(entries)
        self._begun: deque[tuple[Entry, Future[IO[bytes] | None]]] = deque()
        self._threads = ThreadPoolExecutor(_worker_count())
        self._workers: dict[int, _Worker] = {}  # by the thread that waits for each
        self._starting, self._large = threading.Lock(), threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        self._begin(_AHEAD * _worker_count())
        return self

    def __exit__(self, *_: object) -> None:
        with self._starting:
            self._closed = True
            for each in self._workers.values():
                each.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for each in self._workers.values():
            each.close()
        for _entry, future in self._begun:
            if not future.cancelled() and not future.exception() and (result := future.result()):
                result.close()

    def parsed(self, entry: Entry, notify: Callable[[str], None]) -> Iterator[ParsedSource] | None:
        """What `parse_file` gives for the entry, or None if the caller has to parse it."""
        while self._begun and self._begun[0][0].id <= entry.id:
            taken, future = self._begun.popleft()
            self._begin(1)
            if taken == entry and (result := future.result()):
                return _replay(result, notify)
        return None

    def _begin(self, count: int) -> None:
        self._begun.extend((entry, self._threads.submit(self._parse, entry)) for entry in islice(self._waiting, count))

    def _parse(self, entry: Entry) -> IO[bytes] | None:
        with self._large if entry.size > _LARGE else nullcontext():
            for _ in range(2):  # the first death may be the doing of an earlier file, or of someone else
                if not (own := self._own_worker()):
                    return None
                own.send((self._workspace.staged(entry.id), entry.path, self._settings(entry), entry.neighbours))
                with ExitStack() as stack:
                    result = stack.enter_context(SpooledTemporaryFile(_HELD, dir=str(self._workspace.root)))
                    while (message := own.receive()) and message not in (worker.DONE, worker.FAILED):
                        result.write(message)
                    if message == worker.FAILED:
                        return None  # the caller meets the same exception, with its traceback
                    if message == worker.DONE:
                        stack.pop_all()
                        return result
                self._dismiss_worker()
        raise VysolError(PARSER_CRASHED)

    def _own_worker(self) -> _Worker | None:
        """This thread's worker, or None if none can be started."""
        with self._starting:
            if self._closed:
                return None
            if own := self._workers.get(threading.get_ident()):
                return own
            try:
                own = self._workers[threading.get_ident()] = _Worker()
            except OSError:
                return None
        if own.receive() == worker.READY:
            return own
        self._dismiss_worker()
        self._closed = True  # or each file would pay for another try
        return None

    def _dismiss_worker(self) -> None:
        with self._starting:
            self._workers.pop(threading.get_ident()).close()


def _replay(result: IO[bytes], notify: Callable[[str], None]) -> Iterator[ParsedSource]:
    with result:
        end = result.tell()
        result.seek(0)
        while result.tell() < end:
            item = pickle.load(result)
            if isinstance(item, VysolError):
                raise item
            if isinstance(item, str):
                notify(item)
            else:
                yield item
