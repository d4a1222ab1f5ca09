"""ChatGPT, Claude.ai, OpenAI messages, ShareGPT, SillyTavern and evidence."""

import json
from datetime import UTC, datetime

import pytest

from tests.sessions import START, at, chatgpt_conversation, evidence_records, jsonl, turns
from tests.sessions import chatgpt_node as node
from vysol_assets.records import identity

TURNS = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": [{"type": "text", "text": "Hello"}]}]
SHARED = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]


@pytest.mark.parametrize(("current", "reply"), [("n1", "old"), ("n2", "new"), (None, "new"), ("gone", "new")])
def test_chatgpt_follows_the_current_node_or_else_the_newest_leaf(read, current, reply):
    export = chatgpt_conversation(["Hi", "old"]) | {"current_node": current}
    export["mapping"] = {"n2": node(2, "assistant", "new", parent="n0")} | export["mapping"]
    parsed = read([export])
    assert (parsed.said, parsed.source.omitted) == (["User: Hi", f"Assistant: {reply}"], {"abandoned": 1})


@pytest.mark.parametrize("parent", ["n2", "gone"])
def test_a_cycle_or_a_gap_in_the_tree_loses_nothing(read, parent):
    export = chatgpt_conversation(list("abc"))
    export["mapping"]["n1"]["parent"] = parent
    assert read([export]).said == ["User: a", "Assistant: b", "User: c"]


def test_chatgpt_keeps_words_and_voice_but_not_tools_context_or_citations(read):
    export = chatgpt_conversation([], title="Tea") | {"current_node": "n7"}
    voice = {"content_type": "audio_transcription", "text": "Spoken"}
    cited = '\ue200entity\ue202["city","Assam",0]\ue201 grows it【3†source】.\ue200cite\ue202turn0\ue201 【注】'
    nodes = [
        node(0, "user", content={"content_type": "user_editable_context", "user_profile": "Me"}),
        node(1, "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        node(2, "user", {"content_type": "image_asset_pointer"}, voice, "Typed"),
        node(3, "assistant", content={"content_type": "thoughts", "thoughts": []}),
        node(4, "assistant", content={"content_type": "code", "text": "search()"}, recipient="web"),
        node(5, "tool", content={"content_type": "tether_browsing_display", "result": "Found"}),
        node(6, "assistant", ""),
        node(7, "assistant", cited, recipient="all"),
    ]
    export["mapping"] |= {f"n{n}": item for n, item in enumerate(nodes)}
    parsed = read({"version": 1, "conversations": [export]})
    assert parsed.said == ["User: Spoken\n\nTyped", "Assistant: Assam grows it. 【注】"]
    once = dict.fromkeys(("media", "reasoning", "tool_call", "tool_result"), 1)
    assert (parsed.source.omitted, parsed.source.grouping.session) == (once | {"injected": 2, "citation": 2}, "Tea")
    assert read([export], include_tools=True).said[1:3] == ["Tool call (web): search()", "Tool result: Found"]


def test_claude_ai_prefers_blocks_takes_the_newest_alternative_and_keeps_attachments(read):
    def message(n, sender, parent, **fields):
        return {"uuid": f"m{n}", "sender": sender, "created_at": at(n), "parent_message_uuid": parent} | fields

    attached = [{"file_name": "a.txt", "extracted_content": "Pasted"}]
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "New"}]
    messages = [
        message(0, "human", "00000000-0000-4000-8000-000000000000", text="Read", content=[], attachments=attached),
        message(2, "assistant", "m0", text="Hm New", content=blocks),
        message(1, "assistant", "m0", text="Old"),
    ]
    parsed = read([{"uuid": "c0", "name": "", "chat_messages": []}, {"uuid": "c1", "chat_messages": messages}])
    assert parsed.said == ["User: Read\n\nAttached a.txt:\nPasted", "Assistant: New"]
    assert (parsed.source.session.key, parsed.source.position) == ("session:claude-ai:c1", 1)
    assert parsed.notices == ["Empty, and skipped: conversation 1."]


@pytest.mark.parametrize("name", ["chat.json", "chat.jsonl"])
@pytest.mark.parametrize(
    ("content", "count"),
    [
        (json.dumps(TURNS), 1),
        (json.dumps({"messages": TURNS}, indent=2), 1),
        (json.dumps([{"messages": TURNS}] * 2, indent=2), 2),
        (json.dumps([TURNS] * 2), 2),
        (jsonl(*TURNS), 1),
        (jsonl({"model": "m"}, *TURNS), 1),
        (jsonl(*[{"messages": TURNS}] * 2), 2),
        (jsonl(TURNS, TURNS), 2),
        (json.dumps({"conversations": SHARED}), 1),
        (json.dumps([{"id": "same", "conversations": SHARED}] * 2), 2),
        (jsonl(*[{"conversations": SHARED, "system": "Be kind"}] * 2), 2),
    ],
)
def test_every_container_of_plain_turns_is_read(read, name, content, count):
    parsed = read(content, name)
    assert [source.text for source in parsed.sources] == ["User: Hi\n\nAssistant: Hello\n\n"] * count
    assert ([source.position for source in parsed.sources], parsed.notices) == (list(range(count)), [])


def test_ids_that_hold_only_within_a_file_do_not_collide_across_files(write, parse):
    paths = [write(f"{folder}/chat.json", json.dumps([{"id": "0", "conversations": SHARED}] * 2)) for folder in "ab"]
    assert len({identity(source, path) for path in paths for source in parse(path).sources}) == 4


def test_plain_turns_have_names_tools_and_roles_that_need_not_alternate(read):
    messages = [
        {"role": "developer", "content": "Rules"},
        {"role": "user", "name": "Zoë", "content": "Zoë paid $5"},
        {"role": "user", "content": "Zoë paid $5"},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "pay", "arguments": "{}"}}]},
        {"role": "function", "name": "pay", "content": "ok"},
        {"role": "assistant", "content": "<think>Hm</think>\n支払いました"},
    ]
    speech = ["Zoë: Zoë paid $5", "User: Zoë paid $5", "Assistant: 支払いました"]
    assert read(messages).said == speech
    assert read(messages, include_tools=True).said[2:4] == ["Tool call (pay): {}", "Tool result (pay): ok"]
    shared = [{"from": "function_call", "value": "{}"}, {"from": "observation", "value": "ok"}, *SHARED]
    assert read([{"conversations": shared}]).source.omitted == {"tool_call": 1, "tool_result": 1}


def test_sillytavern_takes_speakers_from_messages_and_keeps_those_the_user_hid(read):
    parsed = read(
        jsonl(
            {"user_name": "unused", "character_name": "unused", "chat_metadata": {}},
            {"name": "SillyTavern System", "is_system": True, "mes": "Welcome"},
            {"name": "Ada", "is_user": True, "is_system": True, "mes": "Hidden"},
            {"name": "Sera", "mes": "Second", "swipes": ["First", "Second"], "swipe_id": 1},
            {"name": "Sera", "mes": {"message": "Nested"}},
        )
    )
    assert parsed.said == ["Ada: Hidden", "Sera: Second", "Sera: Nested"]
    assert parsed.source.omitted == {"injected": 1, "abandoned": 1}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (1709586309000, (21, 5, 9)),
        ("1709586309000", (21, 5, 9)),
        ("2024-03-04T23:05:09+02:00", (21, 5, 9)),
        ("March 4, 2024 9:05pm", (21, 5)),
        ("March 4, 2024 12:05am", (0, 5)),
        ("2024-3-4@21h05m09s", (21, 5, 9)),
        ("2024-3-4 @21h 05m 09s 120ms", (21, 5, 9, 120000)),
        ("2024-13-4@21h05m09s", None),
        (float("nan"), None),
    ],
)
def test_every_form_of_time_is_read_as_utc(read, written, meant):
    (span,) = read(jsonl({"name": "Ada", "mes": "Hi", "send_date": written})).source.spans
    assert span.time == (meant and datetime(2024, 3, 4, *meant, tzinfo=UTC))


def test_evidence_records_stay_verbatim_under_their_own_keys_in_any_order(write, vysol, parse):
    first = evidence_records(turns(34), "a:c1:b", "ops")
    topic = evidence_records(["Zoë  paid $5\r\n"], "a:c1:b:topic-7", "ops")
    path = write("all_evidence.json", json.dumps([*first[:4:-1], *topic, *first[:6]]))
    rows = vysol("split", path, "--json", "--chunk-size", 50).rows
    assert [(row["key"], row["text"]) for row in rows] == [(r["chunk_key"], r["content"]) for r in first + topic]
    assert rows[1]["reference_time"] == "2026-03-01T09:03:00+00:00"
    whole, part = parse(path).sources
    assert (whole.session.session, whole.message_count, whole.omitted) == ("a:c1:b", 34, {"repeated": 1})
    assert (part.session.topic, part.session.family, part.secondary) == ("topic-7", "openclaw", True)


def test_legacy_evidence_gets_keys_from_its_session_and_index(read):
    def legacy(index):
        content = "\n\n".join(f"**User:** turn {n}" for n in range(4 * index, 4 * index + 5))
        return {
            "id": index,
            "timestamp": at(index),
            "chunkIndex": index,
            "content": content,
            "source": {"sessionId": "x"},
        }

    source = read([legacy(1), legacy(0)], "evidence/sessions_v1/ops/all_evidence.json").source
    assert [span.label for span in source.spans] == ["session:ops:x:c0", "session:ops:x:c1"]
    assert (source.message_count, source.reference_time) == (9, START)
