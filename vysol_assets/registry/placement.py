"""Where the world's episodes stand in the current text, also while the registry lags behind a commit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import STAYING, Episode, select_episodes
from vysol_assets.catalog.sources import Source, sources_by_id
from vysol_assets.registry.plan import hashed
from vysol_assets.world.reader import WorldReader


class Placed(NamedTuple):
    """An episode whose chunk number and offsets are those of `source`, which is at its current revision."""

    episode: Episode
    source: Source

    @property
    def order(self) -> tuple[int, int]:
        return self.episode.book_number, self.episode.start_offset


def placed_episodes(catalog: Catalog, world: str) -> list[Placed]:
    """In story order, without those that are on their way out of the graph."""
    with catalog.read() as db:
        found = select_episodes(db, STAYING, world=world, order="any")
        current = {source.id: source for source in sources_by_id(db, world, {episode.source for episode in found})}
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
        for chunk, _, chunk_hash in hashed(reader.chunks(source)):
            for episode in by_chunk.get(chunk_hash, ()):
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
