"""What a world's graph has learned, in brief."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vysol_assets.graph.store import GraphStore


@dataclass(frozen=True, slots=True)
class Overview:
    entities: int
    facts: int
    main_entities: list[tuple[str, int]]  # name, and the number of episodes that mention it
    main_facts: list[tuple[str, str, str]]  # the two names, and the fact


def read_overview(store: GraphStore, groups: Sequence[str], most: int = 8) -> Overview:
    entities = facts = 0
    main: Counter[tuple[str, str, str]] = Counter()
    for group in groups:
        entities += _count(store, group, "(x:Entity)")
        facts += _count(store, group, "()-[x:RELATES_TO]->()")
        query = """MATCH (n:Entity {group_id: $group})<-[m:MENTIONS]-()
            RETURN n.uuid AS uuid, n.name AS name, count(m) AS mentions ORDER BY mentions DESC, name LIMIT $most"""
        main.update({(group, row["uuid"], row["name"]): row["mentions"] for row in store.read(group, query, most=most)})
    chosen = [key for key, _ in main.most_common(most)]
    told: dict[str, tuple[str, str, str]] = {}
    query = """MATCH (:Entity {uuid: $uuid})-[e:RELATES_TO]-() WHERE e.invalid_at IS NULL AND size(e.fact) > 40
        RETURN startNode(e).name AS a, endNode(e).name AS b, e.fact AS fact ORDER BY size(e.fact), e.uuid LIMIT 1"""
    for group, uuid, _ in chosen:
        told |= {row["fact"]: (row["a"], row["b"], row["fact"]) for row in store.read(group, query, uuid=uuid)}
    return Overview(entities, facts, [(key[2], main[key]) for key in chosen], list(told.values())[: most // 2])


def _count(store: GraphStore, group: str, pattern: str) -> int:
    return sum(row["n"] for row in store.read(group, f"MATCH {pattern} WHERE x.group_id = $group RETURN count(x) AS n"))
