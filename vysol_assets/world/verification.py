"""Holding a world's files against its catalog."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from vysol_assets.attempt.workspace import file_sha256
from vysol_assets.errors import VysolError
from vysol_assets.world.files import listed_files
from vysol_assets.world.reader import Source, WorldReader
from vysol_assets.world.schema import sources


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str  # for the terminal: it may name a file
    repairable: bool = False  # from the committed world alone


def check_files(reader: WorldReader) -> Iterator[Finding]:
    catalog, world = reader.catalog, reader.world
    damaged = {}
    for name, sha256 in listed_files(catalog, world).items():
        path = catalog.home.world(world) / name
        try:
            if file_sha256(path) != sha256:
                damaged[name] = Finding("file_altered", f"{path} is not as it was committed")
        except OSError:
            damaged[name] = Finding("file_missing", f"{path} is missing or unreadable")
    # gc may have removed some meanwhile.
    yield from (damaged[name] for name in listed_files(catalog, world) if name in damaged)

    books = [row[0] for row in catalog.rows(sa.select(sources.c.book_number).where(sources.c.world == world))]
    if sorted(books) != list(range(1, len(books) + 1)):
        yield Finding("book_numbers", "the book numbers do not run from 1 without a gap")
    for source in reader.sources():
        if not _is_lossless(reader, source) and reader.sources(sources.c.id == source.id) == [source]:
            yield Finding("text_differs", f"the chunks of {source.name} do not join to its parsed text")


def _is_lossless(reader: WorldReader, source: Source) -> bool:
    digest, position = hashlib.sha256(), 0
    try:
        for number, chunk in enumerate(reader.chunks(source), 1):
            if (chunk.number, chunk.start, chunk.end) != (number, position, position + len(chunk.text)):
                return False
            digest.update(chunk.text.encode())
            position = chunk.end
    except VysolError:
        return False
    return (position, digest.hexdigest()) == (source.length, source.sha256)
