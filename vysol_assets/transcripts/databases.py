"""The SQLite files in which OpenClaw and OpenCode keep their sessions.

Such a file is live, and also holds credentials. So it is never copied: its transcript tables are read in one
transaction, and written as JSON Lines, with a line that introduces each session.
"""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from vysol_assets.errors import VysolError
from vysol_assets.parsing.fields import Record, record
from vysol_assets.parsing.packing import ZSTD, head_of
from vysol_assets.parsing.problems import DAMAGED, STILL_CHANGING, UNREADABLE
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts import openclaw, opencode
from vysol_assets.transcripts.conversation import Reading

SIGNATURE = b"SQLite format 3\0"
DUMP_OPENING = b'{"vysol_session":'
NO_SESSIONS = DUMP_OPENING + b" null}\n"

_NAME = re.compile(r".+\.(?:db|sqlite3?)", re.IGNORECASE)
_LOG = re.compile(r"(.+)-(?:wal|shm|journal)")
_SESSION = "vysol_session"
_WAIT_SECONDS = 5
_BLOCK = 1 << 20


def is_database_name(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def is_log(path: Path) -> bool:
    """Whether it is a file that SQLite keeps beside a database. It holds pages of every table."""
    if not (beside := _LOG.fullmatch(path.name)):
        return False
    database = path.with_name(beside[1])
    with suppress(OSError):
        return is_database_name(database) or (database.is_file() and head_of(database, len(SIGNATURE)) == SIGNATURE)
    return False


def log_stamp(path: Path) -> str:
    """What tells of changes that have not reached the file itself. Not the change time, which reading may move."""
    with suppress(OSError):
        if (status := os.stat(f"{path}-wal")).st_size:
            return f"{status.st_size}:{status.st_mtime_ns}"
    return ""


def dump(path: Path) -> Iterator[bytes]:
    """Of a database with no sessions, only a line that says so."""
    before = path.stat()
    # Opened as usual, a database that is not in use would gain two files that a reader cannot remove again.
    is_idle = not any(os.path.exists(f"{path}-{log}") for log in ("wal", "journal"))
    failure = None
    try:
        address = f"{path.absolute().as_uri()}?mode=ro{'&immutable=1' * is_idle}"
        with closing(sqlite3.connect(address, _WAIT_SECONDS, uri=True, isolation_level=None)) as db:
            db.text_factory, db.row_factory = lambda data: data.decode("utf-8", "replace"), sqlite3.Row
            db.executescript("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY; BEGIN")
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if "transcript_events" in tables:
                yield from _openclaw(db, tables)
            elif tables >= {"session", "message", "part"}:
                yield from _opencode(db)
            else:
                yield NO_SESSIONS
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            failure = VysolError(STILL_CHANGING)
        elif code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR")):
            failure = VysolError(UNREADABLE, "SQLite cannot open it with its log")
        else:
            failure = VysolError(DAMAGED, "Its tables of sessions cannot be read")
    after = path.stat()
    if is_idle and (before.st_mtime_ns, before.st_size) != (after.st_mtime_ns, after.st_size):
        raise VysolError(STILL_CHANGING)
    if failure:
        raise failure


def is_dump(line: Record) -> bool:
    return _SESSION in line


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    current: tuple[int, Record] = (0, {})

    def session_of(line: Record) -> tuple[int, Record]:
        nonlocal current
        current = (current[0] + 1, line) if is_dump(line) else current
        return current

    for (_, header), lines in groupby(records, session_of):
        reader = openclaw.read_stored if header.get(_SESSION) == "openclaw" else opencode.read_stored
        source = reader(record(header.get("about")), (line for line in lines if not is_dump(line)), reading)
        # Nor is the dump kept: each change to one session would keep another copy of them all.
        yield replace(source, file_has_secrets=True)


def _openclaw(db: sqlite3.Connection, tables: set[str]) -> Iterator[bytes]:
    windows = db.execute("SELECT * FROM session_windows") if "session_windows" in tables else ()
    known = {row["session_id"]: row for row in map(dict, windows) if "session_id" in row}

    def header(row: dict[str, Any], **more: bool) -> bytes:
        row = known.get(row.get("session_id"), {}) | row
        about = {"id": row.get("session_id"), "key": row.get("session_key"), "title": row.get("display_name")}
        return _line({_SESSION: "openclaw", "about": about | more})

    live = [key for (key,) in db.execute("SELECT DISTINCT session_id FROM transcript_events ORDER BY 1")]
    for key in sorted(live, key=lambda key: str(known.get(key, {}).get("created_at")).zfill(20)) or [None]:
        yield header({"session_id": key})
        for row in map(dict, db.execute("SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", (key,))):
            blocks = [_bytes(row["event_json"])] if row.get("event_json") else _unpacked(row.get("event_zstd") or b"{}")
            yield from (block.replace(b"\n", b" ") for block in blocks)
            yield b"\n"
    for table in sorted(tables & {"session_transcript_archives", "session_transcript_cold_archives"}):
        for row in map(dict, db.execute(f"SELECT * FROM {table} ORDER BY session_id")):
            if row.get("archive_blob"):  # or else it is a file of its own
                yield header(row, archive=True)
                yield from _unpacked(row["archive_blob"])
                yield b"\n"


def _opencode(db: sqlite3.Connection) -> Iterator[bytes]:
    columns = {"id": "id", "parentID": "parent_id", "created": "time_created"}
    columns |= {column: column for column in ("directory", "title", "revert")}
    sessions = db.execute("SELECT * FROM session ORDER BY time_created, id").fetchall()
    rows = {  # found in one pass, since not every version has an index on the session
        table: {key: [row for _, row in found] for key, found in groupby(db.execute(query), lambda row: row[0])}
        for table, query in (
            ("message", "SELECT session_id, rowid FROM message ORDER BY session_id, time_created, id"),
            ("part", "SELECT session_id, rowid FROM part ORDER BY session_id, id"),
        )
    }
    for session in [*map(dict, sessions)] or [{}]:
        yield _line({_SESSION: "opencode", "about": {key: session.get(column) for key, column in columns.items()}})
        for table, key, column in (("message", "created", "time_created"), ("part", "message", "message_id")):
            for rowid in rows[table].get(session.get("id"), ()):
                own, value, data = db.execute(
                    f"SELECT id, {column}, data FROM {table} WHERE rowid = ?", (rowid,)
                ).fetchone()
                yield b'%s, "data": %s}\n' % (_line({"id": own, key: value})[:-2], _bytes(data).replace(b"\n", b" "))


def _line(fields: Record) -> bytes:
    return json.dumps(fields, default=lambda blob: None).encode() + b"\n"


def _bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()


def _unpacked(value: object) -> Iterator[bytes]:
    """What cannot be unpacked becomes a line that is no JSON, and is reported as any other is."""
    data = _bytes(value)
    if not data.startswith(ZSTD):
        yield data
        return
    import pyarrow as pa

    try:
        with pa.CompressedInputStream(pa.BufferReader(data), "zstd") as stream:
            yield from iter(lambda: stream.read(_BLOCK), b"")
    except (OSError, pa.ArrowException):
        yield b"damaged"
