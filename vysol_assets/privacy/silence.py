"""Muting what libraries log and warn of on our behalf, and nothing else that goes on in the process.

Python's hooks belong to the whole process, so ours ask who is calling, and pass all others on. They stay in place,
because a thread that was started inside a block may outlive it.
"""

import logging
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any
from weakref import WeakSet

BACKGROUND_ERROR = "A background task raised an exception, whose message is withheld."

type _Hook = Callable[..., Any]

_inside = ContextVar("silenced", default=False)
_our_threads: WeakSet[threading.Thread] = WeakSet()
_our_hooks: WeakSet[_Hook] = WeakSet()
_installing = threading.Lock()


@contextmanager
def silenced() -> Iterator[None]:
    """Covers the calling thread, and for life every thread that is started from it, by a library too."""
    _install_hooks()
    before = _inside.get()
    _inside.set(True)
    try:
        yield
    finally:
        _inside.set(before)  # not by token: a generator may be closed in another context


def _is_ours() -> bool:
    return _inside.get() or threading.current_thread() in _our_threads


class _ByCaller(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _is_ours()


class _OurWarning(Warning, metaclass=_ByCaller):
    """As a filter's category it matches any warning on our behalf, which a filter `error` would otherwise raise."""


def _install_hooks() -> None:
    """Each time, since the program around us may have put in a hook of its own."""
    with _installing:
        # Levels and handlers would not hold: libraries set their own on import, and we import them lazily.
        logging.setLogRecordFactory(_diverted(logging.getLogRecordFactory(), _muted_record))
        for owner, name, ours in (
            (threading.Thread, "start", _start_as_ours),
            (threading, "excepthook", _withhold),
            (sys, "unraisablehook", _withhold),
            (warnings, "_showwarnmsg", lambda *_: None),  # a library may put a filter in front of ours
        ):
            setattr(owner, name, _diverted(getattr(owner, name), ours))
        if not warnings.filters or warnings.filters[0][2] is not _OurWarning:
            warnings.simplefilter("ignore", _OurWarning)


def _diverted(hook: _Hook, ours: _Hook) -> _Hook:
    """The hook, except that a call on our behalf goes to `ours`, which gets the hook first."""
    if hook in _our_hooks:
        return hook

    @wraps(hook, updated=())
    def divert(*arguments: Any, **keywords: Any) -> Any:
        return ours(hook, *arguments, **keywords) if _is_ours() else hook(*arguments, **keywords)

    _our_hooks.add(divert)
    return divert


def _muted_record(make: Callable[..., logging.LogRecord], *arguments: Any, **keywords: Any) -> logging.LogRecord:
    record = make(*arguments, **keywords)
    if record.name and not record.name.startswith(("dagster", "vysol")):
        record.levelno = logging.NOTSET - 1  # below every handler's threshold
    return record


def _start_as_ours(start: _Hook, thread: threading.Thread) -> None:
    _our_threads.add(thread)
    start(thread)


def _withhold(*_: object) -> None:
    logging.getLogger(__name__).error(BACKGROUND_ERROR)
