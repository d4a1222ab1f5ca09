"""A FalkorDB server with its limits, and what can be shown of Neo4j without a server."""

from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import redis
from neo4j.time import DateTime

from tests.cluster.services import falkordb
from tests.graphs import column
from tests.pipeline import WORLD
from tests.servers import free_port
from tests.stories import book, tell
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.falkor import FalkorStore
from vysol_assets.graph.neo4j import with_iso_times, with_native_times
from vysol_assets.graph.sagas import read_links
from vysol_assets.graph.wanted import Wanted
from vysol_assets.graph.writer import Writer, stored_digests
from vysol_assets.settings.home import Home

SLOW = "UNWIND range(1, 1000) AS a UNWIND range(1, 1000) AS b WITH a, b WHERE a = b RETURN count(*) AS n"


def at(url):
    return open_store(Home(Path(), graph_url=url))


@pytest.mark.parametrize(
    "limit", [("TIMEOUT", 1), ("TIMEOUT_DEFAULT", 1), ("TIMEOUT_DEFAULT", 1, "TIMEOUT_MAX", 60000)], ids=str
)
def test_a_servers_cap_on_rows_and_its_time_out_cut_no_read_short(limit):
    with (
        falkordb(("RESULTSET_SIZE", 10, *limit)) as url,
        at(url) as store,
        redis.from_url(store.url, protocol=2) as plain,
    ):
        store.write("g", ["UNWIND range(1, 25) AS n CREATE (:Entity {n: n})"], {})
        query = "MATCH (e:Entity) RETURN e.n AS n, e.absent AS absent ORDER BY n DESC"
        assert len(plain.execute_command("GRAPH.RO_QUERY", "g", query, "timeout", 50000)[1]) == 10
        with pytest.raises(redis.ResponseError, match="timed out"):
            plain.execute_command("GRAPH.RO_QUERY", "g", SLOW)
        assert store.read("g", query) == [{"n": n, "absent": None} for n in range(25, 0, -1)]
        assert column(store, SLOW, "g") == [1000]
        store.write("g", [SLOW.replace("RETURN count(*) AS n", "CREATE (:Saga)")], {})
        assert column(store, "MATCH (s:Saga) RETURN count(s)", "g") == [1000]


def test_a_wrong_password_is_reported_without_being_quoted():
    with falkordb() as url, pytest.raises(VysolError, match="graph_unreachable") as raised:
        at(url.replace(urlsplit(url).password, "Xqzwrong")).__enter__()
    assert "Xqzwrong" not in raised.value.explain()


def test_groups_that_share_a_database_as_on_neo4j_do_not_see_each_others_episodes(catalog, monkeypatch, store, write):
    tell(catalog, monkeypatch, write("a.txt", book("Ann in Rome.", "Bob in Oslo.")))
    owner = read_world(catalog, WORLD).owner
    uuids = sorted(stored_digests(store, "vysol_w", owner))
    assert len(uuids) == 2
    if isinstance(store, FalkorStore):
        graph = store._client.select_graph("vysol_w")
        monkeypatch.setattr(store._client, "select_graph", lambda group: graph)
    assert column(store, "MATCH (p:Episodic) RETURN count(p)", "other") == [2]
    assert (stored_digests(store, "other", owner), read_links(store, "other", uuids)) == ({}, {})
    assert Writer(store, "other", owner, Wanted()).withdraw(uuids) == 0


@pytest.mark.parametrize("scheme", ["bolt", "bolt+s", "neo4j", "neo4j+s"])
def test_a_neo4j_server_that_is_down_is_reported_without_its_password(caplog, scheme):
    with at(f"{scheme}://neo4j:Xqz%40secret@127.0.0.1:{free_port()}/books") as store:
        with pytest.raises(VysolError, match="graph_unreachable") as raised:
            store.read("g", "RETURN 1")
        assert store._driver._database == "books"
    assert "Xqz" not in raised.value.explain() + caplog.text


def test_times_go_to_neo4j_as_datetimes_and_come_back_as_they_were_while_text_stays_text():
    moment = datetime(2024, 6, 1, 12, 30, 0, 250, tzinfo=UTC)
    written = moment.isoformat()
    node = {"valid_at": written, "invalid_at": None, "content": written, "episodes": [written]}
    assert with_native_times({"rows": [{"node": node}]}) == {"rows": [{"node": node | {"valid_at": moment}}]}
    assert with_iso_times({"nodes": [node | {"valid_at": DateTime.from_native(moment)}]}) == {"nodes": [node]}
