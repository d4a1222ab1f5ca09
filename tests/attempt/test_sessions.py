"""The identity of sessions, through real commits."""

import json
from itertools import permutations

import pytest

from tests.graphs import fault_codes, joined_sagas
from tests.pipeline import commit, ingest, registered, stage, texts
from tests.sessions import evidence_records, jsonl, openclaw, openclaw_entry, turns

SMALL = {"chunk_size": 300}


@pytest.fixture
def copies(write):
    """Writes a transcript, its archive and its evidence export, with so many messages each."""

    def write_copies(transcript, archive, evidence):
        return [
            write("s1.jsonl", openclaw(turns(transcript))),
            write("s1.jsonl.reset.2026-03-02", openclaw(turns(archive))),
            write("all_evidence.json", json.dumps(evidence_records(turns(evidence)))),
        ]

    return write_copies


def standing(catalog):
    """Whether the world's only source is the export, and its number of turns."""
    (text,) = texts(catalog).values()
    return "id=e0" in text, sum(f"Turn {n} " in text for n in range(20))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_no_archive_or_export_supersedes_a_fuller_transcript(catalog, copies, order):
    paths = copies(8, 5, 8)
    for index in order:
        commit(catalog, stage(catalog, paths[index]))
    assert standing(catalog) == (False, 8)


@pytest.mark.parametrize(("sizes", "stands"), [((3, 9, 5), (False, 9)), ((3, 5, 9), (True, 9))])
def test_the_fullest_copy_stands_until_the_transcript_catches_up(catalog, copies, sizes, stands):
    result = commit(catalog, stage(catalog, *copies(*sizes)))
    assert (result["added"], result["lesser"], standing(catalog)) == (1, 2, stands)
    commit(catalog, stage(catalog, copies(10, 1, 1)[0]))
    assert standing(catalog) == (False, 10)


def test_an_export_is_not_fuller_for_holding_abandoned_messages(catalog, write):
    rewound = openclaw(turns(4)) + jsonl(openclaw_entry(4, "user", "Instead", parentId="e1"))
    export = write("all_evidence.json", json.dumps(evidence_records(turns(4))))
    commit(catalog, stage(catalog, export, write("s1.jsonl", rewound)))
    assert standing(catalog) == (False, 2)


def test_an_archive_of_an_old_state_does_not_outdate_a_waiting_attempt(catalog, copies):
    commit(catalog, stage(catalog, copies(4, 4, 1)[0]))
    transcript, archive, _ = copies(6, 4, 1)
    waiting = stage(catalog, transcript)
    commit(catalog, stage(catalog, archive))
    commit(catalog, waiting)
    assert standing(catalog) == (False, 6)


def test_topics_and_agents_that_share_an_id_are_separate_sources(catalog, write):
    names = ("s1.jsonl", "s1-topic-1.jsonl", "s1-topic-2.jsonl", "agents/ops/sessions/s1.jsonl")
    commit(catalog, stage(catalog, *(write(name, openclaw([name])) for name in names)))
    assert len(texts(catalog)) == 4


def test_a_session_that_grew_and_moved_loads_only_its_end(catalog, store, write):
    ingest(catalog, write("s1.jsonl", openclaw(turns(9))), splitter=SMALL)
    before = registered(catalog)
    report = ingest(catalog, write("moved/other.jsonl", openclaw(turns(12))), splitter=SMALL)
    after = registered(catalog)
    assert [episode.key for episode in after] == [f"session:main:s1:c{n}" for n in range(len(after))]
    assert [episode.uuid for episode in after[:4]] == [episode.uuid for episode in before[:-1]]
    assert (report["revised"], report["episodes_skipped"], report["episodes_withdrawn"]) == (1, 4, 1)
    assert joined_sagas(store) == list(texts(catalog).values())
    assert fault_codes(catalog, store) == set()


def test_awkward_text_reaches_the_graph_as_it_was_parsed(catalog, store, write):
    said = [("IT", "Zoë paid $5"), ("the", "日本語のメッセージ"), ("_", "a\u2028b \ud83d\0")]
    ingest(catalog, write("chat.jsonl", jsonl(*({"name": name, "mes": text} for name, text in said))))
    assert joined_sagas(store) == ["IT: Zoë paid $5\n\nthe: 日本語のメッセージ\n\n_: a\u2028b \ufffd\ufffd\n\n"]
