"""A Codex thread that lies in several rollouts. A revert, or a fork, begins a file that names the one it continues.

Rollouts in a ZIP are not joined: the later turns are then a source of their own.
"""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from vysol_assets.errors import VysolError
from vysol_assets.parsing.fields import UUID, Record, name, record
from vysol_assets.parsing.packing import decompressor
from vysol_assets.parsing.problems import DAMAGED, TOO_LARGE
from vysol_assets.transcripts.codex import REVERTED, count_speech
from vysol_assets.transcripts.conversation import embedded

_NAME = re.compile(rf"rollout-.*?({UUID.pattern})(?:_({UUID.pattern}))?\.jsonl(?:\.zst|\.gz)?", re.IGNORECASE)
_ROOTS = ("sessions", "archived_sessions")
_JOINED = "vysol_joined"
_LONGEST_LINE = 256 << 20


class _Rollout(NamedTuple):
    path: Path
    thread: str
    id: str


def is_rollout(path: Path) -> bool:
    return _rollout(path) is not None


def thread_of(content: Path, origin: Path) -> Iterator[bytes] | None:
    """The whole thread as one rollout. None if the file is whole as it is, or if a part of its history is missing."""
    if not (own := _rollout(origin)):
        return None
    try:
        header = _header(content)
    except VysolError:
        return None  # its reader will say what is wrong with it
    base = _base(header)
    if _JOINED in header or "payload" not in header or not (base or own.id != own.thread):
        return None
    near = {rollout.id: rollout for rollout in sorted(_near(origin), reverse=True)}  # of two forms, the plain one
    chain: dict[_Rollout, Record] = {}  # each with where it ends
    while base:
        earlier = near.get(name(base.get("thread_id")))
        if earlier is None or earlier.id == own.id or earlier in chain:
            return None
        chain[earlier], base = base, _base(_header(earlier.path))
    left = (each for each in near.values() if each.thread == own.thread and each.id != own.id and each not in chain)
    return _joined(content, own.thread, chain, [each for each in left if _age(each) < _age(own)])


def _joined(content: Path, thread: str, chain: dict[_Rollout, Record], left: list[_Rollout]) -> Iterator[bytes]:
    """What was reverted is counted, since that tells the thread's later state from its earlier one."""
    lines = _lines(content)
    header = _parsed(next(filter(bytes.strip, lines), b""))
    payload = record(header.get("payload")) | {"history_base": None}
    yield json.dumps(header | {"payload": payload, _JOINED: True}).encode() + b"\n"
    reverted = sum(count_speech(_parsed(line)) for rollout in left for line in _lines(rollout.path))
    for rollout, end in reversed(chain.items()):
        offset, is_kept = 0, True
        for line in _lines(rollout.path):
            fields = _parsed(line)
            ordinal = fields.get("ordinal")
            if isinstance(ordinal, int) and isinstance(limit := end.get("end_ordinal_exclusive"), int):
                is_kept = ordinal < limit
            elif fields and isinstance(limit := end.get("end_byte_offset"), int):
                is_kept = offset < limit
            offset += len(line)
            if is_kept:
                yield line.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
            elif rollout.thread == thread:
                reverted += count_speech(fields)
            else:
                break  # the parent of a fork goes its own way
    yield json.dumps({"type": REVERTED, "count": reverted}).encode() + b"\n"
    yield from lines


def _rollout(path: Path) -> _Rollout | None:
    named = _NAME.fullmatch(path.name)
    return _Rollout(path, named[1], named[2] or named[1]) if named else None


def _age(rollout: _Rollout) -> tuple[bool, str]:
    return rollout.id != rollout.thread, rollout.path.name


def _near(origin: Path) -> Iterator[_Rollout]:
    """Codex files rollouts under their dates, and moves some to an archive beside those."""
    dated = list(takewhile(lambda folder: folder.name.isdigit(), origin.parents[:3]))
    root = dated[-1].parent if dated else origin.parent
    for folder in [root.with_name(each) for each in _ROOTS] if root.name in _ROOTS else [root]:
        for pattern in ("rollout-*", "/".join([*["[0-9]*"] * (len(dated) or 3), "rollout-*"])):
            yield from filter(None, (_rollout(path) for path in folder.glob(pattern) if not path.is_symlink()))


def _header(path: Path) -> Record:
    with closing(_lines(path)) as lines:
        return _parsed(next(filter(bytes.strip, lines), b""))


def _base(header: Record) -> Record:
    return record(record(header.get("payload")).get("history_base"))


def _parsed(line: bytes) -> Record:
    return embedded(line.decode("utf-8-sig", "replace"))


def _lines(path: Path) -> Generator[bytes]:
    try:
        with opener() if (opener := decompressor(path)) else path.open("rb") as stream:
            while line := stream.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise VysolError(TOO_LARGE, "A line of its thread is longer than 256 MiB, a fixed limit")
                yield line
    except VysolError:
        raise
    except Exception:  # each decompressor has errors of its own
        raise VysolError(DAMAGED, "A rollout of its thread cannot be read") from None
