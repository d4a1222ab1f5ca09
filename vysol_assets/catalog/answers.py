"""Valid answers, kept in the catalog by a digest of request and origin, so that nothing is paid for twice.

Each row belongs to the episode or summary that asked, and goes when `gc` finds that owner gone. Its standing is:

- `own`: it can repeat only its owner's source.
- `derived`: its request held text from the graph, so it may repeat any source of the world.
- `suspect`: derived, and episodes have been withdrawn since. `gc` drops it, unless it is asked for again first.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Transaction, upsert_rows
from vysol_assets.catalog.schema import answers, episodes, sources, summaries
from vysol_assets.models.llm.cache import Asker, Origin

_ADOPTED_AT_ONCE = 2000


class Answers:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._adopted: set[str] = set()

    def adopt(self, origin: Origin) -> None:
        """Format 1 did not record who answered, so its answers go to the first server that is asked for the like."""
        if origin.kind in self._adopted:
            return
        is_vector = sa.cast(answers.c.answer, sa.Text).startswith('"')
        unbound = answers.c.has_origin == sa.false(), is_vector if origin.kind == "embedding" else ~is_vector
        due = sa.select(answers.c.request).where(*unbound).limit(_ADOPTED_AT_ONCE)
        rekey = answers.update().where(answers.c.request == sa.bindparam("old"))
        while rows := self._catalog.rows(due):
            with self._catalog.write() as db:
                keys = [{"old": row.request, "new": origin.key(row.request)} for row in rows]
                db.execute(rekey.values(request=sa.bindparam("new"), has_origin=True), keys)
        self._adopted.add(origin.kind)

    def recall(self, requests: Sequence[str], asker: Asker) -> dict[str, Any]:
        rows = self._catalog.rows(sa.select(answers).where(answers.c.request.in_(requests)))
        found = {row.request: row.answer for row in rows}
        owned = {row.request for row in rows if (row.owner, row.standing) == (asker.owner, asker.standing)}
        self.keep({request: answer for request, answer in found.items() if request not in owned}, asker)
        return found

    def keep(self, given: Mapping[str, Any], asker: Asker) -> None:
        if not given:
            return
        common = {"owner": asker.owner, "world": asker.world, "source": asker.source, "standing": asker.standing}
        with self._catalog.write() as db:
            rows = ({"request": key, "answer": answer} for key, answer in given.items())
            upsert_rows(db, answers, rows, has_origin=True, **common)


def suspect_derived(db: Transaction, world: str) -> None:
    derived = (answers.c.world == world, answers.c.standing == "derived")
    db.execute(answers.update().where(*derived).values(standing="suspect"))


def hand_over_answers(db: Transaction, source: str, heir: str) -> None:
    db.execute(answers.update().filter_by(source=source).values(source=heir))


def drop_answers(catalog: Catalog, world: str) -> int:
    """Those of a source with work outstanding stay: the next run will ask for them."""
    roots = sa.select(summaries.c.revision).filter_by(world=world, position=0)
    settled = sa.select(sources.c.id).where(
        sources.c.world == world,
        sources.c.revision.is_(None) | (sources.c.planned & sources.c.revision.in_(roots)),
        ~sa.exists().where(episodes.c.source == sources.c.id, episodes.c.state == "pending"),
    )
    unowned = (
        answers.c.source.in_(settled)
        & ~sa.exists().where(episodes.c.uuid == answers.c.owner)
        & answers.c.owner.not_in(sa.select(summaries.c.digest).filter_by(world=world))
    )
    with catalog.write() as db:
        going = answers.delete().where(answers.c.world == world, (answers.c.standing == "suspect") | unowned)
        return db.execute(going).rowcount
