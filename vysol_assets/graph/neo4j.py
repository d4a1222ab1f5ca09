"""The graph store on Neo4j, through Graphiti's own driver. All groups share one database.

As in Graphiti, the nearest entities and facts are found by scanning the group, so an `llm` episode costs more as the
graph grows.
"""

import asyncio
import threading
from collections.abc import Coroutine, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from neo4j import exceptions
from neo4j.time import DateTime

from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.extractors.extractor import Row
from vysol_assets.extractors.graphiti import neo4j_driver
from vysol_assets.graph.store import GRAPH_REFUSED, GRAPH_UNREACHABLE, stamp

NO_DATABASE = Problem(
    "graph_no_database",
    "The Neo4j server has no database of that name.",
    "Create it, or correct the end of VYSOL_GRAPH_URL; with no name there, it is neo4j.",
    Kind.INPUT,
)
FORBIDDEN = Problem(
    "graph_forbidden",
    "Neo4j does not let this user do what is needed, or wants its password changed first.",
    "Have it granted access, reading, writing, and the creation of indices, labels, types and property names.",
    Kind.INPUT,
)

_BY_CODE = {
    "Neo.ClientError.Database.DatabaseNotFound": NO_DATABASE,
    "Neo.ClientError.Security.Forbidden": FORBIDDEN,
    "Neo.ClientError.Security.CredentialsExpired": FORBIDDEN,
}
_TIMES = {"created_at", "valid_at", "invalid_at", "expired_at", "reference_time"}
_EMBEDDINGS = {
    "Entity": ("(found:Entity)", "found.name_embedding"),
    "RELATES_TO": ("()-[found:RELATES_TO]->()", "found.fact_embedding"),
}
_PASSING = (exceptions.DriverError, exceptions.AuthError, exceptions.TransientError, OSError)


def driver_at(url: str) -> Any:
    """The URL is SCHEME://USER:PASSWORD@HOST:PORT/DATABASE."""
    try:
        parts = urlsplit(url)
        address = parts._replace(netloc=parts.netloc.rpartition("@")[2], path="").geturl()
        login = unquote(parts.username or ""), unquote(parts.password or "")
        return neo4j_driver(address, *login, unquote(parts.path.strip("/")) or "neo4j")
    except (ValueError, exceptions.ConfigurationError):
        raise VysolError(BAD_SETTING, "VYSOL_GRAPH_URL is not a valid URL") from None


class Neo4jStore:
    def __init__(self, url: str) -> None:
        self.url = url
        self._prepared = False
        self._driver = driver_at(url)
        # A loop of its own: the driver is bound to one, and callers may be inside another.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def read(self, group: str, query: str, /, **parameters: Any) -> list[Row]:
        return self._wait(self._transact(group, [query], parameters))

    def write(self, group: str, statements: Sequence[str], parameters: Mapping[str, Any]) -> None:
        self._wait(self._transact(group, statements, parameters))

    def prepare(self, group: str) -> None:
        if not self._prepared:
            self._wait(self._driver.build_indices_and_constraints())
            self.read(group, "CALL db.awaitIndexes()")
            self._prepared = True

    def groups(self) -> list[str]:
        return []

    def drop_if_empty(self, group: str) -> None:
        """A group is only a property of its nodes."""

    def vector(self, expression: str) -> str:
        return expression

    def index_vectors(self, group: str, dimensions: int) -> None:
        """An index would span all groups, whose embedders may differ, and others would crowd a group's nearest out."""

    def nearest(self, label: str) -> str:
        pattern, embedding = _EMBEDDINGS[label]
        return f"""MATCH {pattern} WHERE found.group_id = $group AND size({embedding}) = size($vector)
            WITH found, {self.similarity(embedding)} AS score ORDER BY score DESC LIMIT $limit WITH found, score"""

    def similarity(self, expression: str) -> str:
        return f"vector.similarity.cosine({expression}, $vector)"

    def subquery(self, variable: str, query: str) -> str:
        return f"CALL ({variable}) {{ {query} }}"

    def facts_matching(self, expression: str) -> str:
        return f"""CALL db.index.fulltext.queryRelationships('edge_name_and_fact', {expression})
            YIELD relationship AS found, score WITH found, score"""

    def compact(self, *, thorough: bool) -> None:
        """A server's files are its operator's."""

    def close(self) -> None:
        try:
            self._wait(self._driver.close())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _transact(self, group: str, statements: Sequence[str], parameters: Mapping[str, Any]) -> list[Row]:
        """Reads go to the leader too, as a follower may not have another worker's episode yet."""
        rows: list[Row] = []
        values = with_native_times({**parameters, "group": group})
        async with self._driver.transaction() as transaction:
            for statement in statements:
                result = await transaction.run(statement, parameters=values)
                rows = [with_iso_times(dict(record)) async for record in result]
        return rows

    def _wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        """The server's messages quote queries and their parameters."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except (*_PASSING, ValueError):  # a ValueError is a host's name that does not resolve
            raise VysolError(GRAPH_UNREACHABLE) from None
        except exceptions.Neo4jError as error:
            raise VysolError(_BY_CODE.get(error.code or "", GRAPH_REFUSED)) from None
        finally:
            future.cancel()  # after Ctrl-C, so that the transaction is rolled back


def with_native_times(value: Any, name: str = "") -> Any:
    """Graphiti keeps times on Neo4j as datetimes. They are told by their names: a source's text may look like one."""
    if isinstance(value, Mapping):
        return {key: with_native_times(inner, key) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [with_native_times(inner) for inner in value]
    return datetime.fromisoformat(value) if name in _TIMES and isinstance(value, str) else value


def with_iso_times(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_iso_times(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_iso_times(inner) for inner in value]
    return stamp(value.to_native()) if isinstance(value, DateTime) else value
