"""The catalog's tables as they stand. A change here needs a migration, and a test holds the two together."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text

from vysol_assets.records import Neighbours


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no zone, so times are stored in UTC without one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class FilePath(sa.TypeDecorator[Path]):
    """An absolute path. One that is not valid Unicode is stored as a JSON string."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Path | None, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        return str(value) if str(value).isprintable() else json.dumps(str(value))

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Path | None:
        return None if value is None else Path(json.loads(value) if value.startswith('"') else value)


class NeighboursJson(sa.TypeDecorator[Neighbours]):
    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Neighbours | None, dialect: sa.Dialect) -> dict[str, object] | None:
        return None if value is None else {name: each for name, each in value._asdict().items() if each}

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Neighbours | None:
        return None if value is None else Neighbours(**value)


metadata = sa.MetaData()
_Json = JSON(none_as_null=True)

worlds = Table(
    "worlds",
    metadata,
    Column("name", Text, primary_key=True),
    Column("splitter", _Json),  # locked by the first commit that holds a source
    Column("splitter_version", Integer),
    Column("graph", _Json, nullable=False),  # the remembered GraphChoice
    Column("grouping", _Json, nullable=False),  # vysol.toml's grouping, as the registry last followed it
    Column("embedder", Text),
    Column("owner", Text, nullable=False),  # marks its episodes, in a graph that others may write to as well
    Column("generation", Integer, nullable=False),  # rises whenever episodes may need planning or projecting
    Column("corrections", _Json),  # vysol.toml's, as the last load found them
    Column("to_import", Boolean, nullable=False, server_default=sa.false()),  # only its graph has what format 1 found
    Column("store_mark", Text),  # the graph store's latest write when it was last in step; null to compare it whole
    Column("ancestors", _Json),  # the worlds that it was split again from, oldest first: their names salt its ids
)

attempts = Table(
    "attempts",
    metadata,
    Column("sequence", Integer, primary_key=True, autoincrement=True),
    Column("key", Text, unique=True),
    Column("world", Text, nullable=False),
    Column("origin", Text, nullable=False),  # cli, sensor or ui
    Column("state", Text, nullable=False),  # staging, staged, committed or abandoned
    Column("settings", _Json, nullable=False),
    Column("results", _Json, nullable=False),  # what each step recorded, by step
    Column("error", _Json),  # the last failure, until a later step succeeds
    Column("staged_at", UtcTime, nullable=False),
    Column("touched_at", UtcTime, nullable=False),
    Index("attempts_state", "state"),
    sqlite_autoincrement=True,
)

entries = Table(
    "entries",
    metadata,
    Column("attempt", Text, primary_key=True),
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("path", FilePath, nullable=False),
    Column("size", BigInteger),
    Column("modified", BigInteger),
    Column("sha256", Text),  # null if the file could not be staged
    Column("error_code", Text),
    Column("error", Text),
    Column("notices", _Json),
    Column("named", Boolean, nullable=False, server_default=sa.false()),  # by the user, and not found in a folder
    Column("neighbours", NeighboursJson),  # what the files around it said of it when it was staged
)

sources = Table(
    "sources",
    metadata,
    Column("id", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("book_number", Integer, nullable=False),
    Column("sequence", Integer, nullable=False),  # the highest that saw or forgot it
    Column("revision", Text),  # the current one; null once forgotten
    Column("name", Text, nullable=False),
    Column("path", FilePath, nullable=False),
    Column("grouping", _Json, nullable=False),  # from the file and its sidecar
    Column("grouping_flags", _Json, nullable=False),  # from the user; outranks the file, and is remembered
    Column("research", Boolean, nullable=False),
    Column("first_modified", UtcTime, nullable=False),  # the time of content that has none of its own
    Column("planned", Boolean, nullable=False),  # whether the registry reflects this row
    Column("hold", Text),  # waiting or private, if no model server may be paid for it unasked: see holds.py
    Column("messages", _Json),  # digests that tell a forgotten conversation when it is seen again
    Column("edition", Integer, nullable=False, server_default="0"),  # rises when its episodes or their findings change
    Column("key_stem", Text),  # in its chunks' keys; if null, that of its path
    Column("left", Boolean, nullable=False, server_default=sa.false()),  # withdrawn by a sync, so it may come back
    Column("unsettled", Boolean, nullable=False, server_default=sa.false()),  # the store may lag behind its rows
    Index("sources_unsettled", "world", "unsettled"),
    sa.UniqueConstraint("world", "book_number"),
    Index("sources_planned", "world", "planned"),
)

revisions = Table(
    "revisions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("attempt", Text, nullable=False),
    Column("source_type", Text, nullable=False),
    Column("layout", Text, nullable=False),
    Column("parser_version", Integer, nullable=False),
    Column("file_sha256", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("length", BigInteger, nullable=False),
    Column("secondary", Boolean, nullable=False),
    Column("message_count", Integer, nullable=False),
    Column("omitted", _Json, nullable=False),
    Column("segment", Text, nullable=False),  # names the pair of Parquet files that hold its rows
    Column("first_chunk", BigInteger, nullable=False),
    Column("chunk_count", Integer, nullable=False),
    Column("first_span", BigInteger, nullable=False),
    Column("span_count", Integer, nullable=False),
    Column("added", _Json),  # the start, end and time of each stretch that is younger than the source
    Column("labels", _Json),  # those that its text gives
    Column("born", Integer, nullable=False, server_default="1"),  # rises with each change that adds any to the world
    Column("within", Text),  # a later one that only goes on from it, and whose rows it shares
    Index("revisions_fingerprint", "fingerprint"),
    Index("revisions_born", "world", "born"),
    Index("revisions_segment", "segment"),
    Index("revisions_within", "within"),
    Index("revisions_world", "world"),
    Index("revisions_source", "source"),
)

places = Table(
    "places",  # each file that has held a source, as it was last seen
    metadata,
    Column("path", FilePath, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("sequence", Integer, nullable=False),
    Column("file_sha256", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("forgotten", Boolean, nullable=False),
    Column("grouping", _Json, nullable=False),
    Column("grouping_flags", _Json, nullable=False),
    Column("neighbours", NeighboursJson),  # null if they are not known
    Column("parsing", _Json, nullable=False),  # the settings that shaped its text, where they are not the defaults
    Column("parsing_flags", _Json, nullable=False),  # those that the user gave for it, which are remembered
    Column("parser_version", Integer, nullable=False),
    Column("labels", _Json, nullable=False),  # from its sidecars and the world's folders
    Column("label_flags", _Json, nullable=False),  # from the user; they outrank those, and are remembered
    Index("places_world", "world"),
    Index("places_source", "source"),
    Index("places_bytes", "file_sha256"),
)

departures = Table(
    "departures",  # a file that was moved away or withdrawn, so that an attempt staged before does not bring it back
    metadata,
    Column("path", FilePath, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("sequence", Integer, nullable=False),
    Index("departures_sequence", "world", "sequence"),
)

sketches = Table(
    "sketches",  # a few hashes of a source's clauses, by which it is found when its file is moved and edited
    metadata,
    Column("source", Text, primary_key=True),
    Column("mark", BigInteger, primary_key=True, autoincrement=False),  # 0 alone, if it has not been sketched
    Column("world", Text, nullable=False),
    Index("sketches_mark", "world", "mark"),
)

files = Table(
    "files",
    metadata,
    Column("world", Text, primary_key=True),
    Column("name", Text, primary_key=True),  # below the world's folder
    Column("sha256", Text, nullable=False),
    Column("shared", Boolean, nullable=False),  # a copy of a file that holds several sources
)

sightings = Table(
    "sightings",
    metadata,
    Column("attempt", Text, primary_key=True),
    Column("source_order", Integer, primary_key=True, autoincrement=False),
    Column("source", Text, nullable=False),  # for a duplicate, the source that it repeats
    Column("entry", Integer, nullable=False),
    Column("outcome", Text, nullable=False),
    Index("sightings_source", "source"),
)

episodes = Table(
    "episodes",
    metadata,
    Column("uuid", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("revision", Text, nullable=False),
    Column("group_id", Text, nullable=False),
    Column("content_hash", Text, nullable=False),
    Column("chunk_hash", Text, nullable=False),  # with the chunk's occurrence among equal ones
    Column("chunk_offset", BigInteger, nullable=False),
    Column("key", Text, nullable=False),
    Column("book_number", Integer, nullable=False),
    Column("chunk_number", Integer, nullable=False),
    Column("start_offset", BigInteger, nullable=False),
    Column("end_offset", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("group_path", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("source_description", Text, nullable=False),
    Column("reference_time", UtcTime, nullable=False),
    Column("saga", Text, nullable=False),
    Column("extractor", Text, nullable=False),
    Column("plan", Text, nullable=False),  # the limits under which its chunk was divided
    Column("state", Text, nullable=False),  # pending, loaded or failed
    Column("placed", Boolean, nullable=False),  # whether the graph has its placement and saga links
    Column("error_code", Text),
    Column("extractor_version", Integer, nullable=False, server_default="1"),
    Column("extracted", Boolean, nullable=False, server_default=sa.false()),
    Index("episodes_order", "world", "state", "book_number", "start_offset"),
    Index("episodes_source", "source", "start_offset"),
    Index("episodes_saga", "saga"),
    Index("episodes_placed", "world", "placed", "state"),
)

withdrawals = Table(
    "withdrawals",
    metadata,
    Column("uuid", Text, primary_key=True),
    Column("group_id", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("forced", Boolean, nullable=False),  # goes even if the same episode is planned again
    Index("withdrawals_world", "world"),
    Index("withdrawals_source", "source"),
)

readings = Table(
    "readings",  # the names that a local model found in a text
    metadata,
    Column("world", Text, primary_key=True),
    Column("content_hash", Text, primary_key=True),
    Column("reader", Text, nullable=False),  # the model, and the extractor's version
    Column("names", _Json, nullable=False),
)

findings = Table(
    "findings",  # an episode's finished entities and facts, as `llm` gives them and as format 1 left them
    metadata,
    Column("episode", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("written", BigInteger, nullable=False),  # the order in which they were found
    Column("found", _Json, nullable=False),
    Index("findings_order", "world", "written"),
    Index("findings_source", "source"),
)

endings = Table(
    "endings",  # each stands for as long as any episode supports its cause
    metadata,
    Column("world", Text, primary_key=True),
    Column("fact", Text, primary_key=True),
    Column("cause", Text, primary_key=True),  # the fact that ended it
    Column("invalid_at", UtcTime, nullable=False),
    Column("written", BigInteger, nullable=False),
)

vectors = Table(
    "vectors",  # of names and facts
    metadata,
    Column("world", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # a digest of the text; for `llm`, the entity's or fact's id
    Column("embedder", Text, nullable=False),
    Column("vector", sa.LargeBinary, nullable=False),
)

resolutions = Table(
    "resolutions",  # where a source's rows of the graph's tables lie, and what they were made from
    metadata,
    Column("source", Text, primary_key=True),
    Column("world", Text, nullable=False),
    Column("revision", Text, nullable=False),
    Column("edition", Integer, nullable=False),
    Column("corrections", Text, nullable=False),  # their digest
    Column("segment", Text, nullable=False),
    Column("counts", _Json, nullable=False),  # of rows, by table
    Column("size", Integer, nullable=False),  # their sum
    Index("resolutions_world", "world", "segment"),
)

holdings = Table(
    "holdings",  # which sources have which keys, as the graph store last had them: it tells whom a change concerns
    metadata,
    Column("source", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("linked", Text, primary_key=True),  # the key's entity; in a claim, the other key of the two
    Column("is_claim", Boolean, primary_key=True),
    Column("world", Text, nullable=False),
    Index("holdings_key", "key"),
    sqlite_with_rowid=False,
)

answers = Table(
    "answers",
    metadata,
    Column("request", Text, primary_key=True),  # a digest: requests themselves are not kept
    Column("owner", Text, primary_key=True),  # the episode or summary that asked
    Column("world", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("standing", Text, nullable=False),  # own, derived or suspect: see answers.py
    Column("answer", _Json, nullable=False),
    Column("has_origin", Boolean, nullable=False, server_default=sa.false()),  # whether the digest covers the server
    Index("answers_origin", "has_origin"),
    Index("answers_standing", "world", "standing"),
    Index("answers_source", "source"),
)

summaries = Table(
    "summaries",
    metadata,
    Column("source", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),  # in the tree, parents first
    Column("world", Text, nullable=False),
    Column("revision", Text, nullable=False),
    Column("depth", Integer, nullable=False),  # 0 is the whole source
    Column("kind", Text, nullable=False),  # document, section or chunk
    Column("title", Text, nullable=False),
    Column("first_chunk", Integer, nullable=False),
    Column("last_chunk", Integer, nullable=False),
    Column("start_offset", BigInteger, nullable=False),
    Column("end_offset", BigInteger, nullable=False),
    Column("method", Text, nullable=False),  # local, or llm with its model and budget
    Column("digest", Text, nullable=False),  # of all that the summary was made from
    Column("text", Text, nullable=False),
    Index("summaries_world", "world", "position"),
)

watched = Table(
    "watched",
    metadata,
    Column("world", Text, primary_key=True),
    Column("path", FilePath, primary_key=True),
    Column("seen", Text, nullable=False),  # its size, times and inode at the last look, and those of its sidecars
    Column("seen_at", UtcTime, nullable=False),  # when it first looked like that
    Column("waiting_since", UtcTime),  # the first change since it was last staged; null if there is none
    Column("streak", Integer, nullable=False),  # how many times in a row it has grown soon after it was staged
    Column("taken", Text),  # `seen`, as it was when last staged
    Column("taken_at", UtcTime),
    Column("sha256", Text),  # of what was staged; null where the same bytes are worth another try
    Column("settings", Text),  # a digest of the world's settings at the time
    Column("attempt", Text),
    Column("entry", Integer),
    Index("watched_attempt", "attempt"),
)

launches = Table(
    "launches",
    metadata,
    Column("attempt", Text, primary_key=True),  # staged by the sensor, which has not seen it through yet
    Column("given_up", Boolean, nullable=False),
)
