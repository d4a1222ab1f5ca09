"""The entities that each chunk mentions, for picked summaries."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from vysol_assets.catalog.sources import Source
from vysol_assets.errors import VysolError
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.vicinity import in_slices
from vysol_assets.summaries.picker import Names
from vysol_assets.world.reader import WorldReader

_FORMS = """
SELECT book_number, chunk_number, entity_id, text, count(*) FROM mentions JOIN entities USING (entity_id)
WHERE kind <> 'Section' AND name NOT IN ('User', 'Assistant')
GROUP BY ALL ORDER BY book_number, min(start_offset), text
"""


def names_by_chunk(reader: WorldReader, sources: Sequence[Source]) -> Iterator[dict[int, Names]]:
    """For each source. There are none if the graph cannot be read, which its own step reports."""
    for some in in_slices(sources):
        found: defaultdict[int, dict[int, Names]] = defaultdict(dict)
        with suppress(VysolError), open_knowledge(reader, only=[source.id for source in some]) as knowledge:
            for book, chunk, entity, form, count in knowledge.rows(_FORMS):
                found[book].setdefault(chunk, Counter())[entity, form] = count
        yield from (found.pop(source.book_number, {}) for source in some)
