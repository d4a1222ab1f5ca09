"""Questions to a world's entities and facts, as a reader within a bound knows them."""

import json
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Any, NamedTuple, Self

import duckdb
import numpy as np
import pyarrow as pa

from vysol_assets.catalog.findings import select_vectors
from vysol_assets.catalog.sources import Source
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.findings import unpacked
from vysol_assets.knowledge.views import Gathered, create_views, gather_sources, open_database, translated
from vysol_assets.records import names_a_session
from vysol_assets.world.reader import WorldReader

_PLACE = "(book_number, chunk_number, start_offset, end_offset)"
_FACTS = f"""
    SELECT fact_id, first((subject_id, subject, relation, object_id, object, text, verbatim, valid_at, invalid_at,
        ended_in) ORDER BY book_number, start_offset), list({_PLACE} ORDER BY book_number, start_offset),
        internal.overlaid(list(attributes::JSON ORDER BY book_number, start_offset) FILTER (attributes IS NOT NULL))
    FROM internal.facts WHERE fact_id IN (SELECT fact_id FROM internal.supports WHERE %s)
    GROUP BY fact_id ORDER BY min((book_number, start_offset, subject, object)), fact_id"""
_ENTITIES = f"""
    SELECT entity_id, group_id, name, kind, summary, aliases, mentions, episodes, attributes, first FROM entities JOIN (
        SELECT entity_id, count(DISTINCT episode) AS episodes, min({_PLACE}) AS first
        FROM internal.mentions GROUP BY ALL
    ) USING (entity_id)
    WHERE $ids IS NULL OR entity_id IN (SELECT unnest($ids::VARCHAR[])) ORDER BY mentions DESC, name, entity_id"""


class Cited(NamedTuple):
    source: Source
    chunk_number: int
    start: int
    end: int

    def record(self) -> dict[str, Any]:
        return naming(self.source) | {"chunk_number": self.chunk_number, "start": self.start, "end": self.end}


def naming(source: Source) -> dict[str, Any]:
    """What every citation says of its source. A session that has no title is filed under its id, which says nothing."""
    is_untitled = names_a_session(source.name) and source.name.endswith(source.grouping.session.replace(" ", ":"))
    named = {"source": source.name, "book_number": source.book_number, "revision": source.revision}
    session = None if is_untitled else source.grouping.session or None
    return named | {"session": session, "labels": source.labels, "file_gone": source.is_gone}


@dataclass(frozen=True, slots=True)
class KnownFact:
    """In the words of its first place."""

    uuid: str
    subject_id: str
    subject: str
    relation: str
    object_id: str
    object: str
    text: str
    verbatim: bool  # whether `text` is the evidence itself
    valid_at: datetime | None
    invalid_at: datetime | None
    ended_in: tuple[int, int] | None  # the book and chunk where the reader learns that it no longer holds
    places: Sequence[Cited]  # in story order
    attributes: dict[str, Any]


@dataclass(frozen=True, slots=True)
class KnownEntity:
    uuid: str
    group_id: str
    name: str
    kind: str
    summary: str
    aliases: Sequence[str]  # as written, the commonest first
    mentions: int
    episodes: int
    attributes: dict[str, Any]
    first: Cited

    def goes_by(self, name: str) -> bool:
        return fold(name) in map(fold, (self.name, *self.aliases))


class Knowledge:
    """A snapshot, which takes no lock. A date stands for its end, in UTC."""

    def __init__(
        self, reader: WorldReader, bound: Bound | None = None, as_of: date | None = None, part: Gathered | None = None
    ) -> None:
        """It knows the whole world, or just a `part` of it."""
        self._catalog = reader.catalog
        self.moment, tables, self.damaged = part or gather_sources(reader, bound=bound)
        self._books = {source.book_number: source for source in self.moment.sources}
        if as_of is not None and not isinstance(as_of, datetime):
            as_of = datetime.combine(as_of, time.max)
        self.db = open_database(tables)
        latest = as_of and as_of.replace(tzinfo=as_of.tzinfo or UTC)
        create_views(self.db, self.moment.world, bounded=bound is not None, as_of=latest)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def rows(self, query: str, **parameters: Any) -> list[Any]:
        try:
            return self.db.execute(query, parameters).fetchall()
        except duckdb.Error as error:
            raise translated(error) from None

    @contextmanager
    def batches(self, query: str) -> Iterator[pa.RecordBatchReader]:
        try:
            yield self.db.sql(query).to_arrow_reader(4096)
        except duckdb.Error as error:
            raise translated(error) from None

    def counts(self) -> dict[str, int]:
        (counted,) = self.rows(
            """SELECT (SELECT count(*) FROM internal.named), (SELECT count(*) FROM mentions),
            (SELECT count(DISTINCT fact_id) FROM internal.supports), (SELECT count(*) FROM sections)"""
        )
        return dict(zip(("entities", "mentions", "facts", "sections"), counted, strict=True))

    def entities(self, ids: Collection[str] | None = None, limit: int | None = None) -> list[KnownEntity]:
        """These, or all; the most mentioned first."""
        rows = self.rows(f"{_ENTITIES} LIMIT $most", ids=None if ids is None else list(ids), most=limit)
        return [KnownEntity(*row, _values(given), self._cited(first)) for *row, given, first in rows]  # type: ignore[call-arg]

    def entities_named(self, name: str) -> list[KnownEntity]:
        """Those that go by this name, whatever its case and accents; then those with a name that contains it."""
        wanted = fold(name)
        found = self.entities({uuid for uuid, form in self._forms if wanted in form}) if wanted else []
        return sorted(found, key=lambda entity: not entity.goes_by(name))

    def meant_by(self, name: str) -> list[KnownEntity]:
        return meant_among(self.entities_named(name), name)

    def facts(self, ids: Collection[str] | None = None) -> list[KnownFact]:
        """These, or all, in story order."""
        if ids is None:
            return self._facts("true")
        return self._facts("fact_id IN (SELECT unnest($ids::VARCHAR[]))", ids=list(ids))

    def facts_about(self, entities: Collection[str]) -> list[KnownFact]:
        return self._facts("list_has_any($ids::VARCHAR[], [subject_id, object_id])", ids=list(entities))

    def facts_in(self, chunks: Collection[tuple[int, int]]) -> list[KnownFact]:
        """Those that these books' chunks support."""
        return self._facts("[book_number, chunk_number] IN (SELECT unnest($chunks::BIGINT[][]))", chunks=list(chunks))

    def facts_near(self, vector: Sequence[float], most: int) -> list[KnownFact]:
        """Of those that `llm` found."""
        ids, vectors = self._vectors
        return self.facts([ids[number] for number in np.argsort(-(vectors @ vector))[:most]]) if ids else []

    @cached_property
    def _forms(self) -> list[tuple[str, str]]:
        rows = self.rows("SELECT entity_id, text FROM mentions UNION SELECT entity_id, name FROM internal.named")
        return [(uuid, fold(text)) for uuid, text in rows]

    @cached_property
    def _vectors(self) -> tuple[list[str], Any]:
        world, ids = self.moment.world, [uuid for (uuid,) in self.rows("SELECT DISTINCT fact_id FROM facts")]
        found = dict(sorted(select_vectors(self._catalog, world.name, world.embedder, ids).items()))
        return list(found), np.array([unpacked(vector) for vector in found.values()])

    def _facts(self, condition: str, **parameters: Any) -> list[KnownFact]:
        rows = self.rows(_FACTS % condition, **parameters)
        return [KnownFact(uuid, *said, list(map(self._cited, at)), _values(given)) for uuid, said, at, given in rows]  # type: ignore[call-arg]

    def _cited(self, place: tuple[int, int, int, int]) -> Cited:
        return Cited(self._books[place[0]], *place[1:])


def _values(attributes: str | None) -> dict[str, Any]:
    return dict(json.loads(attributes)) if attributes else {}


def meant_among(found: list[KnownEntity], name: str) -> list[KnownEntity]:
    """Those that go by this name or, failing that, the first."""
    return [entity for entity in found if entity.goes_by(name)] or found[:1]


def fold(name: str) -> str:
    plain = (sign for sign in unicodedata.normalize("NFKD", name) if not "\u0300" <= sign <= "\u036f")
    return " ".join("".join(plain).casefold().split())
