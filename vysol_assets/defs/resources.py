"""The resources: a home with its catalog, and the graph store and model server that it uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import duckdb
from dagster import ConfigurableResource, EnvVar, ResourceDefinition
from pydantic import Field

from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.containment import contained
from vysol_assets.defs.names import Names
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph.tables import open_sql
from vysol_assets.settings.config import record_worlds
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD
from vysol_assets.world.reader import open_world

VARIABLE_UNSET = Problem(
    "variable_unset", "A variable that a resource names is not set.", "Set it wherever Dagster runs.", Kind.INPUT
)


def _private(description: str) -> Any:
    return Field(default=None, description=description, repr=False)


class _Unlisted(ConfigurableResource[None]):
    """Its fields are paths and secrets, so they are not made its config, which Dagster stores and shows."""

    def get_resource_definition(self) -> Any:
        return ResourceDefinition.hardcoded_resource(self, description=self.__doc__)

    def _given(self, *fields: str) -> dict[str, str]:
        """Read when they are used, so that loading the definitions needs no variable."""
        given = {name: value for name in fields if (value := getattr(self, name)) is not None}
        for name, value in given.items():
            if isinstance(value, EnvVar):
                given[name] = value.get_value()
                if not given[name]:
                    raise VysolError(VARIABLE_UNSET, variable=value.env_var_name)
        return given


class GraphStore(_Unlisted):
    """Where the graph is kept."""

    url: str | None = _private("A FalkorDB or Neo4j server. Default: VYSOL_GRAPH_URL, or else the embedded store.")


class ModelServer(_Unlisted):
    """An OpenAI-compatible server. What is left out follows VYSOL_LLM_<NAME>, then [llm] in vysol.toml."""

    model: str | None = _private("The model's name on its server.")
    base_url: str | None = _private("The server's address.")
    api_key: str | None = _private("Its key.")
    embedding_model: str | None = _private("Embed on a server, with this model.")
    embedding_base_url: str | None = _private("That server. Default: base_url.")
    embedding_api_key: str | None = _private("Its key.")


class VysolHome(_Unlisted):
    """A VySol home: its worlds, its catalog, and the servers that it uses."""

    root: str | None = _private("The folder. Default: VYSOL_HOME.")
    catalog_url: str | None = _private("A Postgres server. Default: VYSOL_CATALOG_URL, or else SQLite in the folder.")
    graph_store: GraphStore
    model_server: ModelServer
    worlds: dict[str, Any] | None = _private("As [worlds] in vysol.toml, which they outrank.")

    def __init__(self, **fields: Any) -> None:
        # Dagster overrules the default of a field that is a resource.
        super().__init__(**{"graph_store": GraphStore(), "model_server": ModelServer(), **fields})

    @contextmanager
    def connect(self, world: str = DEFAULT_WORLD) -> Iterator[duckdb.DuckDBPyConnection]:
        """A snapshot of the world, as `vysol_assets.connect` gives. What your own block logs or raises is yours."""
        with contained(), open_world(self._home(), world) as reader:
            db = open_sql(reader)
        with db:
            yield db

    @contextmanager
    def catalog(self, attempt: str | None = None) -> Iterator[Catalog]:
        """Any failure inside reaches Dagster as a code; its detail is kept with the attempt, for `vysol status`."""

        def keep(error: VysolError) -> None:
            if attempt:
                with Catalog(self._home()) as catalog:
                    record_error(catalog, attempt, error)

        with contained(keep, **{"attempt": attempt} if attempt else {}), Catalog(self._home()) as catalog:
            if self.worlds is not None:
                record_worlds(catalog.home.recorded_worlds, self.worlds)
            yield catalog

    def _home(self) -> Home:
        given = self._given("root", "catalog_url") | self.graph_store._given("url")
        usual = Home.from_environment(given.get("root"))
        return replace(
            usual,
            catalog_url=given.get("catalog_url", usual.catalog_url),
            graph_url=given.get("url", usual.graph_url),
            server=self.model_server._given(*ModelServer.model_fields),
        )


def home_of(context: Any, names: Names) -> VysolHome:
    """A parameter cannot ask for it, since its key has the copy's prefix."""
    home: VysolHome = getattr(context.resources, names.resource)
    return home
