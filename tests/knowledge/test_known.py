import os
from datetime import UTC, date, datetime

import pytest

from tests import pipeline
from tests.pipeline import GROUP, WORLD, texts
from tests.stories import BEGUN, ENDED, book, commit_only, tell
from vysol_assets.errors import VysolError
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.maintenance import forget
from vysol_assets.world.reader import WorldReader

FIRST = ("Ann in Rome.", "Ann knows Bob.")
SECOND = ("Ann/Queen in Oslo, not Ann in Rome.", "Ann/Queen knows Bob, the traitor.\nCid knows Bob.")


@pytest.fixture
def story(catalog, store, write, monkeypatch):
    """Writes and loads books, in the order given."""

    def load(**books):
        tell(catalog, monkeypatch, *(write(f"{name}.txt", book(*chunks)) for name, chunks in books.items()))

    load(a=FIRST, b=SECOND)
    return load


@pytest.fixture
def known(catalog):
    with WorldReader(catalog, WORLD) as reader:
        yield lambda until=None, as_of=None: open_knowledge(reader, until and Bound.parse(until), as_of)


def told(knowledge):
    return [fact.text for fact in knowledge.facts()]


def assert_cited(catalog, knowledge):
    current, places = texts(catalog), [fact.places[0] for fact in knowledge.facts()]
    assert [current[source.book_number][start:end] for source, _, start, end in places] == told(knowledge)


@pytest.mark.parametrize("text", ["", "0", "1:0", "-1", "1:", ":2", "1:2:3", "one", "1.5", "٢", "9" * 30])
def test_a_bound_that_is_no_place_is_refused(text):
    with pytest.raises(VysolError, match="bad_bound"):
        Bound.parse(text)


def test_a_bound_includes_its_own_book_and_chunk():
    places = [(1, 99), (2, 14), (2, 15), (3, 1)]
    assert [Bound.parse(" 2:14").admits(*place) for place in places] == [True, True, False, False]
    assert [Bound.parse("2").admits(*place) for place in places] == [True, True, True, False]
    assert [Bound(2, 14).chunks_of(number, 20) for number in (1, 2, 3)] == [20, 14, 0]


def test_only_what_rests_on_episodes_within_the_bound_shows(catalog, story, known):
    assert told(known("1:1")) == ["Ann in Rome."]
    first, whole = known("1"), known()
    assert told(first) == list(FIRST)
    assert told(whole) == [*FIRST, SECOND[0], "Cid knows Bob."]
    assert [(e.name, e.kind, e.mentions) for e in first.entities()] == [
        ("Ann", "Person", 2),
        ("Bob", "Person", 1),
        ("Rome", "Location", 1),
    ]
    assert [fact.uuid for fact in first.facts(["Cid knows Bob", "Ann knows Bob", "absent"])] == ["Ann knows Bob"]
    assert [fact.uuid for fact in first.facts_about(["Bob"])] == ["Ann knows Bob"]
    assert [len(each.facts(["Ann knows Bob"])[0].places) for each in (first, whole)] == [1, 2]
    assert_cited(catalog, whole)


def test_an_invalidation_shows_once_its_cause_does(story, known):
    (before,), (after,) = (known(until).facts(["Ann in Rome"]) for until in ("1", "2:1"))
    assert (before.valid_at, before.invalid_at, before.ended_in) == (BEGUN, None, None)
    assert (after.invalid_at, after.ended_in) == (ENDED, (2, 1))


def test_a_name_is_found_only_once_it_has_been_used(story, known):
    whole = known()
    assert known("1").entities_named("queen") == whole.entities_named(" ") == []
    assert [(entity.name, entity.aliases) for entity in whole.entities_named("QUÉEN")] == [("Ann", ["Ann", "Queen"])]
    assert [entity.name for entity in whole.entities_named("o")] == ["Bob", "Oslo", "Rome"]


def test_a_summary_is_the_last_one_written_within_the_bound(story, known):
    assert known("1").entities(["Ann"])[0].summary == "Ann in Rome. Ann knows Bob."
    assert known().entities(["Ann"])[0].summary.endswith("the traitor.")


def test_book_one_loaded_after_book_two_shows_nothing_of_it(catalog, story, known):
    story(a=(FIRST[0], "Ann knows Bob, a friend.\nCid/Stranger knows Bob."))
    knowledge = known("1")
    assert told(knowledge) == ["Ann in Rome.", "Ann knows Bob, a friend.", "Cid/Stranger knows Bob."]
    assert {entity.name: entity.summary for entity in knowledge.entities(["Ann", "Cid"])} == {
        "Ann": "Ann in Rome.\nAnn knows Bob, a friend.",
        "Stranger": "Cid/Stranger knows Bob.",
    }
    (fact,) = knowledge.facts(["Cid knows Bob"])
    assert (fact.subject, fact.valid_at) == ("Stranger", None)  # the date was book 2's
    assert knowledge.entities_named("Cid") == []
    assert_cited(catalog, knowledge)


def test_citations_follow_a_commit_that_the_graph_has_not_caught_up_with(catalog, story, known, write):
    commit_only(catalog, write("a.txt", book("new", "newer", FIRST[0], "changed")))
    assert told(known("1:2")) == []
    assert [(fact.text, fact.places[0].chunk_number) for fact in known("1").facts()] == [("Ann in Rome.", 3)]
    assert_cited(catalog, known())


def test_a_forgotten_source_is_gone_before_the_graph_has_let_go_of_it(catalog, story, known, monkeypatch):
    story(c=["Ann knows Dan."])
    monkeypatch.setattr(forget, "finish_withdrawals", lambda *_: 0)
    pipeline.forget(catalog, "b.txt")
    knowledge = known()
    assert told(knowledge) == [*FIRST, "Ann knows Dan."]
    assert knowledge.facts(["Ann in Rome"])[0].invalid_at is None
    assert "Oslo" not in str([(entity.name, entity.summary) for entity in knowledge.entities()])


def test_a_summary_that_builds_on_another_clients_never_shows(story, known, store):
    theirs = """MATCH (a:Entity {uuid: 'Ann'}) SET a.summary = 'Zed is the traitor.'
        CREATE (p:Episodic {uuid: 'p', group_id: $group})-[:MENTIONS]->(a)"""
    store.write(GROUP, [theirs], {"group": GROUP})
    story(c=["Ann knows Dan."])
    (ann,) = known().entities(["Ann"])
    assert (ann.mentions, "Zed" in ann.summary, ann.summary.endswith("Ann knows Dan.")) == (5, False, True)


def test_as_of_a_date_later_episodes_and_later_ends_do_not_count(catalog, store, write, monkeypatch, known):
    paths = [write(f"{n}.txt", book(*chunks)) for n, chunks in enumerate((FIRST, SECOND))]
    for path, day in zip(paths, (10, 20), strict=True):
        os.utime(path, (datetime(2024, 6, day, 12, tzinfo=UTC).timestamp(),) * 2)
    tell(catalog, monkeypatch, *paths)
    assert told(known(as_of=date(2024, 6, 9))) == []
    assert told(known(as_of=date(2024, 6, 10))) == list(FIRST)
    assert told(known(as_of=date(2024, 6, 30))) == [*FIRST, "Cid knows Bob."]
    ends = [known(as_of=day).facts(["Ann in Rome"])[0].invalid_at for day in (date(2024, 6, 30), date(2024, 7, 1))]
    assert ends == [None, ENDED]


def test_each_group_of_the_world_has_entities_of_its_own(catalog, write, known):
    paths = write("a.txt", "Anna Berg lives in Rome."), write("b.txt", "Anna Berg lives in Oslo.")
    pipeline.ingest(catalog, *paths, extractor="local", graph={"group_per_path": True})
    assert told(known()) == ["Anna Berg lives in Rome.", "Anna Berg lives in Oslo."]
    assert [len(known(until).entities_named("anna")) for until in ("1", "2")] == [1, 2]
