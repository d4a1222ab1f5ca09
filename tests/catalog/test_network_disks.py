"""A home on what behaves as NFS does, and is listed as NFS."""

import errno
import fcntl
import os
import sqlite3
from contextlib import closing

import pytest

from tests.pipeline import prose
from vysol_assets.catalog import journal
from vysol_assets.runtime.instance import live_attempts

NONE = ("--extractor", "none")


@pytest.fixture
def mount(monkeypatch, tmp_path):
    def list_as(kind, folder):
        table, place = tmp_path / "mounts", str(folder).replace(" ", "\\040")
        table.write_text(f"/dev/sda / ext4 rw 0 0\nserver:/export {place} {kind} rw 0 0\n")
        monkeypatch.setattr(journal, "MOUNTS", table)
        journal.journal_mode.cache_clear()

    yield list_as
    journal.journal_mode.cache_clear()


def journals(home):
    found = set()
    for database in (home.catalog, *home.dagster.rglob("*.db")):
        with closing(sqlite3.connect(database)) as db:
            found.add(db.execute("PRAGMA journal_mode").fetchone()[0])
    return found


def test_every_lock_is_on_a_file_that_is_open_as_nfs_requires(home, monkeypatch, vysol, write):
    real, kinds = fcntl.flock, set()

    def flock(file, operation):
        kind, access = operation & ~fcntl.LOCK_NB, fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
        kinds.add(kind)
        if (kind, access) in ((fcntl.LOCK_EX, os.O_RDONLY), (fcntl.LOCK_SH, os.O_WRONLY)):
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        real(file, operation)

    monkeypatch.setattr(fcntl, "flock", flock)
    book = write("a.txt", prose(1))
    vysol("ingest", book, *NONE)
    (home.locks / "runs" / "of-a-killed-run").touch()
    assert live_attempts(home) == set()
    for words in (["search", "river"], ["verify"], ["forget", book, "--yes"], ["gc"]):
        vysol(*words)
    assert {fcntl.LOCK_EX, fcntl.LOCK_SH} <= kinds


@pytest.mark.parametrize(
    ("kind", "mode"), [("nfs4", "DELETE"), ("cifs", "DELETE"), ("fuse.sshfs", "DELETE"), ("xfs", "WAL")]
)
def test_the_nearest_mount_decides_the_journal(kind, mode, mount, tmp_path):
    mount(kind, tmp_path / "a volume")
    assert journal.journal_mode(tmp_path / "a volume" / "home") == mode
    assert journal.journal_mode(tmp_path / "a volume 2") == "WAL"


@pytest.mark.parametrize("moved", [False, True], ids=["made there", "moved there"])
def test_no_database_keeps_a_write_ahead_log_on_a_network_disk(home, mount, moved, vysol, write):
    if moved:
        vysol("ingest", write("a.txt", prose(1)), *NONE)
        assert journals(home) == {"wal"}
    mount("nfs4", home.root)
    vysol("ingest", write("b.txt", prose(2)), *NONE)
    assert journals(home) == {"delete"}
    for words in (["verify"], ["forget", "1", "--yes"], ["gc"]):
        vysol(*words)
