"""A stock `Graphiti` on a world's group, with the world's embedder. Importing this takes seconds.

On Neo4j, where all groups share a database, its `search` has to be given `group_ids`.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, NoReturn

import vysol_assets.extractors.graphiti  # noqa: F401 - it must come before Graphiti itself

# isort: split
import numpy as np
from falkordb.asyncio import FalkorDB
from graphiti_core import Graphiti
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.driver.driver import GraphDriver
from graphiti_core.driver.falkordb_driver import FalkorDriver
from graphiti_core.driver.search_interface.search_interface import SearchInterface
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.llm_client import LLMClient, LLMConfig
from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient
from graphiti_core.search import search_utils

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.loader import OTHER_EMBEDDER
from vysol_assets.graph.neo4j import Neo4jStore, driver_at
from vysol_assets.graph.store import GraphStore
from vysol_assets.models.llm.embedder import Embedder, world_embedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import NO_MODEL_NAMED
from vysol_assets.models.onnx.reranker import load_reranker
from vysol_assets.registry.groups import world_group
from vysol_assets.settings.llm import ServerSettings

_EDGES_A_SENTENCE = 4


@contextmanager
def open_client(catalog: Catalog, name: str, group: str | None, options: dict[str, Any]) -> Iterator[Graphiti]:
    """Enter it outside the event loop, where a driver would set about making Graphiti's own indices."""
    world, settings = read_world(catalog, name), catalog.home.llm()
    groups = episode_groups(catalog, name) or [world_group(world)]
    if group not in groups and (group or len(groups) > 1):
        raise VysolError(BAD_SETTING, f"Give as group one of {', '.join(groups[:20])}", world=name)
    with open_store(catalog.home) as store, world_embedder(Meter(settings), world.graph) as embedder:
        if world.embedder not in (None, embedder.name):
            raise VysolError(OTHER_EMBEDDER, f"The world has {world.embedder}, not {embedder.name}", world=name)
        yield _client(store, group or groups[0], embedder, settings, options)


def _client(
    store: GraphStore, group: str, embedder: Embedder, settings: ServerSettings, options: dict[str, Any]
) -> Graphiti:
    store.prepare(group)
    driver: GraphDriver
    if isinstance(store, Neo4jStore):
        driver = driver_at(store.url)
    else:
        driver = FalkorDriver(falkor_db=FalkorDB.from_url(store.url, socket_timeout=None), database=group)
    driver.search_interface = _Searches()
    if not options.keys() & {"llm_client", "llm_runtime"}:
        # With no key of ours, the OpenAI client would take one from the environment and show it to this server.
        config = LLMConfig(settings.api_key or "none", settings.model, settings.base_url, settings.temperature)
        options["llm_client"] = OpenAIGenericClient(config) if settings.model else _NoModel(None)
    own: dict[str, Any] = {"embedder": _Embeddings(embedder), "cross_encoder": _Reranker()}
    return Graphiti(graph_driver=driver, **own | options)


class _Embeddings(EmbedderClient):
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def create(self, input_data: Any) -> list[float]:
        return (await self.create_batch([input_data] if isinstance(input_data, str) else input_data))[0]

    async def create_batch(self, input_data_list: list[str]) -> list[list[float]]:
        return [vector.tolist() for vector in await asyncio.to_thread(self._embedder.embed, input_data_list)]


class _Reranker(CrossEncoderClient):
    async def rank(self, query: str, passages: list[str]) -> list[tuple[str, float]]:
        """Graphiti drops scores below 0, so they are given as probabilities."""
        logits = await asyncio.to_thread(lambda: load_reranker().score(query, passages))
        return sorted(zip(passages, (1 / (1 + np.exp(-logits))).tolist(), strict=True), key=lambda pair: -pair[1])


class _NoModel(LLMClient):
    async def _generate_response(self, *_: Any, **__: Any) -> NoReturn:
        raise VysolError(NO_MODEL_NAMED)


def _stock(search: Callable[..., Any]) -> Any:
    async def call(_: SearchInterface, driver: GraphDriver, *arguments: Any) -> Any:
        plain = copy(driver)
        plain.search_interface = None
        return await search(plain, *arguments)

    return call


class _Searches(SearchInterface):
    """Graphiti's own, but a sentence that links several pairs is found once. An interface must give these five."""

    async def edge_fulltext_search(
        self, driver: Any, query: str, search_filter: Any, group_ids: list[str] | None = None, limit: int = 100
    ) -> list[Any]:
        search = _stock(search_utils.edge_fulltext_search)
        found: dict[str, EntityEdge] = {}
        for edge in await search(self, driver, query, search_filter, group_ids, limit * _EDGES_A_SENTENCE):
            if edge.fact not in found or found[edge.fact].attributes.get("vysol_repeats"):
                found[edge.fact] = edge
        return list(found.values())[:limit]

    edge_similarity_search = _stock(search_utils.edge_similarity_search)
    node_fulltext_search = _stock(search_utils.node_fulltext_search)
    node_similarity_search = _stock(search_utils.node_similarity_search)
    episode_fulltext_search = _stock(search_utils.episode_fulltext_search)
