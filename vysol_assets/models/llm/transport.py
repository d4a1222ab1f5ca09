"""Requests to a model server. The `openai` client sends and repeats them; its errors become ones that quote nothing."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.models.llm import problems
from vysol_assets.models.llm.faults import fault_of, is_passing, parsed
from vysol_assets.settings.llm import OPENAI_URL, LlmSettings

if TYPE_CHECKING:
    from httpx2 import Request, Response
    from openai import RequestOptions, RetryEvent


_PROBE_SECONDS = 15
_RATE_LIMIT_SECONDS = "12"  # after a 429 that names no wait, so that the default retries outlast a limit by the minute
_CLIENTS_PATIENCE, _PATIENCE = 120, 900  # the longest Retry-After that the client heeds, and that we do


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
        self.probed: list[int] = []  # the status of each probe
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=base_url,
            timeout=openai.Timeout(settings.timeout_seconds, connect=10, pool=None),
            max_retries=settings.retries,
            on_retry=self._pause_all,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [self._begin], "response": [self._judge]},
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

    def call(
        self, path: str, body: Mapping[str, Any], on_send: Callable[[], None], *, own: bool = False
    ) -> dict[str, Any]:
        """POST below the base address, within the limit on requests a minute. `on_send` may raise to hold it back."""

        def before() -> None:
            self._await_turn()
            on_send()

        return _result(self._send(path, body, is_passing, before, own=own), body)

    def utility(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """POST to one of the server's own routes, which lie beside /v1, to run no model."""
        return _result(self._send(path, body, is_passing, own=True), {})

    def probe(self, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What a route that only some servers have gives; nothing if this one lacks it."""
        # llama.cpp says 503 while it loads its model; other faults of a route that is not needed do not count.
        reply = self._send(path, body, lambda reply: reply.status_code == 503, own=path != "models")
        if reply.status_code == 503:
            raise fault_of(reply, {})
        self.probed.append(reply.status_code)
        return parsed(reply) if reply.is_success else {}

    def _send(
        self,
        path: str,
        body: Mapping[str, Any] | None,
        passing: "Callable[[Response], bool]",
        before: Callable[[], None] = lambda: None,
        *,
        own: bool = False,
    ) -> "Response":
        """The first reply that is no passing fault, or else the last. `before` is called ahead of each try."""
        import httpx2
        import openai

        root = self._base.path.removesuffix("/v1") if own else self._base.path
        url = str(self._base.copy_with(path=f"{root.rstrip('/')}/{path}"))
        options: RequestOptions = {"headers": self._headers}
        self._sending.before, self._sending.passing = before, passing
        reply, silence = None, VysolError(problems.UNAVAILABLE, "No reply", status=0)
        try:
            if body is None:
                reply = self._client.get(url, cast_to=httpx2.Response, options=options | {"timeout": _PROBE_SECONDS})
            else:
                reply = self._client.post(url, cast_to=httpx2.Response, body=body, options=options)
        except openai.APIStatusError as error:
            reply = error.response
        except openai.APIConnectionError as error:  # ours is raised outside this block, or this would be its context
            if body is not None and isinstance(error.__cause__, httpx2.ReadTimeout):
                silence = problems.Late(problems.UNAVAILABLE, "No whole reply within timeout_seconds", status=0)
        except RuntimeError:  # a closed client refuses the next try
            if not self._closed.is_set():
                raise
        if self._closed.is_set() and (reply is None or passing(reply)):
            raise VysolError(problems.CLOSED)
        if reply is None:
            raise silence
        return reply

    def _begin(self, request: "Request") -> None:
        self._sending.before()
        self._sending.deadline = time.monotonic() + request.extensions["timeout"]["read"]
        request.extensions["trace"] = self._bind_to_deadline

    def _bind_to_deadline(self, event: str, details: Mapping[str, Any]) -> None:
        """The client's time-out begins anew with each byte. A connection outlives its request, and so does this."""
        import httpx2

        def read_in_time(max_bytes: int, timeout: float | None = None) -> Any:
            if (left := self._sending.deadline - time.monotonic()) <= 0:
                raise httpx2.ReadTimeout("past the deadline")
            return read(max_bytes, left)

        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            stream = details["return_value"]
            read, stream.read = stream.read, read_in_time

    def _judge(self, reply: "Response") -> None:
        """The client goes by the status and headers alone, so put there what only the body says."""
        reply.read()
        # Some gateways answer 200, and put the real status in an error object.
        if reply.is_success and b'"error"' in reply.content and (error := parsed(reply).get("error")):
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


def _result(reply: "Response", body: Mapping[str, Any]) -> dict[str, Any]:
    if reply.is_success and (found := parsed(reply)):
        return found
    raise fault_of(reply, body)
