"""Whether a world may write to a group. On one server, worlds of one name get the same groups and the same UUIDs."""

from collections.abc import Callable, Collection

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups, episode_states
from vysol_assets.catalog.sources import UNPLANNED, select_sources
from vysol_assets.catalog.worlds import World, owners
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph.store import GraphStore
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.registry.groups import file_source

GROUP_TAKEN = Problem(
    "graph_group_taken",
    "The graph already holds a world of this name from another home or an earlier catalog, and that is left untouched.",
    "Ingest again with --rebuild and a --group-id of this world's own, or delete the group from the graph's server.",
    Kind.INPUT,
)
OTHER_VECTORS = Problem(
    "graph_other_vectors",
    "The group holds vectors of another size than this world's, and with both in it nobody could search it.",
    "Ingest again with --rebuild, and either the embedding model that made the group or another --group-id.",
    Kind.INPUT,
)

# Cypher cannot raise an error, but a division by zero undoes the whole write.
UNLESS_FOREIGN = """OPTIONAL MATCH (p:Episodic {uuid: row.uuid, group_id: $group})
    WITH count(CASE WHEN p.vysol_owner <> row.owner THEN 1 END) AS held WHERE 1 / (1 - sign(held)) = 1"""


def foreign_episodes(store: GraphStore, group: str, owner: str, uuids: Collection[str]) -> set[str]:
    query = """UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid, group_id: $group})
        WITH p WHERE p.vysol_owner <> $owner RETURN collect(p.uuid) AS uuids"""
    return {uuid for row in store.read(group, query, owner=owner, uuids=list(uuids)) for uuid in row["uuids"]}


def refuse_foreign(store: GraphStore, group: str, owner: str, uuids: Collection[str]) -> None:
    if foreign_episodes(store, group, owner, uuids):
        raise VysolError(GROUP_TAKEN, f"Group {group}")


def check_groups(catalog: Catalog, store: GraphStore, world: World, embedder: Callable[[], Embedder | None]) -> None:
    """Refuse a group that a namesake came to first. Of one that both have written to, refuse only its episodes."""
    groups, neighbours = episode_groups(catalog, world.name, going=False), owners(catalog)
    with catalog.read() as db:
        unplanned = select_sources(db, world.name, UNPLANNED)
    query = """MATCH (p:Episodic {group_id: $group})
        WHERE p.vysol_owner IS NOT NULL AND coalesce(p.vysol_world, $world) = $world
        RETURN DISTINCT p.vysol_owner AS owner"""
    for group in {*groups} | {file_source(world, source).group_id for source in unplanned}:
        present = {row["owner"] for row in store.read(group, query, world=world.name)}
        if present - neighbours:
            if world.owner not in present:
                raise VysolError(GROUP_TAKEN, f"Group {group}")
            rows = episode_states(catalog, world=world.name, group_id=group)
            refuse_foreign(store, group, world.owner, [row.uuid for row in rows])
        if world.embedder is None or world.owner not in present:  # it is about to write its first vectors there
            _refuse_other_vectors(store, group, world.owner, embedder)


def _refuse_other_vectors(store: GraphStore, group: str, owner: str, embedder: Callable[[], Embedder | None]) -> None:
    """The vectors of entities that are the world's alone do not count: a rebuild is about to take them out."""
    query = """MATCH (n:Entity {group_id: $group}) WHERE n.name_embedding IS NOT NULL
        OPTIONAL MATCH (n)<-[:MENTIONS]-(p:Episodic)
        WITH n, count(p) AS every, count(CASE WHEN p.vysol_owner = $owner THEN 1 END) AS own
        WHERE own = 0 OR own < every OR n.vysol_base_summary IS NOT NULL RETURN n.name_embedding AS vector LIMIT 1"""
    if (rows := store.read(group, query, owner=owner)) and (ours := embedder()):
        held, own = len(rows[0]["vector"]), len(ours.embed(["size"])[0])
        if held != own:
            raise VysolError(OTHER_VECTORS, f"Group {group} has {held} numbers a vector, not {own}", held=held, own=own)
