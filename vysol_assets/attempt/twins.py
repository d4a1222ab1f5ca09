"""Giving a duplicate file a source of its own, when the one that it repeats is edited or forgotten."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from vysol_assets.attempt.recognition import Numbering
from vysol_assets.catalog.answers import hand_over_answers
from vysol_assets.catalog.connection import AT_ONCE, Transaction
from vysol_assets.catalog.places import Place, copy_sketch, write_places
from vysol_assets.catalog.revisions import copy_revision, relist_files
from vysol_assets.catalog.sources import Source, among, insert_sources, source_rows
from vysol_assets.records import name_in_file, stem_prefix
from vysol_assets.world.files import Change
from vysol_assets.world.integrity import is_lossless
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import Rows, write_segment


class Heir(NamedTuple):
    """A new source with the text that an old one had."""

    id: str
    revision: str
    name: str
    position: int
    key_stem: str
    old: Source
    places: Sequence[Place]  # its own, and then those of its twins


class Succession:
    """Making one writes the heirs' chunks, and `record` makes them visible. Hold the world's commit lock."""

    def __init__(self, reader: WorldReader, change: Change, numbering: Numbering, orphans: Sequence[Place]) -> None:
        self._reader, self._orphans = reader, orphans
        by_source: dict[str, list[Place]] = defaultdict(list)
        for place in orphans:
            by_source[place.source].append(place)
        self.heirs: list[Heir] = []
        # The twins of a damaged source just lose their places, and so are new to the next ingest.
        for old in (old for some in batched(by_source, AT_ONCE) for old in reader.sources(among(*some))):
            if is_lossless(reader, old):
                held = by_source[old.id]
                source, position, stem = numbering.take(held[0].path, held[0].position)
                name, revision = name_in_file(held[0].path, position), f"{old.attempt}.{secrets.token_hex(6)}"
                self.heirs.append(Heir(source, revision, name, position, stem, old, held))
        self._segment = write_segment(change, self._rows())

    def _rows(self) -> Iterator[Rows]:
        for heir in self.heirs:
            old = heir.old
            after = stem_prefix(old.source_type, old.layout, heir.key_stem)
            chunks = (
                chunk._replace(key=rekeyed(chunk.key, old.key_prefix, after)) for chunk in self._reader.chunks(old)
            )
            yield heir.revision, chunks, self._reader.spans(old)

    def record(self, db: Transaction, books: Iterator[int], hold: str | None = None) -> None:
        """Call it before the old sources' rows change. An heir has their hold, or else `hold`."""
        relist_files(db, self._reader.world, self._segment.files)
        inherited = []
        for heir in self.heirs:
            own = heir.places[0]
            source = source_rows(db, self._reader.world, among(heir.old.id))[0]._asdict()
            source |= {name: getattr(own, name) for name in ("path", "sequence", "grouping", "grouping_flags")}
            source |= {"id": heir.id, "name": heir.name, "revision": heir.revision, "book_number": next(books)}
            insert_sources(db, [source | {"planned": False, "hold": source["hold"] or hold, "key_stem": heir.key_stem}])
            copy_sketch(db, heir.old.id, heir.id)
            revision = {"id": heir.revision, "source": heir.id, "position": heir.position}
            copy_revision(db, heir.old.revision, revision | self._segment.extents[heir.revision])
            # What the model said of the text is paid for, and serves the heir too.
            hand_over_answers(db, heir.old.id, heir.id)
            # Its chunks have the time of the old source's sidecar, so one of its own must be read again.
            inherited += [replace(place, source=heir.id, neighbours=None) for place in heir.places]
        write_places(db, inherited, self._orphans)


def rekeyed(key: str, before: str, after: str) -> str:
    """An evidence record's key is its own, and need not begin with its source's."""
    return after + key[len(before) :] if key.startswith(f"{before}:") else key
