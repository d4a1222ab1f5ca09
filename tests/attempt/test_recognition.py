"""Which conversation a text is a state of, through real commits."""

import json
import random
from itertools import permutations

import pytest

from tests.pipeline import WORLD, add, commit, forget, ingest, registered, stage, texts
from tests.sessions import chatgpt_conversation, jsonl, openclaw, openclaw_entry, turns
from tests.traces import holders
from vysol_assets.catalog import schema
from vysol_assets.maintenance.gc import collect
from vysol_assets.world.reader import WorldReader


def chats(*conversations):
    """JSON Lines with no ids: each conversation is a string of one-letter messages."""
    return jsonl(*({"messages": [{"role": "user", "content": word} for word in said]} for said in conversations))


def said(catalog):
    return {book: text.replace("User: ", "").replace("\n", "") for book, text in texts(catalog).items()}


def export(count):
    return json.dumps([chatgpt_conversation(turns(count))])


@pytest.mark.parametrize("older_path", ["jan/conversations.json", "feb/conversations.json"])
def test_an_older_export_does_not_withdraw_the_newer_turns(catalog, write, older_path):
    add(catalog, write("feb/conversations.json", export(6)))
    assert add(catalog, write(older_path, export(4)))["lesser"] == 1
    assert "Turn 5" in texts(catalog)[1]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_later_state_stands_in_whatever_order_exports_are_staged_and_run(catalog, write, order):
    keys = [stage(catalog, write(f"{count}/conversations.json", export(count))) for count in (4, 6, 2)]
    for index in order:
        commit(catalog, keys[index])
    assert [text.count("Turn") for text in texts(catalog).values()] == [6]


def test_a_session_may_be_shortened_in_its_own_file_on_purpose(catalog, write):
    def session(*numbers):
        return openclaw([]) + jsonl(*(openclaw_entry(n, "user", f"Turn {n}", parentId=None) for n in numbers))

    lines = [json.loads(line) for line in session(0, 1, 2).splitlines()]
    whole = jsonl(*({key: value for key, value in line.items() if key != "parentId"} for line in lines))
    add(catalog, write("s1.jsonl", whole))
    header, first, _, last = whole.splitlines(keepends=True)
    assert add(catalog, write("s1.jsonl", header + first + last))["revised"] == 1
    assert add(catalog, path := write("s1.jsonl", header + first))["lesser"] == 1
    assert add(catalog, path, force=True)["revised"] == 1
    assert texts(catalog)[1].count("Turn") == 1


@pytest.mark.parametrize("together", [True, False])
def test_two_sessions_with_one_id_and_no_message_in_common_are_two_sources(catalog, store, write, together):
    paths = [write(f"{name}/main.jsonl", openclaw([f"About {name}."], "main")) for name in ("tea", "rice")]
    for batch in [paths] if together else [[path] for path in paths]:
        ingest(catalog, *batch)
    assert ingest(catalog, write("rice/main.jsonl", openclaw(["About rice.", "Boil it."], "main")))["revised"] == 1
    assert ["tea" in texts(catalog)[1], "Boil" in texts(catalog)[2]] == [True, True]
    assert [episode.key for episode in registered(catalog)] == ["session:main:main:c0", "session:main:main~2:c0"]
    forget(catalog, "main~2")
    assert add(catalog, write("moved/main.jsonl", openclaw(["About rice."], "main")).parent)["forgotten"] == 1
    assert add(catalog, write("soup/main.jsonl", openclaw(["About soup."], "main")).parent)["added"] == 1
    assert list(texts(catalog)) == [1, 3]


def test_an_edit_of_the_first_message_is_still_the_same_session(catalog, write):
    add(catalog, write("s1.jsonl", openclaw(turns(2))))
    edited = openclaw(turns(2)) + jsonl(openclaw_entry(2, "user", "Instead", parentId=None))
    assert add(catalog, write("s1.jsonl", edited))["revised"] == 1


@pytest.mark.parametrize(
    ("after", "books"),
    [
        (["cd", "ef"], {1: "ab", 2: "cd", 3: "ef"}),
        (["xy", "ef", "cd", "ab"], {1: "ab", 2: "cd", 3: "ef", 4: "xy"}),
        (["cdx", "ef", "yz"], {1: "ab", 2: "cdx", 3: "ef", 4: "yz"}),
        (["ab", "xy", "ef"], {1: "ab", 2: "xy", 3: "ef"}),
        (["uv", "wx", "yz"], {1: "ab", 2: "cd", 3: "ef", 4: "uv", 5: "wx", 6: "yz"}),
    ],
    ids=["line deleted", "lines moved", "shifted and grown", "one rewritten", "all replaced"],
)
def test_conversations_with_no_id_are_known_by_their_messages(catalog, write, after, books):
    add(catalog, write("chats.jsonl", chats("ab", "cd", "ef")))
    add(catalog, write("chats.jsonl", chats(*after)))
    assert said(catalog) == books
    with WorldReader(catalog, WORLD) as reader:
        sources = reader.sources()
        assert len({s.name for s in sources}) == len({reader.chunk(s, 1).key for s in sources}) == len(books)


def test_a_forgotten_conversation_stays_out_when_its_line_moves_or_grows(catalog, write):
    folder = write("chats.jsonl", chats("ab", "cd", "ef")).parent
    add(catalog, folder)
    forget(catalog, 2)
    write("chats.jsonl", chats("cdx", "ef"))
    add(catalog, folder)
    assert said(catalog) == {1: "ab", 3: "ef"}


def test_attempts_that_were_parsed_side_by_side_store_each_conversation_once(catalog, write):
    keys = [stage(catalog, write("chats.jsonl", chats(*lines))) for lines in (["ab", "cd"], ["cd", "ef"])]
    for key in reversed(keys):
        commit(catalog, key)
    assert sorted(said(catalog).values()) == ["ab", "cd", "ef"]


def test_however_lines_come_go_move_and_grow_each_conversation_is_stored_once(catalog, write):
    rng, letters = random.Random(1), (chr(number) for number in range(0x4E00, 0x9000))
    lines, latest = [], {}
    for _ in range(25):
        lines = [line + next(letters) * (rng.random() < 0.3) for line in lines if rng.random() < 0.85]
        add(catalog, write("chats.jsonl", chats(*lines, "hz")))
        lines += ["h" + next(letters) + next(letters) for _ in range(rng.randint(1, 2))]
        rng.shuffle(lines)
        add(catalog, write("chats.jsonl", chats(*lines, "hz")))
        latest |= {line[:3]: line for line in lines}
    assert sorted(said(catalog).values()) == sorted([*latest.values(), "hz"])


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("older", [2, 6])
def test_the_export_with_the_later_answer_stands_though_it_is_no_longer(catalog, write, older, together):
    newer = chatgpt_conversation([turns(1)[0], "The new answer."])
    newer["mapping"]["n1"]["message"]["create_time"] += 30 * 24 * 3600
    paths = write("feb/conversations.json", json.dumps([newer])), write("jan/conversations.json", export(older))
    for batch in [paths] if together else [[path] for path in paths]:
        add(catalog, *batch)
    assert ["new answer" in text for text in texts(catalog).values()] == [True]


def test_exports_with_no_ids_share_their_conversations_and_forget_them_together(catalog, write):
    add(catalog, write("jan.jsonl", chats("ab", "cd")), february := write("feb.jsonl", chats("cd", "ef")))
    assert said(catalog) == {1: "ab", 2: "cd", 3: "ef"}
    forget(catalog, february)
    write("mar.jsonl", chats("cd", "gh"))
    add(catalog, february.parent)
    write("mar.jsonl", chats("cdx", "gh"))
    add(catalog, february.parent)
    assert said(catalog) == {1: "ab", 4: "gh"}


def test_a_greeting_in_common_does_not_make_a_conversation_the_forgotten_one(catalog, write):
    folder = write("chats.jsonl", chats("ha", "cd")).parent
    add(catalog, folder)
    forget(catalog, 1)
    write("chats.jsonl", chats("cd", "hxyz"))
    add(catalog, folder)
    assert said(catalog) == {2: "cd", 3: "hxyz"}


def test_a_conversation_that_was_forgotten_with_no_digests_is_learned_from_its_file(catalog, write):
    folder = write("chats.jsonl", chats("ab", "cd", "ef")).parent
    add(catalog, folder)
    forget(catalog, 3)
    collect(catalog, [WORLD], lambda key: False)
    with catalog.write() as db:  # as the migration leaves it
        db.execute(schema.sources.update().values(messages=None))
        db.execute(schema.places.update().values(neighbours=None))
    add(catalog, folder)
    write("chats.jsonl", chats("cd", "ef"))
    add(catalog, folder)
    assert said(catalog) == {1: "ab", 2: "cd"}


@pytest.mark.parametrize("grown", [jsonl({"type": "label"}), jsonl(openclaw_entry(1, "assistant", "Noted."))])
def test_a_key_that_was_stored_leaves_with_the_next_reading_and_gc(catalog, home, write, grown):
    key = "ghp_" + "Zq7x" * 9
    hidden = [{"type": "text", "text": "Hi"}, {"type": "thinking", "thinking": key}]
    first = openclaw([]) + jsonl(openclaw_entry(0, "assistant", key if "Noted" in grown else hidden))
    add(catalog, write("s1.jsonl", first), parsing={"redact_secrets": "none"})
    add(catalog, write("s1.jsonl", first + grown), parsing={"redact_secrets": "transcripts"})
    collect(catalog, [WORLD], lambda key: False)
    assert (list(texts(catalog)), holders(home, key)) == ([1], [])
