"""The wall around every body that Dagster calls: only codes and ids get past it."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import TracebackType

from dagster import DagsterExecutionInterruptedError, Failure, RetryRequested

from vysol_assets.defs.internals import without_stack
from vysol_assets.errors import Kind, VysolError, classify
from vysol_assets.privacy.silence import silenced

_INTERRUPTS = (KeyboardInterrupt, DagsterExecutionInterruptedError)


class contained:
    """Silences libraries, and turns any exception into a `Failure` that holds only a problem and ids.

    `on_error` gets the `VysolError`, private detail included. Interrupts and retry requests pass, without their past.
    """

    def __init__(self, on_error: Callable[[VysolError], None] | None = None, **ids: str | int) -> None:
        self._on_error = on_error
        self._ids = ids
        self._silence = ExitStack()

    def __enter__(self) -> None:
        self._silence.enter_context(silenced())

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self._silence:
            if error is None or isinstance(error, GeneratorExit):
                return
            safe = self._make_safe(error)
        try:
            raise safe from None
        finally:
            safe.__context__ = None  # `raise` has just set it, and `from None` only hides it

    def _make_safe(self, error: BaseException) -> BaseException:
        if isinstance(error, BaseExceptionGroup) and error.subgroup(_INTERRUPTS):
            return without_stack(DagsterExecutionInterruptedError(), "interrupted")
        if isinstance(error, _INTERRUPTS):
            return without_stack(type(error)(), "interrupted")
        if isinstance(error, RetryRequested):
            return without_stack(RetryRequested(error.max_retries, error.seconds_to_wait), "retry")

        # An inner block has already made its Failure, but this one may know more ids and where to keep the detail.
        fault = getattr(error, "fault", None) if isinstance(error, Failure) else None
        if not isinstance(fault, VysolError):
            fault = classify(error)
        fault = VysolError(fault.problem, fault.detail, **(self._ids | fault.ids))
        if self._on_error is not None:
            # The catalog may be the very thing that failed, and the first error is the one to report.
            with suppress(Exception):
                self._on_error(fault)
        return without_stack(_failure(fault), fault.code)


def _failure(fault: VysolError) -> Failure:
    problem = fault.problem
    description = str(fault)
    # In this order, as the UI shows only the first rows until it is asked for more.
    metadata: dict[str, str | int] = {"cause": problem.cause, "remedy": problem.remedy}
    if "rule" in fault.ids:  # that is all there is to know
        metadata = {"rule": fault.ids["rule"], **metadata}
    elif "attempt" in fault.ids:
        metadata["command"] = f"vysol status --attempt {fault.ids['attempt']}"
        description += f"\nThe details are in no log. To see them, run: {metadata['command']}"
    ours = metadata | {"code": problem.code, "kind": problem.kind.value}
    metadata = ours | {name: value for name, value in fault.ids.items() if name not in ours}
    failure = Failure(description, metadata, allow_retries=problem.kind is Kind.TRANSIENT)
    vars(failure)["fault"] = fault
    return failure
