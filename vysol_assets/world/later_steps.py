"""The steps that follow the commit beside the graph's. Each may fail alone, so none clears another's error."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.world import attempts, schema
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog

NOT_COMMITTED = Problem(
    "attempt_not_committed", "The attempt is not in the world yet.", "Materialize committed_world first.", Kind.INPUT
)

type Report = dict[str, Any]


def committed_attempt(catalog: Catalog, key: str) -> Attempt:
    attempt = attempts.read_attempt(catalog, key)
    if not attempt.committed:
        raise VysolError(NOT_COMMITTED, attempt=key)
    return attempt


def run_later_step(catalog: Catalog, key: str, step: str, work: Callable[[Attempt], Report]) -> Report:
    """Run `work` on the committed attempt, and keep its report under `step`."""
    attempt = committed_attempt(catalog, key)
    try:
        report = work(attempt)
    except VysolError as error:
        _keep(catalog, key, step, {"error": error.code})
        raise
    _keep(catalog, key, step, report)
    return report


def _keep(catalog: Catalog, key: str, step: str, report: Report) -> None:
    with catalog.write() as db:
        query = sa.select(schema.attempts).where(schema.attempts.c.key == key).with_for_update()
        row = db.execute(query).one()
        mended = row.error and row.error["code"] == row.results.get(step, {}).get("error")
        graph_is_done = "graph" in row.results and not row.results["graph"]["episodes_pending"]
        error = None if mended and graph_is_done else row.error
        attempts.update_attempt(db, key, results=row.results | {step: report}, error=error)
