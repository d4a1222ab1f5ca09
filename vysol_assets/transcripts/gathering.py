"""Files that are not read from their own bytes: a live database, and a conversation that lies in several files.

What is gathered for one is staged in its place, so that it is one state, and is whole without its neighbours.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.parsing.packing import head_of
from vysol_assets.parsing.problems import TOO_LARGE, UNREADABLE
from vysol_assets.privacy.scratch import scratch_folder
from vysol_assets.settings.world import ParseSettings
from vysol_assets.transcripts import databases, lineage, opencode, slack
from vysol_assets.transcripts.records import Records


def gather(content: Path, origin: Path, settings: ParseSettings) -> Iterator[bytes] | None:
    """None for a file that is read as it is. `content` is the file at `origin`, or a copy of it."""
    with _reading():
        blocks: Iterator[bytes] | None
        if head_of(content, len(databases.SIGNATURE)) == databases.SIGNATURE:
            blocks = databases.dump(content)
        elif databases.is_log(origin):
            blocks = iter(())
        elif content == origin and slack.is_day(origin):
            blocks = _slack_day(origin, settings)
        elif content == origin and origin.name.startswith("ses_") and opencode.is_session_file(origin):
            blocks = opencode.gather_export(origin)
        else:
            blocks = lineage.thread_of(content, origin)
    return blocks and _bounded(blocks, settings.max_export_bytes)


@contextmanager
def gathered(content: Path, origin: Path, settings: ParseSettings) -> Iterator[Path]:
    """The file to read for one that was not staged, or that came out of an archive."""
    if (blocks := gather(content, origin, settings)) is None:
        yield content
        return
    with scratch_folder() as folder:
        with (folder / "gathered").open("wb") as file:
            file.writelines(blocks)
        yield folder / "gathered"


def _bounded(blocks: Iterator[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    with _reading():
        for block in blocks:
            if (size := size + len(block)) > limit:
                raise VysolError(TOO_LARGE, f"Its sessions have over {limit:,} bytes (max_export_bytes)")
            yield block


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VysolError(UNREADABLE, f"It, or a file that belongs with it: {error.strerror}") from None


def _slack_day(path: Path, settings: ParseSettings) -> Iterator[bytes] | None:
    root = path.parent.parent
    lists = tuple((name, (root / name).stat().st_ctime_ns) for name in slack.LISTS if (root / name).is_file())
    if not lists or path.stat().st_size > settings.max_document_bytes:
        return None
    try:
        messages = _values(path, settings)
    except VysolError:
        return None  # its reader will say what is wrong with it
    if not slack.are_messages(messages):
        return None
    lines = _directory(root, lists).introduce(path, messages)
    return (json.dumps(line).encode() + b"\n" for line in lines)


@lru_cache(maxsize=1)
def _directory(root: Path, lists: tuple[tuple[str, int], ...]) -> slack.Directory:
    """Read once for all the days of an export."""
    try:
        return slack.Directory(lambda name: _values(root / name, ParseSettings()) if name in dict(lists) else ())
    except VysolError as error:
        raise VysolError(error.problem, "The export's list of users or channels cannot be read") from None


def _values(path: Path, settings: ParseSettings) -> list[object]:
    with path.open("rb") as stream:
        return list(Records(stream, True, settings))
