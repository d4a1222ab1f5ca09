"""OpenClaw's and OpenCode's databases, and OpenCode's other stores."""

import json
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

from tests.pipeline import commit, stage, texts
from tests.sessions import jsonl, openclaw, openclaw_database
from vysol_assets.errors import VysolError
from vysol_assets.transcripts import databases

CREDENTIAL = b"kept-beside-the-sessions"


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


def test_a_live_store_is_read_with_its_log_and_no_other_table_is_kept(catalog, write, tmp_path):
    old = write("agents/ops/session-sqlite-import-archive/s1.jsonl.imported-1", openclaw(["a"]))
    write("agents/ops/agent/models.json", '{"providers": {}}')
    with closing(openclaw_database(old.parents[1] / "agent/openclaw-agent.sqlite", s1="ab", s2="c")) as db:
        db.execute("INSERT INTO auth_profile_store VALUES (?)", [CREDENTIAL])
        key = stage(catalog, tmp_path / "files")

        def holding(words):
            return [path for path in catalog.home.root.rglob("*") if path.is_file() and words in path.read_bytes()]

        assert holding(b"parentId") and not holding(CREDENTIAL)
        commit(catalog, key)
    assert [text.count("\n\n") for text in texts(catalog).values()] == [2, 1]
    assert not holding(b"parentId") and not holding(CREDENTIAL)


def test_a_dump_is_of_one_moment(tmp_path):
    with closing(openclaw_database(tmp_path / "a.db", s1="a", s2="b")) as db:
        blocks = databases.dump(tmp_path / "a.db")
        next(blocks)
        db.execute("DELETE FROM transcript_events")
        assert b'"text": "b"' in b"".join(blocks)


def test_compressed_archived_and_damaged_rows_of_an_idle_store(tmp_path, parse):
    cold = [{"kind": "header", "sessionId": "s3", "generation": "g"}, {"kind": "fts", "row": {"text": "z"}}]
    cold += [{"kind": "event", "row": {"event_json": line}} for line in openclaw("z", "s3").splitlines()]
    with closing(openclaw_database(path := tmp_path / "store/a #1?.sqlite", s1="abc")) as db:
        (line,) = db.execute("SELECT event_json FROM transcript_events WHERE seq = 1").fetchone()
        db.execute("UPDATE transcript_events SET event_json = NULL, event_zstd = ? WHERE seq = 1", [zstd(line)])
        db.execute("INSERT INTO transcript_events VALUES ('s1', 8, NULL, NULL), ('s1', 9, '{', NULL)")
        db.execute("INSERT INTO session_windows VALUES ('s1', 'agent:ops:telegram:group:-1:topic:7', 'Tea')")
        for table, session, content in (("archives", "s2", openclaw("y", "s2")), ("cold_archives", "s3", jsonl(*cold))):
            db.execute(f"CREATE TABLE session_transcript_{table} (session_id, archive_blob)")
            db.execute(f"INSERT INTO session_transcript_{table} VALUES (?, ?)", [session, zstd(content)])
    live, deleted, thawed = parse(path).sources
    assert (live.session.key, live.grouping.session, live.message_count) == ("session:ops:s1:topic-7", "Tea", 3)
    assert (live.omitted, thawed.omitted) == ({"unknown_record": 1}, {"bad_line": 1})
    assert [(source.text[-3], source.secondary) for source in (deleted, thawed)] == [("y", True), ("z", True)]
    assert list(path.parent.iterdir()) == [path]


def test_another_database_is_refused_unless_it_is_a_tool_s(write, parse):
    paths = [write(name, b"") for name in ("mine/notes.db", ".codex/state_5.sqlite")]
    for path in paths:
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE notes (body)")
    assert parse(paths[1]).sources == []
    for path, code in ((paths[0], "unsupported_type"), (write("cut.db", paths[0].read_bytes()[:200]), "damaged_file")):
        with pytest.raises(VysolError, match=code):
            parse(path)


def test_opencode_reads_alike_from_its_export_its_database_and_its_older_files(catalog, write, parse, read, tmp_path):
    edit = {
        "type": "tool",
        "tool": "edit",
        "callID": "c",
        "state": {"status": "completed", "input": {"filePath": "a.py"}},
    }
    asked = {"status": "completed", "input": {"questions": [{"question": "Sure?"}]}, "metadata": {"answers": [["Yes"]]}}
    turns = [
        ({"role": "user"}, [{"type": "text", "text": "Fix"}, {"type": "text", "text": "Read a.py", "synthetic": True}]),
        ({"role": "assistant"}, [{"type": "reasoning", "text": "hm"}, {"type": "text", "text": "Done"}, edit]),
        ({"role": "assistant"}, [{"type": "step-start"}, {"type": "tool", "tool": "question", "state": asked}]),
        ({"role": "assistant", "summary": True}, [{"type": "text", "text": "So far"}]),
        ({"role": "user"}, [{"type": "text", "text": "Undo"}]),
        ({"role": "assistant"}, [{"type": "text", "text": "Undone"}]),
    ]
    about = {"id": "ses_1", "title": "Fixes", "directory": "/p", "time": {}, "revert": {"messageID": "msg_4"}}
    messages = []
    write("storage/session/global/ses_1.json", json.dumps(about))
    write("storage/project/global.json", '{"id": "global"}')
    with closing(sqlite3.connect(tmp_path / "opencode.db", autocommit=True)) as db:
        db.executescript(
            """CREATE TABLE session (id, title, directory, revert, time_created);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data)"""
        )
        db.execute("INSERT INTO session VALUES ('ses_1', 'Fixes', '/p', ?, NULL)", [json.dumps(about["revert"])])
        for n, (info, parts) in reversed(list(enumerate(turns))):
            info |= {"time": {"created": 1772355600000 + n}}
            messages.insert(0, {"info": info | {"id": f"msg_{n}"}, "parts": parts})
            write(f"storage/message/ses_1/msg_{n}.json", json.dumps(messages[0]["info"]))
            db.execute("INSERT INTO message VALUES (?, 'ses_1', ?, ?)", [f"msg_{n}", n, json.dumps(info)])
            for m, part in enumerate(parts):
                write(f"storage/part/msg_{n}/prt_{m}.json", json.dumps(part))
                db.execute(
                    "INSERT INTO part VALUES (?, ?, 'ses_1', ?)", [f"{n}{m}", f"msg_{n}", json.dumps(part, indent=1)]
                )
    commit(catalog, stage(catalog, tmp_path / "files"))
    exported, stored = read({"info": about, "messages": messages}), parse(tmp_path / "opencode.db").source
    assert exported.said == ["User: Fix", "Assistant: Done", "Assistant: Sure?", "User: Yes"]
    assert [span.label for span in stored.spans if span.start == span.end] == ["/p", "/p/a.py"]
    assert (stored.session.key, stored.grouping.session, stored.omitted["undone"]) == (
        "session:opencode:ses_1",
        "Fixes",
        2,
    )
    assert [exported.source.text] == [stored.text] == list(texts(catalog).values())


def test_a_journal_of_one_s_own_is_no_database_s(write, read):
    write("dream", "Flying.")
    assert read("Falling.", "dream-journal").source.text == "Falling."
