"""SeaweedFS as a real S3 server on loopback, behind a proxy that makes its pages short and can fail half-way."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.ui import eventually

PAGE = 2
_SERVICES = ("master", "volume", "filer", "s3")


@contextmanager
def seaweedfs(folder):
    """Gives the port of its S3 service."""
    if not (weed := os.environ.get("VYSOL_TEST_WEED") or shutil.which("weed")):
        pytest.skip("SeaweedFS is not installed")
    with ExitStack() as held:
        names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        ports = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    flags = {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3": "true", "s3.port.iceberg": 0, **ports}
    flags |= {"master.volumeSizeLimitMB": 16, "master.telemetry": "false", "filer.localSocket": folder / "filer"}
    flags |= {"master.electionTimeout": "200ms", "master.heartbeatInterval": "50ms", "s3.localSocket": folder / "s3"}
    anyone = {"name": "anonymous", "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "users.json").write_text(json.dumps({"identities": [anyone]}))
    command = [
        weed,
        "server",
        f"-s3.config={folder / 'users.json'}",
        *(f"-{name}={value}" for name, value in flags.items()),
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:

        def takes(path):
            assert server.poll() is None
            with suppress(OSError):
                status, _, _ = request(ports["s3.port"], "PUT", path, b"" if path.count("/") == 1 else b"x")
                assert status != 403
                return status in (200, 409)

        try:
            eventually(lambda: takes("/bucket") and takes("/bucket/ready/x"))
            yield ports["s3.port"]
        finally:
            server.kill()


def request(port, method, path, body=None, headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, dict(headers))
        reply = connection.getresponse()
        return reply.status, reply.getheaders(), reply.read()
    finally:
        connection.close()


class Bucket(ThreadingHTTPServer):
    """`fault` is given each request's line, and may answer with a status, or with "cut" to end its body early."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.fault, self.requests = port, lambda line: None, []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def put(self, key, text):
        assert request(self.port, "PUT", f"/bucket/{key}", text.encode())[0] == 200

    def delete(self, key):
        assert request(self.port, "DELETE", f"/bucket/{key}")[0] == 204


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(line := f"{self.command} {self.path}")
        is_paged = "list-type" in self.path and "max-keys" not in self.path
        status, headers, body = request(self.server.port, self.command, self.path + f"&max-keys={PAGE}" * is_paged)
        fault = self.server.fault(line)
        if isinstance(fault, int):
            status, headers, body = fault, [("Content-Length", "0")], b""
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
