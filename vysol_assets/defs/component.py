"""VySol as a component of another Dagster project."""

from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from vysol_assets.defs.factory import build_definitions
from vysol_assets.defs.resources import GraphStore, ModelServer, VysolHome
from vysol_assets.errors import VysolError
from vysol_assets.settings.config import checked_config


class VysolComponent(dg.Component, dg.Model, dg.Resolvable):
    """Turns books, specifications and chat sessions into a Graphiti graph. Its sensors and schedules start stopped."""

    home: str | None = Field(
        default=None, repr=False, description="This copy's folder, relative to the project. Default: VYSOL_HOME."
    )
    key_prefix: str | list[str] = Field(default="", description="Goes before each asset key, and every other name.")
    worlds: dict[str, Any] = Field(default={}, repr=False, description="As [worlds] in vysol.toml.")
    deps: list[str] = Field(default=[], description="Your assets that put files in the worlds' folders.")
    group_name: str | None = Field(default=None, description="The assets' group. Default: vysol, after the prefix.")
    owners: list[str] = Field(default=[], description="The assets' owners.")
    tags: dict[str, str] = Field(default={}, description="The assets' tags.")
    catalog_url: str | None = Field(default=None, repr=False, description="In place of VYSOL_CATALOG_URL.")
    graph_url: str | None = Field(default=None, repr=False, description="In place of VYSOL_GRAPH_URL.")
    model_server: dict[str, str] = Field(default={}, repr=False, description="The fields of a ModelServer.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        try:
            checked_config({"worlds": self.worlds})
        except VysolError as error:
            raise dg.DagsterInvalidDefinitionError(error.explain()) from None
        if unknown := self.model_server.keys() - ModelServer.model_fields.keys():
            raise dg.DagsterInvalidDefinitionError(f"model_server has no field {min(unknown)}.")
        home = VysolHome(
            root=self.home and str(context.project_root / Path(self.home).expanduser()),
            catalog_url=self.catalog_url,
            graph_store=GraphStore(url=self.graph_url),
            model_server=ModelServer(**self.model_server),
            worlds=self.worlds,
        )
        return build_definitions(
            home, self.key_prefix, deps=self.deps, group_name=self.group_name, owners=self.owners, tags=self.tags
        )

    @classmethod
    def get_code_references_for_yaml(cls, *_: Any, **__: Any) -> list[Any]:
        """None, since Dagster would store the path of defs.yaml with each run."""
        return []
