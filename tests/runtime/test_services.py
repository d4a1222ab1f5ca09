import psutil
import pytest

from tests.ui import is_running
from vysol_assets.errors import VysolError
from vysol_assets.runtime.services import supervised


def test_a_service_that_ends_stops_the_others_and_whatever_it_had_started(tmp_path):
    lines = []
    with (
        pytest.raises(VysolError, match="ui_stopped") as raised,
        supervised(tmp_path, {"WORD": "set"}, lines.append) as services,
    ):
        services.start("sleeper", "time:sleep", 600)
        services.start("quitter", "os:system", 'sleep 600 & echo "$! $WORD $PWD"')
        services.wait_until(lambda: False)
    assert raised.value.detail == "The quitter left with status 0"
    ((orphan, word, folder),) = map(str.split, lines)
    assert (word, folder) == ("set", str(tmp_path))
    assert not any(process.is_alive() for process in services.processes)
    assert not any(is_running(each) for each in psutil.process_iter() if each.pid == int(orphan))
