"""The way in to Graphiti, and every use of its private parts.

Import this module before any of `graphiti_core`, and late: it takes seconds.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphiti_core.driver.neo4j_driver import Neo4jDriver


os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
_dotenv = os.environ.get("PYTHON_DOTENV_DISABLED")
os.environ["PYTHON_DOTENV_DISABLED"] = "1"  # the import would load a stray .env file into the process
try:
    import graphiti_core  # noqa: F401
finally:
    if _dotenv is None:
        del os.environ["PYTHON_DOTENV_DISABLED"]
    else:
        os.environ["PYTHON_DOTENV_DISABLED"] = _dotenv


def neo4j_driver(address: str, user: str, password: str, database: str) -> "Neo4jDriver":
    """Call it outside any event loop: inside one, the driver sets about making indices."""
    from graphiti_core.driver.neo4j_driver import Neo4jDriver

    return Neo4jDriver(address, user, password, database)


def entity_types_in_prompts(types: dict[str, Any]) -> list[dict[str, Any]]:
    """With its default type. They take room in each request, and Graphiti has no public way to ask for them."""
    from graphiti_core.utils.maintenance.node_operations import _build_entity_types_context

    return list(_build_entity_types_context(types))


@contextmanager
def remembering_name_hashes() -> Iterator[None]:
    """Graphiti hashes each candidate's name anew for every entity, which is a third of its work on an episode."""
    from graphiti_core.utils.maintenance import dedup_helpers

    compute = dedup_helpers._minhash_signature
    remembered = lru_cache(maxsize=8192)(compute)
    dedup_helpers._minhash_signature = lambda shingles: remembered(frozenset(shingles))
    try:
        yield
    finally:
        dedup_helpers._minhash_signature = compute
