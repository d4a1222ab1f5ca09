"""Requests to a model server. The `openai` client sends and repeats them; its errors become ones that quote nothing."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.models.llm import problems
from vysol_assets.models.llm.problems import Refused
from vysol_assets.settings.llm import OPENAI_URL, LlmSettings

if TYPE_CHECKING:
    from httpx2 import Response
    from openai import RequestOptions, RetryEvent


_PROBE_SECONDS = 15
_RATE_LIMIT_SECONDS = "12"  # after a 429 that names no wait, so that the default retries outlast a limit by the minute
_CLIENTS_PATIENCE, _PATIENCE = 120, 900  # the longest Retry-After that the client heeds, and that we do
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
        import httpx2
        import openai

        self._base, self._rate = httpx2.URL(base_url), settings.requests_per_minute
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._sending = threading.local()  # what the hooks must know of the request that this thread is sending
        self._next_start = 0.0
        self.probe_refused = False
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=base_url,
            timeout=openai.Timeout(settings.timeout_seconds, connect=10, pool=None),
            max_retries=settings.retries,
            on_retry=self._pause_all,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [lambda _: self._sending.before()], "response": [self._judge]},
            ),
        )
        vars(self._client)["platform_headers"] = dict  # or it would start `uname`, for headers that are not sent
        # The client fills its own headers from OPENAI_* variables, which were not meant for this server.
        theirs: dict[str, str | openai.Omit] = {name.lower(): openai.omit for name in self._client.default_headers}
        self._headers = theirs | {
            "accept": "application/json",
            "content-type": "application/json",
            "user-agent": "vysol",
            "authorization": f"Bearer {key}" if key else openai.omit,
        }

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def call(self, path: str, body: Mapping[str, Any], on_send: Callable[[], None]) -> dict[str, Any]:
        """POST below the base address, within the limit on requests a minute. `on_send` may raise to hold it back."""

        def before() -> None:
            self._await_turn()
            on_send()

        return _json_object(self._send(path, body, _is_passing, before), body)

    def utility(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """POST to one of the server's own routes, which lie beside /v1 and run no model."""
        return _json_object(self._send(path, body, _is_passing, own=True), {})

    def probe(self, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What a route that only some servers have gives; nothing if this one lacks it."""
        # llama.cpp says 503 while it loads its model; other faults of a route that is not needed do not count.
        reply = self._send(path, body, lambda reply: reply.status_code == 503, own=path != "models")
        self.probe_refused |= reply.status_code == 401  # no error yet: a key may be good for completions alone
        return _parsed(reply) if reply.is_success else {}

    def _send(
        self,
        path: str,
        body: Mapping[str, Any] | None,
        passing: "Callable[[Response], bool]",
        before: Callable[[], None] = lambda: None,
        *,
        own: bool = False,
    ) -> "Response":
        """The first reply that is no passing fault. `before` is called ahead of each try."""
        import httpx2
        import openai

        root = self._base.path.removesuffix("/v1") if own else self._base.path
        url = str(self._base.copy_with(path=f"{root.rstrip('/')}/{path}"))
        options: RequestOptions = {"headers": self._headers}
        self._sending.before, self._sending.passing = before, passing
        reply = None
        try:
            if body is None:
                reply = self._client.get(url, cast_to=httpx2.Response, options=options | {"timeout": _PROBE_SECONDS})
            else:
                reply = self._client.post(url, cast_to=httpx2.Response, body=body, options=options)
        except openai.APIStatusError as error:
            reply = error.response
        except openai.APIConnectionError:
            pass  # ours is raised outside this block, so that the library's is not its context
        except RuntimeError:  # a closed client refuses the next try
            if not self._closed.is_set():
                raise
        if reply is not None and not passing(reply):
            return reply
        if self._closed.is_set():
            raise VysolError(problems.CLOSED)
        status = reply.status_code if reply is not None else 0
        raise VysolError(problems.UNAVAILABLE, f"HTTP {status}" if status else "No reply", status=status)

    def _judge(self, reply: "Response") -> None:
        """The client goes by the status and headers alone, so put there what only the body says."""
        reply.read()
        # Some gateways answer 200, and put the real status in an error object.
        if reply.is_success and b'"error"' in reply.content and (error := _parsed(reply).get("error")):
            code = error.get("code") if isinstance(error, dict) else None
            reply.status_code = code if isinstance(code, int) and code >= 400 else 500
        reply.headers["x-should-retry"] = "true" if self._sending.passing(reply) else "false"
        if reply.status_code == 429:
            reply.headers.setdefault("retry-after", _RATE_LIMIT_SECONDS)
        asked = reply.headers.get("retry-after", "")
        if self._sending.passing(reply) and asked.isdecimal() and _CLIENTS_PATIENCE < int(asked) <= _PATIENCE:
            self._closed.wait(int(asked) - _CLIENTS_PATIENCE)
            reply.headers["retry-after"] = str(_CLIENTS_PATIENCE)

    def _pause_all(self, retry: "RetryEvent") -> None:
        if retry.status_code == 429:  # the limit is the account's, so every request waits
            with self._lock:
                self._next_start = max(self._next_start, time.monotonic() + retry.planned_delay)

    def _await_turn(self) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                if (wait := self._next_start - now) <= 0:
                    self._next_start = now + (60 / self._rate if self._rate else 0)
                    return
            if self._closed.wait(wait):
                raise VysolError(problems.CLOSED)


def _parsed(reply: "Response") -> dict[str, Any]:
    try:
        found = reply.json()
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _complaint(reply: "Response") -> str:
    """Only the start: what follows may be an echo of the prompt, in which any phrase can occur."""
    found = _parsed(reply)
    error = found.get("error", found)
    if not isinstance(error, dict):
        return str(error)[:300].lower()
    said = (str(error.get(name) or "")[:300] for name in ("code", "type", "param", "message", "detail"))
    return " ".join(said).lower() if found else reply.text[:300].lower()


def _is_passing(reply: "Response") -> bool:
    if reply.status_code not in (408, 409, 429) and reply.status_code < 500:
        return False
    complaint = _complaint(reply)
    return not (_OVERFLOW.search(complaint) or "insufficient_quota" in complaint)


def _json_object(reply: "Response", body: Mapping[str, Any]) -> dict[str, Any]:
    status = reply.status_code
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
        raise Refused(problems.REFUSAL)
    for parameter, sign in (
        ("max_tokens", "max_completion_tokens.{0,10} instead|unsupported.{0,40}max_tokens"),
        ("temperature", "temperature"),
        ("response_format", "response_format|json_schema"),
    ):
        if parameter in body and status in (400, 422) and re.search(sign, complaint):
            raise Unsupported(problems.REJECTED, detail, status=status, parameter=parameter)
    raise VysolError(problems.REJECTED, detail, status=status)


@dataclass(frozen=True, slots=True)
class Server:
    kind: Literal["llama.cpp", "vllm", "ollama", "lm-studio", "other"] = "other"
    window: int | None = None
    slots: int | None = None  # how many requests it works on at once


def discover(transport: Transport, model: str) -> Server:
    """Only the window that it serves counts, never the most that the model could take."""
    served = _entry(transport.probe("models").get("data"), model, "id")
    if window := _number(served.get("max_model_len")):
        return Server("vllm", window)

    properties = transport.probe("props")
    defaults = properties.get("default_generation_settings")
    if window := _number(defaults.get("n_ctx") if isinstance(defaults, dict) else properties.get("n_ctx")):
        return Server("llama.cpp", window, _number(properties.get("total_slots")))

    running = transport.probe("api/ps").get("models")
    if isinstance(running, list):
        if not _entry(running, model, "name", "model"):
            transport.probe("api/generate", {"model": model, "stream": False})  # with no prompt, this only loads it
            running = transport.probe("api/ps").get("models")
        return Server("ollama", _number(_entry(running, model, "name", "model").get("context_length")), slots=2)

    loaded = _entry(transport.probe("api/v0/models").get("data"), model, "id")
    if window := _number(loaded.get("loaded_context_length")):
        return Server("lm-studio", window, slots=2)
    return Server()


def _entry(listing: object, model: str, *keys: str) -> dict[str, Any]:
    entries = [entry for entry in listing if isinstance(entry, dict)] if isinstance(listing, list) else []
    names = (model, f"{model}:latest")
    return next((entry for entry in entries if any(entry.get(key) in names for key in keys)), {})


def _number(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
