"""From staged files to episodes in the graph. Each partition is one attempt.

No asset has a backfill policy, so each partition gets a run of its own, as partitioned checks require.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dagster as dg
import pyarrow as pa
from pydantic import Field

from vysol_assets.attempt.commit import commit_attempt
from vysol_assets.attempt.preparation import parse_attempt, split_attempt
from vysol_assets.attempt.record import find_attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.gate import passed_version
from vysol_assets.defs.names import CORES_POOL, GRAPH_POOL, Names
from vysol_assets.defs.progress import progress_of
from vysol_assets.defs.resources import home_of
from vysol_assets.defs.runs import WORLD_TAG
from vysol_assets.defs.turns import await_turn
from vysol_assets.errors import DISK_FULL, VysolError, classify
from vysol_assets.graph.step import EPISODES_FAILED, Request, extract_attempt, load_attempt, resolve_attempt
from vysol_assets.index.pages import SCHEMA
from vysol_assets.index.step import index_attempt
from vysol_assets.settings.base import Settings
from vysol_assets.settings.world import AttemptSettings, GraphChoice, SplitterChoice
from vysol_assets.summaries.upkeep import summarize_attempt
from vysol_assets.world.segments import CHUNKS, SCHEMAS, TIME

_TEXT, _NUMBER = pa.string(), pa.int64()
_PARSED = pa.schema(
    {"order": _NUMBER, "entry": _NUMBER, "source_type": _TEXT, "length": _NUMBER, "sha256": _TEXT, "text": _TEXT}
)
_EPISODES = pa.schema(
    dict.fromkeys(("uuid", "key", "name", "group_id", "group_path", "source_description", "state"), _TEXT)
    | {"reference_time": TIME, "book_number": _NUMBER, "chunk_number": _NUMBER}
)
_NAMES = pa.schema({"start": _NUMBER, "end": _NUMBER, "text": _TEXT, "kind": _TEXT})
_FACTS = pa.schema(
    dict.fromkeys(("fact_id", "subject_id", "relation", "object_id", "text", "source"), _TEXT)
    | dict.fromkeys(("valid_at", "invalid_at"), TIME)
    | dict.fromkeys(("book_number", "chunk_number", "start_offset", "end_offset"), _NUMBER)
)
_SUMMARIES = pa.schema(
    dict.fromkeys(("source", "kind", "title", "method", "text"), _TEXT)
    | dict.fromkeys(("depth", "first_chunk", "last_chunk"), _NUMBER)
)
_FIRST_STEPS = """**To begin:** open Jobs > `{}` > Launchpad and press Launch Run, which stages two sample stories as a
partition. Then open the job `{}` and press Materialize all. Or put your own files in the folder `inbox/default` of
VYSOL_HOME, from where the sensor takes them."""
_MOST_SOURCES_LOGGED = 20
_MOST_SOURCES_LISTED = 1000


def like(settings: type[Settings], name: str) -> Any:
    """A field of the Launchpad, described as the setting that it stands for."""
    return Field(default=None, description=settings.model_fields[name].description)


class SplitConfig(dg.Config):
    """Left out, a value is the attempt's, then vysol.toml's, then the world's own."""

    chunk_size: int | None = like(SplitterChoice, "chunk_size")
    lookback: int | None = like(SplitterChoice, "lookback")
    overlap: int | None = like(SplitterChoice, "overlap")
    max_tokens: int | None = like(SplitterChoice, "max_tokens")
    tokenizer: str | None = like(SplitterChoice, "tokenizer")


class LoadConfig(dg.Config):
    """Left out, a value is the attempt's, then vysol.toml's, then the one that the world remembers."""

    extractor: str | None = like(GraphChoice, "extractor")
    fast: bool | None = like(GraphChoice, "fast")
    subchunk_size: int | None = like(GraphChoice, "subchunk_size")
    group_id: str | None = like(GraphChoice, "group_id")
    summaries: bool | None = like(GraphChoice, "summaries")
    max_llm_calls: int | None = like(AttemptSettings, "max_llm_calls")
    force: bool = Field(default=False, description="Plan and load the attempt's sources again, though they are loaded.")
    rebuild: bool = Field(default=False, description="Load the whole world again; needed to switch extractor or group.")


def build_assets(names: Names, upstream: Sequence[dg.AssetKey], **shared: Any) -> list[dg.AssetsDefinition]:
    """`shared` are arguments of `dagster.asset` for all of them."""

    def asset(
        kind: str, schema: pa.Schema, *deps: Any, pool: str | None = None
    ) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
        def define(body: Callable[..., Any]) -> dg.AssetsDefinition:
            decorator: Callable[[Callable[..., Any]], dg.AssetsDefinition] = dg.asset(
                key_prefix=list(names.prefix) or None,
                description=f"{body.__doc__}\n\n{_FIRST_STEPS.format(names.of('stage_files'), names.of('ingest'))}",
                metadata=_columns(schema),
                partitions_def=names.attempts,
                required_resource_keys={names.resource},
                kinds={kind},
                deps=deps,
                pool=pool and names.of(pool),
                **shared,
            )
            return decorator(body)

        return define

    @asset("python", _PARSED, *upstream)
    def parsed_sources(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """The text and structure of each document and conversation in the attempt's files."""
        with _working(context, names) as catalog:
            result = parse_attempt(catalog, context.partition_key, progress_of(context))
            omitted = {f"omitted_{kind}": count for kind, count in result["omitted"].items()}
            return _materialized(context, result, _PARSED, "sources", **omitted)

    @asset("duckdb", CHUNKS, parsed_sources)
    def split_chunks(context: dg.AssetExecutionContext, config: SplitConfig) -> dg.MaterializeResult[None]:
        """Slices of the parsed text that join to it exactly, in a DuckDB file of the attempt's own."""
        with _working(context, names) as catalog:
            asked = SplitterChoice(**config.model_dump(exclude_none=True))
            result = split_attempt(catalog, context.partition_key, asked, progress_of(context))
            counts = result["chunks_by_source"]
            for order, count in enumerate(counts[:_MOST_SOURCES_LOGGED], 1):
                context.log.debug(f"Chunks of source {order}: {count}.")
            return _materialized(context, result, CHUNKS, "chunks", chunks_by_source=counts[:_MOST_SOURCES_LISTED])

    @asset("parquet", SCHEMAS["chunks"], split_chunks)
    def committed_world(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """The attempt's new and changed sources in their world: all or none. Refused unless the checks passed."""
        with _working(context, names) as catalog:
            await_turn(context, catalog)
            gate = partial(passed_version, context.instance, names, context.partition_key)
            result = commit_attempt(catalog, context.partition_key, gate)
            return _materialized(context, result, SCHEMAS["chunks"], "chunks")

    @asset("python", _NAMES, committed_world, pool=CORES_POOL)
    def extracted_names(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """The names that a local model finds in each episode. The config of graphiti_episodes applies here too."""
        with _working(context, names) as catalog, _skipping(context, catalog, names):
            report = extract_attempt(catalog, context.partition_key, _request(context, names), progress_of(context))
        return _materialized(context, report, _NAMES, "names", extractor=report["extractor"])

    @asset("parquet", _FACTS, extracted_names, pool=CORES_POOL)
    def resolved_graph(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """The tables entities, mentions, facts and sections. Under llm, graphiti_episodes fills them as it goes."""
        with _working(context, names) as catalog, _skipping(context, catalog, names):
            report = resolve_attempt(catalog, context.partition_key, _request(context, names), progress_of(context))
        return _materialized(context, report, _FACTS, "facts")

    # Its own edge to the commit keeps the order in a run that leaves the two out.
    @asset("graphiti", _EPISODES, committed_world, resolved_graph, pool=GRAPH_POOL)
    def graphiti_episodes(context: dg.AssetExecutionContext, config: LoadConfig) -> dg.MaterializeResult[None]:
        """The world's current chunks as episodes in its Graphiti graph, each once, with their entities and facts."""
        with _working(context, names) as catalog, _skipping(context, catalog, names):
            report = load_attempt(
                catalog, context.partition_key, _request(context, names, config), progress_of(context)
            )
            if report["episodes_failed"]:
                raise VysolError(EPISODES_FAILED, "", **{name: n for name, n in report.items() if isinstance(n, int)})
        kinds = {name: counts for name, counts in report.items() if name.endswith("_by_kind")}
        return _materialized(context, report, _EPISODES, "episodes", extractor=report["extractor"], **kinds)

    # These two follow the load: its config may choose their models, and they get the calls that it leaves.
    @asset("python", SCHEMA, committed_world, graphiti_episodes, pool=CORES_POOL)
    def passage_index(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """The world's current text as short passages, found by their words and, with a model, by their meaning."""
        with _working(context, names) as catalog:
            report = index_attempt(catalog, context.partition_key, progress_of(context), context.run.run_id)
            return _materialized(context, report, SCHEMA, "passages")

    @asset("python", _SUMMARIES, committed_world, graphiti_episodes, pool=GRAPH_POOL)
    def source_summaries(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """A tree of summaries for each source: written by the model if the world asks for that, else picked."""
        with _working(context, names) as catalog:
            report = summarize_attempt(catalog, context.partition_key, context.run.run_id, progress_of(context))
            return _materialized(context, report, _SUMMARIES, "trees", method=report["method"])

    graph = [extracted_names, resolved_graph, graphiti_episodes]
    return [parsed_sources, split_chunks, committed_world, *graph, passage_index, source_summaries]


def _request(context: dg.AssetExecutionContext, names: Names, config: LoadConfig | None = None) -> Request:
    if config is None:
        steps: Any = context.run.run_config.get("ops") or {}
        given = steps.get(names.asset("graphiti_episodes").to_python_identifier()) or {}
        config = LoadConfig(**given.get("config") or {})
    choice = GraphChoice(**config.model_dump(include=set(GraphChoice.model_fields), exclude_none=True))
    return Request(choice, config.force, config.rebuild, config.max_llm_calls, context.run.run_id)


@contextmanager
def _skipping(context: dg.AssetExecutionContext, catalog: Catalog, names: Names) -> Iterator[None]:
    """Dagster skips what follows a failed step, but a world whose graph has failed is still searched and summarized."""
    try:
        yield
    except Exception as error:
        if classify(error).problem is DISK_FULL:  # a summary would be paid for, and could not be kept
            raise
        selected = context.run.step_keys_to_execute or context.job_def.graph.node_names()
        for name, work in (("passage_index", index_attempt), ("source_summaries", summarize_attempt)):
            if names.asset(name).to_python_identifier() in selected:
                with suppress(Exception):  # the graph's error is the one to report, and the next run catches up
                    work(catalog, context.partition_key, run=context.run.run_id, progress=progress_of(context, name))
        raise


def _materialized(
    context: dg.AssetExecutionContext, result: Mapping[str, Any], schema: pa.Schema, rows: str, **more: Any
) -> dg.MaterializeResult[None]:
    """Only the result's numbers are passed on, so text cannot be by mistake. `rows` names the main count."""
    if result.get("recorded"):
        context.log.info("This attempt is committed, so nothing was done again: this is the recorded result.")
    else:
        context.log.info(f"Done with attempt {context.partition_key}: {rows} = {result[rows]}.")
    numbers = {name: value for name, value in result.items() if isinstance(value, int | float)}
    shape = {"dagster/partition_row_count": result[rows], **_columns(schema)}
    metadata = {"attempt": context.partition_key, **numbers, **more, **shape}
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(result["version"]))


def _columns(schema: pa.Schema) -> dict[str, dg.TableSchema]:
    columns = [dg.TableColumn(each.name, "timestamp" if each.type == TIME else str(each.type)) for each in schema]
    return {"dagster/column_schema": dg.TableSchema(columns)}


@contextmanager
def _working(context: dg.AssetExecutionContext, names: Names) -> Iterator[Catalog]:
    """A run that was launched by hand gets its world here."""
    with home_of(context, names).catalog(context.partition_key) as catalog:
        if attempt := find_attempt(catalog, context.partition_key):
            context.instance.add_run_tags(context.run.run_id, {WORLD_TAG: attempt.world})
            context.add_asset_metadata({"world": attempt.world})
        yield catalog
