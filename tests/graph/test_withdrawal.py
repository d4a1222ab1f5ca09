"""Provenance, on findings that are written by hand so that each case is exact."""

from datetime import UTC, datetime

import pytest

from tests.graphs import column, entities
from tests.pipeline import GROUP
from vysol_assets.catalog.episodes import Episode
from vysol_assets.errors import VysolError
from vysol_assets.extractors.extractor import Entity, Extraction, Fact, Invalidation
from vysol_assets.graph.withdrawal import withdraw_episodes
from vysol_assets.graph.writer import write_episode
from vysol_assets.registry.contents import Content

JUNE, JULY = datetime(2024, 6, 1, tzinfo=UTC), datetime(2024, 7, 1, tzinfo=UTC)


def put(store, uuid, summaries, facts=(), invalidations=()):
    texts = {name: "" for name, kind in Episode.__annotations__.items() if kind is str}
    numbers = {name: 0 for name, kind in Episode.__annotations__.items() if kind is int}
    episode = Episode(**texts | numbers | {"uuid": uuid, "group_id": GROUP, "reference_time": JUNE})
    found = Extraction(
        [Entity(name, name, [1.0, 0.0], summary) for name, summary in summaries.items()],
        [Fact(text, *text.split()[::2], "KNOWS", text, [0.0, 1.0], (0, 1)) for text in facts],
        invalidations,
        cumulative=True,
    )
    store.prepare(GROUP)
    write_episode(store, "owner", Content(episode, "text", "", "", False), found)


def ends(store):
    return {
        row["fact"]: row["end"]
        for row in store.read(GROUP, "MATCH ()-[e:RELATES_TO]->() RETURN e.fact AS fact, e.invalid_at AS end")
    }


def summary(store, name):
    return column(store, "MATCH (n:Entity {uuid: $name}) RETURN n.summary", name=name)[0]


@pytest.fixture
def moved(store):
    put(store, "first", {"Ann": "one", "Rome": ""}, ["Ann in Rome"])
    put(
        store,
        "second",
        {"Ann": "one, secret", "Oslo": ""},
        ["Ann in Oslo"],
        [Invalidation("Ann in Rome", "Ann in Oslo", JULY)],
    )
    assert ends(store) == {"Ann in Rome": JULY.isoformat(), "Ann in Oslo": None}


def test_withdrawing_reverts_the_invalidation_and_the_summary_that_it_caused(store, moved):
    assert withdraw_episodes(store, GROUP, ["second", "absent"]) == 1
    assert (ends(store), summary(store, "Ann"), entities(store)) == ({"Ann in Rome": None}, "one", ["Ann", "Rome"])
    assert column(store, "MATCH ()-[e:RELATES_TO]->() RETURN e.expired_at") == [None]


def test_an_invalidation_stands_while_another_episode_supports_its_cause(store, moved):
    put(store, "third", {"Ann": "", "Oslo": ""}, ["Ann in Oslo"])
    withdraw_episodes(store, GROUP, ["second"])
    assert ends(store)["Ann in Rome"] == JULY.isoformat()
    withdraw_episodes(store, GROUP, ["third"])
    assert ends(store) == {"Ann in Rome": None}


def test_summaries_built_on_a_withdrawn_one_give_way_to_the_facts_that_remain(store, moved):
    put(store, "third", {"Ann": "one, secret, three", "Bob": ""}, ["Ann likes Bob"])
    withdraw_episodes(store, GROUP, ["second"])
    assert summary(store, "Ann") == "one\nAnn in Rome\nAnn likes Bob"
    assert "secret" not in str(column(store, "MATCH ()-[m:MENTIONS]->() RETURN properties(m)"))


def test_a_summary_rebuilt_from_facts_does_not_outlive_them_in_later_summaries(store, moved):
    put(store, "third", {"Ann": "one, secret, three", "Bob": ""}, ["Ann likes Bob"])
    withdraw_episodes(store, GROUP, ["second"])
    put(store, "fourth", {"Ann": summary(store, "Ann") + ", four"})
    withdraw_episodes(store, GROUP, ["third"])
    assert "Bob" not in summary(store, "Ann")


def test_an_entity_that_another_writer_made_gets_its_own_summary_back(store):
    store.write(GROUP, ["CREATE (:Entity {uuid: 'Ann', name: 'Ann', summary: 'theirs'})"], {})
    put(store, "first", {"Ann": "theirs, ours"})
    withdraw_episodes(store, GROUP, ["first"])
    assert column(store, "MATCH (n:Entity) RETURN properties(n)") == [
        {"uuid": "Ann", "name": "Ann", "summary": "theirs"}
    ]


def test_names_that_are_stop_words_do_not_stop_the_server(store):
    put(store, "first", dict.fromkeys(("IT", "a", "the", "_"), ""), ["IT is the"])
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
