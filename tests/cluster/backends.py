"""Running any test on the servers named by VYSOL_TEST_CATALOG_URL and VYSOL_TEST_GRAPH_URL.

Each test gets a database of its own, so the role must be able to create one. The graph server must be empty, and is
emptied after each test. Tests of the embedded stores themselves are skipped.
"""

import os
import secrets
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import redis
import sqlalchemy as sa

from vysol_assets.catalog.postgres import server_url
from vysol_assets.graph.drivers import NEO4J_SCHEMES, open_store
from vysol_assets.settings.home import Home

# Tests that look into the embedded stores' own files or processes.
EMBEDDED_ONLY = (
    "test_embedded.py",
    "test_backup.py",
    "test_a_newer_format_is_refused_untouched",
    "test_a_damaged_catalog_gives_a_remedy",
    "test_the_catalog_works_no_harder",
    "test_a_lost_graph_is_found",
    "test_damage_is_found_and_repaired[lost graph]",
    "test_a_graph_that_does_not_start",
)


@contextmanager
def named_servers(test):
    """The variables that give one test a clean catalog and a clean graph on them."""
    named = os.environ.get("VYSOL_TEST_CATALOG_URL") or os.environ.get("VYSOL_TEST_GRAPH_URL")
    if named and any(part in test for part in EMBEDDED_ONLY):
        pytest.skip("It is about the embedded stores.")
    with ExitStack() as stack:
        variables = {}
        if url := os.environ.get("VYSOL_TEST_CATALOG_URL"):
            variables["VYSOL_CATALOG_URL"] = stack.enter_context(own_database(url))
        if url := os.environ.get("VYSOL_TEST_GRAPH_URL"):
            variables["VYSOL_GRAPH_URL"] = stack.enter_context(empty_graph(url))
        yield variables


def administer(url, statement):
    """Runs one statement on a connection of its own, and gives its rows."""
    engine = sa.create_engine(server_url(url), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as db:
        result = db.execute(sa.text(statement))
        return result.all() if result.returns_rows else []


@contextmanager
def own_database(url):
    name = f"vysol_test_{secrets.token_hex(6)}"
    administer(url, f"CREATE DATABASE {name}")
    try:
        yield sa.make_url(url).set(database=name).render_as_string(hide_password=False)
    finally:
        administer(url, f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def empty_graph(url):
    """The server is emptied afterwards, so one that holds anything beforehand is refused."""
    refusal = "The graph server for tests must be empty, and serve one test at a time."
    with open_store(Home(Path(), graph_url=url)) as store:
        if url.partition("://")[0] in NEO4J_SCHEMES:
            assert not store.read("", "MATCH (n) RETURN 1 AS one LIMIT 1"), refusal
            try:
                yield url
            finally:
                store.write("", ["MATCH (n) DETACH DELETE n"], {})
        else:
            with redis.Redis.from_url(store.url) as server:
                assert not server.execute_command("GRAPH.LIST"), refusal
                try:
                    yield url
                finally:
                    for group in server.execute_command("GRAPH.LIST"):
                        server.execute_command("GRAPH.DELETE", group)
