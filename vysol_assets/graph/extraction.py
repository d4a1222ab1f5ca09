"""What an extractor is, and what it finds. Every extractor's findings are written and withdrawn by the same code."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from vysol_assets.graph.episode import Content
from vysol_assets.graph.store import GraphStore
from vysol_assets.model import Chunk

ENTITY_KINDS = ("Person", "Organization", "Location")

EXTRACTOR_VERSIONS = {"none": 1, "local": 2, "llm": 1}
"""Raise one when it finds more, so that `status` says so. What is loaded stays until `--force` or `--rebuild`."""


@dataclass(frozen=True, slots=True)
class Entity:
    """An entity that the episode mentions. If the graph has it already, its name and embedding stay as they are."""

    uuid: str
    name: str
    embedding: Sequence[float] | None
    summary: str
    kind: str | None = None  # this episode's vote among ENTITY_KINDS


@dataclass(frozen=True, slots=True)
class Fact:
    """A fact that the episode supports. If the graph has it already, the episode joins its supporters."""

    uuid: str
    source: str
    target: str
    name: str
    text: str
    embedding: Sequence[float] | None
    evidence: tuple[int, int]  # offsets into the episode's text
    valid_at: datetime | None = None
    invalid_at: datetime | None = None  # as the episode itself says; an end that another fact causes is an Invalidation


@dataclass(frozen=True, slots=True)
class Invalidation:
    """One fact ends another. It stands for as long as any episode supports `by`."""

    fact: str
    by: str
    invalid_at: datetime


@dataclass(frozen=True, slots=True)
class Extraction:
    entities: Sequence[Entity] = ()
    facts: Sequence[Fact] = ()
    invalidations: Sequence[Invalidation] = ()
    cumulative: bool = False  # each summary builds on the entity's last one; facts are in the extractor's own words


class Extractor:
    """The extractor `none`, which finds nothing; the others extend it."""

    name = "none"

    def prepare(self) -> None:
        """Load the models or reach the server, so that a missing one is known before anything is withdrawn."""

    def embedder(self) -> str | None:
        """The name of what makes its embeddings."""
        return None

    def plan(self) -> str:
        """A label for the limit that `fits` applies. When it changes, episodes not yet loaded are planned again."""
        return ""

    def fits(self, chunk: Chunk, conversation: bool) -> Callable[[str], bool] | None:
        """Whether a piece of the chunk is small enough to be an episode; None if any is."""
        return None

    def extract(self, store: GraphStore, content: Content, surroundings: "Surroundings") -> Extraction:
        """Called in order, under the group's lock. It may read the graph, and writes nothing to it.

        `BadAnswer` fails this episode alone, `CallLimit` ends the load cleanly, and any other error stops it.
        """
        return Extraction()

    def estimate(self, contents: Sequence[Content]) -> Counter[str]:
        """The calls and tokens that those of a source's episodes would take which are not loaded."""
        return Counter()

    def settle(self) -> None:
        """Wait for work that is under way and paid for."""

    def close(self) -> None:
        """Release what `prepare` and `extract` took."""


@dataclass(frozen=True, slots=True)
class Surroundings:
    before: Callable[[Content, int], list[Content]]  # up to n episodes of the source that precede one, oldest first
    upcoming: Callable[[int], Iterator[Content]]  # up to n pending episodes that are due after this one
