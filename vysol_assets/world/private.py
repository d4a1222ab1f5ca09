"""What an attempt holds that must stay out of logs."""

from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from vysol_assets.attempt.parsed import read_infos, read_sources
from vysol_assets.naming import as_text
from vysol_assets.world import attempts
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.reader import Source, WorldReader, select_sources
from vysol_assets.world.schema import revisions, sightings, sources


def private_names(catalog: Catalog, attempt: Attempt) -> list[str]:
    """The paths and names of its files, and the titles of its sources."""
    paths: list[Path] = [row.path for row in attempts.read_manifest(catalog, attempt.key)]
    if attempt.committed:
        titles = [source.grouping.session for source in _committed(catalog, attempt)]
    elif attempt.workspace.parsed.exists():
        titles = [info.grouping["session"] for info in read_infos(attempt.workspace)]
    else:
        titles = []
    names = [*map(as_text, paths), *(as_text(path.name) for path in paths), *titles, attempt.settings.grouping.session]
    return list(dict.fromkeys(filter(None, names)))


def private_texts(catalog: Catalog, attempt: Attempt) -> Iterator[str]:
    """Its text, from wherever it has got to: the world, the parsed text, or else the staged bytes."""
    if attempt.committed:
        with WorldReader(catalog, attempt.world) as reader:
            yield from map(reader.text, _committed(catalog, attempt))
    elif attempt.workspace.parsed.exists():
        yield from (source.text for _, source in read_sources(attempt.workspace))
    else:
        for entry in attempts.read_entries(catalog, attempt.key):
            if (staged := attempt.workspace.staged(entry.id)).exists():
                with staged.open(encoding="utf-8", errors="replace") as file:
                    tail = ""
                    while piece := file.read(1 << 24):
                        yield tail + piece
                        tail = piece[-64:]


def _committed(catalog: Catalog, attempt: Attempt) -> list[Source]:
    seen = sources.c.id.in_(sa.select(sightings.c.source).where(sightings.c.attempt == attempt.key))
    relevant = (revisions.c.attempt == attempt.key) | (revisions.c.id == sources.c.revision)
    with catalog.read() as db:
        return select_sources(db, attempt.world, seen, relevant, superseded=True)
