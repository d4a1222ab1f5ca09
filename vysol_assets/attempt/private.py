"""What an attempt holds that must stay out of logs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby

import numpy as np
import pyarrow as pa

from vysol_assets.attempt.parsed import read_infos, read_sources
from vysol_assets.attempt.record import Attempt, read_entries
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.revisions import extents_seen_by
from vysol_assets.catalog.sources import sighted_by, source_rows
from vysol_assets.errors import VysolError, as_text
from vysol_assets.world.segments import PartReader


def private_names(catalog: Catalog, attempt: Attempt) -> list[str]:
    """The paths and names of its files, and the titles of its sources."""
    paths = [row.path for row in read_manifest(catalog, attempt.key)]
    if attempt.committed:
        with catalog.read() as db:
            rows = source_rows(db, attempt.world, sighted_by(attempt.key, forgotten=True))
        titles = [grouping.get("session") for row in rows for grouping in (row.grouping_flags, row.grouping)]
    elif attempt.workspace.parsed.exists():
        titles = [info.grouping["session"] for info in read_infos(attempt.workspace)]
    else:
        titles = []
    names = [*map(as_text, paths), *(as_text(path.name) for path in paths), *titles, attempt.settings.grouping.session]
    return list(dict.fromkeys(filter(None, names)))


def private_texts(
    catalog: Catalog, attempt: Attempt, on_damage: Callable[[str], None] = lambda segment: None
) -> Iterator[str]:
    """Its text, from wherever it has got to: the world, the parsed text, or else the staged bytes."""
    if attempt.committed:
        yield from _committed_texts(catalog, attempt, on_damage)
    elif attempt.workspace.parsed.exists():
        yield from (source.text for _, source in read_sources(attempt.workspace))
    else:
        for entry in read_entries(catalog, attempt.key):
            if (staged := attempt.workspace.staged(entry.id)).exists():
                with staged.open(encoding="utf-8", errors="replace") as file:
                    tail = ""
                    while piece := file.read(1 << 24):
                        yield tail + piece
                        tail = piece[-64:]


def _committed_texts(catalog: Catalog, attempt: Attempt, on_damage: Callable[[str], None]) -> Iterator[str]:
    for segment, extents in groupby(extents_seen_by(catalog, attempt.world, attempt.key), key=lambda row: row.segment):
        try:
            with closing(PartReader(catalog.home.world(attempt.world), "chunks", segment, ["chunk_text"])) as reader:
                for _, first, count in extents:
                    yield _joined(texts for rows in reader.rows(first, count) for texts in rows.column(0).chunks)
        except VysolError:  # no step could read that text either
            on_damage(segment)


def _joined(columns: Iterable[pa.StringArray]) -> str:
    """Arrow keeps a column's strings end to end, so they need not be taken one by one."""
    joined = bytearray()
    for texts in columns:
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
        joined += memoryview(data)[bounds[0] : bounds[-1]]
    return joined.decode()
