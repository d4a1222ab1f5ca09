"""Finds the texts that share 64 characters with a log: exactly, and in one pass over them.

Any 64 characters of a text cover one of its aligned blocks of 32. So a block is first known by eight of its characters
and looked up among those of the logs at every offset. Only around the blocks that are found are all windows hashed,
and only a window whose hash is in a log is compared with it.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

WINDOW = 64
_BLOCK = 32
_STRIDE = 4
_BATCH = 1 << 18  # characters; the arrays of a batch stay in the processor's cache
_MIX = np.uint64(0x9E3779B97F4A7C15)
_LEVELS = np.random.default_rng(0).integers(0, 2**64, size=6, dtype=np.uint64) | np.uint64(1)

type _Hashes = NDArray[np.uint64]
type _Piece = tuple[int, str]


def shared_windows(logs: Sequence[str], texts: Iterable[tuple[int, str]]) -> set[tuple[int, int]]:
    """Pairs of a text's number and a log's index. It reads `texts` to the end, even if there is nothing to find."""
    indexes = {number: _Log(log) for number, log in enumerate(logs) if len(log) >= WINDOW}
    found: set[tuple[int, int]] = set()
    if not indexes:
        for _ in texts:
            pass
        return found
    blocks = _Sieve(np.concatenate([_block_keys_at_every_offset(index.text) for index in indexes.values()]))
    for batch in _batches(texts):
        joined = "".join(piece for _, piece in batch)
        samples = _code_points(joined[::_STRIDE]).astype(np.uint8)
        suspects = blocks.find(samples[: len(samples) // 8 * 8].view("<u8"))
        if not len(suspects):
            continue
        starts, owners, hashes = _windows_around(suspects, joined, batch)
        for log_number, index in indexes.items():
            hits = index.sieve.find(hashes)
            for group in np.split(hits, np.flatnonzero(np.diff(owners[hits])) + 1) if len(hits) else ():
                pair = (batch[owners[group[0]]][0], log_number)
                if pair not in found and any(
                    index.holds(joined[starts[hit] : starts[hit] + WINDOW], hashes[hit]) for hit in group
                ):
                    found.add(pair)
    return found


class _Sieve:
    """A set of 64-bit keys, behind a table that turns most strangers away in one step."""

    def __init__(self, keys: _Hashes) -> None:
        self.keys, self.positions = np.unique(keys, return_index=True)
        bits = min(len(self.keys).bit_length() + 6, 26)
        self._shift = np.uint64(64 - bits)
        self._table = np.zeros(1 << bits, dtype=np.bool_)
        self._table[self._slots(self.keys)] = True

    def _slots(self, keys: _Hashes) -> NDArray[np.int64]:
        return ((keys * _MIX) >> self._shift).view(np.int64)

    def find(self, keys: _Hashes) -> NDArray[np.intp]:
        """The indices of those keys that are in the set."""
        maybe = np.flatnonzero(self._table[self._slots(keys)])
        nearest = np.searchsorted(self.keys, keys[maybe]).clip(max=len(self.keys) - 1)
        found: NDArray[np.intp] = maybe[self.keys[nearest] == keys[maybe]]
        return found


class _Log:
    def __init__(self, text: str) -> None:
        self.text = text
        self._sieve: _Sieve | None = None

    @property
    def sieve(self) -> _Sieve:
        """Built on first use, as a clean run seldom gets this far."""
        if self._sieve is None:
            self._sieve = _Sieve(_window_hashes(_code_points(self.text)))
        return self._sieve

    def holds(self, window: str, key: np.uint64) -> bool:
        position = int(self.sieve.positions[np.searchsorted(self.sieve.keys, key)])
        # The slow search is reached only when two different windows have one hash.
        return self.text.startswith(window, position) or window in self.text


def _batches(texts: Iterable[tuple[int, str]]) -> Iterator[list[_Piece]]:
    """Long texts in overlapping pieces and short ones together, so that neither costs memory or calls."""
    batch: list[_Piece] = []
    size = 0
    for number, text in texts:
        for start in range(0, len(text) - WINDOW + 1, _BATCH):
            batch.append((number, text[start : start + _BATCH + WINDOW - 1]))
            size += len(batch[-1][1])
            if size >= _BATCH:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _windows_around(
    blocks: NDArray[np.intp], joined: str, batch: list[_Piece]
) -> tuple[NDArray[np.intp], NDArray[np.intp], _Hashes]:
    """The start, the piece and the hash of each window whose first aligned block is one of `blocks`."""
    near = np.unique(np.concatenate([blocks - 1, blocks, blocks + 1]))
    offsets = (near[:, None] * _BLOCK + np.arange(_BLOCK)).ravel()
    offsets = offsets[(offsets >= 0) & (offsets < len(joined))]
    hashes = _window_hashes(_code_points(joined)[offsets])
    starts = offsets[: len(hashes)]
    ends = np.cumsum([len(piece) for _, piece in batch])
    owners = np.searchsorted(ends, starts, side="right")
    whole = (offsets[WINDOW - 1 :] - starts == WINDOW - 1) & (starts + WINDOW <= ends[owners])
    return starts[whole], owners[whole], hashes[whole]


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


def _block_keys_at_every_offset(text: str) -> _Hashes:
    low_bytes = _code_points(text).astype(np.uint8)
    spans = np.lib.stride_tricks.sliding_window_view(low_bytes, _BLOCK - _STRIDE + 1)
    return np.ascontiguousarray(spans[:, ::_STRIDE]).view("<u8").ravel()


def _window_hashes(code_points: NDArray[np.uint32]) -> _Hashes:
    """The hash of the window at each offset: each of six steps joins two halves."""
    hashes = code_points.astype(np.uint64)
    for level, multiplier in enumerate(_LEVELS):
        half = 1 << level
        hashes = hashes[:-half] * multiplier + hashes[half:]
    return hashes
