"""The extractor `llm`. Neither Graphiti nor the server is touched until an episode has to be planned or loaded."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import World
from vysol_assets.extractors.extractor import Extraction, Extractor, GraphView, Surroundings
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.records import Chunk
from vysol_assets.registry.contents import Content

if TYPE_CHECKING:
    from vysol_assets.extractors.llm.session import Session


class LlmExtractor(Extractor):
    name = "llm"
    reads_graph = True

    def __init__(self, catalog: Catalog, meter: Meter, world: World) -> None:
        self._catalog, self._meter, self._world = catalog, meter, world
        self._opened: Session | None = None

    @property
    def _session(self) -> "Session":
        if self._opened is None:
            from vysol_assets.extractors.llm.session import Session

            self._opened = Session(self._catalog, self._meter, self._world)
        return self._opened

    def prepare(self) -> None:
        self.embedder()

    def embedder(self) -> Embedder:
        return self._session.embedder

    def plan(self) -> str:
        return self._session.sizing.label

    def fits(self, chunk: Chunk, conversation: bool) -> Callable[[str], bool]:
        return self._session.sizing.fits(conversation)

    def estimate(self, contents: Sequence[Content]) -> Counter[str]:
        return self._session.sizing.estimate(contents)

    def extract(self, store: GraphView, content: Content, surroundings: Surroundings) -> Extraction:
        return self._session.extract(store, content, surroundings)

    def settle(self) -> None:
        if self._opened:
            self._opened.settle()

    def close(self) -> None:
        if self._opened:
            self._opened.close()
