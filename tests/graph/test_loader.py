import shutil

import pytest

from tests.graphs import column, fault_codes, joined_sagas, sagas
from tests.pipeline import GROUP, commit, ingest, prose, registered, stage
from vysol_assets.catalog.connection import Catalog
from vysol_assets.errors import VysolError
from vysol_assets.graph import projection
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.step import load_attempt
from vysol_assets.graph.writer import Writer
from vysol_assets.settings.home import Home

SMALL = {"chunk_size": 500}
A, B = prose(1, 30), prose(2, 30)


def test_every_chunk_becomes_one_episode_in_its_sources_saga(catalog, store, write):
    result = ingest(catalog, write("a.txt", A), write("b.txt", B), splitter=SMALL)
    assert result["episodes_loaded"] == result["chunks"] > 20
    assert joined_sagas(store) == sorted([A, B])
    assert fault_codes(catalog, store) == set()


def test_a_second_run_loads_nothing(catalog, store, write):
    first = ingest(catalog, write("a.txt", A), splitter=SMALL)
    again = ingest(catalog, write("a.txt", A))
    assert (again["episodes_loaded"], again["episodes_skipped"]) == (0, first["chunks"])
    assert again["version"] == first["version"]


def test_uuids_are_the_same_in_another_home(catalog, store, write, tmp_path):
    ingest(catalog, write("a.txt", A), splitter=SMALL)
    with Catalog(Home(tmp_path / "other")) as other:
        ingest(other, write("a.txt", A), splitter=SMALL)
        assert [e.uuid for e in registered(other)] == [e.uuid for e in registered(catalog)]


def test_a_then_b_then_a_loads_only_what_changed_though_the_numbers_shift(catalog, store, write):
    ingest(catalog, write("a.txt", A), splitter=SMALL)
    before = registered(catalog)
    edited = ingest(catalog, write("a.txt", prose(9, 6) + A))
    assert edited["episodes_loaded"] <= 6
    assert registered(catalog)[-1].uuid == before[-1].uuid
    assert registered(catalog)[-1].chunk_number > before[-1].chunk_number
    assert fault_codes(catalog, store) == set()
    back = ingest(catalog, write("a.txt", A))
    assert (back["episodes_loaded"], back["episodes_withdrawn"]) == (
        edited["episodes_withdrawn"],
        edited["episodes_loaded"],
    )
    assert [(e.uuid, e.key) for e in registered(catalog)] == [(e.uuid, e.key) for e in before]
    assert joined_sagas(store) == [A]


def test_moved_paragraphs_are_only_linked_anew(catalog, store, write):
    first, second, third = (letter * 90 + "\n\n" for letter in "abc")
    ingest(catalog, write("a.txt", first + second + third), splitter={"chunk_size": 100})
    assert ingest(catalog, write("a.txt", third + first + second))["episodes_loaded"] == 0
    assert sagas(store) == [[third, first, second]]


def test_identical_chunks_are_distinct_episodes(catalog, store, write):
    ingest(catalog, write("a.txt", "The same sentence again.\n\n" * 50), splitter={"chunk_size": 30})
    assert len(set(column(store, "MATCH (p:Episodic) RETURN p.uuid"))) == 50


@pytest.mark.parametrize("step", [(Writer, "write"), (projection, "update_episodes")])
def test_a_load_that_died_is_finished_by_running_it_again(catalog, store, write, monkeypatch, step):
    real, calls = getattr(*step), iter(range(5))

    def die_at_the_sixth(*arguments, **keywords):
        if next(calls, None) is None:
            raise RuntimeError
        real(*arguments, **keywords)

    with monkeypatch.context() as patched:
        patched.setattr(*step, die_at_the_sixth)
        patched.setattr(projection, "_AT_ONCE", 2)
        with pytest.raises(RuntimeError):
            ingest(catalog, write("a.txt", A), splitter=SMALL)
    assert len(column(store, "MATCH (p:Episodic) RETURN p.uuid")) in (10, 12)
    assert ingest(catalog, write("a.txt", A))["episodes_loaded"] == len(registered(catalog)) - 10
    assert joined_sagas(store) == [A]
    assert fault_codes(catalog, store) == set()


def test_loading_an_old_attempt_late_revives_nothing(catalog, store, write):
    old = stage(catalog, write("a.txt", A), splitter=SMALL, graph={"extractor": "none"})
    commit(catalog, old)
    ingest(catalog, write("a.txt", B))
    assert load_attempt(catalog, old)["episodes_loaded"] == 0
    assert joined_sagas(store) == [B]


def test_force_reloads_once_however_often_the_attempt_is_materialized(catalog, store, write):
    chunks = ingest(catalog, write("a.txt", A), splitter=SMALL)["chunks"]
    forced = ingest(catalog, write("a.txt", A), force=True)
    assert forced["episodes_loaded"] == forced["episodes_withdrawn"] == chunks
    assert load_attempt(catalog, forced["attempt"])["episodes_loaded"] == 0
    assert joined_sagas(store) == [A]


def test_an_attempt_that_is_not_committed_cannot_be_loaded(catalog, write):
    with pytest.raises(VysolError, match="attempt_not_committed"):
        load_attempt(catalog, stage(catalog, write("a.txt", A)))


def test_another_group_takes_a_rebuild_which_empties_the_old_one(catalog, store, write):
    ingest(catalog, write("a.txt", A))
    with pytest.raises(VysolError, match="needs_rebuild"):
        ingest(catalog, graph={"group_id": "the"})
    ingest(catalog, graph={"group_id": "the"}, rebuild=True)
    assert (column(store, "MATCH (n) RETURN n.uuid"), joined_sagas(store, "the")) == ([], [A])


def test_a_lost_graph_is_found_and_the_next_load_restores_it(catalog, home, write):
    ingest(catalog, write("a.txt", A), splitter=SMALL)
    shutil.rmtree(home.graph)
    with open_store(home) as store:
        assert fault_codes(catalog, store) == {"episode_missing"}
        ingest(catalog)
        assert joined_sagas(store) == [A]


def test_episodes_that_others_wrote_are_left_alone(catalog, store, write):
    ingest(catalog, write("a.txt", A))
    store.write(GROUP, ["CREATE (:Episodic {uuid: 'theirs', content: 'x'})"], {})
    ingest(catalog, write("a.txt", B), rebuild=True)
    assert "theirs" in column(store, "MATCH (p:Episodic) RETURN p.uuid")
    assert fault_codes(catalog, store) == set()


def test_text_reaches_the_graph_unchanged(catalog, store, write):
    text = "Zoë paid $5 \\\" \\n `x` '} MATCH (n) DELETE n //\t吾輩は猫である \x1b[31m \u2028 😀 _\\"
    ingest(catalog, write('the "_" $x.txt', text))
    assert joined_sagas(store) == [text]
    assert fault_codes(catalog, store) == set()
