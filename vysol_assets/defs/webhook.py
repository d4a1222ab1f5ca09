"""The optional call that tells of a failed run."""

from collections.abc import Mapping

from dagster import DagsterRun, DefaultSensorStatus, RunFailureSensorContext, run_failure_sensor

from vysol_assets.attempt.record import Attempt, find_attempt
from vysol_assets.defs.failures import RunFailure, failure_of
from vysol_assets.defs.own_runs import is_ours
from vysol_assets.defs.partitions import attempt_of
from vysol_assets.defs.resources import VysolHome
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.environment import Environment

WEBHOOK_FAILED = Problem(
    "webhook_failed", "The webhook did not take the call.", "Check VYSOL_WEBHOOK_URL and its server.", Kind.TRANSIENT
)

# A tick handles five failures, and dies at 60 s.
_TRIES, _TIMEOUT_SECONDS = 2, 4


@run_failure_sensor(
    monitor_all_code_locations=True,  # a run of `vysol ingest` belongs to none
    default_status=DefaultSensorStatus.RUNNING if Environment().webhook_url else DefaultSensorStatus.STOPPED,
    minimum_interval_seconds=15,
    description="Posts the ids, cause and remedy of each failed run to VYSOL_WEBHOOK_URL. On if that is set.",
)
def failure_webhook(context: RunFailureSensorContext, vysol_home: VysolHome) -> None:
    run, url = context.dagster_run, Environment().webhook_url
    with vysol_home.catalog() as catalog:
        if url and is_ours(context.instance, run):
            attempt = find_attempt(catalog, attempt_of(run))
            _post(url, _payload(run, attempt, failure_of(context.instance, run)))


def _payload(run: DagsterRun, attempt: Attempt | None, failure: RunFailure) -> dict[str, str | None]:
    problem, command = failure.problem, attempt and f"vysol status --attempt {attempt.key}"
    summary = f"VySol run {run.run_id} failed. {VysolError(problem)}"
    return {
        "event": "run_failed",
        "run_id": run.run_id,
        "job": run.job_name,
        "step": failure.step,
        "world": attempt.world if attempt else None,
        "attempt": attempt.key if attempt else None,
        "code": problem.code,
        "kind": problem.kind.value,
        "cause": problem.cause,
        "remedy": problem.remedy,
        "command": command or None,
        "text": f"{summary} See: {command}" if command else summary,  # the field that chat services show
    }


def _post(url: str, payload: Mapping[str, str | None]) -> None:
    """No error quotes the URL or the reply: either may hold a secret."""
    import httpx

    for _ in range(_TRIES):
        try:
            with httpx.stream("POST", url, json=payload, timeout=_TIMEOUT_SECONDS) as reply:
                if reply.is_success:
                    return
                error = VysolError(WEBHOOK_FAILED, status=reply.status_code)
                if not reply.is_server_error:
                    break
        except (httpx.HTTPError, httpx.InvalidURL) as failure:
            error = VysolError(WEBHOOK_FAILED, exception=type(failure).__name__)
    raise error
