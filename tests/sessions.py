"""Builders of session files. Turns alternate between user and assistant, a minute apart.

The file for more turns begins with the file for fewer, so the difference can be appended.
"""

import json
import sqlite3
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 1, 9, 0, tzinfo=UTC)
RULE = "=" * 80
WORKERS = ("academic_researcher", "industry_intelligence", "tool_analyzer", "critical_analysis")


def at(minute):
    return f"{START + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%SZ}"


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def turns(count, size=80):
    """Different texts of about `size` characters."""
    return [f"Turn {n} is about " + f"topic{n} " * (size // 8) + "and ends." for n in range(count)]


def _numbered(texts):
    return [(n, "assistant" if n % 2 else "user", text) for n, text in enumerate(texts)]


def openclaw_entry(n, role, content, **fields):
    parent = f"e{n - 1}" if n else None
    message = {"role": role, "content": content, **fields.pop("message", {})}
    return {"type": "message", "id": f"e{n}", "parentId": parent, "timestamp": at(n), "message": message} | fields


def openclaw(texts, session="s1"):
    """Its keys are `session:main:<session>:c<n>`, unless it lies in `agents/<agent>/sessions/`."""
    header = {"type": "session", "version": 3, "id": session, "timestamp": at(0), "cwd": "/project"}
    return jsonl(header, *(openclaw_entry(n, role, [{"type": "text", "text": t}]) for n, role, t in _numbered(texts)))


def openclaw_database(path, **sessions):
    """Writes the texts of each session, and returns the connection. While that is open, they are only in its log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, autocommit=True)
    db.executescript(
        """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
        CREATE TABLE IF NOT EXISTS auth_profile_store (store_json);
        CREATE TABLE IF NOT EXISTS session_windows (session_id, session_key, display_name);
        CREATE TABLE IF NOT EXISTS transcript_events (
            session_id, seq, event_json, event_zstd, UNIQUE (session_id, seq)
        )"""
    )
    for session, texts in sessions.items():
        rows = [(session, *row) for row in enumerate(openclaw(texts, session).splitlines())]
        db.executemany("INSERT OR IGNORE INTO transcript_events VALUES (?, ?, ?, NULL)", reversed(rows))
    return db


def claude_code_line(n, role, content, session="s1", **fields):
    message = {"role": role, "content": content, **fields.pop("message", {})}
    return {"type": role, "uuid": f"u{n}", "sessionId": session, "timestamp": at(n), "message": message} | fields


def claude_code(texts, session="s1"):
    """Its keys are `session:claude-code:<session>:c<n>`."""
    return jsonl(*(claude_code_line(*turn, session) for turn in _numbered(texts)))


def codex_item(n, role, *texts):
    kind = "output_text" if role == "assistant" else "input_text"
    payload = {"type": "message", "role": role, "content": [{"type": kind, "text": text} for text in texts]}
    return {"timestamp": at(n), "type": "response_item", "payload": payload}


def codex(texts, session="s1"):
    header = {"timestamp": at(0), "type": "session_meta", "payload": {"id": session, "timestamp": at(0)}}
    return jsonl(header, *(codex_item(*turn) for turn in _numbered(texts)))


def chatgpt_node(n, role, *parts, **fields):
    content = {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": START.timestamp() + 60 * n, "content": content}
    return {"parent": fields.pop("parent", f"n{n - 1}" if n else "root"), "message": message | fields}


def chatgpt_conversation(texts, session="s1", title="A chat"):
    """One item of an export's array."""
    mapping = {"root": {"parent": None, "message": None}} | {f"n{t[0]}": chatgpt_node(*t) for t in _numbered(texts)}
    current = list(mapping)[-1]
    return {
        "id": session,
        "title": title,
        "create_time": START.timestamp(),
        "current_node": current,
        "mapping": mapping,
    }


def evidence_records(texts, session="s1", agent="main", stride=3, overlap=1):
    """The items of an evidence export of `openclaw(texts, session)`."""
    events = [f"[{at(n)}] {role} (unknown) id=e{n}: {text}" for n, role, text in _numbered(texts)]
    return [
        {
            "source_key": f"session:{agent}:{session}",
            "chunk_key": f"session:{agent}:{session}:c{index}",
            "content": "\n\n".join(events[first : first + stride + overlap]) + "\n",
            "timestamp_range": {"start": at(first)},
            "message_ids": [f"e{n}" for n in range(len(events))[first : first + stride + overlap]],
        }
        for index, first in enumerate(range(0, len(events), stride))
    ]


def research_report(worker, time, text):
    return f"Worker: {worker}\nTimestamp: {time}\nBatch ID: batch_1\n{RULE}\n\n{text}"


def research_cycle(context, session="Vector_Stores"):
    """Writes a helldiver session and returns its folder: four initial reports on 1 March 2026, then a refinement and
    four deep reports on 2 March, with the drafts and state that lie beside them."""
    folder = context / session
    for phase, episode, day in (("initial", session, 1), ("deep", "Index_Tuning", 2)):
        (folder / episode).mkdir(parents=True)
        for minute, worker in enumerate(WORKERS):
            text = f"# Findings\n\nThe {phase} report of {worker} on {session}.\n"
            report = research_report(worker, f"2026-03-0{day}T10:0{minute}:00.500000", text)
            (folder / episode / f"{worker}.txt").write_text(report)
            (folder / episode / f"{worker}_raw.txt").write_text("A draft.\n")
        (folder / episode / "narrative.txt").write_text("A summary.\n")
    banner = f"{RULE}\nDISTILLED CONTEXT\nTimestamp: 2026-03-02T09:00:00\n{RULE}\n\n"
    (folder / "Index_Tuning" / "refinement_distilled.txt").write_text(f"{banner}In {session}, recall matters most.\n")
    (folder / "Index_Tuning" / "refinement_context.txt").write_text("The whole dialogue.\n")
    state = {"query": "index tuning", "state": "REFINEMENT", "episode_name": "Index Tuning", "created_at": at(9000)}
    (folder / "session.json").write_text(json.dumps(state))
    return folder
