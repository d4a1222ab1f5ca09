"""The catalog and its locks on a real Postgres. Each `Catalog` stands for a machine: they share only the server."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tests.cluster.backends import administer, own_database
from tests.cluster.services import postgres
from tests.graphs import fault_codes, joined_sagas
from tests.pipeline import WORLD, commit, ingest, prose, stage, texts
from tests.servers import free_port
from tests.ui import eventually
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.schema import launches
from vysol_assets.errors import VysolError
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.graph.step import load_attempt
from vysol_assets.settings.home import Home

pytestmark = pytest.mark.xdist_group("cluster_postgres")


@pytest.fixture(scope="module")
def database_server():
    with postgres() as url:
        yield url


@pytest.fixture(autouse=True)
def home(home, database_server, monkeypatch):
    with own_database(database_server) as url:
        monkeypatch.setenv("VYSOL_CATALOG_URL", url)
        yield Home.from_environment()


def advisory_locks(home, column, condition):
    return administer(home.catalog_url, f"SELECT {column} FROM pg_locks WHERE locktype = 'advisory' AND {condition}")


def cut_off_lock_holders(home):
    assert advisory_locks(home, "pg_terminate_backend(pid, 5000)", "granted")


def is_free(home, name):
    try:
        with Catalog(home) as other, other.lock(name, wait=False):
            return True
    except BlockingIOError:
        return False


def test_a_lock_shuts_out_another_process_and_dies_with_its_holder(home):
    holder = """
import sys
from vysol_assets.settings.home import Home
from vysol_assets.catalog.connection import Catalog
with Catalog(Home.from_environment()).lock("graph:w"):
    print(flush=True)
    sys.stdin.read()"""
    with subprocess.Popen([sys.executable, "-c", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        assert not is_free(home, "graph:w") and is_free(home, "graph:other")
        process.kill()
    eventually(lambda: is_free(home, "graph:w"))
    assert not home.locks.exists()


def test_a_holder_that_has_lost_its_lock_neither_writes_nor_ends_as_if_all_were_well(catalog, home):
    with pytest.raises(VysolError, match="lock_lost"), catalog.lock("commit:w"):
        cut_off_lock_holders(home)
        for _ in range(2):  # the second would be on a new connection
            with pytest.raises(VysolError, match="lock_lost"), catalog.write() as db:
                db.execute(launches.insert().values(attempt="a", given_up=False))
    with catalog.lock("commit:w"):
        assert catalog.rows(sa.select(launches)) == []


def test_a_loader_that_loses_its_lock_while_it_extracts_leaves_the_episode_to_the_next(
    catalog, home, monkeypatch, store, write
):
    key = stage(catalog, write("a.txt", prose(1)), graph={"extractor": "none"})
    commit(catalog, key)
    extract = Extractor.extract

    def load_elsewhere():
        with Catalog(home) as other:
            return load_attempt(other, key)

    def overtaken(*arguments):
        monkeypatch.setattr(Extractor, "extract", extract)
        cut_off_lock_holders(home)
        with ThreadPoolExecutor(1) as machine:
            assert machine.submit(load_elsewhere).result()["episodes_loaded"] == 1
        return extract(*arguments)

    monkeypatch.setattr(Extractor, "extract", overtaken)
    monkeypatch.setattr(Extractor, "reads_graph", True)
    with pytest.raises(VysolError, match="lock_lost"):
        load_attempt(catalog, key)
    assert (joined_sagas(store), fault_codes(catalog, store)) == ([prose(1)], set())


def test_ctrl_c_ends_the_wait_for_a_lock_and_leaves_no_claim_on_it(catalog, home):
    def interrupt():
        eventually(lambda: advisory_locks(home, "1", "NOT granted"))
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with Catalog(home) as other, other.lock("graph:w"):
            threading.Thread(target=interrupt).start()
            with pytest.raises(KeyboardInterrupt), catalog.lock("graph:w"):
                pytest.fail("It has two holders.")
    finally:
        signal.signal(signal.SIGINT, before)
    assert is_free(home, "graph:w")


def test_the_server_probes_a_holder_and_its_own_time_outs_do_not_end_a_lock(home):
    name = sa.make_url(home.catalog_url).database
    for setting in ("statement_timeout", "lock_timeout", "idle_session_timeout"):
        administer(home.catalog_url, f"ALTER DATABASE {name} SET {setting} = '5s'")
    with Catalog(home) as catalog, catalog.lock("graph:w"), catalog.write() as db:
        settings = {name: value for name, value in db.execute(sa.text("SELECT name, setting FROM pg_settings"))}  # noqa: C416
    idle, interval, count = (int(settings[f"tcp_keepalives_{part}"]) for part in ("idle", "interval", "count"))
    assert 0 < idle + interval * count <= 30
    assert settings["statement_timeout"] == settings["lock_timeout"] == settings["idle_session_timeout"] == "0"


def test_machines_that_start_at_once_on_an_empty_database_number_their_books_without_a_gap(home, store, write):
    def machine(number):
        with Catalog(home) as catalog:
            ingest(catalog, write(f"{number}.txt", prose(number)), splitter={"chunk_size": 800})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(machine, range(4)))
    with Catalog(home) as catalog:
        assert sorted(texts(catalog)) == [1, 2, 3, 4]
        assert (joined_sagas(store), fault_codes(catalog, store)) == (sorted(map(prose, range(4))), set())


def test_a_catalog_is_never_opened_on_the_home_of_another(catalog, database_server, home, tmp_path, write):
    commit(catalog, stage(catalog, write("a.txt", prose(1))))
    Catalog(Home(tmp_path / "embedded")).close()
    before = sorted(tmp_path.rglob("*"))
    with own_database(database_server) as empty:
        for mistaken in (
            Home(home.root),
            Home(home.root, empty),
            Home(tmp_path / "unmounted", home.catalog_url),
            Home(tmp_path / "embedded", empty),
        ):
            with pytest.raises(VysolError, match="catalog_mismatch"):
                Catalog(mistaken)
    assert sorted(tmp_path.rglob("*")) == before
    assert texts(catalog) == {1: prose(1)}


@pytest.mark.parametrize("wrong", ["password", "port", "scheme"])
def test_a_wrong_url_gets_a_plain_error_without_its_password(home, monkeypatch, vysol, wrong):
    change = {"password": {"password": "Xqzwrong"}, "port": {"port": free_port()}, "scheme": {"drivername": "mysql"}}
    url = sa.make_url(home.catalog_url).set(**change[wrong])
    monkeypatch.setenv("VYSOL_CATALOG_URL", url.render_as_string(hide_password=False))
    error = vysol("status", status=2 if wrong == "scheme" else 1).err
    assert "VYSOL_CATALOG_URL" in error and url.password not in error


def test_nul_characters_which_postgres_refuses_in_text_do_not_stop_an_ingest(catalog, store, vysol, write):
    chat = '{"title": "a\\u0000b", "messages": [{"role": "user", "name": "c\\u0000", "content": "One\\u0000two."}]}'
    write("odd.md.vysol.json", '{"session": "s\\u0000t"}')
    paths = write("chat.json", chat), write("odd.md", '---\ntitle: "x\\0y"\n---\n# A&#0;b\n\nText.')
    assert vysol("ingest", *paths, "--extractor", "none", "--json").row["episodes_loaded"] == 2
    assert vysol("verify", "--json").row["ok"]


def test_a_home_whose_only_world_is_removed_still_belongs_to_its_catalog(catalog, home, vysol, write):
    ingest(catalog, write("a.txt", "Some text."))
    vysol("forget", "--all", "--yes", "--world", WORLD)
    assert vysol("status", "--json").rows == []
