"""A real `vysol ui`, as other web sites and as its own user reach it."""

import signal
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.browser import chromium  # noqa: F401
from tests.ui import PATIENCE, running_ui, webhook_server
from vysol_assets.runtime.instance import open_instance
from vysol_assets.settings.home import Home

# ruff: noqa: F811

pytestmark = pytest.mark.xdist_group("web_server")

FOREIGN = [
    {"Origin": "https://elsewhere.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Host": "elsewhere.example"},
    {"Host": "localhost.elsewhere.example:3000", "Origin": "http://localhost.elsewhere.example:3000"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
]
MUTATION = {"query": 'mutation { setConcurrencyLimit(concurrencyKey: "planted", limit: 1) }'}
OPENS_A_SOCKET = """() => new Promise(done => {
    const socket = new WebSocket(`ws://${location.host}/graphql`, "graphql-ws");
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("web") / "a home?b=%20"  # each of the UI's processes has to find it


@pytest.fixture(scope="module")
def ui(root):
    with running_ui(root) as running:
        yield running


@pytest.fixture
def planted(ui, root):
    with open_instance(Home(root)) as instance:
        yield instance.event_log_storage.get_concurrency_keys
        instance.event_log_storage.delete_concurrency_limit("planted")


def port_of(ui):
    return int(ui.url.rpartition(":")[2])


@contextmanager
def tunnel(port):
    """Passes bytes on from another port, as `ssh -L` does."""

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def handle(near, *_):
        with socket.create_connection(("127.0.0.1", port)) as far:
            threading.Thread(target=pump, args=(near, far), daemon=True).start()
            pump(far, near)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_a_foreign_request_is_refused(ui, planted, headers):
    with httpx.Client(base_url=ui.url, headers=headers, trust_env=False) as client:
        replies = client.get("/graphql", params=MUTATION), client.post("/graphql", json=MUTATION)
    assert ([reply.status_code for reply in replies], planted()) == ([403, 403], set())


def test_nothing_is_written_beside_the_home(root, ui):
    assert {path.name for path in root.parent.iterdir()} == {root.name, ui.log.name}


def test_a_script_may_post_a_mutation_but_a_bare_address_runs_none(ui, planted):
    with httpx.Client(base_url=ui.url, trust_env=False) as client:
        assert (client.get("/graphql", params=MUTATION).status_code, planted()) == (403, set())
        assert (client.post("/graphql", json=MUTATION).status_code, planted()) == (200, {"planted"})


@pytest.mark.parametrize(("host", "origin"), [("127.0.0.1", "https://elsewhere.example"), ("elsewhere.example", None)])
def test_a_foreign_websocket_is_refused(ui, host, origin):
    with socket.create_connection(("127.0.0.1", port_of(ui))) as line, pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{host}:{port_of(ui)}/graphql", sock=line, origin=origin, subprotocols=["graphql-ws"])


def test_another_sites_image_is_refused_and_its_link_opens_a_page(chromium, planted, ui):
    page = chromium.new_page()
    with webhook_server() as (elsewhere, _):
        page.goto(elsewhere)
        page.set_content(f'<img src="{ui.url}/graphql?{urlencode(MUTATION)}"><a href="{ui.url}/runs">Runs</a>')
        assert not planted()
        with page.expect_response(f"{ui.url}/runs") as followed:
            page.get_by_text("Runs").click()
    assert followed.value.ok


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_browser_works_through_a_tunnel(chromium, ui, host):
    page, statuses = chromium.new_page(), set()
    page.on("response", lambda response: statuses.add(response.status))
    with tunnel(port_of(ui)) as port:
        page.goto(f"http://{host}:{port}/locations/vysol/jobs/stage_files/playground")
        page.get_by_text("No errors").wait_for(timeout=PATIENCE * 1000)
        assert page.evaluate(OPENS_A_SOCKET)
    assert 403 not in statuses


def test_no_process_outlives_a_ui_that_is_killed(ui):
    """It comes last, as it ends the module's UI."""
    assert ui.end(signal.SIGKILL) == -signal.SIGKILL
