"""Asking the model. Every request is measured before it is sent, and no valid answer is asked for twice."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from vysol_assets.errors import VysolError
from vysol_assets.models.llm import ollama, problems
from vysol_assets.models.llm.budget import Budget, Request, choose_counter
from vysol_assets.models.llm.cache import Asker, Cache, Origin, address, request_digest
from vysol_assets.models.llm.completions import Answer, read_answer, read_usage
from vysol_assets.models.llm.dialect import Dialect
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import BadAnswer, Crowded, Late, Refused, Unexplained, Unsupported
from vysol_assets.models.llm.server import Server, discover
from vysol_assets.models.llm.transport import Transport
from vysol_assets.models.llm.window import Window

_DEFAULT_CONCURRENCY = 16
_IN_A_ROW = 3  # bad answers, after which a harmless text shows whether the texts are to blame
_MOST_UNUSABLE = 10  # invalid, cut or late answers in a row: a model that copes only with a harmless text is of no use
HARMLESS = "<TEXT>\nAnna lives in Oslo.\n</TEXT>"


class Llm:
    """Safe to share between threads. Making one reaches the server, but calls no model."""

    def __init__(self, cache: Cache, meter: Meter, fixed_wording: str) -> None:
        self.meter, settings = meter, meter.settings
        if not settings.model:
            raise VysolError(problems.NO_MODEL_NAMED)
        self.settings, self.model, self._cache = settings, settings.model, cache
        self._transport = Transport(settings.base_url, settings.api_key, settings)
        try:
            server, window = discover(self._transport, settings)
            # A server's tokenizer is sent the text, which a run that may make no call must not do.
            asked = server if meter.calls_left() > 0 else Server()
            counter = choose_counter(self._transport, asked, settings, fixed_wording)
        except BaseException:
            self._transport.close()
            raise
        self._server, self.budget = server, Budget(window, counter, settings)
        self._dialect = Dialect(server, self.budget, settings)
        self._window = Window(server.window or window, is_shared=server.is_window_shared)
        manner = json.dumps([float(settings.temperature), settings.extra_body], sort_keys=True)
        self._origin = Origin("chat", f"{server.weights or address(settings.base_url)} {manner}")
        self.concurrency = settings.concurrency or min(2 * (server.slots or _DEFAULT_CONCURRENCY), _DEFAULT_CONCURRENCY)
        self._slots = threading.Semaphore(self.concurrency)
        self._state = threading.Condition()
        self._asked: dict[str, Future[Answer]] = {}  # those under way, and those that failed
        self._answered: set[str] = set()  # so that an answer fetched ahead counts once
        self._under_way = 0
        self._fault: VysolError | None = None
        self._judging = threading.Lock()
        self._failures: dict[str, list[VysolError]] = {}  # by schema, since its last good answer

    def ask(self, request: Request, asker: Asker, scrub: Callable[[Answer], Answer] = dict) -> Answer:
        """`scrub` takes from an answer what need not be kept. A request that is under way is not sent again."""
        digest = self._origin.key(request_digest(self.model, request.system, request.user, request.schema))
        self._cache.adopt(self._origin)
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
                    answer = scrub(self._answer(request))
                    self._cache.keep({digest: answer}, asker)
        except BaseException as error:
            own.set_exception(error)
            raise
        self._failures.pop(request.schema, None)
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

    def _answer(self, request: Request) -> Answer:
        try:
            return self._complete(request)
        except (BadAnswer, Unexplained) as error:
            failure = error
        with self._judging:
            try:
                self._rule_out_lasting(request, failure)
            except VysolError as fault:  # before the next failure is judged
                self._fault = self._fault or fault
                raise
        if isinstance(failure, Late):
            raise BadAnswer(problems.ANSWER_LATE)
        if isinstance(failure, Unexplained):
            raise Refused(problems.REJECTED, failure.detail, **failure.ids)
        raise failure

    def _rule_out_lasting(self, request: Request, failure: VysolError) -> None:
        """Raises what stops the work, unless the fault lies with the request's text.

        A count alone would not do: a run of filtered chunks would stop every load at the same place.
        """
        self._failures[request.schema] = failures = [*self._failures.get(request.schema, ()), failure]
        problem = problems.ANSWER_LATE if isinstance(failure, Late) else failure.problem
        lasting = VysolError(problem, f"{len(failures)} requests in a row failed", in_a_row=len(failures))
        if sum(type(each) in (BadAnswer, Late) for each in failures) >= _MOST_UNUSABLE:
            raise lasting
        if isinstance(failure, Unexplained) or len(failures) % _IN_A_ROW == 0:
            try:
                self._complete(replace(request, user=HARMLESS))
            except BadAnswer:
                if isinstance(failure, BadAnswer):  # for any other, it is enough that the server took the request
                    raise lasting from None

    def _complete(self, request: Request) -> Answer:
        measured = self.budget.measure(request)
        self.budget.require(measured)
        while True:
            body, was_shared = self._dialect.body(request, measured), self._window.is_shared
            try:
                with self._window.taking(measured + self.budget.max_tokens(measured)):
                    reply = self._send(body)
                break
            except Unsupported as refusal:
                self._dialect.give_way(body, refusal)
            except Crowded:
                if was_shared:
                    raise
                self._window.is_shared = True
        read, written = read_usage(reply)
        self.meter.tally(llm_prompt_tokens=read, llm_answer_tokens=written)
        sent = [message["content"] for message in body["messages"]]
        short = read < 0.98 * measured and read < self.budget.counter.least(sent)
        if self.settings.check_truncation and read and (short or read >= self.budget.window):
            detail = f"It reports {read} prompt tokens for a request of about {measured}"
            raise VysolError(problems.TRUNCATED, detail, sent=measured, read=read)
        return read_answer(reply, request.answer)

    def _send(self, body: dict[str, Any]) -> dict[str, Any]:
        if self._server.is_window_asked and self._server.window:
            return ollama.chat(self._transport, body, self._server.window, self._count_call)
        return self._transport.call("chat/completions", body, self._count_call)
