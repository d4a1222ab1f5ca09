"""The text of episodes, read from the committed chunks that they are slices of."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from vysol_assets.catalog.episodes import Episode, select_episodes, starting_before
from vysol_assets.catalog.sources import Source, source_at, sources_by_id
from vysol_assets.errors import VysolError
from vysol_assets.records import Chunk
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD


@dataclass(frozen=True, slots=True)
class Content:
    """What an extractor is given. Only `text` is the episode's own; the rest is there to make sense of it."""

    episode: Episode
    text: str
    overlap_text: str
    context: str
    conversation: bool


def content_of(episode: Episode, chunk: Chunk, overlap: int, conversation: bool) -> Content:
    start = episode.chunk_offset
    before = chunk.overlap_text + chunk.text[max(0, start - overlap) : start]
    text = chunk.text[start : start + episode.length]
    return Content(episode, text, before[max(0, len(before) - overlap) :], chunk.context, conversation)


class Contents:
    def __init__(self, reader: WorldReader, overlap: int = 0) -> None:
        self._reader, self._overlap = reader, overlap
        self._expected: dict[str, Source] = {}
        self.source = lru_cache(maxsize=256)(self._source)
        self._chunk = lru_cache(maxsize=32)(lambda revision, number: reader.chunk(self.source(revision), number))

    def of(self, episode: Episode) -> Content:
        chunk = self._chunk(episode.revision, episode.chunk_number)
        return content_of(episode, chunk, self._overlap, self.source(episode.revision).conversation)

    def before(self, content: Content, count: int) -> list[Content]:
        """The episodes of the same source that lead up to this one, oldest first."""
        earlier = starting_before(content.episode.start_offset)
        with self._reader.catalog.read() as db:
            found = select_episodes(db, earlier, source=content.episode.source, order="backwards", limit=count)
        return [self.of(episode) for episode in reversed(found)]

    def expect(self, episodes: Iterable[Episode]) -> None:
        """Looks up their sources together, which for short ones takes less than a query each."""
        with self._reader.catalog.read() as db:
            found = sources_by_id(db, self._reader.world, {episode.source for episode in episodes})
        self._expected = {source.revision: source for source in found}

    def _source(self, revision: str) -> Source:
        found = self._expected.get(revision) or source_at(self._reader.catalog, self._reader.world, revision)
        if not found:
            raise VysolError(DAMAGED_WORLD, revision=revision)
        return found
