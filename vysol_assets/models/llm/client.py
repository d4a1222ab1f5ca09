"""Asking the model. Every request is measured before it is sent, and no valid answer is asked for twice."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ValidationError

from vysol_assets.errors import VysolError
from vysol_assets.models.llm import problems
from vysol_assets.models.llm.budget import Budget, Request, choose_counter
from vysol_assets.models.llm.cache import Asker, Cache, request_digest
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import BadAnswer, Refused
from vysol_assets.models.llm.transport import Server, Transport, Unsupported, discover
from vysol_assets.settings.llm import OPENAI_URL

# Some chat templates open the block themselves, so that only its end is in the answer.
_END_OF_REASONING = re.compile(r"</(?:think|thinking|reasoning|seed:think)>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


type Answer = dict[str, Any]

_DEFAULT_CONCURRENCY = 16
_FORMATS = ("json_schema", "json_object", "text")


def read_answer(reply: dict[str, Any], answer: type[BaseModel]) -> dict[str, Any]:
    try:
        choice = reply["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        content, refusal = message.get("content") or "", message.get("refusal")
    except (LookupError, TypeError, AttributeError):
        raise VysolError(problems.REJECTED, "Its reply is no chat completion") from None
    if refusal or finish == "content_filter":
        raise Refused(problems.REFUSAL)
    if finish == "length":
        raise BadAnswer(problems.ANSWER_CUT)
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    text = str(content).strip()
    # A source may itself speak of these tags, so an answer that is whole JSON is taken as it is.
    starts = [0] * text.startswith(("{", "```")) + [end.end() for end in _END_OF_REASONING.finditer(text)]
    for start in starts or [0] * (not text.startswith("<think")):
        try:
            found, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{", start))
            return answer.model_validate(_storable(found)).model_dump()
        except (ValueError, ValidationError, RecursionError):
            continue
    raise BadAnswer(problems.INVALID_ANSWER)


def read_usage(reply: dict[str, Any]) -> tuple[int, int]:
    """The prompt and answer tokens that the server reports, or 0."""
    usage = reply.get("usage")
    counts = [usage.get(name) if isinstance(usage, dict) else 0 for name in ("prompt_tokens", "completion_tokens")]
    prompt, answer = (count if isinstance(count, int) else 0 for count in counts)
    return prompt, answer


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return {key: _storable(item) for key, item in value.items()} if isinstance(value, dict) else value


class Llm:
    """Safe to share between threads. Making one reaches the server, but calls no model."""

    def __init__(self, cache: Cache, meter: Meter, fixed_wording: str) -> None:
        self.meter, settings = meter, meter.settings
        if not settings.model:
            raise VysolError(problems.NO_MODEL_NAMED)
        self.settings, self.model, self._cache = settings, settings.model, cache
        self._transport = Transport(settings.base_url, settings.api_key, settings)
        try:
            server = Server() if settings.base_url == OPENAI_URL else discover(self._transport, self.model)
            windows = [window for window in (settings.context_window, server.window) if window]
            if not windows:
                raise VysolError(problems.KEY_REFUSED if self._transport.probe_refused else problems.WINDOW_UNKNOWN)
            # A server's tokenizer is sent the text, which a run that may make no call must not do.
            asked = server if meter.calls_left() > 0 else Server()
            counter = choose_counter(self._transport, asked, settings, fixed_wording)
        except BaseException:
            self._transport.close()
            raise
        self.budget = Budget(min(windows), counter, settings)
        self.concurrency = settings.concurrency or min(2 * (server.slots or _DEFAULT_CONCURRENCY), _DEFAULT_CONCURRENCY)
        self._slots = threading.Semaphore(self.concurrency)
        self._state = threading.Condition()
        self._asked: dict[str, Future[Answer]] = {}  # those under way, and those that failed
        self._answered: set[str] = set()  # so that an answer fetched ahead counts once
        self._under_way = 0
        self._fault: VysolError | None = None
        self._dialect: dict[str, Any] = {"limit": "max_tokens", "temperature": True, "format": _FORMATS[0]}

    def ask(self, request: Request, asker: Asker, scrub: Callable[[Answer], Answer] = dict) -> Answer:
        """`scrub` takes from an answer what need not be kept. A request that is under way is not sent again."""
        digest = request_digest(self.model, request.system, request.user, request.schema)
        with self._state:
            other = self._asked.get(digest)
            own = self._asked[digest] = other or Future()
        if other:
            answer = other.result()
            self._cache.recall([digest], asker)
            return answer
        try:
            if digest in (known := self._cache.recall([digest], asker)):
                answer = known[digest]
                self.meter.tally(llm_cache_hits=digest not in self._answered)
            else:
                with self._slot():
                    answer = scrub(self._complete(request))
                    self._cache.keep({digest: answer}, asker)
        except BaseException as error:
            own.set_exception(error)
            raise
        own.set_result(answer)
        with self._state:
            self._answered.add(digest)
            del self._asked[digest]
        return answer

    def settle(self) -> None:
        """Send nothing more, and wait for the answers that are already being paid for."""
        with self._state:
            self._fault = self._fault or VysolError(problems.CLOSED)
            self._state.wait_for(lambda: not self._under_way)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def _slot(self) -> Iterator[None]:
        with self._slots:
            self._count_under_way(+1)
            try:
                yield
            except VysolError as error:
                if not isinstance(error, BadAnswer):  # the other requests would fare no better
                    self._fault = self._fault or error
                raise
            finally:
                self._count_under_way(-1)

    def _count_under_way(self, change: int) -> None:
        with self._state:
            self._under_way += change
            self._state.notify_all()

    def _count_call(self) -> None:
        with self._state:
            if self._fault:
                raise self._fault
            self.meter.count_call("llm")

    def _complete(self, request: Request) -> Answer:
        measured = self.budget.measure(request)
        self.budget.require(measured)
        while True:
            dialect = dict(self._dialect)
            try:
                reply = self._transport.call(
                    "chat/completions", self._body(request, measured, dialect), self._count_call
                )
                break
            except Unsupported as refusal:
                self._dialect |= _without(dialect, refusal.ids["parameter"])
        read, written = read_usage(reply)
        self.meter.tally(llm_prompt_tokens=read, llm_answer_tokens=written)
        short = read < 0.98 * measured and read < self.budget.counter.least([request.system, request.user])
        if self.settings.check_truncation and read and (short or read >= self.budget.window):
            detail = f"It reports {read} prompt tokens for a request of about {measured}"
            raise VysolError(problems.TRUNCATED, detail, sent=measured, read=read)
        return read_answer(reply, request.answer)

    def _body(self, request: Request, measured: int, dialect: dict[str, Any]) -> dict[str, Any]:
        user, kind = request.user, dialect["format"]
        body = {"model": self.model, dialect["limit"]: self.budget.max_tokens(measured)}
        if kind == "json_schema":
            schema = {"name": request.answer.__name__, "schema": json.loads(request.schema)}
            body["response_format"] = {"type": kind, kind: schema}
        else:
            user += f"\n\nAnswer in JSON:\n{request.schema}"
            body |= {"response_format": {"type": kind}} if kind == "json_object" else {}
        if dialect["temperature"]:
            body["temperature"] = self.settings.temperature
        return body | {"messages": [{"role": "system", "content": request.system}, {"role": "user", "content": user}]}


def _without(dialect: dict[str, Any], parameter: object) -> dict[str, Any]:
    """The other way to say the same. Each change leaves the parameter out at last, so this cannot go on for ever."""
    if parameter == "response_format":
        return {"format": _FORMATS[_FORMATS.index(dialect["format"]) + 1]}
    return {"limit": "max_completion_tokens"} if parameter == "max_tokens" else {"temperature": False}
