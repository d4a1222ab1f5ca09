import io
import json
import random

import pytest

from tests import sessions
from vysol_assets.errors import VysolError
from vysol_assets.settings.world import ParseSettings, SplitterChoice
from vysol_assets.splitting import split_source
from vysol_assets.transcripts import records

PIECES = ["word ", "\n\n", "日本", "😀", "\ud83d", "\u2028", '"', "\\", "]}", "User: ", "\0", "x" * 90]
ODD_VALUES = [None, True, -1, 1e300, "", "x\ud800\0", [], [None], [[1]], {}, {"type": []}, [{"type": "text"}]]


def random_texts(rng, count):
    return ["." + "".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(count)]


def streamed_replies(texts):
    """Three lines in a row share a reply's id."""
    roles = ("assistant" if n % 4 else "user" for n in range(len(texts)))
    lines = enumerate(zip(roles, texts, strict=True))
    return sessions.jsonl(*(sessions.claude_code_line(n, r, t, message={"id": n // 4}) for n, (r, t) in lines))


def untimed_at_first(texts):
    turns = ({"role": "user", "content": t, "timestamp": n > 5 and sessions.at(n)} for n, t in enumerate(texts))
    return sessions.jsonl(*turns)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("build", [sessions.openclaw, sessions.codex, streamed_replies, untimed_at_first])
def test_appending_any_bytes_changes_at_most_the_last_chunk(read, build, seed):
    rng = random.Random(seed)
    whole = build(random_texts(rng, 30)).encode()
    settings = SplitterChoice(chunk_size=rng.randrange(60, 600)).with_defaults()
    before = []
    for cut in [*sorted(rng.sample(range(len(whole)), 25)), len(whole)]:
        found = read(whole[:cut]).sources
        chunks = split_source(found[0], settings, "key").chunks if found else []
        assert chunks[: max(len(before) - 1, 0)] == before[:-1]
        if found:
            assert "".join(chunk.text for chunk in chunks) == found[0].text
            assert {chunk.end for chunk in chunks} <= {span.end for span in found[0].spans}
        before = chunks
    assert len(before) > 2


@pytest.mark.parametrize("seed", range(40))
def test_streaming_gives_what_parsing_the_whole_gives(monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(records, "_BLOCK", rng.randrange(8, 60))
    items = [{"text": text, "more": rng.sample(ODD_VALUES, 3)} for text in random_texts(rng, 8)] + [-1234.5e67]
    written = json.dumps(rng.choice([items, {"n": 123456, "conversations": items}]), indent=rng.choice([None, 1]))
    assert list(records.Records(io.BytesIO(written.encode()), True, ParseSettings())) == items


def samples():
    def lines(content):
        return [json.loads(line) for line in content.splitlines()]

    said = ["One", "Two", "Three"]
    calls = [{"function": {"name": "f", "arguments": "{}"}}]
    tool = {"id": "p", "type": "tool", "tool": "question", "state": {"status": "error", "input": {"questions": [{}]}}}
    return [
        *(lines(build(said)) for build in (sessions.openclaw, sessions.claude_code, sessions.codex)),
        [sessions.chatgpt_conversation(said)],
        sessions.evidence_records(said, stride=1),
        [{"uuid": "c", "chat_messages": [{"uuid": t, "sender": "human", "content": [{"text": t}]} for t in said]}],
        [{"messages": [{"role": "assistant", "content": t, "tool_calls": calls} for t in said]}],
        [{"conversations": [{"from": "gpt", "value": t} for t in said]}],
        [{"name": "Ada", "mes": t, "send_date": 1, "swipes": [t], "is_system": True, "extra": {}} for t in said],
        [
            {
                "sessionId": "s",
                "projectHash": "0",
                "messages": [{"id": "a", "type": "user", "content": [{"text": "x"}]}],
            },
            *(
                {"id": t, "type": "gemini", "content": t, "toolCalls": [{"status": "error", "result": [{}]}]}
                for t in said
            ),
            *({"$patch": {"id": "a", "content": "y", "removeIds": ["One"], "orderIds": ["a"]}}, {"$rewindTo": "Three"}),
        ],
        [
            {
                "info": {"id": "s", "time": {}, "revert": {"messageID": "Three", "partID": "p"}},
                "messages": [
                    {"info": {"id": t, "role": "user"}, "parts": [{"type": "text", "text": t}, tool]} for t in said
                ],
            }
        ],
        [
            {"type": "message", "ts": "1", "user": "U", "text": t, "attachments": [{"fields": [{}], "blocks": [{}]}]}
            for t in said
        ],
        [
            {
                "chats": {
                    "list": [
                        {
                            "id": 1,
                            "messages": [
                                {"type": "message", "text": [t, {"text": t}], "poll": {"answers": [{}]}} for t in said
                            ],
                        }
                    ]
                }
            }
        ],
    ]


def mutated(value, rng):
    if rng.random() < 0.06:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items() if rng.random() > 0.03}
    return [mutated(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("sample", samples())
def test_a_field_of_the_wrong_type_never_fails_a_reader(read, sample):
    rng = random.Random(1)
    for _ in range(60):
        try:
            parsed = read([mutated(line, rng) for line in sample], include_tools=True)
        except VysolError as error:
            assert error.code == "unknown_transcript"
        else:
            assert parsed.sources or parsed.notices
