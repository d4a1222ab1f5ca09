"""What a source was before its current revision."""

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.schema import attempts, revisions, sightings
from vysol_assets.catalog.sources import Source


def revision_before(catalog: Catalog, source: Source) -> str | None:
    """The latest other one that is still stored. Of two attempts the one staged last wins, whichever commits last."""
    query = (
        sa.select(revisions.c.id)
        .outerjoin(attempts, attempts.c.key == revisions.c.attempt)
        .where(revisions.c.source == source.id, revisions.c.id != source.revision)
        .order_by(sa.func.coalesce(attempts.c.sequence, 0).desc())
    )
    return next((row.id for row in catalog.rows(query.limit(1))), None)


def was_revised(catalog: Catalog, source: Source) -> bool:
    """Also if `gc` has removed all that it was."""
    return bool(catalog.rows(sa.select(sightings.c.attempt).filter_by(source=source.id, outcome="revised").limit(1)))
