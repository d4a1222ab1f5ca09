"""Many writers and a reader on one world."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import dagster as dg
import httpx
import pytest

import vysol_assets
from tests.crashes import remains
from tests.economies import KILLS, LONG
from tests.graphs import joined_sagas
from tests.pipeline import WORLD, prose, texts
from tests.pipeline import stage as stage_files
from tests.traces import holders
from tests.ui import eventually, running_ui
from vysol_assets.attempt.record import list_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import UNFINISHED
from vysol_assets.graph.drivers import open_store
from vysol_assets.runtime.instance import open_instance

pytestmark = pytest.mark.xdist_group("crashes")

WRITERS = 8
SETTINGS = f"""
[sensor]
settle_seconds = 0
[worlds.{WORLD}]
splitter.chunk_size = 300
graph.extractor = "none"
"""
BACKFILL = """mutation ($keys: [String!]) {
    launchPartitionBackfill(backfillParams: {partitionNames: $keys, selector: {partitionSetName: "ingest_partition_set",
        repositorySelector: {repositoryLocationName: "vysol", repositoryName: "__repository__"}}}) {
        ... on LaunchBackfillSuccess { backfillId }
    }
}"""


@contextmanager
def reading(books):
    """Whenever it looks, the world has whole books, numbered from 1, and what a search cites is in one of them."""
    over = threading.Event()

    def read():
        sizes = set()
        is_last = False
        while not is_last:
            is_last = bool(sizes) and over.wait(2)  # so it looks before the first commit, and after the last
            try:
                held = vysol_assets.chunks(WORLD).groupby("book_number").text.sum().to_dict()
            except vysol_assets.VysolError as error:
                assert error.code in ("no_such_home", "no_such_world") and not any(sizes)
                held = {}
            assert list(held) == list(range(1, len(held) + 1))
            assert set(held.values()) <= set(books)
            for found in vysol_assets.search("river harbour", world=WORLD).to_dict("records") if held else ():
                assert any(book[found["start"] : found["end"]] == found["text"] for book in books)
            sizes.add(len(held))
        return sizes

    with ThreadPoolExecutor(1) as pool:
        sizes = pool.submit(read)
        try:
            yield
        finally:
            over.set()
    assert len(sizes.result()) > 1


def assert_each_is_there_once(home, vysol, books):
    with Catalog(home) as catalog, open_store(home) as store:
        held = texts(catalog)
        assert list(held) == list(range(1, len(books) + 1))
        assert sorted(held.values()) == joined_sagas(store) == sorted(books)
        assert [attempt.error for attempt in list_attempts(catalog) if attempt.error] == []
        assert vysol("verify", "--json").row["problems"] == []
    assert (remains.processes(home), remains.held_locks(home), remains.unfinished_runs(home)) == ([], [], [])


def test_eight_ingests_race_to_make_the_home_and_the_world(stage, home, vysol, write):
    books = [prose(number, 3) for number in range(WRITERS + 1)]
    shared, *own = (write(f"{number}.txt", book) for number, book in enumerate(books))
    flags = ("--extractor", "none", "--chunk-size", "300")
    commands = [stage.begin(home, "ingest", shared, path, *flags, at="first") for path in own]
    assert all(command.reached() for command in commands)
    for command in commands:
        command.go_on()
    assert [command.output for command in commands if command.finish() != 0] == []
    assert_each_is_there_once(home, vysol, books)


@pytest.mark.skipif(not LONG, reason="It is slow: set VYSOL_TEST_KILLS to 25 or more.")
@pytest.mark.parametrize("number", range(1 + KILLS // 100))
def test_edits_forget_and_gc_run_side_by_side(stage, home, vysol, write, number):
    kept, gone = write("kept.txt", prose(number)), write("gone.txt", "Xqzsecret.")
    edited = [write(f"{each}.txt", prose(f"{number} {each}")) for each in range(3)]
    stage.run(home, "ingest", kept, gone, *edited, "--extractor", "none", "--chunk-size", "300")

    def edit(path):
        for edition in range(2):
            path.write_text(prose(f"{path.name} {edition}"))
            stage.run(home, "ingest", kept, path)

    with ThreadPoolExecutor() as pool:
        working = [pool.submit(edit, path) for path in edited]
        working.append(pool.submit(stage.run, home, "forget", gone, "--yes"))
        while not all(each.done() for each in working):
            stage.run(home, "gc")
            stage.run(home, "verify")
    for each in working:
        each.result()
    vysol("gc")
    assert (holders(home, "Xqzsecret"), remains.stray_files(home)) == ([], [])
    with open_store(home) as store:
        assert joined_sagas(store) == sorted(path.read_text() for path in (kept, *edited))


@pytest.mark.filterwarnings("ignore:Not in the search index yet")
def test_eight_ingests_the_sensor_a_backfill_and_a_reader_share_a_world(stage, home, vysol, write):
    books = [prose(number, 3) for number in range(WRITERS + 4)]
    paths = [write(f"{number}.txt", book) for number, book in enumerate(books[:-1])]
    shared, backfilled, own = paths[0], paths[1:3], paths[3:]
    (home.inbox / WORLD).mkdir(parents=True)
    (home.root / "vysol.toml").write_text(SETTINGS)
    with running_ui(home.root) as ui, Catalog(home) as catalog, open_instance(home) as instance, reading(books):
        keys = [stage_files(catalog, shared, path) for path in backfilled]
        instance.add_dynamic_partitions(Names().partitions, keys)
        request = {"query": BACKFILL, "variables": {"keys": keys}}
        assert "backfillId" in httpx.post(f"{ui.url}/graphql", json=request, timeout=None, trust_env=False).text

        def launched():
            return instance.get_runs(dg.RunsFilter(job_name="ingest", statuses=[dg.DagsterRunStatus.STARTED]))

        with catalog.lock(f"commit:{WORLD}"):  # so that the sensor's run and the backfill's meet the others
            for name, book in (("own.txt", books[-1]), ("copy.txt", books[0])):
                write(name, book).rename(home.inbox / WORLD / name)
            eventually(lambda: len(launched()) >= 2)
            commands = [stage.begin(home, "ingest", shared, path) for path in own]
            eventually(lambda: len(launched()) >= 2 + WRITERS)
        assert [command.output for command in commands if command.finish() != 0] == []
        eventually(lambda: len(texts(catalog)) >= len(books))
        eventually(lambda: not instance.get_runs_count(dg.RunsFilter(statuses=UNFINISHED)))
        assert all(run.is_success for run in instance.get_runs())
        assert ui.end(signal.SIGTERM) == 0
    assert_each_is_there_once(home, vysol, books)
