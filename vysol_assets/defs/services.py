"""The three processes behind the UI: a code server, the daemon and the web server.

`dagster dev` would add two more, and leaves runs going when it is stopped.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dagster import DagsterInstance, serialize_value

from vysol_assets.errors import Problem, VysolError
from vysol_assets.settings.home import Home

HOST = "127.0.0.1"
SERVICE_ENDED = Problem("ui_stopped", "A process of the Dagster UI has ended.", "See what it printed, and start again.")

_LOCATION = "vysol"
_CODE_SERVER = "from vysol_assets.defs.code_server import serve; serve()"
_WEB_SERVER = "from vysol_assets.defs.web_server import serve; serve()"
_GRACE_SECONDS = 30
_POLL_SECONDS = 0.1
_LONGEST_TEMPORARY_FOLDER = 60
# Leads the process group and reads a pipe that only we hold, so that the group is stopped even if we are killed.
_LIFELINE = f"trap '' TERM; read _; kill -TERM 0; sleep {_GRACE_SECONDS}; kill -KILL 0"
_EVERY_EVENT = re.compile(r" - dagster - (\x1b\[\d+m)?DEBUG")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Services:
    def __init__(self, home: Home, group: int, output: int) -> None:
        self._home, self._group, self._output = home, group, output
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, arguments: Sequence[str]) -> None:
        home = {"VYSOL_HOME": str(self._home.root), "DAGSTER_HOME": str(self._home.dagster)}
        self.processes[name] = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self._home.dagster,  # Dagster reads a .env file in the folder where it starts
            env=os.environ | home | {"TMPDIR": _temporary_folder()},
            process_group=self._group,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )

    def wait_until(self, condition: Callable[[], bool], every: float = _POLL_SECONDS) -> None:
        while not condition():
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise VysolError(SERVICE_ENDED, f"The {name} left with status {process.returncode}")
            time.sleep(every)


@contextmanager
def running_services(
    home: Home, instance: DagsterInstance, port: int, show: Callable[[str], None]
) -> Iterator[Services]:
    """On leaving, runs are interrupted, and every process is waited for. `show` gets their output, line by line."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vysol-", dir=_temporary_folder())))
        lifeline = stack.enter_context(
            subprocess.Popen(
                ["/bin/sh", "-c", _LIFELINE],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        )
        reading, writing = os.pipe()
        stopping = threading.Event()
        relay = threading.Thread(target=_relay, args=(reading, show, stopping), daemon=True)
        relay.start()
        services = Services(home, lifeline.pid, writing)
        try:
            _start_all(services, folder, instance, port)
            yield services
        except KeyboardInterrupt:
            stopping.set()  # what each process has to say of being interrupted is no news
            raise
        finally:
            os.close(writing)
            try:
                os.killpg(lifeline.pid, signal.SIGTERM)
                relay.join(_GRACE_SECONDS)  # the pipe ends when the last process that has it is gone
            finally:
                os.killpg(lifeline.pid, signal.SIGKILL)
                for process in services.processes.values():
                    process.wait()


def _temporary_folder() -> str:
    """Sockets go there, multiprocessing's too, and their paths may have only about 100 bytes."""
    usual = tempfile.gettempdir()
    return usual if len(os.fsencode(usual)) <= _LONGEST_TEMPORARY_FOLDER else "/tmp"


def _start_all(services: Services, folder: Path, instance: DagsterInstance, port: int) -> None:
    address, workspace = folder / "code.sock", folder / "workspace.yaml"
    location = {"socket": str(address), "location_name": _LOCATION}
    workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}))
    ref = ["--instance-ref", serialize_value(instance.get_ref())]  # it names our storage, which dagster.yaml does not
    code = ["--socket", str(address), "-m", "vysol_assets.definitions", "--location-name", _LOCATION, *ref]
    services.start("code server", ["-c", _CODE_SERVER, "api", "grpc", *code, "--log-level", "warning"])
    services.wait_until(address.exists)
    services.start("daemon", ["-m", "dagster._daemon", "run", "-w", str(workspace), "--log-level", "warning", *ref])
    web = ["-w", str(workspace), "-h", HOST, "-p", str(port), "--dagster-log-level", "warning", *ref]
    services.start("web server", ["-c", _WEB_SERVER, *web])


def _relay(reading: int, show: Callable[[str], None], stopping: threading.Event) -> None:
    with open(reading, encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.strip() and not (stopping.is_set() or _EVERY_EVENT.search(line)):
                with suppress(OSError):  # with nobody to read it, the pipe still has to be drained
                    show(_COLOUR.sub("", line.rstrip()))
