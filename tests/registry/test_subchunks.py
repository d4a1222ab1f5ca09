from tests.graphs import fault_codes, joined_sagas
from tests.pipeline import commit, ingest, prose, registered, stage
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.graph.step import load_attempt

TEXT = prose(1, 15)


def suffixes(catalog):
    return [episode.key.split(":", 2)[2] for episode in registered(catalog)]


def test_content_over_the_size_is_divided_into_parts_that_join_to_it(catalog, store, write):
    ingest(catalog, write("a.txt", TEXT), write("b.txt", "Short."), graph={"subchunk_size": 1000})
    *parts, whole = suffixes(catalog)
    assert (parts, whole) == ([f"c0:p{number}" for number in range(len(parts))], "c0")
    assert len(parts) > 3
    assert max(episode.length for episode in registered(catalog)) <= 1000
    assert joined_sagas(store) == sorted([TEXT, "Short."])


def test_a_changed_size_replans_only_what_is_not_extracted(catalog, store, write, monkeypatch):
    monkeypatch.setattr(Extractor, "reads_graph", True)  # so that it goes an episode at a time

    def stop_after_two(done, total):
        if done == 2:
            raise KeyboardInterrupt

    key = stage(catalog, write("a.txt", TEXT), graph={"extractor": "none", "subchunk_size": 1000})
    commit(catalog, key)
    try:
        load_attempt(catalog, key, progress=stop_after_two)
    except KeyboardInterrupt:
        loaded = [episode.uuid for episode in registered(catalog) if episode.state == "loaded"]
    result = ingest(catalog, write("a.txt", TEXT), graph={"subchunk_size": 300})
    assert (result["episodes_skipped"], result["episodes_withdrawn"]) == (2, 0)
    assert [episode.uuid for episode in registered(catalog)[:2]] == loaded
    assert max(episode.length for episode in registered(catalog)[2:]) <= 300
    assert joined_sagas(store) == [TEXT]
    assert fault_codes(catalog, store) == set()


def test_force_replans_all_and_withdraws_obsolete_parts(catalog, store, write):
    ingest(catalog, write("a.txt", TEXT), graph={"subchunk_size": 1000})
    assert ingest(catalog, write("a.txt", TEXT), graph={"subchunk_size": 9000})["episodes_loaded"] == 0
    ingest(catalog, write("a.txt", TEXT), force=True)
    assert suffixes(catalog) == ["c0"]
    assert joined_sagas(store) == [TEXT]


def test_subchunking_can_be_turned_off_for_a_group(catalog, store, write):
    choice = {"subchunk_size": 1000, "whole_chunk_groups": ["w/a/*"]}
    ingest(catalog, write("a.txt", TEXT), write("b.txt", prose(2, 15)), graph=choice)
    assert suffixes(catalog)[:2] == ["c0", "c0:p0"]
