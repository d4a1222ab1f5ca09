"""Which sources a model server may be paid for.

A commit holds its sources, and only a command that names them lets them go. So what `--no-graph`, a limit on calls or
Ctrl-C has left undone is not paid for by whatever comes next. Work that costs nothing heeds no hold.
"""

from vysol_assets.catalog.connection import Catalog, Condition, Transaction
from vysol_assets.catalog.episodes import with_work_left
from vysol_assets.catalog.schema import sources
from vysol_assets.catalog.sources import FORGOTTEN, sighted_by, source_ids, update_sources
from vysol_assets.settings.world import AttemptSettings

WAITING = "waiting"  # for `vysol retry`, or an ingest of it
PRIVATE = "private"  # committed for an extractor that sends nothing, so the user must name its file or the extractor
UNHELD: Condition = sources.c.hold.is_(None)
NOT_PRIVATE: Condition = sources.c.hold.is_distinct_from(PRIVATE)


def hold_for(settings: AttemptSettings) -> str:
    return PRIVATE if settings.graph.extractor in ("none", "local") else WAITING


def asked_by(attempt: str, *, rebuild: bool) -> Condition:
    return NOT_PRIVATE if rebuild else UNHELD | (NOT_PRIVATE & sighted_by(attempt))


def release(db: Transaction, world: str, which: Condition, *, limited: bool) -> None:
    """Under a limit on calls they stay held, in case the command is killed before it has reached that."""
    set_hold(db, world, which, WAITING if limited else None)


def set_hold(db: Transaction, world: str, which: Condition, hold: str | None) -> None:
    update_sources(db, world, which & sources.c.hold.is_distinct_from(hold), hold=hold)


def count_held(catalog: Catalog, world: str) -> dict[str, int]:
    """By the kind of hold, the sources that are not whole in the graph."""
    unfinished = ~FORGOTTEN & with_work_left(world)
    return {hold: len(source_ids(catalog, world, unfinished & (sources.c.hold == hold))) for hold in (WAITING, PRIVATE)}
