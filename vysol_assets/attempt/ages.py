"""When each line of a revised text was added, so that what was written later is not dated as the first of it was."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from vysol_assets.attempt.parsed import SourceInfo, read_text
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.places import Known
from vysol_assets.catalog.sources import Stretch, among
from vysol_assets.errors import VysolError
from vysol_assets.world.reader import WorldReader

_DAY = 24 * 3600


def added_stretches(
    reader: WorldReader, workspace: Workspace, known: Known, info: SourceInfo, entry: Entry
) -> Sequence[Stretch]:
    """New lines get the file's time, if that is on a later day than the source's. The others keep theirs."""
    if info.layout == "records" or (info.talk and info.talk.last):
        return []
    stated = datetime.fromisoformat(info.reference_time) if info.reference_time else None
    old = next(iter(reader.sources(among(known.id))), None)
    before = old.added if old else ()
    latest = max((time for _, _, time in before), default=0)
    born = int((stated or known.first_modified).astimezone(UTC).timestamp())
    is_later = entry.sha256 != known.file_sha256 and entry.modified // _DAY > (latest or born) // _DAY
    if not (before or is_later):
        return []
    now, text = entry.modified if is_later else latest, ""
    with suppress(VysolError):
        if stated and (old is None or reader.chunk(old, 1).reference_time != stated):
            now, before = 0, tuple(stretch for stretch in before if stretch[2] > born)  # its writer has dated it anew
        text = reader.text(old) if old else ""
    return _carried(text, before, read_text(workspace, info), now)


def _carried(old: str, before: Sequence[Stretch], new: str, now: int) -> list[Stretch]:
    times: dict[str, deque[int]] = defaultdict(deque)
    waiting = deque(before)
    for start, _, words in _lines(old):
        while waiting and waiting[0][1] <= start:
            waiting.popleft()
        times[words].append(waiting[0][2] if waiting and waiting[0][0] <= start else 0)
    runs: list[Stretch] = []
    for start, end, words in _lines(new):
        time = times[words].popleft() if times.get(words) else now
        runs.append((runs.pop()[0] if runs and runs[-1][2] == time else start, end, time))
    return [run for run in runs if run[2]]


def _lines(text: str) -> Iterator[tuple[int, int, str]]:
    start = 0
    for line in text.split("\n"):
        if words := line.strip():
            yield start, start + len(line), words
        start += len(line) + 1
