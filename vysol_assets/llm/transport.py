"""HTTP to a model server: pacing, backing off, and turning its replies into errors that quote nothing."""

import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.llm import problems
from vysol_assets.llm.problems import BadAnswer
from vysol_assets.settings.llm import OPENAI_URL, LlmSettings

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_LONGEST_RETRY_AFTER = 900.0
_RATE_LIMIT_PATIENCE = 3  # a 429 says that the server is well, so it counts as a third of a failure
_PROBE_SECONDS = 15
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|context size has been exceeded"
    r"|exceeds? (the )?(available |model's )?context|prompt is too long|longer than the maximum model length"
)


class Unsupported(VysolError):
    """The server named a parameter that it does not take. `ids["parameter"]` is one of ours."""


class Transport:
    """Safe to share between threads."""

    def __init__(self, base_url: str, key: str | None, settings: LlmSettings) -> None:
        if key and not (key.isascii() and key.isprintable()):
            raise VysolError(BAD_SETTING, "The API key holds characters that no key has")
        if base_url == OPENAI_URL and not key:  # a model's name with no address is most likely that of a local one
            raise VysolError(problems.NO_SERVER_NAMED)
        self._base, self._settings = httpx.URL(base_url), settings
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(settings.timeout_seconds, connect=10, pool=None),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
        )
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._next_start = self._paused_until = 0.0
        self.probe_refused = False

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def call(self, path: str, body: Mapping[str, Any], on_send: Callable[[], None] = lambda: None) -> dict[str, Any]:
        """POST below the base address, within the limit on requests a minute. `on_send` may raise to hold it back."""

        def send() -> httpx.Response:
            self._await_turn()
            on_send()
            return self._client.post(self._url(self._base.path, path), json=body)

        return _json_object(self._persist(send), body)

    def utility(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """POST to one of the server's own routes, which lie beside /v1 and run no model."""
        return _json_object(self._persist(lambda: self._client.post(self._own(path), json=body)), {})

    def probe(self, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What a route that only some servers have gives; nothing if this one lacks it."""
        url = self._url(self._base.path, path) if path == "models" else self._own(path)

        def send() -> httpx.Response:
            if body is not None:
                return self._client.post(url, json=body)
            return self._client.get(url, timeout=_PROBE_SECONDS)

        # llama.cpp says 503 while it loads its model; other faults of a route that is not needed do not count.
        reply = self._persist(send, passing=lambda reply: reply.status_code == 503)
        self.probe_refused |= reply.status_code == 401  # no error yet: a key may be good for completions alone
        return _parsed(reply) if reply.is_success else {}

    def _own(self, path: str) -> httpx.URL:
        return self._url(self._base.path.removesuffix("/v1"), path)

    def _url(self, root: str, path: str) -> httpx.URL:
        return self._base.copy_with(path=f"{root.rstrip('/')}/{path}")

    def _persist(
        self, send: Callable[[], httpx.Response], passing: Callable[[httpx.Response], bool] | None = None
    ) -> httpx.Response:
        failures, tries = 0.0, 0
        while True:
            self._sleep(0)
            try:
                reply = send()
            except httpx.HTTPError:
                reply = None
            if reply is not None and not (passing or _is_passing)(reply):
                return reply
            status, asked = (reply.status_code, _retry_after(reply)) if reply is not None else (0, None)
            failures += 1 / _RATE_LIMIT_PATIENCE if status == 429 else 1
            if failures > self._settings.retries + 1e-9 or (asked or 0) > _LONGEST_RETRY_AFTER:
                raise VysolError(problems.UNAVAILABLE, f"HTTP {status}" if status else "No reply", status=status)
            wait = min(_LONGEST_WAIT, _FIRST_WAIT * 2**tries) * random.uniform(0.8, 1.2) if asked is None else asked
            tries += 1
            if status == 429:  # the limit is the account's, so every request waits
                with self._lock:
                    self._paused_until = max(self._paused_until, time.monotonic() + wait)
            self._sleep(wait)

    def _await_turn(self) -> None:
        rate = self._settings.requests_per_minute
        while True:
            with self._lock:
                now = time.monotonic()
                wait = max(self._next_start, self._paused_until) - now
                if wait <= 0:
                    self._next_start = now + (60 / rate if rate else 0)
                    return
            self._sleep(wait)

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise VysolError(problems.CLOSED)


def _parsed(reply: httpx.Response) -> dict[str, Any]:
    try:
        found = reply.json()
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _status(reply: httpx.Response) -> int:
    """Some gateways answer 200, and put the real status in an error object."""
    if reply.is_success and b'"error"' in reply.content and (error := _parsed(reply).get("error")):
        code = error.get("code") if isinstance(error, dict) else None
        return code if isinstance(code, int) and code >= 400 else 500
    return reply.status_code


def _complaint(reply: httpx.Response) -> str:
    """Only the start: what follows may be an echo of the prompt, in which any phrase can occur."""
    found = _parsed(reply)
    error = found.get("error", found)
    if not isinstance(error, dict):
        return str(error)[:300].lower()
    said = (str(error.get(name) or "")[:300] for name in ("code", "type", "param", "message", "detail"))
    return " ".join(said).lower() if found else reply.text[:300].lower()


def _is_passing(reply: httpx.Response) -> bool:
    status = _status(reply)
    if status not in (408, 409, 429) and status < 500:
        return False
    complaint = _complaint(reply)
    return not (_OVERFLOW.search(complaint) or "insufficient_quota" in complaint)


def _retry_after(reply: httpx.Response) -> float | None:
    header = reply.headers.get("retry-after", "")
    try:
        seconds = float(header) if header[:1].isdigit() else (parsedate_to_datetime(header) - datetime.now(UTC))
    except (TypeError, ValueError):
        return None
    return max(0.0, seconds if isinstance(seconds, float) else seconds.total_seconds())


def _json_object(reply: httpx.Response, body: Mapping[str, Any]) -> dict[str, Any]:
    status = _status(reply)
    if status < 300 and (found := _parsed(reply)):
        return found
    complaint, detail = _complaint(reply), f"HTTP {status}"
    if status in (401, 403):
        raise VysolError(problems.KEY_REFUSED, detail, status=status)
    if status == 402 or "insufficient_quota" in complaint:
        raise VysolError(problems.NO_CREDIT, detail, status=status)
    if status == 404 or re.search("model_not_found|not a valid model|invalid model|unknown model", complaint):
        raise VysolError(problems.UNKNOWN_MODEL, detail, status=status)
    if status == 413 or _OVERFLOW.search(complaint):
        raise VysolError(problems.OVERFLOW, detail, status=status)
    if re.search("content_filter|content_policy|invalid_prompt", complaint):
        raise BadAnswer(problems.REFUSAL)
    for parameter, sign in (
        ("max_tokens", "max_completion_tokens.{0,10} instead|unsupported.{0,40}max_tokens"),
        ("temperature", "temperature"),
        ("response_format", "response_format|json_schema"),
    ):
        if parameter in body and status in (400, 422) and re.search(sign, complaint):
            raise Unsupported(problems.REJECTED, detail, status=status, parameter=parameter)
    raise VysolError(problems.REJECTED, detail, status=status)
