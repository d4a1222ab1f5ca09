"""The graph store on FalkorDB, where each group is a graph of its own."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import redis
from falkordb import FalkorDB
from falkordb.helpers import stringify_param_value
from pydantic_core import to_json

from vysol_assets.errors import BAD_SETTING, Problem, VysolError
from vysol_assets.extractors.extractor import Row
from vysol_assets.graph.store import GRAPH_REFUSED, GRAPH_UNREACHABLE

BROKEN_CLIENT = Problem(
    "redis_unusable",
    "Release 8.0.0 of the Python package redis is installed, and it cannot use the graph server's Unix socket.",
    "Install another: pip install --upgrade redis.",
)

# Graphiti's range indices also cover names and times. With them, a name that is a stop word crashes the server, and
# comparisons of times go wrong. As `uuid` is taken, a stock driver's attempt to add its own is refused whole.
# No search looks up an episode's links by their uuid, and an index of them would take a tenth of the store's memory.
_RANGE_INDICES = (
    *(f"CREATE INDEX FOR (n:{label}) ON (n.uuid)" for label in ("Entity", "Episodic", "Community", "Saga")),
    *(f"CREATE INDEX FOR ()-[e:{kind}]-() ON (e.uuid)" for kind in ("RELATES_TO", "HAS_MEMBER")),
)
# Those that Graphiti's search expects. Asking it for them takes seconds to import it, so a test compares the two.
_STOP_WORDS = (
    "a is the an and are as at be but by for if in into it no not of on or such that their then there these they this "
    "to was will with"
)
_TEXT_FIELDS = {"Episodic": "content, n.source, n.source_description", "Entity": "name, n.summary", "Community": "name"}
TEXT_INDICES = (
    *(
        f"CREATE FULLTEXT INDEX FOR (n:{label}) ON (n.{fields}, n.group_id) "
        f"OPTIONS {{stopwords: {_STOP_WORDS.split()}}}"
        for label, fields in _TEXT_FIELDS.items()
    ),
    "CREATE FULLTEXT INDEX FOR ()-[e:RELATES_TO]-() ON (e.name, e.fact, e.group_id)",
)
_EMBEDDINGS = {"Entity": ("(x:Entity)", "name_embedding"), "RELATES_TO": ("()-[x:RELATES_TO]-()", "fact_embedding")}
_WORTH_COMPACTING = 1 << 19  # a byte of the log loads far more slowly than one of the snapshot
_STOCK_LIMITS = {"RESULTSET_SIZE": 10_000}
_A_DAY = 86_400_000  # milliseconds


class FalkorStore:
    def __init__(self, url: str, *, embedded: bool = False) -> None:
        self.url = re.sub("^falkor", "redis", url)
        if self.url.startswith("unix") and redis.__version__ == "8.0.0":
            raise VysolError(BROKEN_CLIENT)
        self._embedded = embedded
        self._prepared: set[str] = set()
        self._indexed: set[tuple[str, int]] = set()
        # A query may rightly take long, so only probes can tell that the server's host has vanished.
        alive = {} if self.url.startswith("unix") else {"socket_keepalive": True}
        with _translated():
            try:
                self._client = FalkorDB.from_url(self.url, socket_connect_timeout=10, socket_timeout=None, **alive)
            except (TypeError, ValueError):
                raise VysolError(BAD_SETTING, "VYSOL_GRAPH_URL is not a valid URL") from None
            limits = {} if embedded else self._limits()
        self._most_rows = limits.get("RESULTSET_SIZE")
        # Asking for no time-out lifts TIMEOUT, but not TIMEOUT_DEFAULT. Asking for more than TIMEOUT_MAX is refused.
        self._timeout = limits.get("TIMEOUT_MAX") or (_A_DAY if limits.get("TIMEOUT_DEFAULT") else 0)

    @classmethod
    def at_socket(cls, path: Path) -> Self:
        return cls(f"unix://{quote(os.fsencode(path))}", embedded=True)

    def read(self, group: str, query: str, /, **parameters: Any) -> list[Row]:
        graph = self._client.select_graph(group)
        with _translated():
            try:
                ask = partial(graph.ro_query, params=parameters | {"group": group}, timeout=self._timeout)
                result = ask(query)
                names, rows = [name for _, name in result.header], result.result_set
                if len(rows) == self._most_rows:  # the server drops the rest without a word
                    columns = ", ".join(f"`{name}`" for name in names)
                    rows = ask(f"CALL {{ {query} }} RETURN collect([{columns}])").result_set[0][0]
            except redis.ResponseError as error:
                if "empty key" in str(error):
                    return []
                raise
        return [dict(zip(names, row, strict=True)) for row in rows]

    def write(self, group: str, statements: Sequence[str], parameters: Mapping[str, Any]) -> None:
        # One query is rolled back if any part fails, which MULTI/EXEC is not. The count leaves one row, whatever
        # the statement before it matched.
        query = "".join(f"{statement} WITH count(*) AS step{n} " for n, statement in enumerate(statements))
        header = "".join(f"`{name}`={_literal(value)} " for name, value in {**parameters, "group": group}.items())
        # In MULTI it runs on the server's main thread. Any other would go on after the writer's death, unseen by the
        # next holder of its lock.
        with _translated(), self._client.connection.pipeline(transaction=True) as transaction:
            transaction.execute_command(
                "GRAPH.QUERY", group, f"CYPHER {header}{query} RETURN 1", "timeout", self._timeout
            )
            transaction.execute()

    def prepare(self, group: str) -> None:
        if group in self._prepared:
            return
        indices = self.read(group, "CALL db.indexes() YIELD label, types RETURN label, types")
        # The text index on facts is made last, so it stands for all of them.
        if not any(index["label"] == "RELATES_TO" and "fact" in index["types"] for index in indices):
            with _translated():
                for query in (*_RANGE_INDICES, *TEXT_INDICES):
                    try:
                        self._client.select_graph(group).query(query)
                    except redis.ResponseError as error:
                        if "already" not in str(error):
                            raise
        self._prepared.add(group)

    def groups(self) -> list[str]:
        with _translated():
            return list(self._client.list_graphs())

    def drop_if_empty(self, group: str) -> None:
        with _translated(), self._client.connection.pipeline() as transaction, suppress(redis.WatchError):
            transaction.watch(group)  # other clients hold no lock of ours
            if transaction.exists(group) and not self.read(group, "MATCH (n) RETURN 1 AS found LIMIT 1"):
                transaction.multi()
                transaction.execute_command("GRAPH.DELETE", group)
                transaction.execute()
        self._prepared.discard(group)

    def vector(self, expression: str) -> str:
        return f"vecf32({expression})"

    def index_vectors(self, group: str, dimensions: int) -> None:
        if (group, dimensions) in self._indexed:
            return
        graph = self._client.select_graph(group)
        # The default efRuntime finds only two in three of the nearest.
        options = f"{{dimension: {dimensions:d}, similarityFunction: 'cosine', efRuntime: 200}}"
        for label, (pattern, field) in _EMBEDDINGS.items():
            found = {row["options"].get(field, {}).get("dimension") for row in self._indices(group, label)} - {None}
            with _translated():
                if found - {dimensions}:
                    graph.query(f"DROP VECTOR INDEX FOR {pattern} ON (x.{field})")
                if found != {dimensions}:
                    graph.query(f"CREATE VECTOR INDEX FOR {pattern} ON (x.{field}) OPTIONS {options}")
            while any(row["status"] != "OPERATIONAL" for row in self._indices(group, label)):
                time.sleep(0.02)  # as after each start of the server
        self._indexed.add((group, dimensions))

    def nearest(self, label: str) -> str:
        procedure, kind = ("queryNodes", "node") if label == "Entity" else ("queryRelationships", "relationship")
        return f"""CALL db.idx.vector.{procedure}('{label}', '{_EMBEDDINGS[label][1]}', $limit, vecf32($vector))
            YIELD {kind} AS found, score AS distance WITH found, (2 - distance) / 2 AS score"""

    def similarity(self, expression: str) -> str:
        return f"(2 - vec.cosineDistance({expression}, vecf32($vector))) / 2"

    def subquery(self, variable: str, query: str) -> str:
        return f"CALL {{ WITH {variable} {query} }}"

    def facts_matching(self, expression: str) -> str:
        return f"""CALL db.idx.fulltext.queryRelationships('RELATES_TO', {expression})
            YIELD relationship AS found, score WITH found, score"""

    def compact(self, *, thorough: bool) -> None:
        if not self._embedded:
            return  # a server's files are its operator's
        with _translated():
            state = self._when_idle()
            grown = state["aof_current_size"] - state["aof_base_size"]
            if thorough or grown > max(_WORTH_COMPACTING, state["aof_base_size"] // 16):
                try:
                    self._client.connection.bgrewriteaof()
                except redis.ResponseError as error:
                    if "already" not in str(error):
                        raise
                if self._when_idle()["aof_last_bgrewrite_status"] != "ok" and thorough:
                    raise VysolError(GRAPH_REFUSED)

    def close(self) -> None:
        self._client.connection.connection_pool.disconnect()

    def _limits(self) -> dict[str, Any]:
        try:
            return {
                name: self._client.config_get(name) for name in ("RESULTSET_SIZE", "TIMEOUT_DEFAULT", "TIMEOUT_MAX")
            }
        except redis.exceptions.NoPermissionError:
            return _STOCK_LIMITS

    def _indices(self, group: str, label: str) -> list[Row]:
        query = "CALL db.indexes() YIELD label, options, status WHERE label = $label RETURN options, status"
        return self.read(group, query, label=label)

    def _when_idle(self) -> Any:
        while True:
            state: Any = self._client.connection.info("persistence")
            if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
                return state
            time.sleep(0.02)


def _literal(value: object) -> str:
    """As the client would write it, but that makes several calls for each number of a vector."""
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, dict):
        return f"{{{','.join([f'`{name}`:{_literal(each)}' for name, each in value.items()])}}}"
    if isinstance(value, list) and value:
        return to_json(value).decode() if isinstance(value[0], float) else f"[{','.join(map(_literal, value))}]"
    return str(stringify_param_value(value))


@contextmanager
def _translated() -> Iterator[None]:
    """The server's messages quote queries and their parameters."""
    try:
        yield
    except (redis.ConnectionError, redis.TimeoutError):
        raise VysolError(GRAPH_UNREACHABLE) from None
    except redis.RedisError as error:
        busy = str(error).startswith("Max pending queries")
        raise VysolError(GRAPH_UNREACHABLE if busy else GRAPH_REFUSED) from None
