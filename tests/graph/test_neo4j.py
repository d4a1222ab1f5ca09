"""Neo4j's errors, as its driver makes them of a server's reply."""

from contextlib import closing

import pytest
from neo4j import AsyncSession
from neo4j.exceptions import Neo4jError

from tests.servers import free_port
from vysol_assets.errors import VysolError
from vysol_assets.graph.neo4j import Neo4jStore


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Neo.ClientError.Database.DatabaseNotFound", "graph_no_database"),
        ("Neo.ClientError.Security.Forbidden", "graph_forbidden"),
        ("Neo.ClientError.Security.CredentialsExpired", "graph_forbidden"),
        ("Neo.ClientError.Security.Unauthorized", "graph_unreachable"),
        ("Neo.TransientError.General.DatabaseUnavailable", "graph_unreachable"),
        ("Neo.ClientError.Statement.ArithmeticError", "graph_query_failed"),
    ],
)
def test_an_error_is_named_and_not_quoted(monkeypatch, theirs, ours):
    async def refuse(*_, **__):
        raise Neo4jError._hydrate_neo4j(code=theirs, message="private words")

    monkeypatch.setattr(AsyncSession, "begin_transaction", refuse)
    with closing(Neo4jStore(f"bolt://127.0.0.1:{free_port()}/other")) as store, pytest.raises(VysolError) as raised:
        store.read("group", "RETURN 1")
    assert raised.value.code == ours and "private" not in raised.value.explain()
