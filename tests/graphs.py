"""Looking into a world's graph."""

from tests.pipeline import GROUP, WORLD
from vysol_assets.catalog.worlds import read_world
from vysol_assets.graph.integrity import graph_faults


def column(store, query, group=GROUP, **parameters):
    return [next(iter(row.values())) for row in store.read(group, query, **parameters)]


def sagas(store, group=GROUP):
    """The content of each saga's episodes, by following its links from its first one."""
    content = {
        r["uuid"]: r["text"] for r in store.read(group, "MATCH (p:Episodic) RETURN p.uuid AS uuid, p.content AS text")
    }
    links = store.read(group, "MATCH (a)-[:NEXT_EPISODE]->(b) RETURN a.uuid AS a, b.uuid AS b")
    following = {link["a"]: link["b"] for link in links}
    assert len(following) == len(links)
    chains = []
    for uuid in column(store, "MATCH (s:Saga) RETURN s.first_episode_uuid", group):
        chains.append([])
        while uuid:
            chains[-1].append(content.pop(uuid))
            uuid = following.get(uuid)
    assert content == {}
    return sorted(chains)


def joined_sagas(store, group=GROUP):
    return sorted("".join(chain) for chain in sagas(store, group))


def entities(store, group=GROUP):
    return sorted(column(store, "MATCH (n:Entity) RETURN n.name", group))


def facts(store, group=GROUP):
    query = "MATCH (a)-[e:RELATES_TO]->(b) RETURN a.name AS a, b.name AS b, e.fact AS fact, size(e.episodes) AS support"
    return sorted(tuple(row.values()) for row in store.read(group, query))


def fault_codes(catalog, store, world=WORLD):
    return {code for code, _, _ in graph_faults(catalog, store, read_world(catalog, world))}
