"""What holds for every family: lines, encodings, limits and archives."""

import io
import json
import tracemalloc
import zipfile

import pytest

from tests.corpus import CORPUS, needs_corpus
from tests.sessions import chatgpt_conversation, claude_code, codex, jsonl, openclaw, openclaw_entry, turns
from vysol_assets.attempt.parser import parse_file
from vysol_assets.errors import VysolError
from vysol_assets.settings.world import ParseSettings


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, str) else json.dumps(value))
    return buffer.getvalue()


def unescaped(content):
    return "".join(json.dumps(json.loads(line), ensure_ascii=False) + "\n" for line in content.splitlines())


def test_a_last_line_is_read_once_it_is_whole_and_needs_no_newline(read):
    whole = unescaped(claude_code(["One", "Twö"])).encode().rstrip()
    for cut in range(whole.index(b"\n") + 2, len(whole)):
        parsed = read(whole[:cut])
        assert (parsed.said, parsed.source.omitted) == (["User: One"], {"unfinished_line": 1})
    assert read(whole).said == ["User: One", "Assistant: Twö"]


@pytest.mark.parametrize("name", ["s.jsonl", "s.json"])
def test_bad_lines_are_reported_by_number_and_the_rest_is_read(read, name):
    first, second = claude_code(["One", "Two"]).splitlines()
    parsed = read(f'secret words\n\n{first}\n{{"type": "user\n\0\0{second}\n', name)
    assert parsed.said == ["User: One", "Assistant: Two"]
    assert parsed.notices == ["Not valid JSON, and skipped: lines 1, 4."]


def test_one_object_with_an_item_on_each_line_is_not_taken_for_json_lines(read):
    content = '{"messages": [\n{"role": "user", "content": "a"},\n{"role": "user", "content": "b"}\n]}'
    parsed = read(content, "a.json")
    assert (parsed.said, parsed.notices) == (["User: a", "User: b"], [])


def test_unicode_line_separators_stay_inside_their_message(read):
    assert read(unescaped(openclaw(["a\u2028b\u2029c\x85d\u2028"]))).said == ["User: a\u2028b\u2029c\x85d\u2028"]


@pytest.mark.parametrize("build", [openclaw, lambda texts: json.dumps([chatgpt_conversation(texts)])])
def test_lone_surrogates_nul_and_payloads_are_replaced_and_counted(read, build):
    parsed = read(build(["a\ud83d b\ude00 c\0 😀 ![x](data:image/png;base64,AAAAAAAA)"]))
    assert parsed.said == ["User: a\ufffd b\ufffd c\ufffd 😀 ![x](data:image/png;base64,[omitted])"]
    assert parsed.source.omitted == {"lone_surrogate": 2, "nul": 1, "data_uri": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", "\n\n", ""])
def test_marks_and_line_ends_change_nothing(read, encoding, newline):
    content = unescaped(openclaw(["Zoë", "日本"]))
    assert read(content.replace("\n", newline).encode(encoding)) == read(content)


def test_a_legacy_encoding_is_refused_until_it_is_named(read):
    content = unescaped(openclaw(["Zoë"]))
    document = '[\n{"role": "user",\n"content": "Zoë"}]'
    for name, text, line in (("a.jsonl", content, 2), ("a.json", document, 3)):
        with pytest.raises(VysolError, match="wrong_encoding") as refused:
            read(text.encode("cp1252"), name)
        assert refused.value.detail == f"Line {line} is not valid utf-8"
    assert read(content.encode("cp1252"), encoding="cp1252") == read(content, encoding="cp1252") == read(content)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        "{",
        '{"type": "sess',
        openclaw([]),
        codex([]),
        jsonl({"type": "summary", "summary": "Earlier"}),
        jsonl({"user_name": "a", "character_name": "b"}),
        openclaw([]) + jsonl(openclaw_entry(0, "toolResult", "out")),
    ],
)
def test_a_session_in_which_nothing_is_said_yet_gives_a_notice_and_no_source(read, content):
    parsed = read(content)
    assert parsed.sources == []
    assert "empty so far" in parsed.notices[0]


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.json", "", "empty_file"),
        ("a.json", '{"name": "secret", "role": "admin"}', "unknown_transcript"),
        ("a.jsonl", '{"secret": 1}\n', "unknown_transcript"),
        ("a.jsonl", "secret\nwords\n", "damaged_file"),
        ("a.json", json.dumps([chatgpt_conversation(["secret"])] * 2)[:-40], "damaged_file"),
        ("a.json", json.dumps([chatgpt_conversation(["secret"])])[:-1], "damaged_file"),
        ("a.json", "[" * 100_000, "nesting_too_deep"),
        ("a.jsonl", '{"a":' * 201 + "1" + "}" * 201, "nesting_too_deep"),
        ("a.zip", zipped({"package.json": {"secret": 1}}), "unknown_transcript"),
        ("a.zip", zipped({"a.bin": "secret"}), "unsupported_type"),
        ("a.zip", zipped({"conversations.json": [chatgpt_conversation(["secret"])]})[:-30], "damaged_file"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_is_no_transcript_is_refused_by_its_cause(read, name, content, code):
    with pytest.raises(VysolError) as caught:
        read(content, name)
    assert caught.value.code == code
    assert "secret" not in caught.value.explain()


def test_nesting_is_allowed_up_to_the_limit(read):
    def nested(levels):
        return f'[{{"role": "user", "content": "{"[" * 300}", "x": {"[" * (levels - 2)}{"]" * (levels - 2)}}}]'

    assert read(nested(200), "a.json").source.message_count == 1
    with pytest.raises(VysolError, match="nesting_too_deep"):
        read(nested(201), "a.json")
    parsed = read(openclaw(["Hi"]) + "[" * 300 + "]" * 300)
    assert (parsed.said, parsed.source.omitted) == (["User: Hi"], {"deep_line": 1})


@pytest.mark.parametrize("limit", ["max_export_bytes", "max_unpacked_bytes", "max_document_bytes"])
def test_an_archive_is_held_to_what_it_unpacks_to(read, limit):
    with pytest.raises(VysolError, match="file_too_large") as caught:
        read(zipped({"conversations.json": [chatgpt_conversation(["a" * 50_000])]}), "a.zip", **{limit: 10_000})
    assert limit in caught.value.detail


def test_an_export_may_be_larger_than_a_document(read):
    assert read(openclaw(turns(100)), max_document_bytes=1000).source.message_count == 100


def test_a_document_that_opens_with_an_example_stays_a_document(read):
    content = '{"role": "user", "content": "Hi"}\n\nThat is how a message looks.\n'
    assert read(content, "notes.md").source.text == content


def test_a_zipped_export_in_numbered_files_is_read_in_order_and_its_empty_conversation_reported(read):
    members = {
        "export/conversations-001.json": [chatgpt_conversation(["c"], "third")],
        "export/conversations-000.json": [{"id": "first", "title": "x"}, chatgpt_conversation(["b"], "second")],
        "export/user.json": {"id": "me"},
        "__MACOSX/export/._conversations-000.json": "\0\5",
    }
    parsed = read(zipped(members), "export.zip")
    assert [source.session.session for source in parsed.sources] == ["second", "third"]
    assert parsed.notices == ["Empty, and skipped: conversation 1."]


def test_a_zipped_folder_of_sessions_is_read_as_the_folder_is(read):
    members = {"agents/ops/sessions/s1-topic-2.jsonl": openclaw(["Hi"]), "agents/ops/sessions/sessions.json": {}}
    assert read(zipped(members), "backup.zip").source.session.key == "session:ops:s1:topic-2"


@pytest.mark.parametrize("form", ["array", "wrapper", "zip"])
def test_an_export_is_never_in_memory_whole(write, form):
    conversations = [chatgpt_conversation(["word " * 20_000], f"s{n}") for n in range(300)]
    content = json.dumps({"conversations": conversations} if form == "wrapper" else conversations)
    path = write("a.zip", zipped({"conversations.json": content})) if form == "zip" else write("a.json", content)
    tracemalloc.start()
    try:
        count = sum(1 for _ in parse_file(path, path, ParseSettings(), print))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 300
    assert peak < len(content) / 3


@needs_corpus
@pytest.mark.parametrize(
    ("name", "sources", "messages", "kept", "left_out"),
    [
        ("chatgpt/conversations-branched.json", 1, 6, "User: tell me a joke", "so cool bro"),
        ("claude-ai/conversations-array.json", 1, 10, "\n\nAssistant: Here's how...", "conv-1"),
        ("claude-code/representative.jsonl", 1, 7, "def my_decorator(func):\n    def", "tool_use"),
        ("claude-code/sample-session.jsonl", 1, 4, "User: Now add a goodbye", "File written"),
        ("claude-code/truncated-last-line.jsonl", 1, 2, "Assistant: Hi there", "more"),
        ("codex/tool-calls.jsonl", 1, 2, "User: create one focused commit", "environment_context"),
        ("openai-messages/array-of-conversations.json", 3, 2, "glass shattering", "mp3"),
        ("openai-messages/tool-calls-object.json", 1, 2, "13:46:41Z] User: Check the current", "pwd"),
        ("openclaw/mirror-and-broken-line.jsonl", 1, 3, "could not find the photo", "stale output"),
        ("openclaw/tool-calls.jsonl", 1, 2, "contains README.md", "directory listing"),
        ("sharegpt/fastchat-dummy.json", 500, 4, "User: Who are you?", "identity_0"),
    ],
)
def test_outside_samples(parse, name, sources, messages, kept, left_out):
    found = parse(CORPUS / "transcripts" / name).sources
    assert (len(found), sum(span.kind == "message" for span in found[0].spans)) == (sources, messages)
    assert kept in found[0].text
    assert left_out not in found[0].text
