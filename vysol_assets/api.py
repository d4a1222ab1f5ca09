"""The Python API. Its names are those that `vysol_assets` itself exports."""

import asyncio
import os
import warnings
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import fields
from datetime import date
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import duckdb

from vysol_assets.attempt.texts import Text as Text
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.graph.tables import open_knowledge, open_sql
from vysol_assets.knowledge.export import whole
from vysol_assets.privacy.containment import contained
from vysol_assets.registry.selection import GivenLabels, as_labels
from vysol_assets.retrieval.differences import Difference, compared, differences
from vysol_assets.retrieval.shelf import Shelf, read_bound
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD, GROUPS, SWITCHES, AttemptSettings, ExtractorName
from vysol_assets.world.reader import WorldReader, open_world

if TYPE_CHECKING:
    import pandas as pd
    from graphiti_core import Graphiti

    from vysol_assets.retrieval.answers import Answer
    from vysol_assets.retrieval.scope import Filters
    from vysol_assets.retrieval.search import Mode, Searcher


type Folder = str | os.PathLike[str] | None


type Given = str | os.PathLike[str] | Text | Mapping[str, Any]
type Name = str | int | os.PathLike[str]
type Several = str | Iterable[str] | None

_TIME = "datetime64[us, UTC]"


def connect(world: str = DEFAULT_WORLD, *, home: Folder = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with views of the world's text and its graph, as they stand now.

    It is a snapshot: it blocks no commit, and answers the same until it is closed. `home` stands in for VYSOL_HOME.
    Unlike `vysol sql`, it may read and write your own files.
    """
    with contained(), open_world(Home.from_environment(home), world) as reader:
        return open_sql(reader)


def sources(world: str = DEFAULT_WORLD, *, home: Folder = None) -> "pd.DataFrame":
    """The world's current sources, in book order."""
    return _frame("FROM sources ORDER BY book_number", world, home)


def chunks(world: str = DEFAULT_WORLD, *, home: Folder = None) -> "pd.DataFrame":
    """The world's current chunks with their text, in story order."""
    return _frame("FROM chunks ORDER BY book_number, chunk_number", world, home)


def episodes(world: str = DEFAULT_WORLD, *, home: Folder = None) -> "pd.DataFrame":
    """The world's episodes with their text and state, in story order."""
    return _frame("FROM episodes ORDER BY book_number, start_offset", world, home)


def entities(
    world: str = DEFAULT_WORLD, *, label: GivenLabels = None, until: str | int | None = None, home: Folder = None
) -> "pd.DataFrame":
    """The world's entities, the most mentioned first. `until` is BOOK, BOOK:CHUNK or a section."""
    return _known("entities", world, label, until, home)


def mentions(
    world: str = DEFAULT_WORLD, *, label: GivenLabels = None, until: str | int | None = None, home: Folder = None
) -> "pd.DataFrame":
    """Each place where an entity is named, in story order."""
    return _known("mentions", world, label, until, home)


def facts(
    world: str = DEFAULT_WORLD, *, label: GivenLabels = None, until: str | int | None = None, home: Folder = None
) -> "pd.DataFrame":
    """Each place that supports a fact, in story order."""
    return _known("facts", world, label, until, home)


def ingest(
    paths: Given | Iterable[Given] | None = None,
    world: str = DEFAULT_WORLD,
    *,
    extractor: ExtractorName | None = None,
    home: Folder = None,
    dry_run: bool = False,
    no_graph: bool = False,
    **settings: Any,
) -> "Ingested":
    """What `vysol ingest` does, with its flags as keywords. `paths` may hold texts, or be a frame with one in a row.

    It runs in a process of its own, so a notebook or another Dagster's asset may call it.
    """
    from vysol_assets.attempt.texts import checked
    from vysol_assets.runtime.ingestion import Ingestion
    from vysol_assets.runtime.outcome import notices, outcome

    said: list[str] = []
    given = _listed(paths)  # the caller's own generator may raise what it likes
    with contained():
        texts = [checked(each, number) for number, each in enumerate(given, 1) if isinstance(each, Text)]
        files = None if paths is None else [each for each in given if not isinstance(each, Text)]
        asked = _asked(settings | {"extractor": extractor})
        ingestion = Ingestion(Home.from_environment(home), world, files, asked, said.append, texts, no_graph)
        if dry_run:
            return Ingested(**ingestion.foresee(), notices=said)
        with ingestion.open_catalog() as catalog:
            attempt = ingestion.run_apart(catalog)
            return Ingested(**outcome(catalog, attempt), notices=[*said, *notices(catalog, attempt)])


class Ingested(SimpleNamespace):
    """It has the fields of `vysol ingest --json`, and `notices`. Those that name files are not shown."""

    def __repr__(self) -> str:
        shown = {
            name: f"[{len(value)}]" if isinstance(value, list) else value for name, value in vars(self).items() if value
        }
        return f"Ingested({', '.join(f'{name}={value}' for name, value in shown.items())})"


def _listed(given: Any) -> list[str | os.PathLike[str] | Text]:
    if hasattr(given, "__arrow_c_stream__") and hasattr(given, "columns") and not hasattr(given, "iloc"):
        import pyarrow as pa  # a table of Arrow, Polars or DuckDB

        given = pa.table(given).to_pandas(integer_object_nulls=True, maps_as_pydicts="lossy")
    if hasattr(given, "iloc"):  # of pandas
        given = given.to_dict("records") if given.ndim == 2 else given.tolist()
    several = [] if given is None else [given] if isinstance(given, str | os.PathLike | Text | Mapping) else list(given)
    if not all(isinstance(each, str | os.PathLike | Text | Mapping) for each in several):
        raise VysolError(BAD_SETTING, "Give paths, addresses, or texts as Text or as mappings with its fields")
    return [_as_text(each) if isinstance(each, Mapping) else each for each in several]


def _as_text(row: Mapping[str, Any]) -> Text:
    """A frame's missing value is NaN, NaT or NA."""
    values: list[Any] = [row.get(field.name) for field in fields(Text)]
    return Text(*(None if not isinstance(v, str | bytes) and str(v) in ("nan", "NaT", "<NA>") else v for v in values))  # type: ignore[arg-type]


def _asked(settings: dict[str, Any]) -> AttemptSettings:
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in settings.items()}
    given = {name: value for name, value in given.items() if value is not None}
    groups: dict[str, Any] = {
        key: {name: given.pop(name) for name in group.model_fields if name in given} for key, group in GROUPS.items()
    }
    if unknown := given.keys() - {"labels", *SWITCHES}:
        raise VysolError(BAD_SETTING, f"vysol ingest has no such flag: {', '.join(sorted(unknown))}")
    return AttemptSettings(**groups, **given)


def diff(
    source: Name,
    other: Name | None = None,
    world: str = DEFAULT_WORLD,
    *,
    revision: str | None = None,
    until: str | int | None = None,
    home: Folder = None,
) -> "pd.DataFrame":
    """The sections that changed since a source's last revision, or from it to another: the rows of `vysol diff`."""
    import pandas as pd

    with contained(), open_world(Home.from_environment(home), world) as reader:
        shelf = Shelf(reader, read_bound(reader, until))
        rows = differences(shelf, *compared(shelf, str(source), None if other is None else str(other), revision))
        return pd.DataFrame([row.record() for row in rows], columns=[field.name for field in fields(Difference)])


@asynccontextmanager
async def graphiti(
    world: str = DEFAULT_WORLD, *, group: str | None = None, home: Folder = None, **options: Any
) -> AsyncIterator["Graphiti"]:
    """A stock `Graphiti` on the world's graph, with its embedder.

    `options`, such as `llm_client`, go to its constructor. `group` is needed only where the world has several.
    """

    def enter(stack: ExitStack) -> "Graphiti":
        with contained(), open_world(Home.from_environment(home), world) as reader:
            from vysol_assets.graph.client import open_client

            return stack.enter_context(open_client(reader.catalog, world, group, options))

    with ExitStack() as stack:
        client = await asyncio.to_thread(enter, stack)
        try:
            yield client
        finally:
            await client.close()  # type: ignore[no-untyped-call]


def _known(table: str, world: str, label: GivenLabels, until: str | int | None, home: Folder) -> "pd.DataFrame":
    with (
        contained(),
        open_world(Home.from_environment(home), world) as reader,
        open_knowledge(reader, read_bound(reader, until), labels=as_labels(label)) as known,
    ):
        return known.db.sql(whole(table)).df()


def _frame(query: str, world: str, home: Folder) -> "pd.DataFrame":
    with contained(), connect(world, home=home) as db:
        return db.sql(query).df()


def search(
    query: str,
    world: str = DEFAULT_WORLD,
    *,
    limit: int | None = None,
    mode: "Mode" = "hybrid",
    context: int = 0,
    source: str | int | Iterable[str | int] | None = None,
    label: GivenLabels = None,
    session: Several = None,
    phase: Several = None,
    section: Several = None,
    since: date | str | None = None,
    as_of: date | str | None = None,
    until: str | int | None = None,
    max_llm_calls: int | None = None,
    home: Folder = None,
) -> "pd.DataFrame":
    """Cited passages and facts, best first. The arguments and columns are those of `vysol search --json`.

    Notices come as warnings, and what a model server was paid is in the frame's `attrs`.
    """
    import pandas as pd

    from vysol_assets.retrieval.results import Result

    given = {"source": source, "session": session, "phase": phase, "section": section, "since": since, "as_of": as_of}
    with _searching(world, home, max_llm_calls, until, given | {"label": label}) as (_, searcher, filters):
        results = searcher.search(query, limit=limit, mode=mode, filters=filters, context=context)
    columns = [field.name for field in fields(Result)]
    frame = pd.DataFrame([result.record() for result in results], columns=columns)
    times = {name: pd.to_datetime(frame[name], utc=True).astype(_TIME) for name in ("time", "invalid_at")}
    frame = frame.assign(**times).astype({"page": "Int64"})
    frame.attrs.update(searcher.meter.usage())
    return frame


def ask(
    question: str,
    world: str = DEFAULT_WORLD,
    *,
    source: str | int | Iterable[str | int] | None = None,
    label: GivenLabels = None,
    session: Several = None,
    phase: Several = None,
    section: Several = None,
    since: date | str | None = None,
    as_of: date | str | None = None,
    until: str | int | None = None,
    max_llm_calls: int | None = None,
    home: Folder = None,
) -> "Answer":
    """An answer with checked citations, or quotations if no model is named. It has the fields of `vysol ask --json`."""
    from vysol_assets.retrieval.answers import answer

    given = {"source": source, "session": session, "phase": phase, "section": section, "since": since, "as_of": as_of}
    with _searching(world, home, max_llm_calls, until, given | {"label": label}) as (reader, searcher, filters):
        return answer(reader, searcher, question, filters)


@contextmanager
def _searching(
    world: str, home: Folder, max_calls: int | None, until: str | int | None, given: dict[str, Any]
) -> Iterator[tuple[WorldReader, "Searcher", "Filters"]]:
    """Its notices become warnings, at the line that called the API."""
    from vysol_assets.retrieval.scope import Filters
    from vysol_assets.retrieval.search import Searcher

    with (
        contained(),
        open_world(Home.from_environment(home), world) as reader,
        Searcher(reader.catalog, world, max_calls=max_calls) as searcher,
    ):
        yield reader, searcher, Filters.asked(until=read_bound(reader, until), **given)
    for notice in searcher.notices:
        warnings.warn(notice, stacklevel=4)
