"""The wall around every body that Dagster calls: only codes and ids get past it."""

import logging
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import Any

from dagster import DagsterExecutionInterruptedError, Failure, RetryRequested
from dagster._utils.error import USER_FACING_ERROR_ID_ATTR_NAME

from vysol_assets.defs.audit import constant
from vysol_assets.errors import Kind, VysolError
from vysol_assets.faults import classify

_STATUS_COMMAND = constant("vysol status --attempt %s")
_STATUS_HINT = constant("The details are in no log. To see them, run: vysol status --attempt %s")
_BACKGROUND_ERROR = constant("A background task raised an exception, whose message is withheld.")
_INTERRUPTS = (KeyboardInterrupt, DagsterExecutionInterruptedError)


class _Silence:
    """Mutes what libraries log and warn of, while any thread is inside: the hooks belong to the whole process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    def acquire(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                self._mute_loggers()
                self._undo.enter_context(warnings.catch_warnings(action="ignore"))
                # A library imported later may put a filter of its own in front of ours.
                warnings.showwarning = lambda *_, **__: None
                for owner, hook in ((threading, "excepthook"), (sys, "unraisablehook")):
                    self._undo.callback(setattr, owner, hook, getattr(owner, hook))
                    setattr(owner, hook, lambda _: logging.getLogger(__name__).error(_BACKGROUND_ERROR))

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._undo.close()

    def _mute_loggers(self) -> None:
        # Levels and handlers would not hold: libraries set their own on import, and we import them lazily.
        make = logging.getLogRecordFactory()

        def make_muted(*args: Any, **kwargs: Any) -> logging.LogRecord:
            record = make(*args, **kwargs)
            if record.name and not record.name.startswith(("dagster", "vysol")):
                record.levelno = logging.NOTSET - 1  # below every handler's threshold
            return record

        logging.setLogRecordFactory(make_muted)
        self._undo.callback(logging.setLogRecordFactory, make)


_SILENCE = _Silence()


class contained:
    """Silences libraries, and turns any exception into a `Failure` that holds only a problem and ids.

    `on_error` gets the `VysolError`, private detail included. Interrupts and retry requests pass, without their past.
    """

    def __init__(self, on_error: Callable[[VysolError], None] | None = None, **ids: str | int) -> None:
        self._on_error = on_error
        self._ids = ids

    def __enter__(self) -> None:
        _SILENCE.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None or isinstance(error, GeneratorExit):
                return
            safe = self._make_safe(error)
        finally:
            _SILENCE.release()
        try:
            raise safe from None
        finally:
            safe.__context__ = None  # `raise` has just set it, and `from None` only hides it

    def _make_safe(self, error: BaseException) -> BaseException:
        if isinstance(error, BaseExceptionGroup) and error.subgroup(_INTERRUPTS):
            return _without_stack(DagsterExecutionInterruptedError(), "interrupted")
        if isinstance(error, _INTERRUPTS):
            return _without_stack(type(error)(), "interrupted")
        if isinstance(error, RetryRequested):
            return _without_stack(RetryRequested(error.max_retries, error.seconds_to_wait), "retry")

        # An inner block has already made its Failure, but this one may know more ids and where to keep the detail.
        fault = getattr(error, "fault", None) if isinstance(error, Failure) else None
        if not isinstance(fault, VysolError):
            fault = classify(error)
        fault = VysolError(fault.problem, fault.detail, **(self._ids | fault.ids))
        if self._on_error is not None:
            # The catalog may be the very thing that failed, and the first error is the one to report.
            with suppress(Exception):
                self._on_error(fault)
        return _without_stack(_failure(fault), fault.code)


def _failure(fault: VysolError) -> Failure:
    problem = fault.problem
    description = str(fault)
    # In this order, as the UI shows only the first rows until it is asked for more.
    metadata: dict[str, str | int] = {"cause": problem.cause, "remedy": problem.remedy}
    if "attempt" in fault.ids:
        description += "\n" + _STATUS_HINT % fault.ids["attempt"]
        metadata["command"] = _STATUS_COMMAND % fault.ids["attempt"]
    ours = metadata | {"code": problem.code, "kind": problem.kind.value}
    metadata = ours | {name: value for name, value in fault.ids.items() if name not in ours}
    failure = Failure(description, metadata, allow_retries=problem.kind is Kind.TRANSIENT)
    vars(failure)["fault"] = fault
    return failure


def _without_stack(error: BaseException, error_id: str) -> BaseException:
    """Dagster stores no stack for an error with this mark. A stack would spell out where everything is installed."""
    setattr(error, USER_FACING_ERROR_ID_ATTR_NAME, error_id)
    return error
