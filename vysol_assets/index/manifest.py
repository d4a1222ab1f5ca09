"""The manifest: replacing this one file is what changes an index.

Passages are numbered in the order of their arrival, each revision's together. Those of a revision that is no longer
current stay until the index is compacted; readers leave them out by asking the catalog.
"""

import json
import secrets
import shutil
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.locks import confirm_locks
from vysol_assets.errors import Problem, VysolError
from vysol_assets.world.files import sync

FORMAT = 5  # raise it when passages are cut, stored or analysed differently: the next update then cuts them again
_READABLE = (3, FORMAT)  # these are alike enough that they can be searched until then
MANIFEST = "manifest.json"

INDEX_DAMAGED = Problem(
    "index_damaged", "The world's search index is damaged.", "Run vysol verify --repair to build it again."
)


@dataclass(slots=True)
class Page:
    """A run of passages. A file's name ends with its checksum."""

    passages: str
    vectors: str = ""
    embedded: int = 0  # so many of its first passages need no more embedding


@dataclass(slots=True)
class Manifest:
    words: str = field(default_factory=lambda: f"words-{secrets.token_hex(6)}")  # the keyword index's folder
    count: int = 0
    revisions: dict[str, list[int]] = field(default_factory=dict)  # each one's first passage, and how many it has
    pages: list[Page] = field(default_factory=list)
    embedder: str | None = None
    format: int = FORMAT
    length: int = 0  # of the text of all those revisions
    newest: str | None = None  # a revision up to whose birth it has every current one

    def files(self) -> set[str]:
        return {name for page in self.pages for name in (page.passages, page.vectors) if name}


def index_folder(catalog: Catalog, world: str) -> Path:
    return catalog.home.world(world) / "index"


def read_manifest(folder: Path) -> Manifest | None:
    """None if there is no index, or one of a format that cannot be read."""
    try:
        checksum, _, body = (folder / MANIFEST).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    if checksum != b"%d" % zlib.crc32(body):
        raise VysolError(INDEX_DAMAGED)
    values = json.loads(body)
    if values["format"] not in _READABLE:
        return None
    return Manifest(**values | {"pages": [Page(**page) for page in values["pages"]]})


def publish(folder: Path, manifest: Manifest) -> None:
    """Make the manifest the index. Hold the index lock."""
    body = json.dumps({name: getattr(manifest, name) for name in manifest.__slots__}, default=asdict).encode()
    draft = folder / f"{MANIFEST}.new"
    draft.write_bytes(b"%d\n%b" % (zlib.crc32(body), body))
    sync(draft)
    sync(folder)
    confirm_locks()
    draft.replace(folder / MANIFEST)
    sync(folder)
    sweep(folder, manifest)


def sweep(folder: Path, manifest: Manifest) -> None:
    """Remove what the manifest does not list. A reader that has such a file open keeps it until it looks again."""
    confirm_locks()
    listed = {MANIFEST, manifest.words, *manifest.files()}
    for path in folder.iterdir():
        if path.name not in listed and not path.name.startswith("."):  # NFS renames a removed file that is in use
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
