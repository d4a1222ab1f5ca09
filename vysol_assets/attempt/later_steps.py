"""What the steps after the commit share: their record, and one limit on model calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from vysol_assets.attempt.record import Attempt, read_attempt
from vysol_assets.catalog.attempts import add_result, attempt_to_change, update_attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.holds import UNHELD, WAITING, set_hold
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.models.llm.meter import Meter, calls_in

NOT_COMMITTED = Problem(
    "attempt_not_committed", "The attempt is not in the world yet.", "Materialize committed_world first.", Kind.INPUT
)

type Report = dict[str, Any]


def committed_attempt(catalog: Catalog, key: str) -> Attempt:
    attempt = read_attempt(catalog, key)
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
        row = attempt_to_change(db, key)
        mended = row.error and row.error["code"] == row.results.get(step, {}).get("error")
        graph_is_done = "graph" in row.results and not row.results["graph"]["episodes_pending"]
        error = None if mended and graph_is_done else row.error
        update_attempt(db, key, results=row.results | {step: report}, error=error)


@contextmanager
def metered(catalog: Catalog, world: str, max_calls: int | None, *, paid: bool) -> Iterator[Meter]:
    """One payer at a time for a world: two would each run ahead, and pay for the same calls."""
    meter = Meter(catalog.home.llm(max_calls))
    with catalog.lock(f"model:{world}") if paid else nullcontext(), _holding_the_rest(catalog, world, meter, paid):
        yield meter


@contextmanager
def metered_step(
    catalog: Catalog, attempt: Attempt, run: str, max_calls: int | None = None, *, paid: bool
) -> Iterator[Meter]:
    """The steps of one run share its limit, in whatever order and process, through the attempt's result `spent`."""
    with catalog.lock(f"model:{attempt.world}") if paid else nullcontext():
        before = read_attempt(catalog, attempt.key).results.get("spent", {})
        before = before if run and before.get("run") == run else {"limit": attempt.settings.max_llm_calls}
        limit = before["limit"] if max_calls is None else max_calls
        meter = Meter(catalog.home.llm(limit), calls_in(before))
        try:
            with _holding_the_rest(catalog, attempt.world, meter, paid):
                yield meter
        finally:
            if paid:
                spent = {name: round(before.get(name, 0) + amount, 6) for name, amount in meter.usage().items()}
                spent |= {"run": run, "limit": limit, "stopped": meter.stopped or before.get("stopped", False)}
                with catalog.write() as db:
                    add_result(db, attempt.key, "spent", spent)


@contextmanager
def _holding_the_rest(catalog: Catalog, world: str, meter: Meter, paid: bool) -> Iterator[None]:
    """What a limit or Ctrl-C leaves undone was held back on purpose. What a fault leaves was not."""
    interrupted = False
    try:
        yield
    except BaseException as error:
        interrupted = not isinstance(error, Exception)
        raise
    finally:
        if paid and (interrupted or meter.stopped):
            with suppress(Exception) if interrupted else nullcontext(), catalog.write() as db:
                set_hold(db, world, UNHELD, WAITING)


def is_rebuild(attempt: Attempt) -> bool:
    return bool(attempt.settings.rebuild or attempt.results.get("adopted", {}).get("rebuild"))
