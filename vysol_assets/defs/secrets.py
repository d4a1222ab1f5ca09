"""Holding a run's logs against what its attempt must keep private."""

from collections.abc import Iterator
from contextlib import contextmanager

from dagster import DagsterInstance

from vysol_assets.attempt.preparation import holding
from vysol_assets.attempt.private import private_names, private_texts
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import read_world
from vysol_assets.defs import audit
from vysol_assets.errors import Problem, VysolError

LEAKED = Problem(
    "text_in_logs",
    "A name or text of the attempt is in the logs of its run.",
    "The check no_text_in_run_logs in the Dagster UI says where. Delete that run, and report which step wrote it.",
)


@contextmanager
def secrets_of(catalog: Catalog, key: str) -> Iterator[audit.Secrets]:
    with holding(catalog, key) as attempt:
        yield audit.Secrets(private_names(catalog, attempt), _texts(catalog, attempt), [attempt.world])


def _texts(catalog: Catalog, attempt: Attempt) -> Iterator[str]:
    """Read again if `gc` has rewritten the world's files meanwhile. A text that comes twice does no harm."""
    generation = None
    while generation != (generation := read_world(catalog, attempt.world).generation):
        unread: list[str] = []
        yield from private_texts(catalog, attempt, unread.append)
        if not unread:
            return


def audit_run(catalog: Catalog, instance: DagsterInstance, run_id: str, key: str) -> None:
    """Audit a run that has ended. A leak fails a check in the UI, and becomes the attempt's error."""
    with secrets_of(catalog, key) as secrets:
        if audit.audit_finished_run(instance, run_id, key, secrets):
            record_error(catalog, key, VysolError(LEAKED))
