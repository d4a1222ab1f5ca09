"""SQLite's journal. Its write-ahead log rests on shared memory, which a network file system cannot give."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

MOUNTS = Path("/proc/self/mounts")

# With those that a virtual machine gets from its host. FUSE is mostly remote, and a rollback journal is never wrong.
_REMOTE = re.compile(
    r"nfs4?|cifs|smb.*|afs|afpfs|webdav|9p|ceph|lustre|gpfs|beegfs|gfs2|ocfs2|glusterfs|panfs|pvfs2|wekafs"
    r"|virtiofs|vboxsf|vmhgfs|prl_fs|fakeowner|macfuse|fuse|fuse\.(?!fuse-overlayfs).*"
)


@cache
def journal_mode(folder: Path) -> str:
    """For a database in this folder, as PRAGMA journal_mode takes it."""
    resolved = Path(os.path.realpath(folder))
    kinds = _mounts()
    kind = next((kinds[place] for place in (resolved, *resolved.parents) if place in kinds), "")
    return "DELETE" if _REMOTE.fullmatch(kind) else "WAL"


def leave_wal(database: Path) -> None:
    """Give the database a rollback journal. That cannot be done while it is in use, so the next caller then tries."""
    with closing(sqlite3.connect(database, timeout=0)) as db:
        try:
            db.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise


def _mounts() -> dict[Path, str]:
    """The kind of file system at each mount point."""
    if MOUNTS.exists():
        rows = (line.split(b" ")[1:3] for line in MOUNTS.read_bytes().splitlines())
        return {Path(os.fsdecode(_unescaped(place))): os.fsdecode(kind) for place, kind in rows}
    listing = subprocess.run(["/sbin/mount"], capture_output=True).stdout if sys.platform == "darwin" else b""
    return {Path(place): kind for place, kind in re.findall(r"(?m) on (/.*) \((\w+)[^(]*$", os.fsdecode(listing))}


def _unescaped(field: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda found: bytes([int(found[1], 8)]), field)
