import os
import re

import pytest

from tests.graphs import column, fault_codes, sagas
from tests.pipeline import GROUP, ingest, prose, registered
from tests.sessions import START, at, jsonl, openclaw, research_cycle
from vysol_assets.registry.groups import matches_path, slug


def layers(store):
    query = "MATCH (e:Episodic) RETURN [e.name, e.group_path, e.source_description] ORDER BY e.book_number, e.key"
    return [tuple(row) for row in column(store, query)]


def test_every_kind_of_source_has_defaults_and_a_time_that_a_re_run_keeps(catalog, store, write):
    paths = [
        write("Field Notes.txt", "Words"),
        write("x.jsonl", openclaw(["Hi"])),
        write("chat.json", '[{"role": "user", "content": "Hi"}]'),
    ]
    for path in paths:
        os.utime(path, (86400, 86400))
    expected = [
        ("Field Notes - Document", "w/field_notes/main", "Main Document | Session: Field Notes | 1970-01-02T00:00:00Z"),
        ("s1 - Conversation", "w/s1/main", "Main Conversation | Session: s1 | 2026-03-01T09:00:00Z"),
        ("chat - Conversation", "w/chat/main", "Main Conversation | Session: chat | 1970-01-02T00:00:00Z"),
    ]
    ingest(catalog, *paths)
    assert layers(store) == expected
    for path in paths:
        path.touch()
    ingest(catalog, *paths)
    assert layers(store) == expected


def test_names_have_the_part_where_there_are_several(catalog, write):
    ingest(catalog, write("a.txt", prose(1, 3)), graph={"subchunk_size": 300})
    assert [episode.name for episode in registered(catalog)] == [f"a - Document (part {n})" for n in (1, 2, 3)]


def test_flags_outrank_the_sidecar_which_outranks_the_file_and_refiling_loads_nothing(catalog, store, tmp_path):
    report = research_cycle(tmp_path) / "Index_Tuning" / "tool_analyzer.txt"
    ingest(catalog, report)
    report.with_name("vysol.json").write_text('{"namespace": "Lab", "role": "Sidecar", "session": "Tea"}')
    refiled = ingest(catalog, report, grouping={"role": "Flag"})
    expected = [("Tea - Flag", "lab/tea/deep", "Deep Research | Session: Tea | 2026-03-02T10:02:00Z")]
    assert (layers(store), refiled["episodes_loaded"]) == (expected, 0)
    ingest(catalog, report)
    assert (layers(store), column(store, "MATCH (s:Saga) RETURN s.name")) == (expected, ["Tea"])


def test_a_research_session_is_one_saga_in_time_order_however_it_arrives(catalog, store, tmp_path):
    folder = research_cycle(tmp_path)
    ingest(catalog, folder / "Index_Tuning")
    ingest(catalog, folder)
    (chain,) = sagas(store)
    workers = ("academic", "industry", "tool", "critical")
    initial, deep = ([f"{phase} report of {worker}" for worker in workers] for phase in ("initial", "deep"))
    assert all(words in text for words, text in zip([*initial, "recall matters", *deep], chain, strict=True))
    assert fault_codes(catalog, store) == set()


def test_the_conversations_of_a_research_session_interleave_but_each_keeps_its_order(catalog, store, write):
    def talk(*minutes):
        return jsonl(*({"role": "user", "content": f"at {m}", "timestamp": at(m)} for m in minutes))

    paths = write("a.jsonl", talk(1, 5, 4)), write("b.jsonl", talk(2, 6))
    ingest(catalog, *paths, splitter={"chunk_size": 40}, grouping={"session": "Tea", "phase": "deep"})
    (chain,) = sagas(store)
    assert [text.split()[-1] for text in chain] == list("12546")
    assert registered(catalog)[0].reference_time > START


def test_a_group_for_each_path_is_valid_and_its_own(catalog, store, write):
    long = "x" * 80
    filed = [
        ("a_b", "c"),
        ("a", "b_c"),
        ("a", "日本"),
        ("a", "中国"),
        ("a", f"{long}1"),
        ("a", f"{long}2"),
        ("a", "?!"),
    ]
    for n, (namespace, session) in enumerate(filed):
        write(f"{n}.txt.vysol.json", jsonl({"namespace": namespace, "session": session}))
    ingest(catalog, *(write(f"{n}.txt", f"Text {n}") for n in range(len(filed))), graph={"group_per_path": True})
    groups = [episode.group_id for episode in registered(catalog)]
    assert all(re.fullmatch(r"[A-Za-z0-9_]{1,64}", group) for group in groups)
    assert [sagas(store, group) for group in groups] == [[[f"Text {n}"]] for n in range(len(filed))]
    assert fault_codes(catalog, store) == set()


@pytest.mark.parametrize("rule", [GROUP, "w/a/*"])
def test_whole_chunks_can_be_asked_by_path_or_for_all_of_a_world_s_groups(catalog, store, write, rule):
    graph = {"group_per_path": True, "subchunk_size": 300, "whole_chunk_groups": [rule]}
    assert ingest(catalog, write("a.txt", prose(1, 3)), graph=graph)["episodes_loaded"] == 1


@pytest.mark.parametrize(("one", "other"), [("C++", "C#"), ("दिन", "दीन"), ("?", "!"), ("a/b", "ab")])
def test_different_names_have_different_slugs(one, other):
    assert slug(one) != slug(other)
    assert "/" not in slug(one)


@pytest.mark.parametrize("name", ["Café Notes: 2", "Cafe\u0301 notes", "C++ tips", "दिन", "?!", "[draft] one"])
def test_a_pattern_may_give_a_name_as_it_was_written(name):
    written = name.replace("?", "")
    assert matches_path(f"lab/{slug(written)}/deep", f"Lab/{written}/*")
    assert not matches_path(f"lab/{slug(written)}_2/deep", f"Lab/{written}/*")
