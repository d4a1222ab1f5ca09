"""The entities that each chunk mentions, for picked summaries."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from vysol_assets.catalog.sources import Source
from vysol_assets.errors import VysolError
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.summaries.picker import Names
from vysol_assets.world.reader import WorldReader

_FORMS = """
SELECT book_number, chunk_number, entity_id, text, count(*) FROM mentions JOIN entities USING (entity_id)
WHERE kind <> 'Section' AND name NOT IN ('User', 'Assistant')
GROUP BY ALL ORDER BY book_number, min(start_offset), text
"""


def names_by_chunk(reader: WorldReader, sources: Sequence[Source]) -> dict[int, dict[int, Names]]:
    """By book, then by chunk. There are none if the graph cannot be read, which its own step reports."""
    found: defaultdict[int, dict[int, Names]] = defaultdict(dict)
    try:
        with open_knowledge(reader, only=[source.id for source in sources]) as knowledge:
            rows = knowledge.rows(_FORMS)
    except VysolError:
        return {}
    for book, chunk, entity, form, count in rows:
        found[book].setdefault(chunk, Counter())[entity, form] = count
    return found
