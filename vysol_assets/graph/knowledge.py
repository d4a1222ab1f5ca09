"""A world's graph as it stands within a bound: only what rests on the episodes up to there.

The graph's own `name`, `summary`, labels and `invalid_at` reflect everything that was ever loaded, so `Knowledge` reads
none of them. All is rebuilt from provenance and placed by the registry.
"""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import cached_property
from itertools import batched
from typing import Any

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups
from vysol_assets.extractors.extractor import ENTITY_KINDS, Row
from vysol_assets.graph.provenance import endings
from vysol_assets.graph.store import GraphStore
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import KnownEntity, KnownFact, Mention
from vysol_assets.registry.placement import Placed, placed_episodes

_ROWS_AT_ONCE = 2000
_LONGEST_REBUILT_SUMMARY = 1000

_FACTS = """UNWIND $uuids AS uuid MATCH ()-[e:RELATES_TO {uuid: uuid}]->() WHERE e.group_id = $group
    RETURN uuid, startNode(e).uuid AS subject, endNode(e).uuid AS object, e.name AS name, e.fact AS fact,
        e.episodes AS episodes, e.created_at AS created_at, e.valid_at AS valid_at, e.invalid_at AS invalid_at,
        e.expired_at AS expired_at, e.vysol_endings AS endings"""
_EPISODES = """UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid}) WHERE p.group_id = $group
    OPTIONAL MATCH (p)-[m:MENTIONS]->(n:Entity)
    RETURN uuid, p.vysol_evidence AS evidence, p.vysol_wordings AS wordings, p.created_at AS created_at,
        collect([n.uuid, m.vysol_name]) AS names"""
_MENTIONS = """UNWIND $uuids AS uuid MATCH (n:Entity {uuid: uuid}) WHERE n.group_id = $group
    MATCH (n)<-[m:MENTIONS]-(p:Episodic)
    RETURN uuid, n.vysol_base_summary AS base,
        collect([p.uuid, m.vysol_name, m.vysol_kind, m.vysol_summary, m.vysol_cumulative, m.vysol_at]) AS mentions"""
_LINKS = """UNWIND $uuids AS uuid MATCH (n:Entity {uuid: uuid}) WHERE n.group_id = $group
    MATCH (n)-[e:RELATES_TO]-() RETURN uuid, collect(DISTINCT e.uuid) AS facts"""
_NAMES = """MATCH (n:Entity)<-[m:MENTIONS]-() WHERE n.group_id = $group AND m.vysol_name IS NOT NULL
    WITH DISTINCT n.uuid AS uuid, m.vysol_name AS name RETURN collect([uuid, name]) AS names"""


class Knowledge:
    """It takes no lock and remembers what it has read, so make one for each question.

    With `as_of`, later episodes do not count, nor do facts that begin later, nor ends that come later. A date stands
    for its end, in UTC. Where a method takes `group`, naming it saves asking the world's other groups.
    """

    def __init__(
        self, catalog: Catalog, store: GraphStore, world: str, bound: Bound | None = None, as_of: date | None = None
    ) -> None:
        self._catalog, self._store, self._world, self._bound = catalog, store, world, bound
        if as_of is not None and not isinstance(as_of, datetime):
            as_of = datetime.combine(as_of, time.max)
        self._as_of = _instant(as_of)
        self._placed: dict[str, Placed | None] = {}
        self._complete = False
        self._findings: dict[str, Row] = {}

    @cached_property
    def groups(self) -> list[str]:
        return episode_groups(self._catalog, self._world)

    def episodes(self, uuids: Iterable[str] | None = None) -> list[Placed]:
        """Those of these episodes, or of all, that are within the bound, in story order."""
        if uuids is None and not self._complete:
            self._placed, self._complete = {}, True  # from here on, what a run adds stays out
            self._remember(placed_episodes(self._catalog, self._world))
        wanted = set(self._placed if uuids is None else uuids)
        if not self._complete and (unknown := {uuid for uuid in wanted if uuid not in self._placed}):
            self._placed |= dict.fromkeys(unknown)
            self._remember(placed_episodes(self._catalog, self._world, unknown))
        return sorted(filter(None, map(self._placed.get, wanted)), key=lambda placed: placed.order)

    def facts(self, uuids: Iterable[str], group: str | None = None) -> list[KnownFact]:
        """Those of these facts that show, in the order given."""
        wanted = list(dict.fromkeys(uuids))
        found = {fact.uuid: fact for one in self._among(group) for fact in self._facts(one, wanted)}
        return [found[uuid] for uuid in wanted if uuid in found]

    def facts_of_episodes(self, uuids: Iterable[str] | None = None) -> list[KnownFact]:
        """What these episodes, or all, support, in story order."""
        found: list[KnownFact] = []
        for group, rows in self._found_in(self.episodes(uuids)).items():
            found += self._facts(group, {uuid for row in rows for uuid in row["evidence"]})
        return sorted(found, key=lambda fact: fact.order)

    def facts_of_entity(self, uuid: str, group: str | None = None) -> list[KnownFact]:
        """In story order."""
        found: list[KnownFact] = []
        for one in self._among(group):
            found += self._facts(one, [fact for row in self._read(one, _LINKS, [uuid]) for fact in row["facts"]])
        return sorted(found, key=lambda fact: fact.order)

    def entities(self, uuids: Iterable[str] | None = None, group: str | None = None) -> list[KnownEntity]:
        """Those of these entities, or of all, that show; the most mentioned first."""
        if uuids is not None:
            by_group: Mapping[str, Collection[str]] = dict.fromkeys(self._among(group), frozenset(uuids))
        else:
            found = self._found_in(self.episodes())
            by_group = {
                one: {uuid for row in found.get(one, ()) for uuid in row["names"]} for one in self._among(group)
            }
        entities = (entity for one, wanted in by_group.items() for entity in self._entities(one, wanted))
        return sorted(entities, key=lambda entity: (-len(entity.mentions), entity.name, entity.uuid))

    def entities_named(self, name: str) -> list[KnownEntity]:
        """Those that go by this name within the bound, whatever its case; then those whose name contains it."""
        wanted = fold(name)
        found: list[KnownEntity] = []
        for group in self.groups if wanted else ():
            names = (pair for row in self._store.read(group, _NAMES, group=group) for pair in row["names"])
            found += self._entities(group, {uuid for uuid, used in names if wanted in fold(used)})
        found = [entity for entity in found if any(wanted in fold(used) for used in entity.names)]
        return sorted(found, key=lambda e: (wanted not in map(fold, e.names), -len(e.mentions), e.name, e.uuid))

    def _among(self, group: str | None) -> Sequence[str]:
        return [group] if group else self.groups

    def _read(self, group: str, query: str, uuids: Iterable[str]) -> list[Row]:
        batches = batched(uuids, _ROWS_AT_ONCE)
        return [row for batch in batches for row in self._store.read(group, query, uuids=list(batch), group=group)]

    def _remember(self, found: Iterable[Placed]) -> None:
        for placed in found:
            episode = placed.episode
            within = self._bound is None or self._bound.admits(episode.book_number, episode.chunk_number)
            self._placed[episode.uuid] = placed if within and self._by_then(episode.reference_time) else None

    def _by_then(self, moment: datetime | None) -> bool:
        return moment is None or self._as_of is None or moment <= self._as_of

    def _within(self, group: str, uuids: Iterable[str] | None) -> list[Placed]:
        return [placed for placed in self.episodes(uuids or ()) if placed.episode.group_id == group]

    def _found_in(self, episodes: Iterable[Placed]) -> dict[str, list[Row]]:
        """By group, the provenance of those of the episodes that the graph has."""
        wanted: dict[str, set[str]] = defaultdict(set)
        for episode, _ in episodes:
            wanted[episode.group_id].add(episode.uuid)
        for group, uuids in wanted.items():
            for row in self._read(group, _EPISODES, uuids - self._findings.keys()):
                self._findings[row["uuid"]] = row | {
                    "evidence": json.loads(row["evidence"] or "{}"),
                    "wordings": json.loads(row["wordings"] or "{}"),
                    "names": {uuid: name for uuid, name in row["names"] if name is not None},
                }
        return {group: [self._findings[u] for u in uuids & self._findings.keys()] for group, uuids in wanted.items()}

    def _facts(self, group: str, uuids: Collection[str]) -> Iterator[KnownFact]:
        rows = self._read(group, _FACTS, uuids)
        causes = self._read(group, _FACTS, {end["by"] for row in rows for end in endings(row) if end["by"]})
        self.episodes(uuid for row in (*rows, *causes) for uuid in row["episodes"] or ())
        support = {row["uuid"]: self._within(group, row["episodes"]) for row in (*rows, *causes)}
        self._found_in(placed for row in rows for placed in support[row["uuid"]])
        for row in rows:
            if (fact := self._fact(group, row, support)) and self._by_then(fact.valid_at):
                yield fact

    def _fact(self, group: str, row: Row, support: Mapping[str, list[Placed]]) -> KnownFact | None:
        uuid = row["uuid"]
        told = [(placed, self._findings.get(placed.episode.uuid)) for placed in support[uuid]]
        supporters = [(placed, found) for placed, found in told if found and uuid in found["evidence"]]
        if not supporters:
            return None
        (episode, source), found = supporters[0]
        names = [found["names"].get(row[end]) or self._name(group, row[end]) for end in ("subject", "object")]
        if not all(names):
            return None
        verbatim = uuid not in found["wordings"]
        relation, text = (row["name"], row["fact"]) if verbatim else found["wordings"][uuid]
        # A fact's own dates are those of the episode that made its edge, which need not be its first in the story.
        author = next((placed for placed, its in supporters if its["created_at"] == row["created_at"]), None)
        if author is None and self._bound is None and self._as_of is None:
            author = supporters[0][0]
        invalid_at = ended_in = None
        for ending in endings(row):
            learned = next(iter(support.get(ending["by"], ())), None) if ending["by"] else author
            if learned and (moment := _instant(ending["invalid_at"])) and self._by_then(moment):
                invalid_at, ended_in = moment, learned
        valid_at = _instant(row["valid_at"]) if author else None
        start, end = (episode.start_offset + offset for offset in found["evidence"][uuid])
        return KnownFact(
            uuid=uuid,
            group_id=group,
            subject=row["subject"],
            subject_name=names[0],
            object=row["object"],
            object_name=names[1],
            relation=relation,
            text=text,
            verbatim=verbatim,
            source=source,
            episode=episode,
            start=start,
            end=end,
            supporters=tuple(placed for placed, _ in supporters),
            valid_at=episode.reference_time if episode.extractor == "local" else valid_at,
            invalid_at=invalid_at,
            ended_in=ended_in,
        )

    def _name(self, group: str, entity: str) -> str:
        return next((mentions[0].name for _, mentions in self._mentions(group, [entity])), "")

    def _mentions(self, group: str, uuids: Collection[str]) -> Iterator[tuple[str, list[Mention]]]:
        rows = self._read(group, _MENTIONS, uuids)
        episodes = self._within(group, {mention[0] for row in rows for mention in row["mentions"]})
        within = {placed.episode.uuid: placed for placed in episodes}
        for row in rows:
            # Another writer's mention has no time, so it may precede them all, as may that writer's summary.
            hidden = [at or 0 for episode, *_, at in row["mentions"] if episode not in within]
            since = 0 if row["base"] else min(hidden, default=float("inf"))
            mentions = [
                Mention(within[episode], name, kind, None if cumulative and at >= since else summary, cumulative, at)
                for episode, name, kind, summary, cumulative, at in row["mentions"]
                if episode in within and at is not None
            ]
            if mentions:
                yield row["uuid"], sorted(mentions, key=lambda mention: mention.placed.order)

    def _entities(self, group: str, uuids: Collection[str]) -> Iterator[KnownEntity]:
        for uuid, mentions in self._mentions(group, uuids):
            votes = Counter(mention.kind for mention in mentions)
            kind = max((*ENTITY_KINDS, None), key=votes.__getitem__)
            entity = KnownEntity(uuid, group, mentions[0].name, kind, _standing_summary(mentions), tuple(mentions))
            if any(mention.summary is None for mention in mentions):
                entity = replace(entity, summary=_with_facts(entity.summary, self.facts_of_entity(uuid, group)))
            yield entity


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _standing_summary(mentions: Sequence[Mention]) -> str:
    """The last written of the summaries that build on each other, or else the story's first that stands alone."""
    usable = [mention for mention in mentions if mention.summary is not None]
    cumulative = sorted((mention for mention in usable if mention.cumulative), key=lambda mention: mention.written)
    return next((mention.summary or "" for mention in (*cumulative[-1:], *usable)), "")


def _with_facts(summary: str, facts: Iterable[KnownFact]) -> str:
    """Makes up for summaries that cannot be shown."""
    for fact in facts:
        if not fact.invalid_at and fact.text not in summary and len(summary + fact.text) < _LONGEST_REBUILT_SUMMARY:
            summary = f"{summary}\n{fact.text}".strip()
    return summary


def _instant(value: Any) -> datetime | None:
    if value is None:
        return None
    moment: datetime = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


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
