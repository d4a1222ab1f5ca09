"""The optional call that tells of a failed run."""

from collections.abc import Mapping

from dagster import DagsterRun

from vysol_assets.attempt.record import Attempt
from vysol_assets.defs.runs import RunFailure
from vysol_assets.errors import Kind, Problem, VysolError

WEBHOOK_FAILED = Problem(
    "webhook_failed", "The webhook did not take the call.", "Check VYSOL_WEBHOOK_URL and its server.", Kind.TRANSIENT
)

# A tick handles five failures, and dies at 60 s.
_TRIES, _TIMEOUT_SECONDS = 2, 4


def post_failure(url: str, run: DagsterRun, attempt: Attempt | None, failure: RunFailure) -> None:
    problem, command = failure.problem, attempt and f"vysol status --attempt {attempt.key}"
    summary = f"VySol run {run.run_id} failed. {VysolError(problem)}"
    payload = {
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
    _post(url, payload)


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
