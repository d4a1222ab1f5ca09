"""Communities and saga summaries, as Graphiti's own classes store them."""

import asyncio
from datetime import UTC, datetime

import pytest
from graphiti_core.edges import CommunityEdge
from graphiti_core.nodes import CommunityNode, SagaNode

from tests.graphs import column
from tests.pipeline import GROUP, WORLD, forget
from tests.stories import book, tell
from tests.traces import holders
from vysol_assets.catalog.worlds import read_world
from vysol_assets.graph.clearing import clear_world
from vysol_assets.maintenance.gc import collect
from vysol_assets.maintenance.retry import catch_up

NOW = datetime(2020, 1, 1, tzinfo=UTC)
COMMUNITIES = "MATCH (c:Community) RETURN c.uuid ORDER BY c.uuid"


@pytest.fixture
def put(catalog, write, monkeypatch):
    return lambda name, *chunks: tell(catalog, monkeypatch, write(name, book(*chunks)))


@pytest.fixture
def retold(store, put):
    """Two sources. `above` has `of Ann` as a member, and `of Bob` has nothing of the first source."""
    from falkordb.asyncio import FalkorDB
    from graphiti_core.driver.falkordb_driver import FalkorDriver

    async def retell():
        for uuid, member in (("of Ann", "Ann"), ("above", "of Ann"), ("of Bob", "Bob")):
            text = "public" if member == "Bob" else "Xqzsecret"
            await CommunityNode(uuid=uuid, name=text, summary=text, group_id=GROUP, name_embedding=[1.0]).save(driver)
            ends = {"source_node_uuid": uuid, "target_node_uuid": member}
            await CommunityEdge(group_id=GROUP, created_at=NOW, **ends).save(driver)
        for uuid in column(store, "MATCH (s:Saga) RETURN s.uuid"):
            saga = await SagaNode.get_by_uuid(driver, uuid)
            saga.summary, saga.last_summarized_at = f"about {saga.name}", NOW
            await saga.save(driver)
        await driver.close()

    put("a.txt", "Ann in Rome.", "Cat in Bern.")
    put("b.txt", "Bob in Oslo.")
    driver = FalkorDriver(falkor_db=FalkorDB.from_url(store.url), database=GROUP)
    asyncio.run(retell())
    assert len(column(store, COMMUNITIES)) == 3


def test_forgetting_takes_the_communities_of_its_entities_even_of_those_that_stay(catalog, store, put, retold):
    put("c.txt", "Ann in Kiev.")
    forget(catalog, "a.txt")
    collect(catalog, [WORLD], lambda _: False)
    assert column(store, COMMUNITIES) == ["of Bob"]
    assert not holders(catalog.home, "Xqzsecret")


def test_a_saga_that_loses_an_episode_is_summarized_anew(store, put, retold):
    put("a.txt", "Ann in Rome.")
    marks = column(store, "MATCH (s:Saga) RETURN [s.summary, s.last_summarized_at] ORDER BY s.name")
    assert marks == [[None, None], ["about b", NOW.isoformat()]]


def test_a_community_goes_with_an_entity_that_a_correction_takes_out(catalog, store, retold):
    (catalog.home.root / "vysol.toml").write_text(f'[worlds.{WORLD}.corrections]\nignore = ["Ann"]')
    catch_up(catalog, WORLD)
    assert column(store, COMMUNITIES) == ["of Bob"]


def test_none_outlasts_its_world(catalog, store, retold):
    clear_world(catalog, read_world(catalog, WORLD))
    assert column(store, "MATCH (n) RETURN n.uuid") == []
