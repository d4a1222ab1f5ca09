"""One `vysol ui`, used from its first start to its stop. The tests run in order, and the backfill goes on beside them.

Screenshots are left in the folder that VYSOL_TEST_SCREENSHOTS names.
"""

import os
import re
import signal
import sys
from itertools import batched
from pathlib import Path

import dagster as dg
import pytest
from playwright.sync_api import expect

from tests import sessions
from tests.browser import open_chromium
from tests.economies import LONG
from tests.graphs import column
from tests.pipeline import prose, registered, stage, texts
from tests.ui import PATIENCE, eventually, is_running, running_ui, webhook_server
from vysol_assets.attempt.record import list_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.names import Names
from vysol_assets.graph.drivers import open_store
from vysol_assets.runtime.instance import open_instance
from vysol_assets.settings.home import Home, bundled

pytestmark = pytest.mark.xdist_group("ui")

SCREENSHOTS = os.environ.get("VYSOL_TEST_SCREENSHOTS")
CANARY, SECRET = "Xqzcanary", "xqzsecret"
BOOKS = 11
BATCHES = list(batched(range(BOOKS), 1 if LONG else 4))  # the backfill's partitions, beside that of the samples
# Words of Dagster's logs and of ours. A source that is called so must raise no alarm.
PLAIN_WORDS = (
    "chunks",
    "episodes",
    "sources",
    "backfill",
    "sensor",
    "inbox",
    "partition",
    "process",
    "calls",
    "ingest",
)
SETTINGS = """
[sensor]
settle_seconds = 0
[worlds.default.graph]
extractor = "none"
[worlds.chats.graph]
extractor = "none"
"""


@pytest.fixture(scope="module")
def webhook():
    with webhook_server() as server:
        yield server


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    path = tmp_path_factory.mktemp("ui") / "home"
    path.mkdir()
    (path / "vysol.toml").write_text(SETTINGS)
    return path


@pytest.fixture(scope="module")
def ui(root, webhook):
    with running_ui(root, VYSOL_WEBHOOK_URL=f"{webhook[0]}/{SECRET}") as running:
        yield running


@pytest.fixture(autouse=True)
def home(home, root, monkeypatch):
    monkeypatch.setenv("VYSOL_HOME", str(root))
    return Home.from_environment()


@pytest.fixture(scope="module")
def instance(ui, root):
    with open_instance(Home(root)) as opened:
        yield opened


@pytest.fixture(scope="module")
def backfill(ui, root, instance):
    """A newcomer's way through the UI, which ends with the launch of a backfill. Gives its id."""
    with open_chromium() as browser, Catalog(Home(root)) as catalog:
        page = browser.new_page(base_url=ui.url, viewport={"width": 1500, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        assert instance.get_dynamic_partitions(Names().partitions) == []

        page.goto("/")
        expect(page.get_by_text("press Launch Run")).to_be_visible()
        screenshot(page, "first")

        page.goto("/locations/vysol/jobs/stage_files/playground")
        expect(page.get_by_text("No errors")).to_be_visible()
        page.get_by_role("button", name="Launch Run").click()
        told = page.get_by_text("Staged attempt").inner_text()
        (key,) = instance.get_dynamic_partitions(Names().partitions)
        assert key in told

        materialize_all(page, "Launch 1 run")
        assert ended(instance, key).is_success
        page.goto(f"/runs/{ended(instance, key).run_id}")
        page.get_by_role("button", name="View tags and config").click()
        expect(page.get_by_role("dialog")).to_contain_text("vysol/world: default")
        page.goto(f"/assets/graphiti_episodes?view=partitions&partition={key}")
        expect(page.get_by_role("row").filter(has=page.get_by_text("world", exact=True))).to_contain_text("default")
        for name in ("entities_by_kind", "facts_by_kind", "world_entities_by_kind", "world_facts_by_kind"):
            expect(page.get_by_text(name, exact=True)).to_be_visible()
        screenshot(page, "partition")
        page.goto("/assets/split_chunks?view=checks")
        for name in ("chunk_ordering", "offset_continuity", "no_text_in_logs"):
            expect(page.get_by_title(name, exact=True).locator("..")).to_contain_text("Succeeded")
        screenshot(page, "checks")

        folder = root.parent / CANARY
        folder.mkdir()
        paths = [*(folder / word for word in PLAIN_WORDS), folder / f"{CANARY}.md"]
        for number, book in enumerate(paths):
            title = PLAIN_WORDS[number % len(PLAIN_WORDS)]
            book.write_text(f"# {title}\n\nBook {number} of {CANARY}.\n\n{prose(number, 3)}")
        for batch in BATCHES:
            key = stage(catalog, *(paths[number] for number in batch), world="default")
            instance.add_dynamic_partitions(Names().partitions, [key])
        materialize_all(page, "Launch backfill")
        (launched,) = eventually(instance.get_backfills)
    return launched.backfill_id


def materialize_all(page, button):
    page.goto("/locations/vysol/jobs/ingest")
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="All", exact=True).click()
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_be_hidden()


def screenshot(page, name):
    if SCREENSHOTS:
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(SCREENSHOTS) / f"{name}.png")


def ended(instance, key):
    of_attempt = dg.RunsFilter(tags={"dagster/partition": key})
    return eventually(lambda: next((run for run in instance.get_runs(of_attempt) if run.is_finished), None))


def test_a_newcomer_stages_the_samples_materializes_them_and_launches_a_backfill(backfill, catalog):
    assert texts(catalog, "default")[1] == bundled("data/samples/1-the-salt-road.md").read_text()


def test_a_session_in_the_inbox_reaches_the_graph_and_an_append_loads_only_the_new_part(
    backfill, catalog, home, instance, ui, vysol
):
    def loaded_by_attempt(number):
        def attempts():
            return [each for each in list_attempts(catalog) if each.world == "chats"]

        assert ended(instance, eventually(lambda: attempts()[number - 1 :])[0].key).is_success
        with open_store(home) as store:
            in_graph = set(column(store, "MATCH (e:Episodic) RETURN e.uuid", "vysol_chats"))
        assert in_graph == {episode.uuid for episode in registered(catalog, "chats")}
        return in_graph, attempts()[number - 1].results["graph"]

    turns = [f"{CANARY} {turn}" for turn in sessions.turns(8, size=1700)]  # two fill a chunk
    begun, whole = sessions.claude_code(turns[:6]), sessions.claude_code(turns)
    hidden, folder = home.inbox / "chats" / ".new", home.inbox / "chats" / "new"
    session, bad = folder / f"{CANARY}.jsonl", folder / f"{CANARY}.pdf"
    hidden.mkdir()
    (hidden / session.name).write_text(begun)
    (hidden / bad.name).write_text(f"%PDF-1.4 {CANARY}")
    hidden.rename(folder)  # so that no tick sees one without the other
    before, report = loaded_by_attempt(1)
    assert (len(before), report["episodes_loaded"]) == (3, 3)
    assert [file["path"] for file in vysol("status", "--world", "chats", "--json").row["set_aside"]] == [str(bad)]

    (attempt,) = list_attempts(catalog, world="chats")
    with open_chromium() as browser:
        page = browser.new_page(base_url=ui.url, viewport={"width": 1500, "height": 900})
        page.goto(f"/runs/{ended(instance, attempt.key).run_id}?logs=step%3Aparsed_sources_all_files_read")
        for shown in ("Files set aside: 1", "damaged_file", f"vysol status --attempt {attempt.key}"):
            expect(page.get_by_text(shown).first).to_be_visible()
        screenshot(page, "set-aside")

    with session.open("a") as file:
        file.write(whole.removeprefix(begun))
    after, report = loaded_by_attempt(2)
    assert before < after
    assert (report["episodes_loaded"], report["episodes_skipped"], report["episodes_withdrawn"]) == (1, 3, 0)


def test_a_failed_run_shows_its_cause_and_remedy_and_calls_the_webhook(backfill, instance, ui, vysol, webhook, write):
    vysol("ingest", write(f"{CANARY}.pdf", f"%PDF-1.4 {CANARY}"), "--world", "failing", status=2)
    ((path, call),) = eventually(lambda: webhook[1])
    assert (path, call["code"], call["step"]) == (f"/{SECRET}", "damaged_file", "parsed_sources")
    assert CANARY not in str(call)
    assert f"{CANARY}.pdf" in vysol(*call["command"].split()[1:]).out
    with open_chromium() as browser:
        page = browser.new_page(base_url=ui.url, viewport={"width": 1500, "height": 900})
        page.goto(f"/runs/{call['run_id']}?logs=type%3ASTEP_FAILURE")
        for shown in (call["cause"], call["remedy"], call["command"]):
            expect(page.get_by_text(shown).first).to_be_visible()
        screenshot(page, "failure")


def test_a_second_ui_on_the_same_home_is_refused(ui, vysol):
    assert "ui_already_running" in vysol("ui", "--port", "0", status=2).err


def test_a_backfill_numbers_books_in_staging_order_and_verifies(backfill, catalog, instance, vysol):
    def finished():
        return [run for run in instance.get_runs(dg.RunsFilter.for_backfill(backfill)) if run.is_finished]

    eventually(lambda: len(finished()) == len(BATCHES) + 1, 3 * PATIENCE)
    assert all(run.is_success for run in finished())
    books = texts(catalog, "default")
    assert [re.search(r"Book (\d+)", books[3 + n])[1] for n in range(BOOKS)] == [str(n) for n in range(BOOKS)]
    verdict = vysol("verify", "--world", "default", "--json").row
    assert (verdict["ok"], verdict["sources"], verdict["episodes_loaded"]) == (True, BOOKS + 2, BOOKS + 2)


def test_every_run_is_audited_with_no_alarm_and_no_canary_is_kept_or_printed(backfill, home, instance, ui):
    key = dg.AssetCheckKey(dg.AssetKey("split_chunks"), "no_text_in_run_logs")
    runs = {run.run_id for run in instance.get_runs() if run.is_finished and "dagster/partition" in run.tags}

    def verdicts():
        history = instance.event_log_storage.get_asset_check_execution_history(key, limit=100)
        return {each.run_id: each.evaluation.passed for each in history if each.status.name != "PLANNED"}

    eventually(lambda: runs <= verdicts().keys())
    assert all(verdicts().values())
    stored = b"".join(path.read_bytes() for path in home.dagster.rglob("*") if path.is_file())
    assert b"Files watched" in stored
    for kept in (stored.lower(), ui.log.read_bytes().lower()):
        assert CANARY.lower().encode() not in kept
        assert SECRET.encode() not in kept
    assert str(home.inbox).encode() not in stored
    assert "Traceback" not in ui.log.read_text()


def test_ctrl_c_during_a_load_leaves_no_process_and_no_live_run(catalog, home, instance, ui):
    (home.inbox / "default" / "last.txt").write_text(prose(99))
    with catalog.lock("graph:default"):  # the run gets as far as the load, and waits there
        attempt = eventually(
            lambda: [
                a for a in list_attempts(catalog) if (a.origin, a.world, a.committed) == ("sensor", "default", True)
            ]
        )[0]
        family = ui.family()
        assert sys.platform != "linux" or any("forkserver" in " ".join(each.cmdline()) for each in family)
        ui.process.send_signal(signal.SIGINT)
        assert ui.process.wait(PATIENCE) == 0
    eventually(lambda: not any(map(is_running, family)))
    assert ended(instance, attempt.key).is_failure
    assert "Traceback" not in ui.log.read_text()
