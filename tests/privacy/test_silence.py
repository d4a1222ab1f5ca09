import asyncio
import logging
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from vysol_assets.defs.containment import contained
from vysol_assets.models.llm.threads import in_background
from vysol_assets.privacy.silence import silenced


def complain(text):
    logging.getLogger("some.library").error(text)
    warnings.warn(text, stacklevel=1)


@pytest.fixture
def heard(caplog):
    with warnings.catch_warnings(record=True, action="always") as warned:
        yield lambda: (caplog.messages, [str(each.message) for each in warned])


def test_another_thread_keeps_its_logs_warnings_and_exceptions_during_a_step(heard, monkeypatch):
    raised, begun = [], threading.Event()
    monkeypatch.setattr(threading, "excepthook", lambda failure: raised.append(failure.exc_type))

    def theirs():
        begun.wait()
        complain("theirs")
        raise KeyError

    thread = threading.Thread(target=theirs)
    thread.start()
    with contained():
        complain("ours")
        begun.set()
        thread.join()
    assert (heard(), raised) == ((["theirs"], ["theirs"]), [KeyError])


def test_threads_started_on_our_behalf_are_silent_even_after_the_block(heard):
    left = threading.Event()
    with silenced(), ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: in_background(lambda: complain("nested")).result()).result()
        asyncio.run(asyncio.to_thread(complain, "awaited"))
        late = in_background(lambda: (left.wait(), complain("late")))
    left.set()
    late.result()
    assert heard() == ([], [])


def test_a_filter_that_raises_warnings_holds_for_all_but_us():
    with warnings.catch_warnings(action="error"):
        with silenced():
            complain("ours")
        with pytest.raises(UserWarning):
            complain("theirs")


def test_a_record_factory_that_is_set_later_is_kept_and_lets_nothing_out(heard):
    with silenced():
        before = logging.getLogRecordFactory()
    logging.setLogRecordFactory(lambda *given, **_: logging.LogRecord(*given[:4], f"[{given[4]}]", *given[5:]))
    try:
        with silenced():
            complain("ours")
        complain("theirs")
    finally:
        logging.setLogRecordFactory(before)
    assert heard()[0] == ["[theirs]"]
