"""An index as one manifest left it. It takes no lock, and stays whole whatever writers do afterwards."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vysol_assets.errors import VysolError
from vysol_assets.index import pages
from vysol_assets.index.manifest import MANIFEST, Manifest, read_manifest
from vysol_assets.index.pages import PAGE_ROWS, Codes
from vysol_assets.index.passages import Passage
from vysol_assets.index.words import Mask, Numbers, Scores, Words

NO_TIME = np.iinfo(np.int64).min
_DAY = 86_400


class Snapshot:
    """Its arrays have an element for each passage."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.manifest, self.count = manifest, manifest.count
        self._tables = [pages.read_passages(folder, page.passages) for page in manifest.pages]
        # A page's vectors may stop short of its passages.
        self._vectors = {
            at: pages.read_codes(folder, page.vectors) for at, page in enumerate(manifest.pages) if page.vectors
        }
        self.words = Words(folder / manifest.words if manifest.count else None)
        table = pages.joined(self._tables)
        self.chunk, self.start, self.end = (_numbers(table[name].chunks) for name in ("chunk", "start", "end"))
        self.time = _numbers(table["time"].chunks)  # in seconds, or NO_TIME
        self.zone, self.wording = (_numbers(table[name].chunks) for name in ("zone", "wording"))
        self.aside: Mask = _numbers(table["aside"].chunks) > 0
        headers, header = _encoded(table["header"])
        self.is_rows: Mask = np.array(list(map(bool, headers)), bool)[header]  # of a table, below its first passage
        self.speakers, self.speaker = _encoded(table["speaker"])
        self.sections, self.section = _encoded(table["section"])
        self.is_turn: Mask = np.array([bool(name) for name in self.speakers], bool)[self.speaker]
        self.revision: Numbers = np.zeros(self.count, np.int64)  # a position in the manifest's revisions
        for position, (first, count) in enumerate(manifest.revisions.values()):
            self.revision[first : first + count] = position
        self.embedded: Mask = np.zeros(self.count, bool)
        for at, codes in self._vectors.items():
            rows, done = self.embedded[at * PAGE_ROWS :], manifest.pages[at].embedded
            rows[:done] = True
            rows[done : len(codes)] = codes[done:].any(axis=1)

    def passages(self, numbers: Sequence[int]) -> list[Passage]:
        rows = (self._tables[number // PAGE_ROWS].slice(number % PAGE_ROWS, 1) for number in numbers)
        return pages.as_passages(pa.concat_tables(rows).combine_chunks()) if len(numbers) else []

    def similarities(self, code: Codes, admitted: Mask) -> Scores:
        """The cosine of every passage to one vector: an exact scan, so that no filter can cost recall."""
        import numkong

        found = np.zeros(self.count)
        for at, codes in self._vectors.items():
            rows = slice(at * PAGE_ROWS, at * PAGE_ROWS + len(codes))
            if admitted[rows].any():
                found[rows] = 1 - np.asarray(numkong.cdist(code, codes, metric="angular"))[0]
        return found

    def directions(self, numbers: Numbers) -> NDArray[np.float32]:
        """The passages' vectors at a length of 1, or of 0 where there is none."""
        found = np.zeros((len(numbers), self.dimensions), np.float32)
        for at, codes in self._vectors.items():
            rows = numbers - at * PAGE_ROWS
            held = (rows >= 0) & (rows < len(codes))
            found[held] = codes[rows[held]]
        return np.asarray(found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1))

    @cached_property
    def day(self) -> Numbers:
        """Each passage's own day, counted from 1970, or NO_TIME."""
        return np.where(self.time == NO_TIME, NO_TIME, (self.time + self.zone) // _DAY)

    @cached_property
    def opens(self) -> Mask:
        """Whether a passage is the first of its source, or the first under its heading."""
        return np.asarray((np.diff(self.section, prepend=-1) != 0) | (np.diff(self.revision, prepend=-1) != 0))

    @property
    def dimensions(self) -> int:
        return next((codes.shape[1] for codes in self._vectors.values()), 0)


def _encoded(column: pa.ChunkedArray) -> tuple[list[str], Numbers]:
    """Its distinct values, and each row's position among them."""
    parts = column.dictionary_encode().chunks  # they share one dictionary
    return parts[-1].dictionary.to_pylist() if parts else [], _numbers(part.indices for part in parts)


def _numbers(chunks: Iterable[pa.Array]) -> Numbers:
    """Read from the buffers, as `to_numpy` imports pandas, which takes longer than a search."""
    parts = [np.zeros(0, np.int64)]
    for part in chunks:
        if len(part):
            validity, data = part.buffers()
            rows = slice(part.offset, part.offset + len(part))
            values = np.frombuffer(data, f"<i{part.type.byte_width}")[rows].astype(np.int64)
            if part.null_count:
                values[np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows] == 0] = NO_TIME
            parts.append(values)
    return np.concatenate(parts)


def manifest_mark(folder: Path) -> bytes:
    """Differs whenever the index does."""
    try:
        with (folder / MANIFEST).open("rb") as file:
            return file.read(64)  # its checksum, and the name of its keyword index
    except FileNotFoundError:
        return b""


def open_snapshot(folder: Path) -> Snapshot:
    while True:
        mark = manifest_mark(folder)
        try:
            return Snapshot(folder, read_manifest(folder) or Manifest())
        except VysolError:
            if manifest_mark(folder) == mark:  # else a writer has just swept what the old manifest listed
                raise
