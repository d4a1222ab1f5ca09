"""The graph store, as the rest of the package sees it: Cypher in, rows out, and errors that hold no text."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.graph.embedded import embedded_server
from vysol_assets.settings.home import Home

type Row = dict[str, Any]

FALKOR_SCHEMES = ("falkor", "falkors", "redis", "rediss", "unix")
NEO4J_SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")

GRAPH_UNREACHABLE = Problem(
    "graph_unreachable",
    "The graph server cannot be reached, or has stopped.",
    "Run again; finished episodes are kept. With VYSOL_GRAPH_URL, check the server and its password.",
    Kind.TRANSIENT,
)
GRAPH_REFUSED = Problem(
    "graph_query_failed",
    "The graph server refused a query.",
    "Check the server's memory and disk, then run again; finished episodes are kept.",
)


class GraphStore(Protocol):
    """Every query gets its group as `$group`, and times are ISO strings both ways.

    Groups may share a database. The uuid of an entity, fact or saga is one group's alone, but an episode's is not.
    """

    url: str  # may hold a password

    def read(self, group: str, query: str, /, **parameters: Any) -> list[Row]:
        """Rows by column name. A group that does not exist has none, and is not created."""

    def write(self, group: str, statements: Sequence[str], parameters: Mapping[str, Any]) -> None:
        """Run the statements in order, durably, all or none. They return nothing and share the parameters."""

    def prepare(self, group: str) -> None:
        """Create the group and its indices, unless they are there."""

    def vector(self, expression: str) -> str:
        """Cypher that stores a list of numbers as an embedding."""

    def index_vectors(self, group: str, dimensions: int) -> None:
        """Index the embeddings of entities and facts, unless that is done, and wait until the indices can be used."""

    def nearest(self, label: str) -> str:
        """Cypher that gives as `found` the `$limit` entities or facts nearest to `$vector`, with their `score`."""

    def similarity(self, expression: str) -> str:
        """Cypher for that score of an embedding against `$vector`: 0 for the opposite, 1 for the same."""

    def facts_matching(self, expression: str) -> str:
        """Cypher that gives as `found`, with a `score`, the facts that hold a word."""

    def compact(self, *, thorough: bool) -> None:
        """Rewrite the server's files if they have grown or, if `thorough`, so that deleted text leaves them."""

    def close(self) -> None: ...


@contextmanager
def open_store(home: Home) -> Iterator[GraphStore]:
    """The server at VYSOL_GRAPH_URL, or else the embedded one, which runs while the store is open."""
    from vysol_assets.graph.falkor import FalkorStore

    store: GraphStore
    with ExitStack() as stack:
        if home.graph_url is None:
            store = FalkorStore.at_socket(stack.enter_context(embedded_server(home.graph)))
        elif (scheme := home.graph_url.partition("://")[0]) in FALKOR_SCHEMES:
            store = FalkorStore(home.graph_url)
        elif scheme in NEO4J_SCHEMES:
            from vysol_assets.graph.neo4j import Neo4jStore

            store = Neo4jStore(home.graph_url)
        else:
            schemes = ", ".join(FALKOR_SCHEMES + NEO4J_SCHEMES)
            raise VysolError(BAD_SETTING, f"VYSOL_GRAPH_URL must begin with one of {schemes}, then ://")
        stack.callback(store.close)
        yield store
