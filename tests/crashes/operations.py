"""Watching, from outside the product, each operation by which a process changes something that outlives it."""

import os
import re
import sys
import threading

import httpx2
import redis
import sqlalchemy as sa

# The outermost of these functions on the main thread's stack names the step.
STEPS = {
    "_migrate": "creating",
    "open_instance": "creating",
    "stage": "staging",
    "parse_attempt": "parsing",
    "split_attempt": "splitting",
    "commit_attempt": "committing",
    "extract_attempt": "extracting",
    "resolve_attempt": "resolving",
    "load_attempt": "loading",
    "index_attempt": "indexing",
    "summarize_attempt": "summarizing",
    "forget": "forgetting",
    "collect": "collecting",
}
_AUDITED = {"os.rename", "os.remove", "os.rmdir", "os.link", "os.mkdir", "os.truncate", "subprocess.Popen"}
_PLUMBING = ("catalog.connection", "catalog.locks", "graph.falkor", "graph.store")


def watch(notice):
    """Calls `notice` with (step, place) before each file and SQL operation, and once each request has been sent."""

    def seen(what):
        steps = [
            STEPS[name] for _, name in _ours(sys._current_frames()[threading.main_thread().ident]) if name in STEPS
        ]
        inner = (f"{module}.{name}" for module, name in _ours(sys._getframe()) if module not in _PLUMBING)
        notice((steps[-1] if steps else "bookkeeping", f"{what} in {next(inner, 'a library')}"))

    def audited(event, arguments):
        if event in _AUDITED or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            path = str(arguments[0])
            if "__pycache__" not in path and not (event == "os.mkdir" and os.path.isdir(path)):
                seen(event.rpartition(".")[2].lower())

    def executing(connection, cursor, statement, *_):
        verb = statement.split()[0].lower()
        if verb in ("insert", "update", "delete", "create"):
            seen(verb)

    def sent(connection, parts, *_):
        if verb := re.search(rb"\r\n(GRAPH\.QUERY|BGREWRITEAOF)\r\n", b"".join(parts)):
            seen(verb[1].decode().lower())

    sys.addaudithook(audited)
    sa.event.listen(sa.Engine, "before_cursor_execute", executing)
    sa.event.listen(sa.Engine, "commit", lambda _: seen("commit"))
    _after(os, "fsync", lambda *_: seen("fsync"))
    _after(httpx2.Client, "send", lambda *_: seen("answer"))
    _after(redis.connection.AbstractConnection, "send_packed_command", sent)


def _after(owner, name, then):
    original = getattr(owner, name)

    def wrapped(*arguments, **options):
        result = original(*arguments, **options)
        then(*arguments)
        return result

    setattr(owner, name, wrapped)


def _ours(frame):
    """The product's modules and functions on a stack, from the inside out."""
    while frame:
        package, _, module = frame.f_globals.get("__name__", "").partition(".")
        if package == "vysol_assets":
            yield module, frame.f_code.co_name
        frame = frame.f_back
