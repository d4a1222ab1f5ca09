"""Parsing the slow formats in other processes, ahead of their turn.

Their parsers are native code, so this also keeps a crash to the file that caused it, and lets a parser be stopped
at its limits of time and memory. The pool is loky's: the standard library's would run the user's script again in each
worker.
"""

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, nullcontext, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import psutil

from vysol_assets.attempt import worker
from vysol_assets.attempt.cores import children_allowed
from vysol_assets.attempt.parser import is_slow, parse_file
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.parsing.problems import TOO_LARGE
from vysol_assets.privacy.scratch import scratch_folder, sweep_scratch
from vysol_assets.records import Neighbours, ParsedSource
from vysol_assets.settings.world import ParseSettings

PARSER_CRASHED = Problem(
    "parser_crashed",
    "The parser crashed on this file: it is damaged, or needs more memory than there is.",
    "Fetch or export it again, or divide it.",
    Kind.INPUT,
)

_MOST_WORKERS = 8
_GLANCE = 0.05  # seconds between looks at what a worker has used
_AHEAD = 8  # files for each worker
_LARGE = 32 << 20  # such files take turns, so that memory follows the largest and not their sum


class Task(NamedTuple):
    """What `parse_file` is given."""

    content: Path
    origin: Path
    settings: ParseSettings
    neighbours: Neighbours | None


def parse_within_limits(task: Task, notify: Callable[[str], None]) -> Iterator[ParsedSource]:
    """For a single file."""
    with ExitStack() as stack:
        sources = None
        if is_slow(task.content, task.origin):
            sources = stack.enter_context(ParserPool(stack.enter_context(scratch_folder()), {1: task})).parsed(
                1, notify
            )
        yield from sources or parse_file(task.content, task.origin, task.settings, notify, task.neighbours)


class ParserPool:
    """Parses `tasks`, whose rising numbers must be asked for in order. No process is started before there is work."""

    def __init__(self, folder: Path, tasks: Mapping[int, Task]) -> None:
        self._folder, self._tasks = folder, tasks
        self._waiting = iter(tasks)
        self._begun: deque[tuple[int, Future[Path | None]]] = deque()
        # A death breaks a whole executor, so each has one process, and a thread that waits for it.
        self._own = threading.local()
        self._starting, self._large = threading.Lock(), threading.Lock()
        self._stack, self._workers = ExitStack(), ExitStack()
        self._closed = False

    def __enter__(self) -> Self:
        if self._tasks:
            import loky

            count = min(loky.cpu_count(), _MOST_WORKERS)
            self._results = Path(self._stack.enter_context(TemporaryDirectory(dir=self._folder)))
            self._stack.callback(sweep_scratch)  # of what a killed worker had unpacked
            self._stack.enter_context(children_allowed())
            self._threads = ThreadPoolExecutor(count)
            self._stack.callback(self._threads.shutdown, cancel_futures=True)
            self._begin(_AHEAD * count)
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack, self._starting, self._workers:
            self._closed = True

    def parsed(self, number: int, notify: Callable[[str], None]) -> Iterator[ParsedSource] | None:
        """What `parse_file` gives for the task, or None if the caller has to parse it."""
        while self._begun and self._begun[0][0] <= number:
            taken, future = self._begun.popleft()
            self._begin(1)
            if taken == number and (result := future.result()):
                return _replay(result, notify)
        return None

    def _begin(self, count: int) -> None:
        self._begun.extend((each, self._threads.submit(self._parse, each)) for each in islice(self._waiting, count))

    def _parse(self, number: int) -> Path | None:
        result, task = self._results / str(number), self._tasks[number]
        excess = ""
        with self._large if task.content.stat().st_size > _LARGE else nullcontext():
            for _ in range(2):  # the first death may be the doing of an earlier file, or of someone else
                is_fresh = not getattr(self._own, "worker", None)
                if not (own := self._own_worker()):
                    return None
                try:
                    done = own.submit(worker.parse, result, *task)
                    if excess := _watch(done, self._own.process, result, task):
                        self._own.worker = None
                        if is_fresh or "max_parse_memory" not in excess:  # else earlier files may hold some of it
                            break
                        continue
                    done.result()
                except BrokenExecutor:
                    self._own.worker = None
                except Exception:
                    return None  # the caller meets the same exception, with its traceback
                else:
                    return result
        raise VysolError(TOO_LARGE, excess) if excess else VysolError(PARSER_CRASHED)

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
                    ready = self._own.worker.submit(os.getpid)  # a death before this is no file's fault
                self._own.process = psutil.Process(ready.result())
            except (OSError, RuntimeError, psutil.Error):
                self._closed = True  # or each file would pay for another try
        return None if self._closed else self._own.worker


def _watch(done: Future[None], process: psutil.Process, result: Path, task: Task) -> str:
    """Waits for the worker. If it passes a limit, it is killed, and this says which."""
    settings, written, began = task.settings, -1, 0.0
    seconds = settings.max_parse_seconds * (1 + task.content.stat().st_size // _LARGE)
    with suppress(psutil.Error):  # it has died, as `done` will tell
        while not wait([done], _GLANCE).done:
            spent, excess = sum(process.cpu_times()[:2]), ""
            if (size := result.stat().st_size if result.exists() else 0) != written:
                written, began = size, spent
            if spent - began > seconds:
                excess = f"Reading it takes over {seconds:,} seconds (max_parse_seconds)"
            if process.memory_info().rss > settings.max_parse_memory:
                excess = f"Reading it takes over {settings.max_parse_memory:,} bytes of memory (max_parse_memory)"
            if excess:
                process.kill()
                return excess
    return ""


def _replay(result: Path, notify: Callable[[str], None]) -> Iterator[ParsedSource]:
    with result.open("rb") as file:
        result.unlink()
        while file.peek(1):
            item = pickle.load(file)
            if isinstance(item, VysolError):
                raise item
            if isinstance(item, str):
                notify(item)
            elif item:
                yield item
