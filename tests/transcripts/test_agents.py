"""OpenClaw, Claude Code, Codex and Gemini CLI."""

import json

import pytest

from tests.sessions import START, at, claude_code, codex, codex_item, jsonl, openclaw
from tests.sessions import claude_code_line as line
from tests.sessions import openclaw_entry as entry

HEADER = openclaw([])
ID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def test_speech_is_kept_with_its_speaker_and_time(read):
    source = read(openclaw(["Hello", "Hi"])).source
    assert source.text == "[2026-03-01T09:00:00Z] User: Hello\n\n[2026-03-01T09:01:00Z] Assistant: Hi\n\n"
    assert (source.reference_time, source.message_count, source.layout) == (START, 2, "messages")


@pytest.mark.parametrize(
    ("name", "key", "secondary"),
    [
        (".openclaw/agents/ops/sessions/x.jsonl", "session:ops:s1", False),
        ("s1-topic-7.jsonl", "session:main:s1:topic-7", False),
        ("s1-topic-7.jsonl.reset.2026-03-01T10-00-00.000Z", "session:main:s1:topic-7", True),
        ("s1.jsonl.deleted.1772355600", "session:main:s1", True),
        ("s1.jsonl.full.bak", "session:main:s1", True),
        ("renamed.txt", "session:main:s1", False),
        ("renamed.json", "session:main:s1", False),
        ("renamed.data", "session:main:s1", False),
    ],
)
def test_the_path_gives_agent_topic_and_standing_but_not_the_family(read, name, key, secondary):
    source = read(openclaw(["Hello", "Hi"]), name).source
    assert (source.session.key, source.secondary, source.message_count) == (key, secondary, 2)


def test_a_file_name_stands_in_for_an_id_only_where_it_is_dependable(read):
    headless = jsonl(entry(0, "user", "Hello"))
    assert read(headless, f"{ID}.jsonl").source.session.session == ID
    assert read(headless, "agents/ops/sessions/daily.jsonl").source.session.key == "session:ops:daily"
    assert read(headless, "daily.jsonl").source.session is None


def test_tool_traffic_is_counted_or_brought_in_and_reasoning_never_is(read):
    call = {"type": "toolCall", "name": "ls", "arguments": {"path": "é"}}
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Looking"}, call, {"type": "hologram"}]
    content = HEADER + jsonl(
        entry(0, "assistant", blocks),
        entry(1, "toolResult", [{"type": "text", "text": "a.txt"}, {"type": "image"}], message={"toolName": "ls"}),
        entry(2, "bashExecution", None, message={"command": "pwd", "output": "\x1b[31m/srv\x1b[0m"}),
        {"type": "compaction", "id": "e3", "parentId": "e2", "summary": "So far"},
        {"type": "session_info", "id": "e4", "parentId": "e3", "name": "File hunt"},
        {"type": "private words"},
    )
    parsed = read(content)
    assert parsed.said == ["Assistant: Looking"]
    left_out = {"reasoning": 1, "unknown_block": 1, "recap": 1, "unknown_record": 1}
    assert parsed.source.omitted == left_out | {"tool_call": 2, "tool_result": 2}
    assert parsed.source.grouping.session == "File hunt"
    parsed = read(content, include_tools=True)
    tools = ['Tool call (ls): {"path": "é"}', "Tool result (ls): a.txt", "Tool call (bash): pwd"]
    assert parsed.said == ["Assistant: Looking", *tools, "Tool result (bash): /srv"]
    assert (parsed.source.omitted, parsed.source.message_count) == (left_out | {"terminal_escape": 2}, 1)


@pytest.mark.parametrize(("parent", "kept"), [("e0", "ac"), ("gone", "abc"), ("e2", "abc"), (None, "abc")])
def test_the_live_branch_is_read_or_the_whole_file_if_the_chain_breaks(read, parent, kept):
    parsed = read(openclaw(["a", "b"]) + jsonl(entry(2, "assistant", "c", parentId=parent), {"type": "label", "id": 9}))
    assert "".join(said[-1] for said in parsed.said) == kept
    assert parsed.source.omitted.get("abandoned", 0) == 3 - len(kept)


def test_version_one_has_no_ids_and_times_in_milliseconds(read):
    def flat(seconds):
        return {"type": "message", "message": {"role": "user", "content": "yes", "timestamp": seconds * 1000}}

    source = read(HEADER + jsonl(flat(1772355600), flat(1772355600), flat(1772355605))).source
    assert source.text == "[2026-03-01T09:00:00Z] User: yes\n\n[2026-03-01T09:00:05Z] User: yes\n\n"


def test_a_mirror_is_kept_only_where_it_repeats_no_reply(read):
    mirror = {"model": "delivery-mirror"}
    more = jsonl(
        entry(2, "assistant", "Done, as asked.", message=mirror),
        entry(3, "assistant", "Reminder: tea", message={"provider": "clawdbot"}),
        entry(4, "assistant", "Reminder: tea"),
        entry(5, "user", "Again"),
        entry(6, "assistant", "Reminder: tea"),
    )
    parsed = read(openclaw(["Do it", "[[reply_to_current]] Done,\nas asked."]) + more)
    assert parsed.said[2:] == ["Assistant: Reminder: tea", "User: Again", "Assistant: Reminder: tea"]
    assert parsed.source.omitted == {"repeated": 2}


def test_envelopes_give_speakers_and_times_and_recalled_memory_stays_out(read):
    queued = (
        "<graphiti-context>\nAda likes tea\n</graphiti-context>\n\n"
        'Conversation info (untrusted metadata):\n```json\n{\n  "chat": 5\n}\n```\n\n'
        "[Queued messages while agent was busy]\n\n---\nQueued #1\n"
        "[Telegram Ada L (@ada) id:42 +2m 2026-02-28 08:15 UTC] First\n[message_id: 7]\n\n---\nQueued #2\n"
        "[Telegram Tea Club id:-100 topic:3 2026-02-28 08:16 UTC] Bo (43): Second\n[message_id: 8]"
    )
    sender = 'Sender (untrusted metadata):\n```json\n{"name": "Cy"}\n```\n\nIs this (untrusted) code safe?'
    source = read(HEADER + jsonl(entry(0, "user", queued), entry(1, "user", sender))).source
    assert source.text == (
        "[2026-02-28T08:15:00Z] Ada L: First\n\n[2026-02-28T08:16:00Z] Bo: Second\n\n"
        "[2026-03-01T09:01:00Z] Cy: Is this (untrusted) code safe?\n\n"
    )
    assert source.omitted == {"injected": 3}


def test_claude_code_credits_the_person_with_their_own_words_only(read):
    parsed = read(
        jsonl(
            {"type": "file-history-snapshot"},
            line(0, "user", "<command-name>/clear</command-name>\n<command-message>clear</command-message>"),
            line(1, "user", "<local-command-stdout>cut short"),
            line(2, "user", "<system-reminder>Be brief</system-reminder>\nWhat is <command-name> for?"),
            line(3, "user", [{"type": "tool_result", "content": "42"}], toolUseResult="42"),
            line(4, "user", [{"type": "text", "text": "[Request interrupted by user]"}]),
            line(5, "user", "Caveat", isMeta=True),
            line(6, "user", "So far", isCompactSummary=True),
            line(7, "assistant", "Overloaded", isApiErrorMessage=True),
            line(8, "assistant", "Searching", isSidechain=True),
            {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And the tests"}},
            {"type": "custom-title", "customTitle": "Mine"},
            {"type": "ai-title", "aiTitle": "Generated"},
        )
    )
    assert parsed.said == ["User: What is <command-name> for?", "User: And the tests"]
    assert parsed.source.omitted == {"injected": 6, "tool_result": 1, "recap": 1, "subagent": 1}
    assert parsed.source.grouping.session == "Mine"


def test_a_reply_over_several_lines_is_one_message_and_a_replayed_line_is_read_once(read):
    parts = [line(n, "assistant", text, message={"id": "m1"}) for n, text in enumerate(["One.", "Two."], 1)]
    parsed = read(claude_code(["Go"]) + jsonl(*parts, parts[0] | {"sessionId": "s2"}, line(3, "user", "Go")))
    assert parsed.said == ["User: Go", "Assistant: One.\n\nTwo.", "User: Go"]


def test_a_resumed_session_and_a_subagent_do_not_take_their_parent_s_identity(read):
    assert read(claude_code(["Go"], "parent"), f"{ID}.jsonl").source.session.session == ID
    parsed = read(jsonl(line(0, "user", "Search", isSidechain=True)), "s1/subagents/agent-a1.jsonl")
    assert (parsed.source.session.key, parsed.said) == ("session:claude-code:s1:agent-a1", ["Assistant: Search"])


def event(kind, **payload):
    return {"timestamp": at(9), "type": "event_msg", "payload": {"type": kind, **payload}}


def test_codex_reads_each_turn_once_and_tests_each_block_for_injection(read):
    parsed = read(
        codex([], "fork")
        + codex([], "parent")
        + jsonl(
            codex_item(0, "developer", "Rules"),
            codex_item(1, "user", "# AGENTS.md instructions", "Fix it", "<environment_context>x"),
            event("user_message", message="Fix it"),
            {"type": "compacted", "payload": {"message": "So far", "replacement_history": []}},
        )
    )
    assert (parsed.said, parsed.source.session.key) == (["User: Fix it"], "session:codex:fork")
    assert parsed.source.omitted == {"injected": 3, "repeated": 1, "recap": 1}


def test_codex_turns_that_were_rolled_back_are_withdrawn(read):
    parsed = read(codex(list("abcdef")) + jsonl(event("thread_rolled_back", num_turns=2), codex_item(7, "user", "g")))
    assert (parsed.said, parsed.source.omitted) == (["User: a", "Assistant: b", "User: g"], {"abandoned": 4})


def test_old_codex_files_have_no_envelopes(read):
    header = {"id": "old", "timestamp": at(0)}
    source = read(jsonl(header, {"record_type": "state"}, codex_item(0, "user", "Hello")["payload"])).source
    assert (source.text, source.session.key, source.reference_time) == ("User: Hello\n\n", "session:codex:old", START)


def linked(n, role, content, parent, **fields):
    return line(n, role, content, parentUuid=None if parent is None else f"u{parent}", **fields)


def system(n, parent, **fields):
    return {"type": "system", "uuid": f"u{n}", "parentUuid": parent and f"u{parent}"} | fields


OPENING = [linked(0, "user", "a", None), linked(1, "assistant", "b", 0)]
EDIT = [{"type": "tool_use", "id": "t", "name": "Write", "input": {"file_path": "/p/x.py"}}]
RESULT = [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]
COMMAND = "<command-name>/review</command-name>"


@pytest.mark.parametrize(
    ("more", "kept", "changes"),
    [
        ([(2, "user", "c", 1), (3, "assistant", EDIT, 2), (4, "user", RESULT, 3), (5, "user", "d", 1)], "abd", 0),
        ([(2, "assistant", EDIT, 1), (3, "user", RESULT, 2), (4, "user", "c", 2), (5, "assistant", "d", 1)], "abcd", 1),
        ([system(2, 1), (3, "user", "c", 2), (4, "assistant", "d", 3), (5, "user", "e", 1)], "abe", 0),
        ([(2, "user", "c", 1), (3, "user", "d", 1), (4, "assistant", "e", 2)], "abce", 0),
        ([(2, "user", COMMAND, 1), (3, "assistant", "c", 2), (4, "user", "d", 1)], "abd", 0),
        ([(2, "user", "c", 1), (3, "assistant", "d", 2), (4, "user", COMMAND, 1)], "abcd", 0),
        ([(2, "user", "c", None), (3, "assistant", "d", 2)], "cd", 0),
        (
            [
                (2, "user", "c", 1),
                system(3, None, subtype="compact_boundary", logicalParentUuid="u1"),
                (4, "user", "d", 3),
            ],
            "abcd",
            0,
        ),
    ],
    ids=["rewind", "tools", "past a note", "and back", "a command", "by no command", "the first", "compaction"],
)
def test_only_a_second_prompt_after_the_same_turn_is_a_rewind(read, more, kept, changes):
    parsed = read(jsonl(*OPENING, *(each if isinstance(each, dict) else linked(*each) for each in more)))
    assert "".join(said[-1] for said in parsed.said) == kept
    assert sum(span.kind == "change" for span in parsed.source.spans) == changes


def test_lines_that_all_lack_a_parent_are_no_rewinds(read):
    assert len(read(jsonl(*(linked(n, "user", f"m{n}", None) for n in range(3)))).said) == 3


def test_the_person_s_words_in_commands_answers_and_refusals_are_theirs(read):
    def result(n, content, **fields):
        return line(n, "user", [{"type": "tool_result", "content": content}], **fields)

    typed = (
        "<command-message>plan</command-message>\n<command-name>/plan</command-name>\n<command-args>{}</command-args>"
    )
    stated = {"questions": [], "answers": {"Colour?": ["Red", "Blue"]}, "annotations": {"Colour?": {"notes": "matt"}}}
    parsed = read(
        jsonl(
            line(0, "user", typed.format("paint <b>the</b>\nshed")),
            line(1, "user", typed.format("")),
            result(2, "Answered", toolUseResult=stated),
            result(3, 'User has answered your questions: "When?"="In "May"", "Who?"="Bo". You can now continue.'),
            result(4, "The user doesn't want to proceed with this tool use. To go on, the user said:\nuse a roller"),
            result(5, "The log has: the user said: hello"),
        )
    )
    assert parsed.said == [
        "User: /plan paint <b>the</b>\nshed",
        *("Assistant: Colour?", "User: Red, Blue, matt", "Assistant: When?", 'User: In "May"'),
        *("Assistant: Who?", "User: Bo", "User: use a roller"),
    ]


@pytest.mark.parametrize(
    ("block", "own"),
    [
        ("<recommended_plugins>\n- A\n</recommended_plugins>\n\n<skill>x</skill>\nSort it", "Sort it"),
        ("# AGENTS.md instructions for /p\n\n<INSTRUCTIONS>\nTabs\n</INSTRUCTIONS>\nSort it", "Sort it"),
        (
            "# Context from my IDE setup:\n\n## My request for Codex:\nold\n## My request for Codex:\nSort it\n",
            "Sort it",
        ),
        ("# Files mentioned by the user:\n\n## a.py: /p/a.py\n\n## My request:\nSort it", "Sort it"),
        ("# AGENTS.md is too long", "# AGENTS.md is too long"),
        ("<div>Why is this blank?</div>", "<div>Why is this blank?</div>"),
    ],
)
def test_codex_keeps_the_words_that_follow_injected_context(read, block, own):
    assert read(codex([block])).said == [f"User: {own}"]


def test_codex_keeps_answers_to_its_questions(read):
    call = {"type": "function_call", "name": "request_user_input", "call_id": "c"}
    call["arguments"] = json.dumps({"questions": [{"id": "q", "question": "Which?"}]})
    output = {"type": "function_call_output", "call_id": "c", "output": '{"answers": {"q": {"answers": ["Both"]}}}'}
    items = ({"type": "response_item", "payload": payload} for payload in (call, output))
    assert read(codex([]) + jsonl(*items)).said == ["Assistant: Which?", "User: Both"]


def test_openclaw_s_marked_context_stays_out_whatever_its_label(read):
    wrapped = (
        "[Sun 2026-03-01 09:00 UTC] Conversation info: ⟦openclaw:ctx⟧\n```json\n"
        '{"sender": {"id": "1", "name": "Zo\\u00eb"}}\n```\n\n'
        'Replied message: ⟦openclaw:ctx⟧\n```json\n{\n\n"sender": {"name": "Bo"}}\n```\n\n'
        "Chat history since last reply: ⟦openclaw:ctx⟧\n#1 Bo: earlier\n#2 Cy: too\n\n"
        "Context:\n<active_memory_plugin>\nrecalled\n</active_memory_plugin>\n\n"
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nwake up\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\n"
        "What does ⟦openclaw:ctx⟧ mean?\n\nContext:\nmine\n\nContext: ⟦openclaw:ctx⟧\nthe channel's\n\ntopic"
    )
    for text in (wrapped, wrapped.replace("\n", "\r\n")):
        assert read(openclaw([text])).said == ["Zoë: What does ⟦openclaw:ctx⟧ mean?\n\nContext:\nmine"]


def test_openclaw_s_leaf_rewinds_and_an_aside_does_not(read):
    leaf = {"type": "leaf", "id": "l", "parentId": "e3", "targetId": "e1"}
    parsed = read(openclaw(list("abcd")) + jsonl(leaf, entry(5, "assistant", "e", parentId="e0", appendMode="side")))
    assert [said[-1] for said in parsed.said] == ["a", "b", "e"]


GEMINI = {"sessionId": "g1", "projectHash": "0", "startTime": at(0)}


def said_to_gemini(n, content, **fields):
    return {"id": f"m{n}", "timestamp": at(n), "type": "gemini" if n % 2 else "user", "content": content} | fields


def test_gemini_gives_each_message_once_as_it_last_stood(read):
    call = {"id": "c", "name": "write_file", "args": {"file_path": "/p/a.py"}, "status": "success"}
    attached = [{"text": "Read @a.py"}, {"text": "\n--- Content from referenced files ---"}, {"text": "code"}]
    messages = [
        said_to_gemini(-2, [{"text": "<session_context>\nfiles"}]),
        said_to_gemini(0, attached),
        said_to_gemini(1, [{"text": "hm", "thought": True}, {"text": "Do"}, {"text": "ne"}], toolCalls=[call]),
        said_to_gemini(3, "Quota is low", type="warning"),
        said_to_gemini(6, "The whole template", displayContent=[{"text": "/ship now"}]),
    ]
    changes = [said_to_gemini(1, "Do"), *messages[2:4], said_to_gemini(4, "Undo"), said_to_gemini(5, "Undone")]
    log = read(jsonl(GEMINI, {"$set": {"messages": messages[:2]}}, *changes, {"$rewindTo": "m4"}, messages[4]))
    assert log.said == ["User: Read @a.py", "Assistant: Done", "User: /ship now"]
    assert (log.source.session.key, log.source.omitted["abandoned"]) == ("session:gemini-cli:g1", 2)
    assert [span.label for span in log.source.spans if span.kind == "change"] == ["/p/a.py"]
    assert read(json.dumps(GEMINI | {"messages": messages}, indent=2), "old.json").source.text == log.source.text


def test_what_gemini_drops_for_a_recap_was_still_said(read):
    a, b, c, d = (said_to_gemini(n, text) for n, text in enumerate("abcd"))
    recap = said_to_gemini(8, "<state_snapshot>So far</state_snapshot>")
    for changes in (
        [{"$set": {"messages": [recap, c | {"id": "new"}, d]}}, {"$set": {"messages": [recap, c, d]}}],
        [recap, {"$patch": {"removeIds": ["m0", "m1"], "orderIds": ["m8", "m2", "m3"]}}],
    ):
        assert [said[-1] for said in read(jsonl(GEMINI, a, b, c, d, *changes)).said] == list("abcd")
    assert read(jsonl(GEMINI, a, b, {"$set": {"messages": [c]}})).said == ["User: c"]
