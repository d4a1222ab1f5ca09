"""Taking all of a world's episodes out of the store, by their mark, with no need of the registry or the tables."""

import re
from itertools import batched

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups
from vysol_assets.catalog.worlds import World, world_names
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.store import GraphStore
from vysol_assets.graph.wanted import Wanted
from vysol_assets.graph.writer import Writer, stored_digests
from vysol_assets.registry.groups import world_group

_AT_ONCE = 500  # episodes


def clear_world(catalog: Catalog, world: World) -> int:
    """Hold its graph lock. Returns how many episodes went. An emptied group goes too, unless the user named it."""
    home, groups = catalog.home, set(episode_groups(catalog, world.name))
    if not (home.graph.exists() or (home.graph_url and (groups or world.graph.extractor))):
        return 0
    others = {group for name in world_names(catalog) if name != world.name for group in episode_groups(catalog, name)}
    withdrawn = 0
    with open_store(home) as store:
        groups |= {world_group(world), *([] if home.graph_url else _groups_of_paths(store, world))}
        for group in sorted(groups):
            with catalog.lock(f"group:{group}"):
                writer = Writer(store, group, world.owner, Wanted())
                withdrawn += sum(map(writer.withdraw, batched(stored_digests(store, group, world.owner), _AT_ONCE)))
                if group != world.graph.group_id and group not in others:
                    store.drop_if_empty(group)
        store.compact(thorough=True)
    return withdrawn


def _groups_of_paths(store: GraphStore, world: World) -> list[str]:
    """Their names quote titles, and the registry has lost those of the sources that were forgotten earlier."""
    start = re.sub(r"[^A-Za-z0-9]+", "_", f"{world_group(world)[:24]}_")
    return [group for group in store.groups() if re.fullmatch(rf"{start}(\w+_)?[0-9a-f]{{20}}", group)]
