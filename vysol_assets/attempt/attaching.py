"""Attaching a DuckDB file whose path may hold any character."""

from pathlib import Path
from typing import Any

import duckdb


def attach(db: duckdb.DuckDBPyConnection, file: Path, options: str) -> None:
    """Makes it the connection's default database, `split`."""
    path = str(file)
    # DuckDB takes a backslash for a separator, and puts the log of a file in `a?b/` into `a.wal?b/`. It resolves links.
    if "?" in path or "\\" in path:
        db.register_filesystem(_folder(file.parent))
        path = f"dir://{file.name}"
    literal = path.replace("'", "''")
    db.execute(f"ATTACH '{literal}' AS split ({options}); USE split")


def _folder(root: Path) -> Any:
    from fsspec.implementations.dirfs import DirFileSystem
    from fsspec.implementations.local import LocalFileSystem

    class Folder(DirFileSystem):  # type: ignore[misc]
        def open(self, path: str, mode: str = "rb", **options: Any) -> Any:
            if "+" in mode and not self.exists(path):  # which is also how DuckDB asks for a new file
                self.touch(path)
            return super().open(path, mode, **options)

    return Folder(str(root), LocalFileSystem())
