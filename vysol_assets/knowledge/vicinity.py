"""The rows that bear on some sources' entities and facts, so that a small change is not joined with the whole world."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from vysol_assets.catalog.holdings import Holding, Newcomer, holdings_around, keys_of
from vysol_assets.catalog.sources import Source
from vysol_assets.errors import VysolError
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.knowledge.views import gather_sources
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

_SLICE = 8_000_000  # characters

_HOLDINGS = """
WITH own AS (
        FROM internal.things JOIN internal.books USING (book_number) WHERE source_id IN (SELECT unnest($ids::VARCHAR[]))
    ),
    claims AS (SELECT source_id, key, unnest(other_keys) AS other FROM own)
SELECT source_id, key, entity_id, false FROM own JOIN internal.ids USING (key)
UNION SELECT source_id, key, other, true FROM claims UNION SELECT source_id, other, key, true FROM claims"""


class Vicinity(NamedTuple):
    knowledge: Knowledge  # right for the sources' entities and facts, and for no others
    rejoined: set[str]  # other sources, a key of which now belongs to another entity


def vicinity(
    reader: WorldReader, sources: Collection[str], entities: Collection[str], facts: Collection[str]
) -> Vicinity:
    """`entities` and `facts` are those that the graph store has from the sources, which may no longer give them."""
    part, is_own = gather_sources(reader, sources), _among("source_id", sources)
    things = _rows(part.tables["thing_rows"], is_own)
    wanted = {*entities, *things["key"].to_pylist(), *pc.list_flatten(things["other_keys"]).to_pylist()}
    facts = {*facts, *_rows(part.tables["fact_rows"], is_own)["fact_id"].to_pylist()}
    with reader.catalog.read() as db:
        wanted |= keys_of(db, sources)
    keys, held, gathered, said = set[str](), list[Holding](), set(sources), None
    while wanted - keys or said is None:
        with reader.catalog.read() as db:
            held += holdings_around(db, reader.world, keys, wanted)
        if more := {row.source for row in held} - gathered:
            part = gather_sources(reader, gathered := gathered | more)
        if said is None:
            # Facts that share a sentence decide which has its vector, and a model's facts may make up a summary.
            every, about = part.tables["fact_rows"], _among("subject_key", keys) | _among("object_key", keys)
            texts = _rows(every, _among("fact_id", facts))["text"].to_pylist()
            said = _rows(every, _among("text", texts) | (~pc.field("verbatim") & about))
            wanted = {*said["subject_key"].to_pylist(), *said["object_key"].to_pylist()}
    narrowed = {"thing_rows": _among("key", keys), "mention_rows": is_own}
    tables = part.tables | {name: _rows(part.tables[name], which) for name, which in narrowed.items()}
    knowledge = Knowledge(reader, part=part._replace(tables=tables | {"fact_rows": said}))
    ids = dict(knowledge.rows("SELECT key, entity_id FROM internal.ids"))
    rejoined = {row.source for row in held if not row.is_claim and ids.get(row.key, row.linked) != row.linked}
    return Vicinity(knowledge, rejoined.difference(sources))


def in_slices[T: (Source, Newcomer)](sources: Iterable[T]) -> Iterator[list[T]]:
    """As many at a time as may be joined in memory, and at least one."""
    some, size = list[T](), 0
    for source in sources:
        if some and size + source.length > _SLICE:
            yield some
            some, size = [], 0
        some.append(source)
        size += source.length
    if some:
        yield some


def holdings_of(knowledge: Knowledge, sources: Collection[str]) -> list[Holding]:
    return [Holding(*row) for row in knowledge.rows(_HOLDINGS, ids=list(sources))]


def _among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(values), pa.string()))


def _rows(dataset: Any, which: pc.Expression) -> pa.Table:
    try:
        return dataset.to_table(filter=which)
    except (OSError, pa.ArrowException):
        raise VysolError(DAMAGED_WORLD) from None
