"""What a server's error means. Statuses differ from one server to the next, so its wording is read too."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from vysol_assets.errors import Problem, VysolError
from vysol_assets.models.llm import problems
from vysol_assets.models.llm.problems import Crowded, Refused, Unexplained, Unsupported

if TYPE_CHECKING:
    from httpx2 import Response

_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|maximum context length"
    r"|exceeds? (the )?(available |model's )?context|prompt is too long|longer than the maximum model length"
)
_MODERATION = r"content_filter|content_policy|invalid_prompt|requires moderation|input was flagged"
_PARAMETERS = (
    ("max_tokens", r"max_completion_tokens.{0,10} instead|unsupported.{0,40}max_tokens"),
    ("temperature", r"temperature"),
    ("response_format", r"response_format|json_schema"),
)
_ANSWER_LIMIT = r"max_?(completion_|output_?|new_)?tokens"
_LOWEST_CAP = 1000  # tokens; a smaller number in a complaint is a status or a version


def parsed(reply: "Response") -> dict[str, Any]:
    try:
        found = reply.json()
    except ValueError:
        return {}
    if isinstance(found, list) and found:  # Gemini wraps its errors so
        found = found[0]
    return found if isinstance(found, dict) else {}


def is_passing(reply: "Response") -> bool:
    """Whether the same request may succeed in a moment."""
    return (reply.status_code in (408, 409, 429) or reply.status_code >= 500) and not _named_fault(reply)


def fault_of(reply: "Response", body: Mapping[str, Any]) -> VysolError:
    """For a reply to `body` that holds no result."""
    status = reply.status_code
    if fault := _named_fault(reply) or (status in (400, 422) and _unsupported(reply, body)):
        return fault
    problem = problems.UNAVAILABLE if is_passing(reply) else problems.REJECTED
    # A firewall answers 403 to some texts, and a server's parser fails on some answers.
    kind = Unexplained if status == 500 or (status >= 400 and not is_passing(reply)) else VysolError
    return _error(kind, problems.KEY_REFUSED if status == 403 else problem, reply)


def _named_fault(reply: "Response") -> VysolError | None:
    status, complaint = reply.status_code, _complaint(reply)

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, complaint))

    is_final = status < 500 and status not in (408, 409, 429)
    # Gemini names the quota only in the error's details.
    is_daily = status == 429 and re.search(r"per.?day|daily (quota|limit)", reply.text, re.IGNORECASE)
    for holds, kind, problem in (
        (status == 401 or (is_final and says("api key not valid")), VysolError, problems.KEY_REFUSED),
        (status == 402 or says("insufficient_quota|key limit exceeded|credit balance"), VysolError, problems.NO_CREDIT),
        (status in (413, 429) and says("request too large.*per min"), VysolError, problems.ABOVE_RATE_LIMIT),
        (is_daily, VysolError, problems.DAILY_QUOTA),
        (status == 404, VysolError, problems.UNKNOWN_MODEL),
        (is_final and says("model_not_found|(not a valid|invalid|unknown) model"), VysolError, problems.UNKNOWN_MODEL),
        (says("context size has been exceeded"), Crowded, problems.OVERFLOW),
        (status == 413 or says(_OVERFLOW), VysolError, problems.OVERFLOW),
        (is_final and says(_MODERATION), Refused, problems.REFUSAL),
    ):
        if holds:
            return _error(kind, problem, reply)
    return None


def _unsupported(reply: "Response", body: Mapping[str, Any]) -> Unsupported | None:
    complaint = _complaint(reply)
    for parameter, sign in _PARAMETERS:
        if parameter in body and re.search(sign, complaint):
            return Unsupported(problems.REJECTED, parameter=parameter)
    asked = body.get("max_tokens") or body.get("max_completion_tokens")
    if asked and re.search(_ANSWER_LIMIT, complaint):
        named = (number for number in map(int, re.findall(r"\d+", complaint)) if _LOWEST_CAP <= number < asked)
        cap = max(named, default=asked // 2) // 2 * 2  # Vertex AI names the first number that is too large
        if cap >= _LOWEST_CAP:
            return Unsupported(problems.REJECTED, parameter="cap", cap=cap)
    return None


def _error(kind: type[VysolError], problem: Problem, reply: "Response") -> VysolError:
    return kind(problem, f"HTTP {reply.status_code}", status=reply.status_code)


def _complaint(reply: "Response") -> str:
    """Only the start: what follows may be an echo of the prompt, in which any phrase can occur."""
    found = parsed(reply)
    error = found.get("error", found)
    if not (found and isinstance(error, dict)):
        return str(error or reply.text)[:300].lower()
    said = [error.get(name) for name in ("code", "type", "param", "message", "detail")]
    if isinstance(metadata := error.get("metadata"), dict):  # OpenRouter passes on its provider's error here
        said.append(metadata.get("raw"))
    return " ".join(str(part or "")[:300] for part in said).lower()
