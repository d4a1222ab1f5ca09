"""Checking an index, and clearing it of withdrawn text or of damage."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from vysol_assets.catalog.attempts import select_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import Source
from vysol_assets.errors import VysolError, is_read_only
from vysol_assets.index import pages
from vysol_assets.index.manifest import FORMAT, INDEX_DAMAGED, MANIFEST, Manifest, index_folder, read_manifest
from vysol_assets.index.passages import passages_of
from vysol_assets.index.words import Words, is_intact
from vysol_assets.index.writer import rewrite
from vysol_assets.world.integrity import Finding
from vysol_assets.world.reader import WorldReader

STEP = "index"


@contextmanager
def index_lock(catalog: Catalog, name: str) -> Iterator[Path]:
    """Gives the index's folder. Its holder takes no other lock, so it may be taken while holding any."""
    with catalog.lock(f"index:{name}"), _sign(catalog, name) as sign:
        fcntl.flock(sign, fcntl.LOCK_EX)
        yield index_folder(catalog, name)


def being_written(catalog: Catalog, name: str) -> bool:
    """Whether `index_lock` would wait just now."""
    with _sign(catalog, name) as sign:
        try:
            fcntl.flock(sign, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def rebuild_index(catalog: Catalog, name: str) -> None:
    """Drop its passages and words for ones cut afresh. The vectors stay, as they may have been paid for."""
    _rewrite(catalog, name, recut=True)


def purge_index(catalog: Catalog, name: str) -> None:
    """Afterwards no file of the index holds anything of a revision that is not current."""
    # Always written afresh: a killed writer may have left words in the keyword index that no manifest lists.
    _rewrite(catalog, name, recut=False)


def index_faults(catalog: Catalog, name: str) -> list[Finding]:
    """An index that is merely behind has none."""
    held = nullcontext(index_folder(catalog, name)) if is_read_only(catalog.home.root) else index_lock(catalog, name)
    with held as folder, WorldReader(catalog, name) as reader:
        sources = reader.sources()
        try:
            manifest = _checked_manifest(folder)
        except VysolError:
            return [Finding("index_damaged", f"the search index in {folder} is damaged", repairable=True)]
        if manifest is None:
            lost = sources and not (folder / MANIFEST).exists() and _was_built(catalog, name)
            return [Finding("index_missing", f"the search index in {folder} is gone", repairable=True)] if lost else []
        if manifest.format != FORMAT:
            return []
        table = pages.joined([pages.read_passages(folder, page.passages) for page in manifest.pages])
        return [
            Finding("index_differs", f"the search index does not hold the text of {source.name}", repairable=True)
            for source in sources
            if source.revision in manifest.revisions
            and _differs(reader, source, table.slice(*manifest.revisions[source.revision]))
        ]


def sound_manifest(folder: Path, *, thorough: bool = True) -> Manifest | None:
    """The manifest, if all that it lists is as it was written. Unless `thorough`, only files touched since are read."""
    try:
        return _checked_manifest(folder, 0 if thorough else (folder / MANIFEST).stat().st_mtime_ns)
    except (VysolError, FileNotFoundError):
        return None


def _rewrite(catalog: Catalog, name: str, *, recut: bool) -> None:
    with index_lock(catalog, name) as folder, WorldReader(catalog, name) as reader:
        if folder.exists():
            rewrite(folder, reader, sound_manifest(folder), recut=recut)


def _checked_manifest(folder: Path, since: int = 0) -> Manifest | None:
    def is_suspect(path: Path) -> bool:
        return not path.exists() or path.stat().st_ctime_ns >= since

    if manifest := read_manifest(folder):
        for name in manifest.files():
            if is_suspect(folder / name):
                pages.checked(folder, name)
        words = folder / manifest.words
        if not is_intact(words, is_suspect) or Words(words).count(manifest.count) != manifest.count:
            raise VysolError(INDEX_DAMAGED)
    return manifest


def _differs(reader: WorldReader, source: Source, table: pa.Table) -> bool:
    held = (passage for batch in table.to_batches() for passage in pages.as_passages(batch))
    try:
        due = passages_of(reader, source, table["start"].to_pylist())
        return any(next(held, None) != passage for passage in due) or next(held, None) is not None
    except VysolError:  # the world's own files are at fault, which is another check's to say
        return False


def _was_built(catalog: Catalog, name: str) -> bool:
    rows = select_attempts(catalog, world=name)
    return any(row.results.get(STEP, {}).get("passages") for row in rows)


def _sign(catalog: Catalog, name: str) -> BinaryIO:
    """Open both ways: on NFS an exclusive lock needs a file open for writing, and a shared one for reading."""
    catalog.home.locks.mkdir(parents=True, exist_ok=True)
    return (catalog.home.locks / f"index-{catalog.home.world(name).name}.busy").open("a+b")
