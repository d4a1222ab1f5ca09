"""What VySol adds to Graphiti's nodes and edges, so that an episode's effects can be undone or hidden.

| on | property | holds |
|---|---|---|
| Episodic | vysol_owner, vysol_extractor | which world wrote it, and with what. Written with all else: the done mark |
| Episodic | vysol_world | that world's name, which a world of another home may have too. Absent in format 1 |
| Episodic | vysol_evidence | JSON: for each fact in `entity_edges`, its offsets in `content` |
| Episodic | vysol_wordings | `llm` only. JSON: for each of those facts, its name and text as this episode gave them |
| Episodic | vysol_mentions | how many entities it mentions |
| MENTIONS | vysol_name, vysol_kind, vysol_summary | the entity as this episode left it |
| MENTIONS | vysol_at | when it was written, by the graph server's clock |
| MENTIONS | vysol_cumulative | the summary builds on those written before it |
| Entity | vysol_base_summary | the summary that another writer had given it |
| RELATES_TO | vysol_endings | JSON: its own end, then each invalidation as {by, invalid_at, expired_at} |
| RELATES_TO | vysol_ends | the facts that it has invalidated |
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from vysol_assets.catalog.locks import confirm_locks
from vysol_assets.extractors.extractor import ENTITY_KINDS, Row
from vysol_assets.graph.store import GraphStore

type Ending = dict[str, str | None]

FACT = "MATCH ()-[e:RELATES_TO {uuid: row.uuid}]->()"


class Change:
    """Statements that reach the graph together or not at all."""

    def __init__(self) -> None:
        self._statements: list[str] = []
        self._parameters: dict[str, Any] = {}

    def for_each(self, rows: Sequence[Mapping[str, Any]], statement: str) -> None:
        """Run the statement once for each `row`."""
        if rows:
            name = f"rows{len(self._statements)}"
            self._statements.append(f"UNWIND ${name} AS row {statement}")
            self._parameters[name] = list(rows)

    def apply(self, store: GraphStore, group: str) -> None:
        if self._statements:
            confirm_locks()
            store.write(group, self._statements, self._parameters)


def stamp(time: datetime | None) -> str | None:
    return time.astimezone(UTC).isoformat() if time else None


def read_facts(store: GraphStore, group: str, uuids: Collection[str]) -> dict[str, Row]:
    """Those of the facts that the graph has, with their supporters and endings."""
    query = f"""UNWIND $rows AS row {FACT}
        RETURN e.uuid AS uuid, e.episodes AS episodes, e.invalid_at AS invalid_at, e.expired_at AS expired_at,
            e.vysol_endings AS endings, coalesce(e.vysol_ends, []) AS ends"""
    rows = store.read(group, query, rows=[{"uuid": uuid} for uuid in uuids]) if uuids else []
    return {row["uuid"]: row for row in rows}


def read_wordings(store: GraphStore, group: str, episodes: Collection[str]) -> dict[str, dict[str, list[str]]]:
    """For each of the episodes, the name and text that it gave to each of its facts, if they are not verbatim."""
    query = """UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid, group_id: $group})
        RETURN uuid, p.vysol_wordings AS wordings"""
    rows = store.read(group, query, uuids=list(episodes)) if episodes else []
    return {row["uuid"]: json.loads(row["wordings"] or "{}") for row in rows}


def endings(fact: Row) -> list[Ending]:
    """The fact's own end, which may be none, and then each invalidation in turn."""
    own: Ending = {"by": None, "invalid_at": fact["invalid_at"], "expired_at": fact["expired_at"]}
    return json.loads(fact["endings"]) if fact.get("endings") else [own]


def set_endings(change: Change, by_fact: Mapping[str, Sequence[Ending]]) -> None:
    rows = [
        {"uuid": uuid, **history[-1], "endings": json.dumps(history) if len(history) > 1 else None}
        for uuid, history in by_fact.items()
    ]
    change.for_each(
        rows, f"{FACT} SET e.invalid_at = row.invalid_at, e.expired_at = row.expired_at, e.vysol_endings = row.endings"
    )


def set_kinds(change: Change, votes: Mapping[str, Counter[str | None]]) -> None:
    """Label each entity with the kind that most of its episodes gave it."""
    winners: dict[str | None, list[dict[str, str]]] = defaultdict(list)
    for uuid, cast in votes.items():
        if any(kind in ENTITY_KINDS for kind in cast):
            winners[max((*ENTITY_KINDS, None), key=cast.__getitem__)].append({"uuid": uuid})
    for kind, rows in winners.items():
        others = ":".join(other for other in ENTITY_KINDS if other != kind)
        change.for_each(
            rows, f"MATCH (n:Entity {{uuid: row.uuid}}) REMOVE n:{others}" + (f" SET n:{kind}" if kind else "")
        )
