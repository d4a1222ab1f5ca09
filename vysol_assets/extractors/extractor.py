"""What an extractor is. One kind gives the names in a text; the other reads the graph, and gives finished findings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

import numpy as np

from vysol_assets.extractors.document import Name
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.records import Chunk
from vysol_assets.registry.contents import Content

type Row = dict[str, Any]
type Attributes = dict[str, str | float | bool | list[str]]


@dataclass(frozen=True, slots=True)
class Entity:
    """An entity that the episode mentions. If the graph has it already, its name and embedding stay as they are."""

    uuid: str
    name: str
    embedding: Sequence[float] | None
    summary: str
    kind: str | None = None  # this episode's vote
    attributes: Attributes = field(default_factory=dict)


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
    attributes: Attributes = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Invalidation:
    """One fact ends another. It stands for as long as any episode supports `by`."""

    fact: str
    by: str
    invalid_at: datetime


@dataclass(frozen=True, slots=True)
class Extraction:
    """Each summary builds on the entity's last one, and facts are in the extractor's own words."""

    entities: Sequence[Entity] = ()
    facts: Sequence[Fact] = ()
    invalidations: Sequence[Invalidation] = ()


class GraphView(Protocol):
    """The graph, for reading. Every query gets its group as `$group`, and times are ISO strings both ways.

    Groups may share a database. The uuid of an entity, fact or saga is one group's alone, but an episode's is not.
    """

    def read(self, group: str, query: str, /, **parameters: Any) -> list[Row]:
        """Rows by column name. A group that does not exist has none, and is not created."""

    def index_vectors(self, group: str, dimensions: int) -> None:
        """Index the embeddings of entities and facts, unless that is done, and wait until the indices can be used."""

    def nearest(self, label: str) -> str:
        """Cypher that gives as `found` the `$limit` entities or facts nearest to `$vector`, with their `score`."""

    def similarity(self, expression: str) -> str:
        """Cypher for that score of an embedding against `$vector`: 0 for the opposite, 1 for the same."""

    def subquery(self, variable: str, query: str) -> str:
        """Cypher that runs the query for each value of the variable."""

    def facts_matching(self, expression: str) -> str:
        """Cypher that gives as `found`, with a `score`, the facts that hold a word."""


class Extractor:
    """The extractor `none`, which finds nothing; the others extend it."""

    name = "none"
    reads_graph = False  # then it gives `extract`, and not `names`

    def prepare(self) -> None:
        """Load the models or reach the server, so that a missing one is known before anything is withdrawn."""

    def embedder(self) -> Embedder | None:
        return None

    def reader(self) -> str:
        """Tells the model behind `names` from any other, so that no text is read twice. Empty if there is none."""
        return ""

    def names(self, text: str) -> list[Name]:
        """It depends on the text alone, and is called from several threads."""
        return []

    def plan(self) -> str:
        """A label for the limit that `fits` applies. When it changes, episodes not yet loaded are planned again."""
        return ""

    def fits(self, chunk: Chunk, conversation: bool) -> Callable[[str], bool] | None:
        """Whether a piece of the chunk is small enough to be an episode; None if any is."""
        return None

    def extract(self, store: GraphView, content: Content, surroundings: "Surroundings") -> Extraction:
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


def short(vector: Collection[float]) -> list[float]:
    """Embeddings travel as query text, where digits beyond single precision only cost time and disk."""
    rounded: list[float] = np.asarray(vector, np.float32).astype(float).round(7).tolist()
    return rounded
