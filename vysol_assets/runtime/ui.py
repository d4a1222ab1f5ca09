"""The three processes behind the UI: a code server, the daemon and the web server.

`dagster dev` would add two more, and leaves runs going when it is stopped.

They start in the instance's folder, so any other variable needs its paths in full.
"""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from dagster import DagsterInstance, serialize_value

from vysol_assets.defs.internals import LOCATION
from vysol_assets.runtime.services import Services, supervised
from vysol_assets.settings.home import Home

HOST = "127.0.0.1"

_PRELOADED = [
    *(f"vysol_assets.{name}" for name in ("definitions", "graph.falkor", "extractors.graphiti", "extractors.rules")),
    "pandas",
]
_LONGEST_TEMPORARY_FOLDER = 60  # sockets go there, multiprocessing's too, and their paths may have about 100 bytes
_EVERY_EVENT = re.compile(r" - dagster - DEBUG")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@contextmanager
def running_ui(home: Home, instance: DagsterInstance, port: int, show: Callable[[str], None]) -> Iterator[Services]:
    """On leaving, runs are interrupted, and every process is waited for. `show` gets their output, line by line."""

    usual = tempfile.gettempdir()
    temporary = usual if len(os.fsencode(usual)) <= _LONGEST_TEMPORARY_FOLDER else "/tmp"
    variables = {"VYSOL_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster), "TMPDIR": temporary}
    with (
        tempfile.TemporaryDirectory(prefix="vysol-", dir=temporary) as folder,
        supervised(
            home.dagster, variables, partial(show_news, show)
        ) as services,  # Dagster reads a .env file where it starts
    ):
        address, workspace = Path(folder, "code.sock"), Path(folder, "workspace.yaml")
        location = {"socket": str(address), "location_name": LOCATION}
        workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}))
        ref = ["--instance-ref", serialize_value(instance.get_ref())]  # it names our storage; dagster.yaml does not
        quiet = ["--log-level", "warning", *ref]
        code = ["--socket", str(address), "-m", "vysol_assets.definitions", "--location-name", LOCATION, *quiet]
        services.start("code server", "vysol_assets.defs.internals:serve_code", code, _PRELOADED)
        services.wait_until(address.exists)
        services.start("daemon", "vysol_assets.defs.internals:run_daemon", ["-w", str(workspace), *quiet])
        web = ["-w", str(workspace), "-h", HOST, "-p", str(port), "--dagster-log-level", "warning", *ref]
        services.start("web server", "vysol_assets.runtime.web_server:serve", web)
        yield services


def show_news(show: Callable[[str], None], line: str) -> None:
    if (plain := _COLOUR.sub("", line).rstrip()) and not _EVERY_EVENT.search(plain):
        show(plain)


def is_ready(instance: DagsterInstance, port: int, since: float) -> bool:
    """Whether pages are served, and the daemon that launches their runs has begun."""
    beats = instance.get_daemon_heartbeats()
    if not all(kind in beats and beats[kind].timestamp > since for kind in instance.get_required_daemon_types()):
        return False
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/server_info")
        return connection.getresponse().status == 200
    return False
