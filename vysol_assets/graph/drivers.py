"""Opening the graph store that a home uses."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.graph.embedded import embedded_server, starting_early
from vysol_assets.graph.store import GraphStore
from vysol_assets.settings.home import Home

FALKOR_SCHEMES = ("falkor", "falkors", "redis", "rediss", "unix")
NEO4J_SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")


def store_ahead(home: Home, *, needed: bool = True) -> AbstractContextManager[None]:
    """Around work that will open the store later, or several times."""
    return starting_early(home.graph) if needed and home.graph_url is None else nullcontext()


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
