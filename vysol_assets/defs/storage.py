"""Dagster's own Postgres storage, at a URL that stays in the environment. Needs the `cluster` extra."""

import os
from collections.abc import Mapping
from typing import Any

from dagster._serdes import ConfigurableClassData
from dagster_postgres import DagsterPostgresStorage

from vysol_assets.world.postgres import server_url


class ServerStorage(DagsterPostgresStorage):
    """Dagster would take the variable too, but then a plain postgresql:// URL picks a driver that it cannot use."""

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]
    ) -> DagsterPostgresStorage:
        variable = "VYSOL_DAGSTER_URL" if os.environ.get("VYSOL_DAGSTER_URL") else "VYSOL_CATALOG_URL"
        url = server_url(os.environ.get(variable, ""), variable)
        return cls(url.render_as_string(hide_password=False), inst_data=inst_data)
