"""Taking episodes out of the graph, with just what rested on them alone."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from vysol_assets.extractors.extractor import ENTITY_KINDS, Row
from vysol_assets.graph.provenance import FACT, Change, endings, read_facts, read_wordings, set_endings, set_kinds
from vysol_assets.graph.store import GraphStore

_LONGEST_REBUILT_SUMMARY = 1000


def withdraw_episodes(store: GraphStore, group: str, uuids: Collection[str]) -> int:
    """One atomic write. Returns how many of the episodes the graph had."""
    query = """UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid, group_id: $group})
        OPTIONAL MATCH (p)-[:MENTIONS]->(n:Entity) WITH p, collect(n.uuid) AS entities
        OPTIONAL MATCH (p)<-[:HAS_EPISODE]-(s:Saga)
        RETURN p.uuid AS uuid, p.entity_edges AS facts, entities, collect(s.uuid) AS sagas"""
    found = store.read(group, query, uuids=list(uuids))
    going = {row["uuid"] for row in found}
    change = Change()
    reworded = _revert_facts(change, store, group, going, {uuid for row in found for uuid in row["facts"]})
    change.for_each(
        [{"uuid": uuid} for uuid in going], "MATCH (p:Episodic {uuid: row.uuid, group_id: $group}) DETACH DELETE p"
    )
    _revert_entities(change, store, group, going, {uuid for row in found for uuid in row["entities"]}, reworded)
    drop_empty_sagas(change, {uuid for row in found for uuid in row["sagas"]})
    change.apply(store, group)
    return len(going)


def drop_empty_sagas(change: Change, sagas: Collection[str]) -> None:
    change.for_each(
        [{"uuid": uuid} for uuid in sagas],
        """MATCH (s:Saga {uuid: row.uuid}) OPTIONAL MATCH (s)-[h:HAS_EPISODE]->()
        WITH s, count(h) AS held WHERE held = 0 DETACH DELETE s""",
    )


def _revert_facts(
    change: Change, store: GraphStore, group: str, going: set[str], supported: set[str]
) -> dict[str, str]:
    """Returns the new text of each fact that outlives the episode which had worded it."""
    facts = read_facts(store, group, supported)
    supporters = {uuid: [one for one in fact["episodes"] if one not in going] for uuid, fact in facts.items()}
    gone = {uuid for uuid, left in supporters.items() if not left}
    revived = read_facts(store, group, {ended for uuid in gone for ended in facts[uuid]["ends"]} - gone)
    set_endings(change, {uuid: [e for e in endings(fact) if e["by"] not in gone] for uuid, fact in revived.items()})
    kept = [{"uuid": uuid, "episodes": left} for uuid, left in supporters.items() if left]
    change.for_each(kept, f"{FACT} SET e.episodes = row.episodes")
    change.for_each([{"uuid": uuid} for uuid in gone], f"{FACT} DELETE e")
    heirs = {uuid: left[0] for uuid, left in supporters.items() if left and facts[uuid]["episodes"][0] in going}
    wordings = read_wordings(store, group, set(heirs.values()))
    reworded = {uuid: wordings[heir][uuid] for uuid, heir in heirs.items() if uuid in wordings.get(heir, ())}
    rows = [{"uuid": uuid, "name": name, "fact": fact} for uuid, (name, fact) in reworded.items()]
    change.for_each(rows, f"{FACT} SET e.name = row.name, e.fact = row.fact")
    return {uuid: fact for uuid, (_, fact) in reworded.items()}


def _revert_entities(
    change: Change, store: GraphStore, group: str, going: set[str], entities: set[str], reworded: Mapping[str, str]
) -> None:
    query = """UNWIND $uuids AS uuid MATCH (n:Entity {uuid: uuid})<-[m:MENTIONS]-(p:Episodic)
        RETURN uuid, n.vysol_base_summary AS base, collect({
            episode: p.uuid, uuid: m.uuid, at: m.vysol_at, name: m.vysol_name, kind: m.vysol_kind,
            summary: m.vysol_summary, cumulative: m.vysol_cumulative}) AS mentions"""
    unmentioned, restored, cleared = [], [], []
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    for entity in store.read(group, query, uuids=list(entities)) if entities else ():
        uuid, base = entity["uuid"], entity["base"]
        own = sorted((m for m in entity["mentions"] if m["at"] is not None), key=lambda m: (m["at"], m["uuid"]))
        left = [m for m in own if m["episode"] not in going]
        if base is None and all(m["episode"] in going for m in entity["mentions"]):
            unmentioned.append({"uuid": uuid})
            continue
        # A summary that was built on a withdrawn one may repeat it, so it goes too.
        since = min((m["at"] for m in own if m["episode"] in going), default=float("inf"))
        tainted = {m["uuid"] for m in left if m["cumulative"] and m["at"] >= since and m["summary"] is not None}
        cleared += [{"uuid": mention} for mention in tainted]
        versions = [m for m in left if m["summary"] is not None and m["uuid"] not in tainted]
        summary = _standing_summary(versions, base)
        if any(m["summary"] is None or m["uuid"] in tainted for m in left):
            summary = _with_facts(store, group, uuid, summary, going, reworded)
        name = left[0]["name"] if left and base is None else None
        restored.append({"uuid": uuid, "summary": summary, "name": name, "base": base if left else None})
        if any(m["kind"] in ENTITY_KINDS for m in own):
            votes[uuid].update({ENTITY_KINDS[0]: 0, None: not left})  # so that a label with no vote left is removed
            votes[uuid].update(m["kind"] for m in left)
    change.for_each(cleared, "MATCH ()-[m:MENTIONS {uuid: row.uuid}]->() SET m.vysol_summary = null")
    change.for_each(
        restored,
        """MATCH (n:Entity {uuid: row.uuid})
        SET n.summary = row.summary, n.name = coalesce(row.name, n.name), n.vysol_base_summary = row.base""",
    )
    set_kinds(change, votes)
    change.for_each(
        unmentioned,
        """MATCH (n:Entity {uuid: row.uuid}) SET n.summary = '' WITH n OPTIONAL MATCH (n)-[e:RELATES_TO]-()
        WITH n, count(e) AS held WHERE held = 0 DETACH DELETE n""",
    )


def _standing_summary(versions: Sequence[Row], base: str | None) -> str:
    """The last of the summaries that build on each other, or else the first of those that stand alone."""
    cumulative = [version for version in versions if version["cumulative"]]
    summary: str = cumulative[-1]["summary"] if cumulative else versions[0]["summary"] if versions else base or ""
    return summary


def _with_facts(
    store: GraphStore, group: str, entity: str, summary: str, going: set[str], reworded: Mapping[str, str]
) -> str:
    """Make up for lost summaries as Graphiti builds short ones, with no model: by appending the entity's facts."""
    query = """MATCH (:Entity {uuid: $uuid})-[e:RELATES_TO]-()
        WHERE any(one IN e.episodes WHERE NOT one IN $going)
        WITH e ORDER BY e.created_at, e.uuid LIMIT 50 RETURN e.uuid AS uuid, e.fact AS fact"""
    for row in store.read(group, query, uuid=entity, going=list(going)):
        fact = reworded.get(row["uuid"], row["fact"])
        if fact not in summary and len(summary) + len(fact) < _LONGEST_REBUILT_SUMMARY:
            summary = f"{summary}\n{fact}".strip()
    return summary
