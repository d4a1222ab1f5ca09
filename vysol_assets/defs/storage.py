"""Dagster's own Postgres storage, at a URL that stays in the environment. Needs the `cluster` extra."""

import os
from collections.abc import Mapping
from typing import Any, Self

from dagster_postgres import DagsterPostgresStorage

from vysol_assets.catalog.postgres import server_url
from vysol_assets.defs.internals import pool_connections
from vysol_assets.settings.environment import Environment


class ServerStorage(DagsterPostgresStorage):
    """Dagster would take the variable too, but then a plain postgresql:// URL picks a driver that it cannot use."""

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        given = Environment()
        variable = "VYSOL_DAGSTER_URL" if given.dagster_url else "VYSOL_CATALOG_URL"
        url = server_url(given.dagster_url or given.catalog_url or "", variable).render_as_string(hide_password=False)
        storage = cls(url, inst_data=inst_data)
        pool_connections(storage, url, os.getpid())
        return storage
