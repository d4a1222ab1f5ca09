"""The second format: where each source lies, work that is held back, when text was added, and the graph as data."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

# For each file and source, its last sighting. A duplicate whose twin has since changed holds a text that no source has.
_LAST_SEEN = """
SELECT a.world, a.sequence, a.origin, a.settings, e.path, e.sha256, s.outcome, b.id AS source, b.name, b.path AS own,
    b."grouping", b.revision, r.file_sha256, r.position
FROM sightings s
JOIN attempts a ON a.key = s.attempt
JOIN entries e ON e.attempt = s.attempt AND e.id = s.entry
JOIN sources b ON b.id = s.source
LEFT JOIN revisions r ON r.id = b.revision
ORDER BY a.sequence
"""


def upgrade() -> None:
    op.add_column("answers", sa.Column("has_origin", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("answers_origin", "answers", ["has_origin"])
    op.add_column("entries", sa.Column("named", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("entries", sa.Column("neighbours", sa.JSON(), nullable=True))
    op.add_column("episodes", sa.Column("extractor_version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("revisions", sa.Column("added", sa.JSON(), nullable=True))
    op.add_column("sources", sa.Column("hold", sa.Text(), nullable=True))
    op.add_column("sources", sa.Column("messages", sa.JSON(), nullable=True))
    places = op.create_table(
        "places",
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("world", sa.Text(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("file_sha256", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
        sa.Column("grouping", sa.JSON(), nullable=False),
        sa.Column("grouping_flags", sa.JSON(), nullable=False),
        sa.Column("neighbours", sa.JSON(), nullable=True),
        sa.Column("parsing", sa.JSON(), nullable=False),
        sa.Column("parsing_flags", sa.JSON(), nullable=False),
        sa.Column("parser_version", sa.Integer(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("label_flags", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("path", "source"),
    )
    op.create_index("places_source", "places", ["source"], unique=False)
    op.create_index("places_world", "places", ["world"], unique=False)
    db = op.get_bind()
    op.bulk_insert(places, _places(db))
    _hold_unfinished(db)
    _add_findings()
    _add_moves()


def required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _add_moves() -> None:
    text, key = sa.Text, sa.PrimaryKeyConstraint
    op.add_column("worlds", sa.Column("ancestors", sa.JSON(), nullable=True))
    op.add_column("sources", sa.Column("key_stem", text, nullable=True))
    op.add_column("sources", sa.Column("left", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("revisions", sa.Column("labels", sa.JSON(), nullable=True))
    op.add_column("revisions", sa.Column("born", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("revisions", sa.Column("within", text, nullable=True))
    op.create_index("revisions_born", "revisions", ["world", "born"])
    for column in ("fingerprint", "segment", "within"):
        op.create_index(f"revisions_{column}", "revisions", [column])
    op.create_index("attempts_state", "attempts", ["state"])
    op.create_index("places_bytes", "places", ["file_sha256"])
    op.create_table(
        "departures", *required(path=text, source=text, world=text, sequence=sa.Integer), key("path", "source")
    )
    op.create_index("departures_sequence", "departures", ["world", "sequence"])
    op.create_table("sketches", *required(source=text, mark=sa.BigInteger, world=text), key("source", "mark"))
    op.create_index("sketches_mark", "sketches", ["world", "mark"])
    op.execute(
        """INSERT INTO sketches SELECT id, 0, world FROM sources
        WHERE revision IS NOT NULL AND substr(name, 1, 8) <> 'session:'"""
    )


def _add_findings() -> None:
    op.add_column("worlds", sa.Column("corrections", sa.JSON(), nullable=True))
    op.add_column("worlds", sa.Column("to_import", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("sources", sa.Column("edition", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("episodes", sa.Column("extracted", sa.Boolean(), nullable=False, server_default=sa.false()))
    text, key = sa.Text, sa.PrimaryKeyConstraint
    op.create_table(
        "readings", *required(world=text, content_hash=text, reader=text, names=sa.JSON), key("world", "content_hash")
    )
    op.create_table(
        "findings",
        *required(episode=text, world=text, source=text, written=sa.BigInteger, found=sa.JSON),
        key("episode"),
    )
    op.create_index("findings_order", "findings", ["world", "written"])
    op.create_index("findings_source", "findings", ["source"])
    op.create_table(
        "endings",
        *required(world=text, fact=text, cause=text, invalid_at=sa.DateTime, written=sa.BigInteger),
        key("world", "fact", "cause"),
    )
    op.create_table(
        "vectors", *required(world=text, key=text, embedder=text, vector=sa.LargeBinary), key("world", "key")
    )
    op.create_table(
        "resolutions",
        *required(source=text, world=text, revision=text, edition=sa.Integer),
        *required(corrections=text, segment=text, counts=sa.JSON, size=sa.Integer),
        key("source"),
    )
    op.create_index("resolutions_world", "resolutions", ["world", "segment"])
    op.create_table(
        "holdings",
        *required(source=text, key=text, linked=text, is_claim=sa.Boolean, world=text),
        key("source", "key", "linked", "is_claim"),
        sqlite_with_rowid=False,
    )
    op.create_index("holdings_key", "holdings", ["key"])
    op.add_column("worlds", sa.Column("store_mark", text, nullable=True))
    op.add_column("sources", sa.Column("unsettled", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("sources_unsettled", "sources", ["world", "unsettled"])
    op.execute("UPDATE episodes SET extracted = true WHERE state = 'loaded'")
    op.execute(
        """UPDATE worlds SET to_import = true
        WHERE name IN (SELECT world FROM episodes WHERE extractor <> 'none' UNION SELECT world FROM withdrawals)"""
    )


def _places(db: sa.Connection) -> list[dict[str, Any]]:
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for row in db.execute(sa.text(_LAST_SEEN).columns(settings=sa.JSON, grouping=sa.JSON)):
        is_session = row.name.startswith("session:")
        is_twin = row.path != row.own and not is_session
        if is_twin and row.sha256 != row.file_sha256:
            found.pop((row.path, row.source), None)
            continue
        given = row.settings.get("parsing", {})
        parsing = {name: given[name] for name in ("encoding", "include_tools") if given.get(name)}
        slot = row.name.rpartition("#")[2]
        # A copy of a session that lost to another by its order alone is judged afresh when it is next ingested.
        is_settled = row.outcome in ("lesser", "unchanged") or row.path == row.own
        is_settled = is_settled or row.revision is None or row.sha256 == row.file_sha256
        found[row.path, row.source] = {
            "path": row.path,
            "source": row.source,
            "world": row.world,
            "sequence": row.sequence,
            "file_sha256": row.sha256 if is_settled else "",
            "position": row.position if row.revision else int(slot) - 1 if slot.isdecimal() else 0,
            "forgotten": row.revision is None,
            "grouping": row.grouping if row.path == row.own else {},
            "grouping_flags": {},
            "parsing": parsing,
            "parsing_flags": parsing if row.origin == "cli" else {},
            "parser_version": 1,
            "labels": {},
            "label_flags": {},
        }
    return list(found.values())


def _hold_unfinished(db: sa.Connection) -> None:
    """Format 1 did not say why work was left undone, so none of it is paid for until it is asked for."""
    unfinished = "NOT planned OR id IN (SELECT source FROM episodes WHERE state = 'pending')"
    db.execute(sa.text(f"UPDATE sources SET hold = 'waiting' WHERE revision IS NOT NULL AND ({unfinished})"))
    committed = "SELECT key, world, settings, results FROM attempts WHERE state = 'committed' ORDER BY sequence"
    for attempt in db.execute(sa.text(committed).columns(settings=sa.JSON, results=sa.JSON)).all():
        choice = attempt.settings.get("graph", {})
        if "adopted" not in attempt.results and choice.get("extractor") in ("none", "local"):
            sighted = "id IN (SELECT source FROM sightings WHERE attempt = :key)"
            private = sa.text(f"UPDATE sources SET hold = 'private' WHERE hold IS NOT NULL AND {sighted}")
            db.execute(private, {"key": attempt.key})
            remember = sa.text("UPDATE worlds SET graph = :graph WHERE name = :world AND CAST(graph AS TEXT) = '{}'")
            db.execute(remember, {"graph": json.dumps(choice), "world": attempt.world})
