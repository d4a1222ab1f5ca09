"""Functions that each run in a process group of their own, and never outlive the process that started them."""

import multiprocessing
import os
import pkgutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from vysol_assets.errors import Problem, VysolError

SERVICE_ENDED = Problem("ui_stopped", "A process of the Dagster UI has ended.", "See what it printed, and start again.")

_GRACE_SECONDS = 30


class Services:
    def __init__(self, folder: Path, variables: Mapping[str, str], output: Connection) -> None:
        self._setting = (folder, variables, output)
        self.processes: list[BaseProcess] = []

    def start(self, name: str, function: str, *arguments: object) -> None:
        """`function` is `module:name`, so that it is imported only once the terminal's Ctrl-C cannot reach it."""
        spawn = multiprocessing.get_context("spawn")
        process = spawn.Process(target=_serve, name=name, args=(*self._setting, function, *arguments))
        process.start()
        self.processes.append(process)

    def forget_ended(self) -> None:
        """For those that are meant to end."""
        for process in [process for process in self.processes if not process.is_alive()]:
            self.processes.remove(process)

    def wait_until(self, condition: Callable[[], bool], every: float = 0.1) -> None:
        while not condition():
            wait([process.sentinel for process in self.processes], every)
            for process in self.processes:
                if not process.is_alive():
                    raise VysolError(SERVICE_ENDED, f"The {process.name} left with status {process.exitcode}")


@contextmanager
def supervised(folder: Path, variables: Mapping[str, str], show: Callable[[str], None]) -> Iterator[Services]:
    """On leaving, each service and all that it started is stopped and waited for. `show` gets their lines."""
    reading, writing = multiprocessing.Pipe(duplex=False)
    services, interrupted = Services(folder, variables, writing), threading.Event()

    def relay() -> None:
        with reading, open(reading.fileno(), encoding="utf-8", errors="replace", closefd=False) as lines:
            for line in lines:
                with suppress(OSError):  # with nobody to read it, the pipe still has to be drained
                    if not interrupted.is_set():
                        show(line)

    output = threading.Thread(target=relay, daemon=True)
    output.start()
    try:
        yield services
    except KeyboardInterrupt:
        interrupted.set()  # what each process has to say of that is no news
        raise
    finally:
        writing.close()
        try:
            _signal(services.processes, signal.SIGTERM)
            output.join(_GRACE_SECONDS)  # the pipe ends when the last process that has it is gone
        finally:
            _signal(services.processes, signal.SIGKILL)
            for process in services.processes:
                process.join()


def _signal(processes: list[BaseProcess], number: int) -> None:
    for process in processes:
        assert process.pid
        try:
            os.killpg(process.pid, number)
        except (ProcessLookupError, PermissionError):  # its group is not there yet, or no longer
            process.kill()


def _serve(folder: Path, variables: Mapping[str, str], output: Connection, function: str, *arguments: object) -> None:
    os.setpgid(0, 0)
    os.chdir(folder)
    os.environ.update(variables)
    with output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    threading.Thread(target=_follow_parent, daemon=True).start()
    pkgutil.resolve_name(function)(*arguments)


def _follow_parent() -> None:
    """A parent that is killed can stop nothing."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.killpg(0, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)
