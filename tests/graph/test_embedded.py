import subprocess
import sys
import time

import psutil
import pytest
import redis

from tests.graphs import column
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store, store_ahead
from vysol_assets.graph.falkor import TEXT_INDICES
from vysol_assets.settings.home import Home


def server_of(store):
    with redis.from_url(store.url) as connection:
        return psutil.Process(connection.info("server")["process_id"])


def test_the_server_lives_until_its_last_user_leaves_and_keeps_its_data(home):
    with open_store(home) as first:
        with open_store(home) as second:
            server = server_of(second)
            second.write("g", ["CREATE (:Kept {n: 1})"], {})
        assert server_of(first) == server
    assert not server.is_running()
    with open_store(home) as store:
        assert column(store, "MATCH (n) RETURN n.n", "g") == [1]


def test_a_server_that_was_started_ahead_serves_each_opening_and_goes_even_if_nobody_came(home):
    with store_ahead(home):
        with open_store(home) as store:
            server = server_of(store)
        with open_store(home) as store:
            assert server_of(store) == server
    assert not server.is_running()
    with store_ahead(home):
        pass
    assert not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(home.graph)]


def test_a_killed_server_loses_nothing_that_it_acknowledged(home):
    with open_store(home) as store:
        store.write("g", ["CREATE (:Kept {n: 1})"], {})
        server_of(store).kill()
        with pytest.raises(VysolError, match="graph_unreachable"):
            store.read("g", "RETURN 1")
    with open_store(home) as store:
        assert column(store, "MATCH (n) RETURN n.n", "g") == [1]


def test_the_server_stops_when_its_only_user_is_killed(home):
    script = """
from vysol_assets.graph.drivers import open_store
from vysol_assets.settings.home import Home
with open_store(Home.from_environment()):
    print(flush=True)
    input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        user.stdout.readline()
        with open_store(home) as store:
            server = server_of(store)
        user.kill()
    deadline = time.monotonic() + 60
    while server.is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not server.is_running()


def test_a_home_whose_path_is_too_long_for_a_socket_works(tmp_path):
    with open_store(Home(tmp_path / ("deep 'é' %41 " * 10))) as store:
        store.write("g", ["CREATE (:Kept {n: 1})"], {})
        assert column(store, "MATCH (n) RETURN n.n", "g") == [1]


def test_reading_a_mistyped_group_does_not_create_it(store):
    assert store.read("mistyped", "MATCH (n) RETURN n") == []
    with redis.from_url(store.url) as connection:
        assert connection.keys() == []


def test_the_range_index_on_names_that_graphiti_makes_still_crashes_the_server(store):
    """When this fails, FalkorStore can go back to Graphiti's own range indices."""
    stock = ["CREATE INDEX FOR (n:Entity) ON (n.uuid, n.group_id, n.name, n.created_at)", *TEXT_INDICES]
    with redis.from_url(store.url) as connection, pytest.raises(redis.ConnectionError):
        for query in stock:
            connection.execute_command("GRAPH.QUERY", "g", query)
        for name in ("IT", "a", "the") * 20:
            connection.execute_command("GRAPH.QUERY", "g", f"MERGE (n:Entity {{uuid: '{name}'}}) SET n.name = '{name}'")
            connection.execute_command("GRAPH.QUERY", "g", f"MATCH (n:Entity) WHERE n.name IN ['{name}'] RETURN n")
