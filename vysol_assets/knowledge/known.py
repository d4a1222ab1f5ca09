"""Entities and facts as a reader within a bound knows them."""

from dataclasses import dataclass
from datetime import datetime

from vysol_assets.catalog.episodes import Episode
from vysol_assets.catalog.sources import Source
from vysol_assets.registry.placement import Placed


@dataclass(frozen=True, slots=True)
class KnownFact:
    """In the words of its first supporter within the bound. `start` and `end` slice the source's current text."""

    uuid: str
    group_id: str
    subject: str  # an entity's uuid
    subject_name: str
    object: str
    object_name: str
    relation: str
    text: str
    verbatim: bool  # whether `text` is the evidence itself
    source: Source
    episode: Episode
    start: int
    end: int
    supporters: tuple[Placed, ...]  # those within the bound, in story order
    valid_at: datetime | None
    invalid_at: datetime | None
    ended_in: Placed | None  # where the reader learns that it no longer holds

    @property
    def book_number(self) -> int:
        return self.episode.book_number

    @property
    def chunk_number(self) -> int:
        return self.episode.chunk_number

    @property
    def order(self) -> tuple[int, int, str, str]:
        return self.book_number, self.start, self.subject_name, self.object_name


@dataclass(frozen=True, slots=True)
class Mention:
    """An entity as one episode left it. A summary that may repeat something beyond the bound is None."""

    placed: Placed
    name: str
    kind: str | None
    summary: str | None
    cumulative: bool
    written: int


@dataclass(frozen=True, slots=True)
class KnownEntity:
    uuid: str
    group_id: str
    name: str
    kind: str | None
    summary: str
    mentions: tuple[Mention, ...]  # those within the bound, in story order; never empty

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(mention.name for mention in self.mentions))
