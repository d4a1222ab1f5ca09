"""Dagster's own Postgres storage, at a URL that stays in the environment. Needs the `cluster` extra."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, Self

import sqlalchemy as sa
from dagster._serdes import ConfigurableClassData
from dagster_postgres import DagsterPostgresStorage

from vysol_assets.catalog.postgres import server_url
from vysol_assets.settings.environment import Environment


class ServerStorage(DagsterPostgresStorage):
    """Dagster would take the variable too, but then a plain postgresql:// URL picks a driver that it cannot use."""

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]) -> Self:
        given = Environment()
        variable = "VYSOL_DAGSTER_URL" if given.dagster_url else "VYSOL_CATALOG_URL"
        url = server_url(given.dagster_url or given.catalog_url or "", variable)
        storage = cls(url.render_as_string(hide_password=False), inst_data=inst_data)
        # Dagster would log in anew for each query. Should the attribute go, it merely does so again.
        for part in (storage.run_storage, storage.event_log_storage, storage.schedule_storage):
            vars(part)["_engine"] = _pooled(url, os.getpid())
        return storage


@cache
def _pooled(url: sa.URL, process: int) -> sa.Engine:
    """One for each process: a fork must not use its parent's connections, and a worker closes no instance."""
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=2, max_overflow=-1, pool_pre_ping=True)
