import os
import subprocess
import sys
import tempfile
from pathlib import Path

import vysol_assets
from tests.pipeline import WORLD, commit, stage
from vysol_assets.privacy.scratch import scratch_folder

KILLED = """
import os
from vysol_assets.privacy.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "text").write_text("private")
    os.kill(os.getpid(), 9)
"""


def test_gc_removes_what_a_killed_process_left_and_no_folder_that_is_in_use(catalog, tmp_path, monkeypatch, vysol):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with scratch_folder() as mine:
        subprocess.run([sys.executable, "-c", KILLED], env=os.environ | {"TMPDIR": str(temporary)})
        assert len(list(temporary.glob("*/text"))) == 1
        vysol("gc")
        assert list(temporary.iterdir()) == [mine]


def test_a_large_query_spills_where_no_other_user_can_read(catalog):
    commit(catalog, stage(catalog))
    with vysol_assets.connect(WORLD) as db:
        (spill,) = db.execute("SELECT current_setting('temp_directory')").fetchone()
    assert Path(spill).parent.stat().st_mode & 0o777 == 0o700
