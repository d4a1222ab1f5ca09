"""The entities' part of a write. A node may also be another world's, or another client's, whose share is left alone."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from vysol_assets.extractors.document import KINDS
from vysol_assets.graph.retellings import drop_communities
from vysol_assets.graph.store import Change, GraphStore, attribute_changes, properties_from
from vysol_assets.graph.wanted import UNSETTLED, Links, Wanted
from vysol_assets.settings.corrections import KIND_PATTERN

_ENTITY = "MATCH (n:Entity {uuid: row.uuid})"
_NODE = """RETURN n.uuid AS uuid, n.name AS name, n.summary AS summary, n.vysol_base_summary AS base,
    n.vysol_kind AS kind, labels(n) AS labels, n.name_embedding IS NOT NULL AS embedded,
    n.vysol_attributes AS attributes"""
_HELD = f"""UNWIND $uuids AS uuid MATCH (n:Entity {{uuid: uuid}}) OPTIONAL MATCH (n)<-[:MENTIONS]-(p:Episodic)
    WITH n, count(CASE WHEN p.vysol_owner = $owner THEN 1 END) AS own,
        count(p.vysol_owner) AS worlds, count(p) AS every,
        min(CASE WHEN p.vysol_owner <> $owner THEN p.uuid END) AS neighbour
    {_NODE}, own, worlds, every, neighbour"""
_MENTIONED = f"""UNWIND $uuids AS uuid MATCH (n:Entity {{uuid: uuid}}) WITH n WHERE (n)<-[:MENTIONS]-()
    {_NODE}, 1 AS own, 1 AS worlds, 1 AS every, null AS neighbour"""
_FOREIGN = "MATCH (p:Episodic {group_id: $group}) WHERE coalesce(p.vysol_owner, '') <> $owner RETURN 1 AS found LIMIT 1"
_MANY = 300  # entities, whose mentions may take longer to count than all episodes to look through
_CARRIED = (
    ("(n)-[e:RELATES_TO]->(x)", "(heir)-[c:RELATES_TO]->(x)", "SET c.source_node_uuid = row.heir"),
    ("(x)-[e:RELATES_TO]->(n)", "(x)-[c:RELATES_TO]->(heir)", "SET c.target_node_uuid = row.heir"),
    ("(x)-[e:MENTIONS]->(n)", "(x)-[c:MENTIONS]->(heir)", ""),
    ("(x)-[e:HAS_MEMBER]->(n)", "(x)-[c:HAS_MEMBER]->(heir)", ""),
)


def held_nodes(store: GraphStore, group: str, owner: str, uuids: list[str]) -> dict[str, Any]:
    """With how many episodes mention each: the world's `own`, those of all `worlds`, and `every` client's."""
    return {row["uuid"]: row for row in store.read(group, _HELD, uuids=uuids, owner=owner)} if uuids else {}


class NodeChanges:
    """`episodes` are as the store has them, and `links` as they should be. One that is not in `links` is going."""

    def __init__(
        self,
        store: GraphStore,
        group: str,
        owner: str,
        wanted: Wanted,
        episodes: Mapping[str, Any],
        links: Mapping[str, Links],
    ) -> None:
        self._store, self._owner, self._wanted, self._links = store, owner, wanted, links
        self._before: dict[str, list[str]] = defaultdict(list)
        for uuid, row in episodes.items():
            for entity in row["entities"]:
                self._before[entity].append(uuid)
        self._after = {entity for each in links.values() for entity in each.entities}
        self._held: dict[str, Any] = {}
        # The counts of an entity that stays tell only whether it is shared. A common term has thousands of mentions.
        if len(self._after) > _MANY and not store.read(group, _FOREIGN, owner=owner):
            self._held = {row["uuid"]: row for row in store.read(group, _MENTIONED, uuids=sorted(self._after))}
        self._held |= held_nodes(store, group, owner, sorted({*self._before, *self._after} - self._held.keys()))
        elsewhere = {uuid for uuid, row in self._held.items() if row["own"] > len(self._before.get(uuid, ()))}
        self._staying = self._after | elsewhere
        self._nodes = wanted.nodes(self._staying)

    def add_wanted(self, change: Change, common: Mapping[str, Any]) -> bool:
        """Returns whether every node has the vector that it should."""
        changed, unembedded = [], {}
        new: dict[str | None, list[dict[str, Any]]] = defaultdict(list)  # by kind
        kinds: dict[str, str | None] = {}
        for uuid, node in sorted(self._nodes.items()):
            kind = node.kind if node.kind != "Other" and re.match(KIND_PATTERN, node.kind) else None
            values: dict[str, Any] = {"name": node.name, "summary": node.summary}
            if not (held := self._held.get(uuid)):
                new[kind].append({"uuid": uuid, "vysol_kind": kind, **values, **common})
                unembedded[uuid] = node.name
                changed += [{"uuid": uuid, "node": attribute_changes(None, node.attributes)}] if node.attributes else []
                continue
            base = held["base"] if held["worlds"] or held["base"] is not None else held["summary"] or ""
            is_shared, is_losing = base is not None or held["every"] > held["own"], uuid not in self._after
            if self._wanted.adds_only or base is not None:
                del values["name"]
                if base is None:  # as Graphiti has it, an entity keeps the first kind that a model gives it
                    kinds |= {uuid: kind} if kind and held["kind"] in (None, "Term") else {}
                    unembedded |= {} if held["embedded"] else {uuid: node.name}
            else:
                kinds[uuid], attributes = kind, attribute_changes(held["attributes"], node.attributes)
                changed += [{"uuid": uuid, "node": attributes}] if attributes else []
                unembedded |= {} if held["embedded"] and held["name"] == node.name else {uuid: node.name}
            if is_shared and held["summary"] and not (self._wanted.adds_only or is_losing):
                del values["summary"]
            values["vysol_base_summary"] = base
            if any(held["base" if name.startswith("vysol") else name] != value for name, value in values.items()):
                changed.append({"uuid": uuid, "node": values})
        vectors, embedding = self._wanted.vectors(unembedded), self._store.vector("row.vector")
        lacking = [{"uuid": uuid} for uuid in unembedded if uuid not in vectors and self._wanted.needs_vectors]
        for kind, rows in new.items():
            label, made = f":`{kind}`" if kind else "", properties_from(rows[0], name_embedding=embedding)
            rows = [row | {"vector": vectors.pop(row["uuid"], None)} for row in rows]
            change.for_each(rows, f"CREATE (:Entity{label} {made})")
        change.for_each(changed, f"{_ENTITY} SET n += row.node")
        rows = [{"uuid": uuid, "vector": vector} for uuid, vector in vectors.items()]
        change.for_each(rows, f"{_ENTITY} SET n.name_embedding = {embedding}")
        change.for_each(lacking, f"{_ENTITY} SET n.name_embedding = null")  # any that it has is another name's
        change.for_each(
            [row | {"owner": self._owner} for row in lacking],
            f"""{_ENTITY}<-[:MENTIONS]-(p:Episodic) WHERE p.vysol_owner = row.owner
            WITH n, min(p.uuid) AS one MATCH (q:Episodic {{uuid: one, group_id: $group}})
            SET q.vysol_digest = '{UNSETTLED}'""",  # so that the next load embeds it
        )
        self._label(change, kinds)
        return not lacking

    def release_others(self, change: Change) -> None:
        """Call it once the facts are changed: any edge that such a node still has is another's."""
        unwanted = {uuid: held for uuid, held in self._held.items() if uuid not in self._nodes}
        left = {uuid: held for uuid, held in unwanted.items() if uuid not in self._staying}
        change.for_each(
            [{"uuid": uuid, "node": attribute_changes(held["attributes"], None)} for uuid, held in unwanted.items()],
            f"{_ENTITY} SET n += row.node SET n.summary = coalesce(n.vysol_base_summary, '')",
        )
        change.for_each(
            [{"uuid": held["neighbour"]} for held in left.values() if held["neighbour"]],
            f"""MATCH (p:Episodic {{uuid: row.uuid, group_id: $group}}) WHERE p.vysol_digest IS NOT NULL
            SET p.vysol_digest = '{UNSETTLED}'""",  # so that its world describes the entity again
        )
        alone = {uuid: held for uuid, held in left.items() if held["worlds"] == held["own"]}
        lent = [{"uuid": uuid} for uuid, held in alone.items() if held["base"] is not None]
        change.for_each(lent, f"{_ENTITY} SET n.vysol_base_summary = null")
        own = [uuid for uuid, held in alone.items() if held["base"] is None]
        heirs = [{"uuid": uuid, "heir": heir} for uuid in own if (heir := self._heir(uuid))]
        drop_communities(change, left.keys() - {row["uuid"] for row in heirs})  # a later forget could not find them
        for old, new, mended in _CARRIED:
            change.for_each(
                heirs,
                f"""{_ENTITY} WITH row, n MATCH (heir:Entity {{uuid: row.heir}}) WITH row, n, heir MATCH {old}
                CREATE {new} SET c = properties(e) {mended} DELETE e""",
            )
        change.for_each(
            [{"uuid": uuid} for uuid in own],
            f"""{_ENTITY} OPTIONAL MATCH (n)-[e:RELATES_TO|MENTIONS]-()
            WITH n, count(e) AS held WHERE held = 0 DETACH DELETE n""",
        )

    def _heir(self, uuid: str) -> str | None:
        """The entity that its episodes now mention in its stead: by that very name, or else by a part of it."""
        name = self._held[uuid]["name"] or ""
        words = set(name.split())
        matches = (
            (form != name, -len(form), entity)
            for episode in self._before[uuid]
            for entity in self._links.get(episode, Links()).entities
            if entity in self._nodes
            for form in (self._nodes[entity].name, *self._nodes[entity].aliases)
            if form == name or (words.issuperset(form.split()) and episode not in self._before.get(entity, ()))
        )
        return min(matches, default=(None,))[-1]

    def _label(self, change: Change, kinds: Mapping[str, str | None]) -> None:
        clauses: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for uuid, kind in kinds.items():
            held = self._held[uuid]
            ours = {
                label for label in held["labels"] if label in (*KINDS, held["kind"]) and re.match(KIND_PATTERN, label)
            }
            if (held["kind"], ours) != (kind, {kind} - {None}):
                removals = "".join(f" REMOVE n:`{label}`" for label in sorted(ours) if label != kind)
                clauses[removals + (f" SET n:`{kind}`" if kind else "")].append({"uuid": uuid, "kind": kind})
        for clause, rows in clauses.items():
            change.for_each(rows, f"{_ENTITY} SET n.vysol_kind = row.kind{clause}")
