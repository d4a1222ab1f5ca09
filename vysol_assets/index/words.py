"""The keyword index, on Tantivy. It holds each passage's terms and number; queries are built, never parsed."""

import json
import math
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import FieldType, Occur, Query

from vysol_assets.errors import DISK_FULL, FILE_TOO_LARGE, Kind, Problem, VysolError, is_read_only
from vysol_assets.index.manifest import INDEX_DAMAGED
from vysol_assets.index.passages import Passage
from vysol_assets.index.terms import ANALYZER, fragments, spaced
from vysol_assets.index.turns import spoken

type Numbers = NDArray[np.int64]
type Scores = NDArray[np.float64]
type Mask = NDArray[np.bool_]

INDEX_NOT_WRITTEN = Problem(
    "index_not_written",
    "The world's search index could not be written.",
    "Check the disk and its permissions, and run again.",
    Kind.TRANSIENT,
)

_HEAP = 64 << 20
_MOST_RANGES = 32
_AROUND = 0.5  # the weight of a term in a heading, or in a part of a word
_PHRASE = 0.5


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_text_field("text", tokenizer_name="vysol")
    builder.add_text_field("around", tokenizer_name="vysol", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


class WordWriter:
    """Hold the index lock."""

    def __init__(self, folder: Path, count: int) -> None:
        """What a killed writer committed beyond the manifest's `count` passages is taken out again."""
        folder.mkdir(exist_ok=True)
        with _writing():
            self._index = tantivy.Index(_SCHEMA, str(folder))
            self._index.config_reader("manual")
            self._index.register_tokenizer("vysol", ANALYZER)
            self._writer = self._index.writer(_HEAP, 1)
            self._writer.delete_documents_by_query(_between(count, 1 << 62))

    def add(self, first: int, passages: Iterable[Passage]) -> None:
        with _writing():
            for number, passage in enumerate(passages, first):
                # A name that opens every other turn would say nothing; it is matched as the speaker.
                text = spoken(passage.text) if passage.speaker else passage.text
                around = f"{spaced(passage.speaker or passage.section)} {fragments(text)}"
                document = tantivy.Document()
                document.add_integer("number", number)
                document.add_text("text", spaced(text))
                document.add_text("around", around)
                self._writer.add_document(document)

    def commit(self) -> None:
        with _writing():
            self._writer.commit()

    def close(self) -> None:
        """Whatever is not committed is dropped."""
        with _writing():
            self._writer.wait_merging_threads()


class Words:
    """The keyword index as it was when opened. Without a folder it is empty."""

    def __init__(self, folder: Path | None) -> None:
        with _reading(), _lockable(folder) as place:
            index = tantivy.Index.open(str(place)) if place else tantivy.Index(_SCHEMA)
            index.config_reader("manual")
            self._searcher = index.searcher()

    def count(self, below: int) -> int:
        with _reading():
            return self._count(_between(0, below))

    def best(
        self, wanted: Mapping[tuple[str, ...], float], phrase: Sequence[str], admitted: Mask, limit: int
    ) -> tuple[Numbers, Scores]:
        """The admitted passages with the highest BM25. Each key of `wanted` holds the forms of one word."""
        if not (wanted and admitted.any()):
            return np.zeros(0, np.int64), np.zeros(0)
        with _reading():
            query = self._query(wanted, phrase, admitted)
            asked = limit
            while True:
                hits = self._searcher.search(query, asked, count=False).hits
                numbers = np.array(self._searcher.fast_field_values("number", [hit[1] for hit in hits]), np.int64)
                kept = np.flatnonzero((numbers < len(admitted)) & admitted[np.minimum(numbers, len(admitted) - 1)])
                if len(kept) >= limit or len(hits) < asked:
                    return numbers[kept[:limit]], np.array([hit[0] for hit in hits])[kept[:limit]]
                asked *= 4

    def _query(self, wanted: Mapping[tuple[str, ...], float], phrase: Sequence[str], admitted: Mask) -> Query:
        total = self._searcher.num_docs
        within, size = (None, total) if admitted.all() else _covering(admitted)
        clauses = []
        for forms, weight in wanted.items():
            for field, share in (("text", 1.0), ("around", _AROUND)):
                held = {form: n for form in forms if (n := self._searcher.doc_freq(field, form))}
                queries = {form: Query.term_query(_SCHEMA, field, form, "freq") for form in held}
                if not held:
                    continue
                # A word is as rare as all its forms together are, among the passages that the search may show.
                found = sum(held.values()) if within is None else self._count(_all(within, _any(queries.values())))
                rarity = weight * share * _idf(found, size)
                clauses += [Query.boost_query(queries[form], rarity / _idf(n, total)) for form, n in held.items()]
        if len(phrase) > 1 and self._count(exact := Query.phrase_query(_SCHEMA, "text", list(phrase))):
            clauses.append(Query.boost_query(exact, _PHRASE))
        return _any(clauses) if within is None else _all(Query.const_score_query(within, 0.0), _any(clauses))

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]


def is_intact(folder: Path) -> bool:
    """Holds each file of each segment against the checksum in its footer, which Tantivy's bindings cannot do."""
    try:
        for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
            stem = segment["segment_id"].replace("-", "")
            kinds = ["idx", "pos", "term", "fast", "fieldnorm", "store"]
            for kind in kinds + ([f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []):
                data = memoryview((folder / f"{stem}.{kind}").read_bytes())
                footer = len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]
                if json.loads(bytes(data[footer:-8]))["crc"] != zlib.crc32(data[:footer]):
                    return False
    except (OSError, ValueError, LookupError, TypeError, struct.error):
        return False
    return True


def _covering(admitted: Mask) -> tuple[Query, int]:
    """A few ranges of numbers that hold every admitted passage, and how many passages they hold."""
    edges = np.flatnonzero(np.diff(admitted, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    widest = np.sort(np.argsort(ends[:-1] - starts[1:], kind="stable")[: _MOST_RANGES - 1])
    starts, ends = np.append(starts[0], starts[widest + 1]), np.append(ends[widest], ends[-1])
    return _any(map(_between, starts.tolist(), ends.tolist())), int((ends - starts).sum())


def _between(first: int, after: int) -> Query:
    return Query.range_query(_SCHEMA, "number", FieldType.Integer, first, after, include_upper=False)


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _all(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _idf(found: int, total: int) -> float:
    return math.log1p((max(total - found, 0) + 0.5) / (found + 0.5))


@contextmanager
def _lockable(folder: Path | None) -> Iterator[Path | None]:
    """Tantivy writes a lock file even to read, so a read-only folder is opened through links to its files."""
    if folder is None or not is_read_only(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="vysol-") as links:
        for file in folder.iterdir():
            if file.suffix != ".lock":
                Path(links, file.name).symlink_to(file)
        yield Path(links)


@contextmanager
def _reading() -> Iterator[None]:
    """Tantivy's messages name paths, and some damage makes it panic, which is no `Exception`."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException":
            raise VysolError(INDEX_DAMAGED) from None
        raise


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        causes = {"No space left": DISK_FULL, "File too large": FILE_TOO_LARGE}
        raise VysolError(next((causes[words] for words in causes if words in str(error)), INDEX_NOT_WRITTEN)) from None
