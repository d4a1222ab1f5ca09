"""Where the world's episodes stand in the current text, also while the registry lags behind a commit."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from vysol_assets.catalog.connection import AT_ONCE, Catalog
from vysol_assets.catalog.episodes import STAYING, Episode, select_episodes, with_uuids
from vysol_assets.catalog.sources import Source, among, select_sources
from vysol_assets.world.reader import WorldReader


class Placed(NamedTuple):
    """An episode whose chunk number and offsets are those of `source`, which is at its current revision."""

    episode: Episode
    source: Source

    @property
    def order(self) -> tuple[int, int]:
        return self.episode.book_number, self.episode.start_offset


def placed_episodes(catalog: Catalog, world: str, uuids: Iterable[str] | None = None) -> list[Placed]:
    """These episodes, or all, in story order; without those that are on their way out of the graph."""
    with catalog.read() as db:
        if uuids is None:
            found = select_episodes(db, STAYING, world=world, order="any")
        else:
            # With the world among the conditions, SQLite would walk that index in place of the primary key.
            chosen = (select_episodes(db, with_uuids(some), STAYING, order="any") for some in batched(uuids, AT_ONCE))
            found = [episode for some in chosen for episode in some if episode.world == world]
        current = {
            source.id: source
            for batch in batched({episode.source for episode in found}, AT_ONCE)
            for source in select_sources(db, world, among(*batch))
        }
    with WorldReader(catalog, world) as reader:
        return sorted(place(reader, found, current), key=lambda placed: placed.order)


def place(reader: WorldReader, found: Sequence[Episode], current: dict[str, Source]) -> Iterator[Placed]:
    """An episode of a superseded revision moves with its chunk, and is left out if that was changed."""
    lagging: dict[str, dict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
    for episode in found:
        if source := current.get(episode.source):
            if episode.revision == source.revision:
                yield Placed(episode, source)
            else:
                lagging[source.id][episode.chunk_hash].append(episode)
    for source_id, by_chunk in lagging.items():
        source = current[source_id]
        seen: Counter[str] = Counter()
        for chunk in reader.chunks(source):
            digest = hashlib.sha256(chunk.text.encode()).hexdigest()
            seen[digest] += 1
            for episode in by_chunk.get(f"{digest}:{seen[digest]}", ()):
                start, part = chunk.start + episode.chunk_offset, episode.key.rpartition(":")[2]
                moved = replace(
                    episode,
                    revision=source.revision,
                    key=chunk.key if episode.length == len(chunk.text) else f"{chunk.key}:{part}",
                    chunk_number=chunk.number,
                    start_offset=start,
                    end_offset=start + episode.length,
                    reference_time=source.time_of(chunk),
                )
                yield Placed(moved, source)
