"""One `vysol watch`, from its start to its stop."""

import signal
import subprocess
import sys

import psutil

from tests import sessions
from tests.pipeline import texts
from tests.ui import PATIENCE, eventually, is_running
from vysol_assets.attempt.record import list_attempts
from vysol_assets.runtime.instance import open_instance

CANARY = "Xqzcanary"


def test_it_takes_a_session_with_no_server_and_ctrl_c_ends_its_run(catalog, home, tmp_path, vysol):
    (home.root / "vysol.toml").write_text('[sensor]\nsettle_seconds = 0\n[worlds.w.graph]\nextractor = "none"')
    (inbox := home.inbox / "w").mkdir(parents=True)
    (inbox / f"{CANARY}.jsonl").write_text(sessions.claude_code([f"{CANARY} asks.", "An answer."]))
    log = tmp_path / "log"
    with log.open("wb") as output, open_instance(home) as instance:
        process = subprocess.Popen([sys.executable, "-m", "vysol_assets", "watch"], stdout=output, stderr=output)

        def runs():
            assert process.poll() is None, log.read_text()
            return instance.get_runs()

        try:
            assert eventually(lambda: [run for run in runs() if run.is_finished])[0].is_success
            assert CANARY in vysol("search", "asks", "--world", "w").out
            assert not [each for each in psutil.Process(process.pid).net_connections("inet") if not each.raddr]
            assert "ui_already_running" in vysol("watch", status=2).err
            with catalog.lock("graph:w"):  # the next run gets as far as the load, and waits there
                (inbox / "next.txt").write_text("More.")
                eventually(lambda: runs() and len(texts(catalog)) == 2)
                family = psutil.Process(process.pid).children(recursive=True)
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
        eventually(lambda: not any(map(is_running, family)))
        assert [run.status.name for run in instance.get_runs()] == ["FAILURE", "SUCCESS"]
    assert list_attempts(catalog)[0].error is None
    stored = b"".join(path.read_bytes() for path in (log, *home.dagster.rglob("*")) if path.is_file())
    assert CANARY.encode() not in stored and "Traceback" not in log.read_text()
