import threading
import time

import pytest

from vysol_assets.attempt.background import Background


def test_calls_run_in_order_and_the_caller_stays_close_behind():
    done = []
    with Background() as background:
        for number in range(20):
            background.run(lambda n: time.sleep(0.001) or done.append(n), number)
            assert len(done) >= number - 1
    assert done == list(range(20))


@pytest.mark.parametrize("failing", [0, 9])
def test_the_error_of_any_call_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError), Background() as background:
        for number in range(10):
            background.run(divmod, 1, number - failing)


def test_no_call_outlives_the_block_when_ctrl_c_falls_in_the_start_of_its_thread(monkeypatch):
    start, started, calls = threading.Thread.start, [], []

    def interrupted(thread):
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt), Background() as background:
        background.run(calls.append, 1)
    started[0].join(0.2)
    assert calls == []
