"""The graph of some files, as a default ingest leaves it in the world's tables."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.pipeline import WORLD, resolve
from vysol_assets.catalog.connection import Catalog
from vysol_assets.extractors.document import Found, Link, Mention, Thing
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import WorldReader

THINGS = """SELECT DISTINCT source, entity_id, name, kind, summary, authority
    FROM entities JOIN mentions USING (entity_id)
    JOIN (SELECT entity_id, max(authority) AS authority FROM internal.things JOIN internal.ids USING (key) GROUP BY ALL)
    USING (entity_id) ORDER BY ALL"""
MENTIONS = "SELECT source, start_offset, end_offset, text, entity_id FROM mentions ORDER BY ALL"
LINKS = """SELECT source, subject_id, relation, object_id, start_offset, end_offset
    FROM facts ORDER BY start_offset, fact_id"""


def graphs_of(paths: Sequence[Path]) -> list[Found]:
    """The files go into one world. Each gets its own share of the graph, with the entities' ids as keys."""
    graphs = {str(path.resolve()): Found() for path in paths}
    with tempfile.TemporaryDirectory() as scratch, Catalog(Home(Path(scratch))) as catalog:
        resolve(catalog, *paths)
        with WorldReader(catalog, WORLD) as reader, open_knowledge(reader) as knowledge:
            for table, query, kind in (
                ("things", THINGS, Thing),
                ("mentions", MENTIONS, Mention),
                ("links", LINKS, Link),
            ):
                for source, *row in knowledge.rows(query):
                    getattr(graphs[source], table).append(kind(*row))
    return list(graphs.values())
