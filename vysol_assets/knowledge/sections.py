"""A source's sections: from the graph's tables where those are up to date, and else from its text."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property, lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from vysol_assets.catalog.resolutions import Resolution, select_resolutions
from vysol_assets.catalog.sources import Source
from vysol_assets.extractors.document import Document, Section
from vysol_assets.extractors.sections import find_sections
from vysol_assets.knowledge.tables import file_name
from vysol_assets.world.reader import WorldReader


class Sections:
    def __init__(self, reader: WorldReader) -> None:
        self._reader = reader
        self._stored = lru_cache(maxsize=8)(self._read)

    def of(self, source: Source) -> list[Section]:
        """In order, parents first."""
        reader, state = self._reader, self._states.get(source.id)
        if state and state.segment and state.is_current and state.revision == source.revision:
            with suppress(OSError, pa.ArrowException):
                return self._stored(state.segment)[source.id] if "sections" in (state.counts or ()) else []
        return find_sections(Document(reader.text(source), reader.spans(source), conversation=source.conversation))

    @cached_property
    def _states(self) -> dict[str, Resolution]:
        with self._reader.catalog.read() as db:
            return select_resolutions(db, self._reader.world)

    def _read(self, segment: str) -> dict[str, list[Section]]:
        path = self._reader.catalog.home.world(self._reader.world) / file_name(segment, "sections")
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read(["source_id", *Section._fields])
        found = defaultdict(list)
        for source, *row in zip(*(column.to_pylist() for column in table.columns), strict=True):
            found[source].append(Section(*row))
        return found
