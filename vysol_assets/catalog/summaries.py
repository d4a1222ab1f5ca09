"""The trees of summaries."""

from dataclasses import asdict, dataclass, fields

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Condition
from vysol_assets.catalog.schema import sources, summaries
from vysol_assets.catalog.sources import Source


@dataclass(frozen=True, slots=True)
class Summary:
    """It rests on the chunks from `first_chunk` to `last_chunk`, and on nothing else."""

    depth: int  # 0 is the whole source
    kind: str  # document, section or chunk
    title: str
    first_chunk: int
    last_chunk: int
    start_offset: int
    end_offset: int
    method: str  # `local` for sentences picked from the text, or `llm MODEL`
    digest: str
    text: str


def read_tree(catalog: Catalog, source: str, revision: str | None = None) -> list[Summary]:
    """The source's stored tree; with `revision`, only if it is of that one."""
    query = sa.select(*summaries.c[tuple(field.name for field in fields(Summary))]).where(summaries.c.source == source)
    if revision:
        query = query.where(summaries.c.revision == revision)
    return [Summary(*row) for row in catalog.rows(query.order_by(summaries.c.position))]


def summarized(*kinds: str) -> Condition:
    """The sources whose current revision has a tree: by any of these methods."""
    own = summaries.c.source == sources.c.id, summaries.c.position == 0, summaries.c.revision == sources.c.revision
    return sa.exists().where(*own, sa.or_(*(summaries.c.method.startswith(kind) for kind in kinds)))


def stored_roots(catalog: Catalog, world: str, which: Condition) -> list[tuple[str, str]]:
    """For each of those sources that has a tree, its revision and what made it."""
    query = sa.select(*summaries.c["revision", "method"]).join(sources, sources.c.id == summaries.c.source)
    return sorted(map(tuple, catalog.rows(query.where(sources.c.world == world, summaries.c.position == 0, which))))


def store_tree(catalog: Catalog, world: str, source: Source, tree: list[Summary]) -> None:
    """Unless the source has been changed or forgotten meanwhile."""
    common = {"source": source.id, "world": world, "revision": source.revision}
    with catalog.write() as db:
        current = sa.select(sources.c.revision).where(sources.c.id == source.id).with_for_update()
        if db.scalar(current) == source.revision:
            db.execute(summaries.delete().where(summaries.c.source == source.id))
            db.execute(summaries.insert(), [asdict(row) | common | {"position": n} for n, row in enumerate(tree)])
