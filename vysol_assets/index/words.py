"""The keyword index, on Tantivy. It holds each passage's terms and number; queries are built, never parsed."""

import json
import math
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import FieldType, Occur, Query

from vysol_assets.errors import DISK_FULL, FILE_TOO_LARGE, Kind, Problem, VysolError, is_read_only
from vysol_assets.index.manifest import INDEX_DAMAGED
from vysol_assets.index.passages import Passage
from vysol_assets.index.terms import ENGLISH, LANGUAGES, language_mark, language_of, other_terms, readings, terms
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
_MOST_LISTED = 2000
_AROUND = 0.7  # the weight of a term in a heading or a name, or of a part of a word
_TIE = 0.3  # the weight of a word's lesser matches in a passage, beside its best


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_text_field("text", tokenizer_name="vysol")
    builder.add_text_field("around", tokenizer_name="vysol", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


class Word(NamedTuple):
    """Something that is sought, in any of its forms."""

    phrases: tuple[tuple[str, ...], ...]  # most are of one term
    named: Mask | None = None  # the passages that go by it without saying it, as by their file's name


class WordWriter:
    """Hold the index lock."""

    def __init__(self, folder: Path, count: int) -> None:
        """What a killed writer committed beyond the manifest's `count` passages is taken out again."""
        folder.mkdir(exist_ok=True)
        with _writing():
            self._index = tantivy.Index(_SCHEMA, str(folder))
            self._index.config_reader("manual")
            self._index.register_tokenizer("vysol", tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace()).build())
            self._writer = self._index.writer(_HEAP, 1)
            self._writer.delete_documents_by_query(_between(count, 1 << 62))

    def add(self, first: int, passages: Iterable[Passage], language: str) -> str:
        """Takes the language of the passage before, and returns that of the last."""
        with _writing():
            for number, passage in enumerate(passages, first):
                # A name that opens every other turn would say nothing; it is matched as the speaker.
                # A table's header counts as much for its later rows as for those that stand right under it.
                text = f"{passage.header} {spoken(passage.text) if passage.speaker else passage.text}"
                language = language_of(text, language)
                labels = f"{passage.speaker or passage.section} {passage.names}"
                around = [*terms(labels, language), *other_terms(f"{labels} {text}", language), *readings(text)]
                document = tantivy.Document()
                document.add_integer("number", number)
                document.add_text("text", " ".join(terms(text, language)))
                document.add_text("around", " ".join([language_mark(language), *around]))
                self._writer.add_document(document)
        return language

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
            self.searcher = index.searcher()

    def count(self, below: int) -> int:
        return self.matches(_between(0, below))

    def matches(self, query: Query) -> int:
        with _reading():
            return int(self.searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]

    def hits(self, query: Query, limit: int) -> tuple[Numbers, Scores]:
        with _reading():
            # Tantivy sets memory aside for as many as are asked for.
            hits = self.searcher.search(query, max(min(limit, self.searcher.num_docs), 1), count=False).hits
            numbers = self.searcher.fast_field_values("number", [hit[1] for hit in hits])
        return np.array(numbers, np.int64), np.array([hit[0] for hit in hits])

    def frequency(self, field: str, term: str) -> int:
        with _reading():
            return self.searcher.doc_freq(field, term)

    @cached_property
    def languages(self) -> list[str]:
        return [ENGLISH, *(name for name in LANGUAGES if self.frequency("around", language_mark(name)))]


class Sought(NamedTuple):
    query: Query  # it scores 1 for one match in a passage of the usual length
    holders: int
    rarity: float


class Finder:
    """BM25 among the admitted passages. A word is as rare as all its forms together are there."""

    def __init__(self, words: Words, admitted: Mask) -> None:
        self._words, self._admitted = words, admitted
        self._total = words.searcher.num_docs
        is_whole = (admitted.all() and len(admitted) == self._total) or not admitted.any()
        self._within: Query | None = None
        self._size = self._total
        if not is_whole:
            self._within, self._size = _covering(admitted)
        self.rarest = _idf(1, self._size)

    def seek(self, word: Word) -> Sought:
        ways = []
        for phrase in word.phrases:
            for field, share in (("text", 1.0), ("around", _AROUND))[: 2 if len(phrase) == 1 else 1]:
                counts = [self._words.frequency(field, term) for term in phrase]
                if counts and all(counts):
                    is_term = len(phrase) == 1
                    query = Query.term_query(_SCHEMA, field, phrase[0], "freq") if is_term else _phrase(phrase)
                    ways.append(Query.boost_query(query, share / sum(_idf(count, self._total) for count in counts)))
        if word.named is not None:
            few = np.flatnonzero(word.named)
            ways.append(
                Query.const_score_query(_among(few) if len(few) <= _MOST_LISTED else _covering(word.named)[0], 1)
            )
        query = Query.disjunction_max_query(ways, _TIE)
        holders = self._words.matches(self._bounded(query)) if ways else 0
        return Sought(query, holders, _idf(max(holders, 1), self._size))

    def best(
        self, weighted: Iterable[tuple[Sought, float]], limit: int, holding: Sought | None = None
    ) -> tuple[Numbers, Scores]:
        """The passages with the highest sum. With `holding`, all that hold it count, and no others."""
        query = _any(Query.boost_query(word.query, weight) for word, weight in weighted if word.holders and weight)
        if holding:
            query = Query.boolean_query([(Occur.Must, Query.boost_query(holding.query, 0.1)), (Occur.Should, query)])
        asked, admitted = limit, self._admitted
        while True:
            numbers, scores = self._words.hits(self._bounded(query), asked)
            kept = np.flatnonzero((numbers < len(admitted)) & admitted[np.minimum(numbers, len(admitted) - 1)])
            if len(kept) >= limit or len(numbers) < asked:
                return numbers[kept[:limit]], scores[kept[:limit]]
            asked *= 4

    def matches(self, words: Sequence[Sought], numbers: Numbers) -> Scores:
        """A row for each of these passages, and a column for each word."""
        distinct, rows = np.unique(numbers, return_inverse=True)
        found, among = np.zeros((len(distinct), len(words))), Query.const_score_query(_among(distinct), 0.0)
        for column, word in enumerate(words):
            if word.holders:
                holders, scores = self._words.hits(_all(among, word.query), len(distinct))
                found[np.searchsorted(distinct, holders), column] = scores
        return found[rows]

    def _bounded(self, query: Query) -> Query:
        return query if self._within is None else _all(Query.const_score_query(self._within, 0.0), query)


def is_intact(folder: Path, is_suspect: Callable[[Path], bool]) -> bool:
    """Holds each suspect file of a segment against the checksum in its footer, which Tantivy's bindings cannot do."""
    try:
        for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
            stem = segment["segment_id"].replace("-", "")
            kinds = ["idx", "pos", "term", "fast", "fieldnorm", "store"]
            for kind in kinds + ([f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []):
                if not is_suspect(path := folder / f"{stem}.{kind}"):
                    continue
                data = memoryview(path.read_bytes())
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


def _among(numbers: Numbers) -> Query:
    return Query.term_set_query(_SCHEMA, "number", numbers.tolist())


def _phrase(phrase: Sequence[str]) -> Query:
    return Query.phrase_query(_SCHEMA, "text", list(phrase))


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
