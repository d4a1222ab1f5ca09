"""Holding a world's files against its catalog."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.revisions import listed_files
from vysol_assets.catalog.sources import Source, among, source_rows
from vysol_assets.errors import VysolError
from vysol_assets.world.files import CATALOG_BEHIND, file_sha256, unknown_files
from vysol_assets.world.reader import WorldReader


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str  # for the terminal: it may name a file
    repairable: bool = False


def damaged_files(catalog: Catalog, world: str, hashes: Mapping[str, str]) -> dict[str, Finding]:
    damaged = {}
    for name, sha256 in hashes.items():
        path = catalog.home.world(world) / name
        try:
            if file_sha256(path) != sha256:
                damaged[name] = Finding("file_altered", f"{path} is not as it was committed", repairable=True)
        except OSError:
            damaged[name] = Finding("file_missing", f"{path} is missing or unreadable", repairable=True)
    return damaged


def check_files(reader: WorldReader) -> Iterator[Finding]:
    catalog, world = reader.catalog, reader.world
    if unknown := unknown_files(catalog, world):
        where = f"{len(unknown):,} files under {catalog.home.world(world)} are not in the catalog"
        yield Finding(CATALOG_BEHIND.code, f"{where}, which is older than they are. {CATALOG_BEHIND.remedy}")
    damaged = damaged_files(catalog, world, listed_files(catalog, world))
    # gc may have removed some meanwhile.
    yield from (damaged[name] for name in listed_files(catalog, world) if name in damaged)

    with catalog.read() as db:
        books = [row.book_number for row in source_rows(db, world)]
    if books != list(range(1, len(books) + 1)):
        yield Finding("book_numbers", "the book numbers do not run from 1 without a gap")
    for source in reader.sources():
        if not is_lossless(reader, source) and reader.sources(among(source.id)) == [source]:
            yield Finding(
                "text_differs", f"the chunks of {source.name} do not join to its parsed text", repairable=True
            )


def is_lossless(reader: WorldReader, source: Source) -> bool:
    digest, position = hashlib.sha256(), 0
    try:
        reader.spans(source)
        for number, chunk in enumerate(reader.chunks(source), 1):
            if (chunk.number, chunk.start, chunk.end) != (number, position, position + len(chunk.text)):
                return False
            digest.update(chunk.text.encode())
            position = chunk.end
    except VysolError:
        return False
    return (position, digest.hexdigest()) == (source.length, source.sha256)
