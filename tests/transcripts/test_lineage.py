"""Codex threads that lie in several rollouts."""

import gzip

import pytest

from tests.pipeline import commit, stage, texts
from tests.sessions import at, codex_item, jsonl

THREAD, SECOND, THIRD = (f"0f8fad5b-d9cb-469f-a165-7086772895{n:02}" for n in range(3))


@pytest.fixture
def rollout(write):
    def write_rollout(folder, day, said, own=THREAD, thread=THREAD, base=None, first=0, packed=False):
        payload = {"id": thread, "history_base": base and {"thread_id": base, "end_ordinal_exclusive": first}}
        turns = (codex_item(day * 100 + n, "assistant" if n % 2 else "user", text) for n, text in enumerate(said))
        lines = [{"timestamp": at(day * 100), "type": "session_meta", "payload": payload}, *turns]
        content = jsonl(*(line | {"ordinal": n} for n, line in enumerate(lines, first))).encode()
        name = f"{folder}/rollout-2026-03-0{day}T09-00-00-{thread}{f'_{own}' * (own != thread)}.jsonl"
        return write(f"{name}.gz", gzip.compress(content)) if packed else write(name, content)

    return write_rollout


def words(catalog):
    return ["".join(message[-1] for message in text.split("\n\n")[:-1]) for text in texts(catalog).values()]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_thread_is_its_bases_up_to_each_revert_in_any_order_of_ingestion(catalog, rollout, order):
    files = [
        rollout("archived_sessions", 1, "abcd"),
        rollout("sessions/2026/03/02", 2, "efgh", SECOND, base=THREAD, first=3),
        rollout("sessions/2026/03/03", 3, "", THIRD, base=SECOND, first=6),
    ]
    for place in order:
        commit(catalog, stage(catalog, files[place]))
    assert words(catalog) == ["abef"]


def test_a_revert_of_the_first_turn_has_no_base(catalog, rollout):
    commit(catalog, stage(catalog, rollout(".", 1, "ab"), rollout(".", 2, "cd", SECOND)))
    assert words(catalog) == ["cd"]


def test_a_fork_takes_its_history_from_a_compressed_parent(rollout, parse):
    rollout("2026/03/01", 1, "abcd", packed=True)
    parsed = parse(rollout("2026/03/02", 2, "ef", SECOND, SECOND, base=THREAD, first=3))
    assert [said[-1] for said in parsed.said] == list("abef")
    assert (parsed.source.session.session, parsed.source.omitted) == (SECOND, {})


@pytest.mark.parametrize("base", [THREAD, SECOND], ids=["missing", "itself"])
def test_without_its_base_a_rollout_supersedes_nothing(catalog, rollout, parse, base):
    part = rollout("here", 2, "ef", SECOND, base=base, first=3)
    assert "not found" in parse(part).notices[0]
    commit(catalog, stage(catalog, rollout("elsewhere", 1, "abcd"), part))
    assert words(catalog) == ["abcd", "ef"]


@pytest.mark.parametrize("parent_comes", [True, False], ids=["parent comes", "parent goes"])
def test_a_stored_fork_is_read_again_only_by_force(catalog, rollout, parent_comes):
    parent = None if parent_comes else rollout(".", 1, "abcd")
    fork = rollout(".", 2, "ef", SECOND, SECOND, base=THREAD, first=3)
    commit(catalog, stage(catalog, fork))
    parent.unlink() if parent else rollout(".", 1, "abcd")
    for _ in range(2):
        assert commit(catalog, stage(catalog, fork))["unchanged"] == 1
    assert words(catalog) == ["ef" if parent_comes else "abef"]
    commit(catalog, stage(catalog, fork, force=True))
    assert words(catalog) == ["abef" if parent_comes else "ef"]
