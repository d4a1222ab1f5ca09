"""What the graph store should hold: all that the tables say, or what one `llm` episode adds to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.findings import keep_vectors, select_vectors
from vysol_assets.catalog.worlds import World
from vysol_assets.extractors.document import MENTIONED_WITH
from vysol_assets.extractors.extractor import Extraction, short
from vysol_assets.graph.vectors import made_vectors
from vysol_assets.knowledge.findings import unpacked, vector_key
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.models.llm.embedder import Embedder

UNSETTLED, EMPTY = "", "-"

# An episode's digest covers what its own source says, so that no change of one source rewrites another's episodes.
# Writing any episode brings its entities and facts up to what all sources say.
_TABLES = f"""
CREATE TABLE ends AS
    SELECT fact AS fact_id, first(invalid_at ORDER BY written DESC, cause) AS invalid_at
    FROM internal.endings GROUP BY ALL;
CREATE TABLE said AS SELECT * EXCLUDE (source, revision, source_id, segment, subject, object), verbatim AND fact_id <>
    first(fact_id) OVER (PARTITION BY book_number, text ORDER BY relation = '{MENTIONED_WITH}', fact_id) AS repeats
    FROM internal.facts;
CREATE TABLE nodes AS SELECT entity_id, name, kind, summary, coalesce(aliases, []), attributes
    FROM internal.named JOIN internal.described USING (entity_id) LEFT JOIN internal.attributed USING (entity_id)
    LEFT JOIN (
        SELECT entity_id, list(DISTINCT text) AS aliases FROM internal.mentions GROUP BY ALL
    ) USING (entity_id);
CREATE TABLE edges AS
    SELECT fact_id, subject_id, object_id, relation, text, min(valid_at) OVER same AS valid_at,
        min(reference_time) OVER same AS reference_time, coalesce(ends.invalid_at, own_end) AS invalid_at,
        bool_and(repeats) OVER same AS repeats, merged
    FROM said LEFT JOIN ends USING (fact_id) LEFT JOIN (
        SELECT fact_id, internal.overlaid(list(attributes::JSON ORDER BY book_number, start_offset)) AS merged
        FROM said WHERE attributes IS NOT NULL GROUP BY fact_id
    ) USING (fact_id) WINDOW same AS (PARTITION BY fact_id)
    QUALIFY row_number() OVER (same ORDER BY book_number, start_offset) = 1;
CREATE TABLE links AS
WITH named_in AS (
        SELECT book_number, episode, entity_id, count(start_offset) AS uses FROM (
            SELECT book_number, episode, entity_id, start_offset FROM internal.mentions
            UNION ALL SELECT book_number, episode, unnest([subject_id, object_id]), NULL FROM said
        ) GROUP BY ALL
    ),
    own AS (
        SELECT book_number, entity_id, md5(string_agg(thing, '' ORDER BY thing)) AS things FROM (
            SELECT book_number, entity_id, concat_ws(' ', key, name, kind, authority, summary, written, basis,
                attributes, CASE WHEN written IS NOT NULL THEN chunk_number END) AS thing
            FROM internal.thing_rows JOIN internal.books USING (source_id, segment) JOIN internal.ids USING (key)
        ) GROUP BY ALL
    )
    SELECT episode, 'entity' AS what, entity_id AS id, concat(uses,
        CASE WHEN episode = min(episode) OVER (PARTITION BY book_number, entity_id) THEN things END) AS content
    FROM named_in LEFT JOIN own USING (book_number, entity_id)
    UNION SELECT episode, 'fact', fact_id, md5(concat_ws(' ', subject_id, object_id, relation, text, valid_at, own_end,
        reference_time, repeats, attributes)) FROM said
    UNION SELECT episode, 'end', fact, NULL FROM said JOIN internal.endings ON cause = fact_id
    UNION SELECT episode, 'end', fact_id, NULL FROM said JOIN edges e USING (fact_id) WHERE e.invalid_at IS NOT NULL;
DROP TABLE said;
"""
# The joins are done, and the store is about to need the memory. What does not fit goes to a private folder.
_LEAN = "SET threads = 1; SET memory_limit = '256MB'; SET allocator_background_threads = true"
_MANY_EPISODES = 10_000
_AMONG = "IN (SELECT unnest($ids::VARCHAR[]))"
# An entity that was merged under another name keeps the vector of one that the model found.
_ORIGINS = f"""SELECT entity_id, first(found_as ORDER BY found_as <> entity_id, written) FROM internal.things
    JOIN internal.ids USING (key) WHERE found_as IS NOT NULL AND entity_id {_AMONG} GROUP BY entity_id"""


class Node(NamedTuple):
    name: str
    kind: str
    summary: str
    aliases: Sequence[str] = ()
    attributes: str | None = None  # a JSON object


class Edge(NamedTuple):
    subject: str
    object: str
    relation: str
    text: str
    valid_at: datetime | None
    reference_time: datetime
    repeats: bool = False  # another edge has the same sentence, and is the one to be found by it
    attributes: str | None = None


class Links(NamedTuple):
    """Of one episode."""

    digest: str = EMPTY
    entities: Sequence[str] = ()
    facts: Sequence[str] = ()
    ends: Sequence[str] = ()  # the facts whose end is its doing, or that of one of its facts


class Wanted:
    """Nothing but bare episodes; the others extend it."""

    adds_only = False  # names and wordings that the store has stay as they are
    needs_vectors = False

    def digests(self) -> dict[str, str]:
        """By episode, for those that have anything."""
        return {}

    def expect(self, episodes: Collection[str]) -> None:
        """These are the next to be asked about."""

    def links(self, episodes: Collection[str]) -> dict[str, Links]:
        return {}

    def kinds(self, episodes: Collection[str]) -> dict[str, dict[str, str]]:
        """The kinds of their `entities` and `facts`, by id."""
        return {}

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        return {}

    def edges(self, ids: Collection[str]) -> dict[str, Edge]:
        return {}

    def ends(self, ids: Collection[str]) -> dict[str, datetime]:
        """Also of facts that other programs wrote."""
        return {}

    def vectors(self, texts: Mapping[str, str]) -> dict[str, list[float]]:
        """By id, for as many as can be had."""
        return {}


class FromTables(Wanted):
    def __init__(self, catalog: Catalog, knowledge: Knowledge, embedder: Callable[[], Embedder] | None) -> None:
        """Without an embedder, only vectors that are on record are to be had."""
        self._catalog, self._rows, self._embedder = catalog, knowledge.rows, embedder
        self._world: World = knowledge.moment.world
        self._made_with = self._world.embedder
        self.needs_vectors = self._world.graph.extractor == "local"
        self._rows(_TABLES)
        self._links, self._nodes, self._edges = dict[str, Links](), dict[str, Node](), dict[str, Edge]()

    def digests(self) -> dict[str, str]:
        part = "concat_ws(' ', what, id, content)"
        self._digests = dict(
            self._rows(f"SELECT episode, md5(string_agg({part}, '' ORDER BY what, id, content)) FROM links GROUP BY 1")
        )
        if len(self._digests) > _MANY_EPISODES:
            self._rows(_LEAN)
            pa.default_memory_pool().release_unused()
        return self._digests

    def expect(self, episodes: Collection[str]) -> None:
        """Each question scans a table of the whole world's, so many writes share one."""
        self._links, self._nodes, self._edges = {}, {}, {}
        self._links = dict.fromkeys(episodes, Links()) | self.links(episodes)
        self._nodes = self.nodes({entity for each in self._links.values() for entity in each.entities})
        self._edges = self.edges({fact for each in self._links.values() for fact in each.facts})

    def links(self, episodes: Collection[str]) -> dict[str, Links]:
        lists = ", ".join(
            f"coalesce(list(DISTINCT id ORDER BY id) FILTER (what = '{w}'), [])" for w in ("entity", "fact", "end")
        )
        query = f"SELECT episode, {lists} FROM links WHERE episode {_AMONG} GROUP BY 1"
        known, rows = self._known_or_asked(self._links, query, episodes)
        return known | {episode: Links(self._digests[episode], *held) for episode, *held in rows}

    def kinds(self, episodes: Collection[str]) -> dict[str, dict[str, str]]:
        linked = f"IN (SELECT id FROM links WHERE what <> 'end' AND episode {_AMONG})"
        queries = {
            "entities": f"SELECT entity_id, kind FROM nodes WHERE entity_id {linked}",
            "facts": f"SELECT fact_id, relation FROM edges WHERE fact_id {linked}",
        }
        return {name: dict(self._ask(query, episodes)) for name, query in queries.items()}

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        known, rows = self._known_or_asked(self._nodes, f"FROM nodes WHERE entity_id {_AMONG}", ids)
        return known | {uuid: Node(*node) for uuid, *node in rows}

    def edges(self, ids: Collection[str]) -> dict[str, Edge]:
        columns = "fact_id, subject_id, object_id, relation, text, valid_at, reference_time, repeats, merged"
        known, rows = self._known_or_asked(self._edges, f"SELECT {columns} FROM edges WHERE fact_id {_AMONG}", ids)
        return known | {uuid: Edge(*edge) for uuid, *edge in rows}

    def ends(self, ids: Collection[str]) -> dict[str, datetime]:
        every = "SELECT fact_id, invalid_at FROM edges WHERE invalid_at IS NOT NULL UNION FROM ends"
        return dict(self._ask(f"FROM ({every}) WHERE fact_id {_AMONG}", ids))

    def vectors(self, texts: Mapping[str, str]) -> dict[str, list[float]]:
        origins = dict(self._ask(_ORIGINS, texts)) if self._world.is_paid else {}
        keys = {uuid: vector_key(self._world, origins.get(uuid, uuid), text) for uuid, text in texts.items()}
        held = select_vectors(self._catalog, self._world.name, self._made_with, set(keys.values()))
        missing = {key: texts[uuid] for uuid, key in keys.items() if key not in held}
        if missing and self._embedder and self.needs_vectors:
            embedder = self._embedder()
            if embedder.name != self._made_with:  # a rebuild has made the world forget it
                self._made_with = embedder.name
                return self.vectors(texts)
            made = made_vectors(self._world, embedder, missing)
            with self._catalog.write() as db:
                keep_vectors(db, self._world.name, embedder.name, made)
            held |= made
        return {uuid: short(unpacked(held[key])) for uuid, key in keys.items() if key in held}

    def _known_or_asked[T](self, known: Mapping[str, T], query: str, ids: Collection[str]) -> tuple[dict[str, T], Any]:
        return {id: known[id] for id in ids if id in known}, self._ask(query, [id for id in ids if id not in known])

    def _ask(self, query: str, ids: Collection[str]) -> Any:
        return self._rows(query, ids=list(ids)) if ids else []


class FromExtraction(Wanted):
    """So that the next episode is resolved against this one. The tables have the last word, once the load has ended."""

    adds_only = True

    def __init__(self, episode: str, time: datetime, found: Extraction) -> None:
        self._nodes = {e.uuid: Node(e.name, e.kind or "Other", e.summary) for e in found.entities}
        self._edges = {f.uuid: Edge(f.source, f.target, f.name, f.text, f.valid_at, time) for f in found.facts}
        self._ends = {fact.uuid: fact.invalid_at for fact in found.facts if fact.invalid_at}
        self._ends |= {ending.fact: ending.invalid_at for ending in found.invalidations}
        self._links = {episode: Links(UNSETTLED, list(self._nodes), list(self._edges), list(self._ends))}
        self._vectors = {each.uuid: each.embedding for part in (found.entities, found.facts) for each in part}

    def links(self, episodes: Collection[str]) -> dict[str, Links]:
        return self._links

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        return self._nodes

    def edges(self, ids: Collection[str]) -> dict[str, Edge]:
        return self._edges

    def ends(self, ids: Collection[str]) -> dict[str, datetime]:
        return self._ends

    def vectors(self, texts: Mapping[str, str]) -> dict[str, list[float]]:
        return {uuid: short(vector) for uuid in texts if (vector := self._vectors[uuid])}
