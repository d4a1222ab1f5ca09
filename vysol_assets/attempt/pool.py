"""Parsing the slow formats in other processes, ahead of their turn.

Their parsers are native code, so this also keeps a crash to the file that caused it. The pool is loky's: the standard
library's would run the user's script again in each worker.
"""

import multiprocessing
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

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
# Python would import from the current folder, which may be the one being ingested, and warn of semaphores after a kill.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}


class ParserPool:
    """Parses `entries`, which must be asked for in that order. No process is started before there is work for it."""

    def __init__(
        self, workspace: Workspace, entries: Sequence[Entry], settings: Callable[[Entry], ParseSettings]
    ) -> None:
        self._workspace, self._settings, self._entries = workspace, settings, entries
        self._waiting = iter(entries)
        self._begun: deque[tuple[Entry, Future[Path | None]]] = deque()
        # A death breaks a whole executor, so each has one process, and a thread that waits for it.
        self._own = threading.local()
        self._starting, self._large = threading.Lock(), threading.Lock()
        self._stack, self._workers = ExitStack(), ExitStack()
        self._closed = False

    def __enter__(self) -> Self:
        if self._entries:
            import loky

            count = min(loky.cpu_count(), _MOST_WORKERS)
            self._results = Path(self._stack.enter_context(TemporaryDirectory(dir=self._workspace.root)))
            self._allow_children()
            self._threads = ThreadPoolExecutor(count)
            self._stack.callback(self._threads.shutdown, cancel_futures=True)
            self._begin(_AHEAD * count)
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack, self._starting, self._workers:
            self._closed = True

    def parsed(self, entry: Entry, notify: Callable[[str], None]) -> Iterator[ParsedSource] | None:
        """What `parse_file` gives for the entry, or None if the caller has to parse it."""
        while self._begun and self._begun[0][0].id <= entry.id:
            taken, future = self._begun.popleft()
            self._begin(1)
            if taken == entry and (result := future.result()):
                return _replay(result, notify)
        return None

    def _allow_children(self) -> None:
        """A daemonic process, such as Celery's, may have none, lest it orphan them. Ours die with their parent."""
        process = multiprocessing.current_process()
        self._stack.callback(setattr, process, "daemon", process.daemon)
        process.daemon = False
        for name in _ENVIRONMENT.keys() - os.environ.keys():  # loky's `env` would not reach its resource trackers
            os.environ[name] = _ENVIRONMENT[name]
            self._stack.callback(os.environ.pop, name, None)

    def _begin(self, count: int) -> None:
        self._begun.extend((entry, self._threads.submit(self._parse, entry)) for entry in islice(self._waiting, count))

    def _parse(self, entry: Entry) -> Path | None:
        result = self._results / str(entry.id)
        task = (result, self._workspace.staged(entry.id), entry.path, self._settings(entry), entry.neighbours)
        with self._large if entry.size > _LARGE else nullcontext():
            for _ in range(2):  # the first death may be the doing of an earlier file, or of someone else
                if not (own := self._own_worker()):
                    return None
                try:
                    own.submit(worker.parse, *task).result()
                except BrokenExecutor:
                    self._own.worker = None
                except Exception:
                    return None  # the caller meets the same exception, with its traceback
                else:
                    return result
        raise VysolError(PARSER_CRASHED)

    def _own_worker(self) -> Executor | None:
        """This thread's worker, or None if none can be started."""
        import loky

        if not getattr(self._own, "worker", None):
            try:
                with self._starting:
                    if self._closed:
                        return None
                    self._own.worker = loky.ProcessPoolExecutor(1, initializer=worker.prepare, initargs=(os.getpid(),))
                    self._workers.callback(self._own.worker.shutdown, kill_workers=True)
                    ready = self._own.worker.submit(int)  # a death before this is no file's fault
                ready.result()
            except (OSError, RuntimeError):
                self._closed = True  # or each file would pay for another try
        return None if self._closed else self._own.worker


def _replay(result: Path, notify: Callable[[str], None]) -> Iterator[ParsedSource]:
    with result.open("rb") as file:
        result.unlink()
        while file.peek(1):
            item = pickle.load(file)
            if isinstance(item, VysolError):
                raise item
            if isinstance(item, str):
                notify(item)
            else:
                yield item
