"""A real `vysol ui` on a free loopback port, and a loopback server that takes its webhook calls."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil

PATIENCE = 300  # seconds; only a test that fails waits that long


def eventually(condition, seconds=PATIENCE):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.2)
    return value


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@dataclass
class Ui:
    process: subprocess.Popen
    log: Path
    url: str = ""

    def end(self, number):
        """Gives its exit status, once all its processes have gone."""
        family = self.family()
        assert len(family) >= 3
        self.process.send_signal(number)
        status = self.process.wait(PATIENCE)
        eventually(lambda: not any(is_running(each) and each.name() != "sh" for each in family))
        return status

    def family(self):
        """Its descendants, the graph server among them while a run uses it."""
        return psutil.Process(self.process.pid).children(recursive=True)


@contextmanager
def running_ui(root, **variables):
    """Started as a shell starts a background job: with SIGINT ignored."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("VYSOL_") or "MODEL_" in name}
    log = root.with_suffix(".log")
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["sh", "-c", 'trap "" INT; exec "$0" -m vysol_assets ui --port 0', sys.executable],
            env=kept | {"VYSOL_HOME": str(root), **variables},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+", log.read_text())

    try:
        yield Ui(process, log, eventually(address)[0])
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(PATIENCE)


@contextmanager
def webhook_server(*statuses):
    """Gives its address and the list of (path, body) that it has got. It answers with `statuses`, then with 200."""
    calls, answers = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(answers.pop(0) if answers else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", calls
        finally:
            server.shutdown()
