"""The store as the tables' projection, on findings that are written in the text so that each case is exact."""

import shutil

import pytest

from tests import pipeline
from tests.graphs import column, entities, facts, fault_codes
from tests.pipeline import GROUP, WORLD
from tests.stories import ENDED, book, tell
from tests.traces import holders
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.writer import Writer
from vysol_assets.knowledge import resolution
from vysol_assets.maintenance.gc import collect
from vysol_assets.maintenance.retry import catch_up

FOREIGN = """MATCH (a:Entity {uuid: 'Ann'})
    CREATE (p:Episodic {uuid: 'p', group_id: $group})-[:MENTIONS {uuid: 'm'}]->(a),
    (a)-[:RELATES_TO {uuid: 'f', fact: 'theirs', episodes: ['p'], fact_embedding: vecf32([1, 0])}]->
    (:Entity {uuid: 'Zed', name: 'Zed'})"""


@pytest.fixture
def put(catalog, write, monkeypatch):
    return lambda name, *chunks, **settings: tell(catalog, monkeypatch, write(name, book(*chunks)), **settings)


@pytest.fixture
def forget(catalog):
    return lambda name, world=WORLD: pipeline.forget(catalog, name, world)


def ends(store):
    query = "MATCH ()-[e:RELATES_TO]->() RETURN e.uuid AS fact, e.invalid_at AS end"
    return {row["fact"]: row["end"] for row in store.read(GROUP, query)}


def summary(store, name):
    return column(store, "MATCH (n:Entity {uuid: $name}) RETURN n.summary", name=name)[0]


@pytest.fixture
def moved(store, put):
    put("first.txt", "Ann in Rome.")
    put("second.txt", "Ann in Oslo, not Ann in Rome. Xqzsecret")
    assert ends(store) == {"Ann in Rome": ENDED.isoformat(), "Ann in Oslo": None}


def test_withdrawing_reverts_the_invalidation_and_the_summary_that_it_caused(store, moved, forget):
    assert forget("second.txt").episodes_withdrawn == 1
    assert (ends(store), summary(store, "Ann")) == ({"Ann in Rome": None}, "Ann in Rome.")
    assert entities(store) == ["Ann", "Rome"]
    assert column(store, "MATCH ()-[e:RELATES_TO]->() RETURN e.expired_at") == [None]


def test_an_invalidation_stands_while_another_episode_supports_its_cause(store, moved, put, forget):
    put("third.txt", "Ann in Oslo, they say.")
    forget("second.txt")
    assert ends(store)["Ann in Rome"] == ENDED.isoformat()
    assert ("Ann", "Oslo", "Ann in Oslo, they say.", 1) in facts(store)
    forget("third.txt")
    assert ends(store) == {"Ann in Rome": None}


def test_summaries_built_on_a_withdrawn_one_give_way_to_the_facts_that_remain(catalog, store, moved, put, forget):
    put("third.txt", "Ann likes Bob.")
    forget("second.txt")
    assert summary(store, "Ann") == "Ann in Rome.\nAnn likes Bob."
    collect(catalog, [WORLD], lambda key: False)
    assert holders(catalog.home, "Xqzsecret") == []
    put("fourth.txt", "Ann likes Cid.")
    forget("third.txt")
    assert summary(store, "Ann") == "Ann in Rome.\nAnn likes Cid."


def test_a_summary_built_on_merged_entities_goes_with_either(catalog, store, put, forget, monkeypatch):
    monkeypatch.setattr(resolution, "stable_uuid", lambda *parts: parts[-1].title())  # the ids that stories give
    (catalog.home.root / "vysol.toml").write_text(f'[worlds.{WORLD}.corrections]\nmerge = [["Queen", "Ann"]]')
    put("a.txt", "Ann in Rome. Xqzsecret")
    put("b.txt", "Queen in Oslo.")
    forget("a.txt")
    collect(catalog, [WORLD], lambda key: False)
    assert holders(catalog.home, "Xqzsecret") == []


def test_a_name_that_is_forgotten_takes_its_embedding_along(catalog, store, write, forget):
    def embedding():
        return column(store, "MATCH (n:Entity) RETURN n.name_embedding")

    paths = write("a.txt", "He works for Siemens Ltd. She left Siemens Ltd."), write("b.txt", "He works for Siemens.")
    pipeline.ingest(catalog, *paths, extractor="local")
    (before,) = embedding()
    forget("a.txt")
    assert embedding() == [None]
    catch_up(catalog, WORLD)
    assert embedding() not in ([None], [before])


def test_a_lost_store_is_written_again_from_the_record_with_no_extractor(catalog, home, put):
    def described():
        with open_store(home) as store:
            return facts(store), ends(store), summary(store, "Ann"), fault_codes(catalog, store)

    put("a.txt", "Ann in Rome.", "Ann/Annie in Oslo, not Ann in Rome.")
    before = described()
    shutil.rmtree(home.graph)
    assert catch_up(catalog, WORLD)["graph"]["episodes_loaded"] == 2
    assert described() == before


def test_only_the_episodes_that_differ_are_written(store, put, monkeypatch):
    put("a.txt", "Ann in Rome.", "Bob in Oslo.", "Cid in Bern.")
    written, write = [], Writer.write
    monkeypatch.setattr(Writer, "write", lambda self, uuids, *rest: (written.extend(uuids), write(self, uuids, *rest)))
    put("a.txt", "Ann in Rome.", "Bob in Oslo.", "Cid in Bern.")
    assert written == []
    put("b.txt", "Ann knows Dan.")
    numbers = "MATCH (p:Episodic) WHERE p.uuid IN $uuids RETURN [p.book_number, p.chunk_number]"
    assert sorted(column(store, numbers, uuids=written)) in ([[1, 1], [2, 1]], [[2, 1]])


def test_an_entity_that_another_client_made_gets_its_own_summary_back(store, put, forget):
    store.write(GROUP, ["CREATE (:Entity {uuid: 'Ann', name: 'Ann', summary: 'theirs'})"], {})
    put("a.txt", "Ann in Rome.")
    assert summary(store, "Ann") == "theirs Ann in Rome."
    forget("a.txt")
    assert column(store, "MATCH (n:Entity) RETURN properties(n)") == [
        {"uuid": "Ann", "name": "Ann", "summary": "theirs"}
    ]


def test_another_clients_edges_go_along_when_two_entities_become_one(catalog, store, put):
    put("a.txt", "Ann in Rome.", "Queen in Oslo.")
    store.write(GROUP, [FOREIGN], {})
    (catalog.home.root / "vysol.toml").write_text(f'[worlds.{WORLD}.corrections]\nmerge = [["Queen", "Ann"]]')
    catch_up(catalog, WORLD)
    assert entities(store) == ["Oslo", "Queen", "Rome", "Zed"]
    assert [fact[:3] for fact in facts(store)] == [
        ("Queen", "Oslo", "Queen in Oslo."),
        ("Queen", "Rome", "Ann in Rome."),
        ("Queen", "Zed", "theirs"),
    ]
    assert column(store, "MATCH ()-[e:RELATES_TO {uuid: 'f'}]->() RETURN e.fact_embedding") == [[1, 0]]
    assert column(store, "MATCH (:Episodic {uuid: 'p'})-[m:MENTIONS]->(n) RETURN [m.uuid, n.name]") == [["m", "Queen"]]
    assert fault_codes(catalog, store) == set()


def test_what_another_client_did_to_our_facts_is_left_alone_and_cannot_keep_them(store, put, forget):
    put("a.txt", "Ann in Rome.", "Ann knows Bob.")
    rewritten = """MATCH ()-[e:RELATES_TO {uuid: 'Ann in Rome'}]->()
        SET e = {uuid: e.uuid, fact: e.fact, episodes: e.episodes, invalid_at: 'theirs'}"""
    store.write(GROUP, [FOREIGN, rewritten], {})
    put("b.txt", "Ann in Rome.")
    assert ends(store)["Ann in Rome"] == "theirs"
    forget("a.txt"), forget("b.txt")
    assert (facts(store), summary(store, "Ann")) == ([("Ann", "Zed", "theirs", 1)], "")


def test_two_worlds_in_one_group_share_nodes_and_each_takes_only_its_own(catalog, store, put, forget):
    put("a.txt", "Ann in Rome.")
    put("b.txt", "Ann in Rome.", "Ann in Oslo. Xqzsecret", world="other", group_id=GROUP)
    assert ("Ann", "Rome", "Ann in Rome.", 2) in facts(store)
    forget("b.txt", "other")
    assert (facts(store), summary(store, "Ann")) == ([("Ann", "Rome", "Ann in Rome.", 1)], "")
    catch_up(catalog, WORLD)
    assert summary(store, "Ann") == "Ann in Rome."


def test_names_that_are_stop_words_do_not_stop_the_server(store, put):
    put("a.txt", "IT is A/a.", "The/the is U/_.")
    assert entities(store) == ["IT", "_", "a", "the"]


def test_a_write_that_fails_half_way_leaves_nothing_and_its_error_quotes_nothing(store):
    with pytest.raises(VysolError) as caught:
        store.write(
            GROUP,
            ["CREATE (:Episodic {content: $text})", "CREATE (:Entity {bad: {nested: $text}})"],
            {"text": "canary"},
        )
    assert "canary" not in caught.value.explain()
    assert column(store, "MATCH (n) RETURN n.content") == []
