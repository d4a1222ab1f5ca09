"""The keys are put together at run time, so that no scanner takes this file for a leak."""

import base64
import gzip
import json
import random
import string
import textwrap
import uuid

import pytest

from tests.documents import pdf, read, zipped
from tests.sessions import (
    chatgpt_conversation,
    claude_code,
    claude_code_line,
    codex,
    evidence_records,
    jsonl,
    openclaw,
    research_report,
)
from tests.traces import holders
from vysol_assets.attempt.parser import parse_file
from vysol_assets.parsing import redaction
from vysol_assets.settings.world import ParseSettings

_RANDOM = random.Random(1)
_PLAIN = string.ascii_letters + string.digits


def noise(length, letters=_PLAIN):
    return "".join(_RANDOM.choices(letters, k=length))


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def fence(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE " + "KEY-----"


KEY = "ghp" + "_" + noise(36)
MARKER = "[secret: github-token]"
BODY = "\n".join(textwrap.wrap(noise(1610, _PLAIN + "+/"), 64))
KEYS = [
    ("openai-key", "sk-" + "proj-" + noise(156, _PLAIN + "-_")),
    ("openai-key", "sk-" + noise(48)),
    ("anthropic-key", "sk-" + "ant-api03-" + noise(93, _PLAIN + "-_") + "AA"),
    ("anthropic-key", "sk-" + "ant-oat01-" + noise(40)),
    ("github-token", KEY),
    ("github-token", "github" + f"_pat_{noise(22)}_{noise(59)}"),
    ("aws-key", "AK" + "IA" + noise(16, string.ascii_uppercase)),
    ("google-key", "AI" + "za" + noise(35)),
    ("slack-token", "xox" + f"b-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}"),
    ("stripe-key", "sk" + "_live_" + noise(99)),
    ("huggingface-token", "hf" + "_" + noise(34)),
    ("jwt", ".".join([encoded({"alg": "HS256", "typ": "JWT"}), encoded({"sub": "ann"}), noise(43)])),
    ("private-key", f"{fence('BEGIN')}\n{BODY}\n{fence('END')}"),
    ("private-key", f"{fence('BEGIN', '')}\nProc-Type: 4,ENCRYPTED\n\n{BODY}\n{fence('END', '')}".replace("\n", "\\n")),
    ("private-key", f"{fence('BEGIN', 'OPENSSH ')}\n{BODY[:300]}"),
    ("gitlab-pat", "glpat" + "-" + noise(20)),
    ("groq-api-key", "gsk" + "_" + noise(52)),
]


@pytest.fixture
def parse(write):
    def sources(content, name="session.jsonl", **settings):
        path = write(name, json.dumps(content) if isinstance(content, list | dict) else content)
        return list(parse_file(path, path, ParseSettings(**settings), lambda _: None))

    return sources


@pytest.fixture
def said(parse):
    return lambda text: parse([{"role": "user", "content": text}], "a.json")[0].text[len("User: ") : -2]


def with_tool_result(output):
    return claude_code(["Hi."]) + jsonl(claude_code_line(1, "user", [{"type": "tool_result", "content": output}]))


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
def test_a_key_becomes_a_marker_of_its_kind_wherever_it_stands(said, kind, key):
    for place in ("Use {} now", "It is {}.", "(or {}), no?", "鍵は{}です", 'KEY="{}"', "one\\n{}\\n"):
        assert said(place.format(key)) == place.format(f"[secret: {kind}]")


@pytest.mark.parametrize(
    ("place", "kind", "secret"),
    [
        ("postgres://app:{}@db:5432/shop", "url-password", "hunter2"),
        ("redis://:{}@cache, or ann@example.com", "url-password", "p/w@ß#rd"),
        ("Authorization: Bearer {}.", "bearer-token", noise(30) + "7"),
        ("aws_secret_access_key = {}", "aws-key", noise(39) + "Q"),
        ('"SecretAccessKey": "{}"', "aws-key", noise(39) + "Q"),
        ("SHOP_API_KEY={}", "environment-secret", noise(32, "0123456789abcdef")),
        ("https://example.com/?next=a%3D{}&b", "github-token", KEY),
        ("The tail: {}", "private-key", f"{BODY[-400:]}\n{fence('END')}"),
    ],
    ids=lambda value: value[:12],
)
def test_what_stands_around_a_secret_stays(said, place, kind, secret):
    assert said(place.format(secret)) == place.format(f"[secret: {kind}]")


def test_hashes_ids_and_placeholders_stay(parse):
    digest, name = noise(64, "0123456789abcdef"), uuid.UUID(int=_RANDOM.getrandbits(128))
    text = f"""commit {digest[:40]}, sha256 {digest}, heroku_app = {name}, ibm/db.pyi,sha256={noise(43)},250
        toolu_{noise(24)} task-{noise(30)} hf_hub_download sk-learn-compatible-estimators-list
        http://localhost:3000/@ann https://ann@example.com ssh://git@example.com:22/a docker://img:v1@sha256:{digest}
        postgres://app:${{PASSWORD}}@db Bearer YOUR_ACCESS_TOKEN_HERE, the bearer misunderstandings
        It opens with {fence("BEGIN")} and, many lines of letters and digits later, closes with {fence("END")}"""
    (source,) = parse(claude_code([text]))
    assert text in source.text
    assert not source.file_has_secrets and "secret" not in source.omitted


TURNS = ["Hello.", f"Use {KEY} here.", "Thanks."]
FAMILIES = {
    "claude-code.jsonl": claude_code(TURNS),
    "openclaw.jsonl": openclaw(TURNS),
    "codex.jsonl": codex(TURNS),
    "conversations.json": [chatgpt_conversation(TURNS)],
    "all_evidence.json": evidence_records(TURNS, stride=1, overlap=0),
    "Topic/tool_analyzer.txt": research_report("tool_analyzer", "2026-03-01T10:00:00", " ".join(TURNS)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_transcript_reads_as_if_the_marker_had_been_written(parse, name):
    content = FAMILIES[name] if isinstance(FAMILIES[name], str) else json.dumps(FAMILIES[name])
    (source,), (expected,) = parse(content, name), parse(content.replace(KEY, MARKER), name)
    assert (source.text, source.spans) == (expected.text, expected.spans)
    assert (source.omitted["secret"], source.file_has_secrets, expected.file_has_secrets) == (1, True, False)
    (kept,) = parse(content, name, redact_secrets="none")
    assert KEY in kept.text and not kept.file_has_secrets


def test_titles_speakers_and_tool_traffic_lose_their_secrets_too(parse):
    (titled,) = parse([chatgpt_conversation(["Hi."], title=f"About {KEY}")], "conversations.json")
    assert (titled.grouping.session, titled.omitted["secret"]) == (f"About {MARKER}", 1)
    (named,) = parse([{"role": "user", "name": KEY, "content": "Hi."}], "a.json")
    assert (named.text, named.spans[0].label) == (f"{MARKER}: Hi.\n\n", MARKER)
    assert parse(with_tool_result(f"TOKEN={KEY}"), include_tools=True)[0].text.endswith(f"TOKEN={MARKER}\n\n")


def test_a_key_that_is_cut_in_two_takes_no_message_with_it(parse):
    halves = [f"{fence('BEGIN')}\n{BODY[:640]}", "Go on.", f"{BODY[650:]}\n{fence('END')}"]
    (source,) = parse([{"role": "user", "content": text} for text in halves], "a.json")
    assert [source.text[span.start : span.end].split() for span in source.spans][1] == ["User:", "Go", "on."]
    assert not any(line in source.text for line in BODY.split()[:-1])


EXPORT = json.dumps([chatgpt_conversation(["Hi."])])
HIDDEN = {
    "tool.jsonl": with_tool_result(f"one\n{KEY}"),
    "nested.jsonl": with_tool_result(json.dumps({"out": f"“{KEYS[-1][1]}”\n"})),
    "coloured.jsonl": with_tool_result(f"{KEY[:4]}\x1b[0m{KEY[4:]}"),
    "escaped.jsonl": with_tool_result(KEY).replace("ghp_", "\\u0067hp\\u005f"),
    "slashes.jsonl": with_tool_result("mysql://app:hunter2@db").replace("/", "\\/"),
    "wide.jsonl": with_tool_result(KEY).encode("utf-16"),
    "torn.jsonl": claude_code(["Hi."]) + f'{{"type": "user", "message": "{KEY}',
    "member.zip": zipped({"conversations.json": EXPORT, "user.json": KEY}),
    "packed.zip": zipped({"conversations.json": EXPORT, "upload.gz": gzip.compress(b"anything")}),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_secret_in_what_is_left_out_marks_the_file(parse, name):
    (source,) = parse(HIDDEN[name], name)
    assert source.file_has_secrets and "secret" not in source.omitted


def test_a_file_is_searched_across_its_blocks_and_a_clean_archive_is_not_marked(parse, monkeypatch):
    monkeypatch.setattr(redaction, "_BLOCK", 100)
    assert parse(with_tool_result(dict(KEYS)["jwt"]))[0].file_has_secrets
    assert not parse(zipped({"conversations.json": EXPORT, "user.json": "{}"}), "a.zip")[0].file_has_secrets


def test_documents_keep_their_secrets_unless_the_world_says_otherwise(write):
    path = write("a.md", f"# Keys\n\n{KEY}\n")
    assert (read(path).text, read(path).file_has_secrets) == (f"# Keys\n\n{KEY}\n", False)
    source = read(path, redact_secrets="all")
    assert (source.text, source.file_has_secrets) == (f"# Keys\n\n{MARKER}\n", True)


def test_pages_and_headings_keep_their_places(write):
    def document(secret):
        body = [(72, 660 - 14 * n, f"Line {n} of the body, which is long enough to set the size.") for n in range(6)]
        pages = [[(72, 700, f"Key {secret}", 18), *body], [(72, 700, "Second", 18), (72, 660, f"Again {secret} here.")]]
        return read(write("a.pdf", pdf(*pages)), redact_secrets="all")

    source, expected = document(KEY), document(MARKER)
    assert {span.kind for span in source.spans} == {"page", "heading"}
    assert (source.text, source.spans) == (expected.text, expected.spans)


def test_a_key_reaches_no_file_no_server_and_no_result(vysol, home, write, server, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", "bag-of-words")
    spoken = write("a.jsonl", claude_code([f"Anna gave Boris the token {KEY}."], "spoken"))
    printed = write("b.jsonl", with_tool_result(f"TOKEN={KEY}"))
    finished = vysol("ingest", spoken, printed, "--summaries")
    assert "secret" in finished.out + finished.err
    assert MARKER in vysol("search", "token", "--json").rows[0]["text"]
    sent = json.dumps([[call.body for call in server.calls], server.embedded])
    assert MARKER in sent and KEY[4:] not in sent
    assert holders(home, KEY[4:]) == []
    assert KEY[4:] not in vysol("search", KEY, "--json").out
    assert vysol("verify", "--json").row["ok"]
