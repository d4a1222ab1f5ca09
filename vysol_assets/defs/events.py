"""The events for what `retry`, `forget` and `verify --repair` change, so that the assets after ours follow."""

from typing import Any

from dagster import AssetMaterialization

from vysol_assets.defs.names import ASSETS, Names
from vysol_assets.maintenance.changes import Change

_MOST_PARTITIONS = 50


def materializations(names: Names, change: Change) -> list[AssetMaterialization]:
    """For the latest of its attempts. With none, they are the assets' own."""
    if not any(change.counts.values()):
        return []
    assets = [*(["committed_world"] if change.deed != "retry" else []), *(ASSETS[3:] if change.is_loaded else ())]
    metadata: dict[str, Any] = {"world": change.world, "deed": change.deed, **change.counts}
    keys: list[str | None] = [*sorted(change.attempts)[-_MOST_PARTITIONS:]]
    return [
        AssetMaterialization(names.asset(asset), "Changed outside a run of its job.", metadata, key)
        for key in keys or [None]
        for asset in assets
    ]
