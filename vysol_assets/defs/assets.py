"""From staged files to episodes in the graph. Each partition is one attempt.

No asset has a backfill policy, so each partition gets a run of its own, as partitioned checks require.
"""

from functools import partial

import pyarrow as pa
from dagster import AssetExecutionContext, MaterializeResult, asset

from vysol_assets.attempt.commit import commit_attempt
from vysol_assets.attempt.preparation import parse_attempt, split_attempt
from vysol_assets.defs.audit import constant
from vysol_assets.defs.config import LoadConfig, SplitConfig
from vysol_assets.defs.gate import passed_version
from vysol_assets.defs.partitions import ATTEMPTS
from vysol_assets.defs.resources import VysolHome, progress_of
from vysol_assets.defs.results import materialized
from vysol_assets.errors import VysolError
from vysol_assets.graph.step import EPISODES_FAILED, load_attempt
from vysol_assets.summaries.upkeep import summarize_attempt
from vysol_assets.world.segments import CHUNKS, SCHEMAS, TIME

GROUP = "vysol"

_TEXT, _NUMBER = pa.string(), pa.int64()
_PARSED = pa.schema(
    {"order": _NUMBER, "entry": _NUMBER, "source_type": _TEXT, "length": _NUMBER, "sha256": _TEXT, "text": _TEXT}
)
_EPISODES = pa.schema(
    dict.fromkeys(("uuid", "key", "name", "group_id", "group_path", "source_description", "state"), _TEXT)
    | {"reference_time": TIME, "book_number": _NUMBER, "chunk_number": _NUMBER}
)
_SUMMARIES = pa.schema(
    dict.fromkeys(("source", "kind", "title", "method", "text"), _TEXT)
    | dict.fromkeys(("depth", "first_chunk", "last_chunk"), _NUMBER)
)
_SOURCE_CHUNKS = constant("Source %d has %d chunks.")
_MOST_SOURCES_LOGGED = 20
_MOST_SOURCES_LISTED = 1000


@asset(partitions_def=ATTEMPTS, group_name=GROUP, kinds={"python"})
def parsed_sources(context: AssetExecutionContext, vysol_home: VysolHome) -> MaterializeResult[None]:
    """The text and structure of each document and conversation in the attempt's files."""
    with vysol_home.catalog(context.partition_key) as catalog:
        result = parse_attempt(catalog, context.partition_key, progress_of(context))
        omitted = {f"omitted_{kind}": count for kind, count in result["omitted"].items()}
        return materialized(context, result, _PARSED, "sources", **omitted)


@asset(partitions_def=ATTEMPTS, group_name=GROUP, kinds={"duckdb"}, deps=[parsed_sources])
def split_chunks(context: AssetExecutionContext, config: SplitConfig, vysol_home: VysolHome) -> MaterializeResult[None]:
    """Slices of the parsed text that join to it exactly, in a DuckDB file of the attempt's own."""
    with vysol_home.catalog(context.partition_key) as catalog:
        result = split_attempt(catalog, context.partition_key, config.choice(), progress_of(context))
        counts = result["chunks_by_source"]
        for order, count in enumerate(counts[:_MOST_SOURCES_LOGGED], 1):
            context.log.debug(_SOURCE_CHUNKS % (order, count))
        return materialized(context, result, CHUNKS, "chunks", chunks_by_source=counts[:_MOST_SOURCES_LISTED])


@asset(partitions_def=ATTEMPTS, group_name=GROUP, kinds={"parquet"}, deps=[split_chunks])
def committed_world(context: AssetExecutionContext, vysol_home: VysolHome) -> MaterializeResult[None]:
    """The attempt's new and changed sources in their world: all of them, or none. Refused unless the checks passed."""
    with vysol_home.catalog(context.partition_key) as catalog:
        gate = partial(passed_version, context.instance, context.partition_key)
        return materialized(context, commit_attempt(catalog, context.partition_key, gate), SCHEMAS["chunks"], "chunks")


# It goes before the commit's other dependents, because its config may change what they do.
@asset(
    partitions_def=ATTEMPTS,
    group_name=GROUP,
    kinds={"graphiti"},
    deps=[committed_world],
    op_tags={"dagster/priority": "1", "dagster-celery/priority": "6"},
)
def graphiti_episodes(
    context: AssetExecutionContext, config: LoadConfig, vysol_home: VysolHome
) -> MaterializeResult[None]:
    """The world's current chunks as episodes in its Graphiti graph, each once, with their entities and facts."""
    with vysol_home.catalog(context.partition_key) as catalog:
        report = load_attempt(
            catalog,
            context.partition_key,
            config.choice(),
            force=config.force,
            rebuild=config.rebuild,
            max_calls=config.max_llm_calls,
            run=context.run.run_id,
            progress=progress_of(context),
        )
        if report["episodes_failed"]:
            raise VysolError(EPISODES_FAILED, "", **{name: n for name, n in report.items() if isinstance(n, int)})
        return materialized(context, report, _EPISODES, "episodes", extractor=report["extractor"])


@asset(partitions_def=ATTEMPTS, group_name=GROUP, kinds={"python"}, deps=[committed_world])
def source_summaries(context: AssetExecutionContext, vysol_home: VysolHome) -> MaterializeResult[None]:
    """A tree of summaries for each source: written by the model if the world asks for that, else picked sentences."""
    with vysol_home.catalog(context.partition_key) as catalog:
        report = summarize_attempt(catalog, context.partition_key, context.run.run_id, progress_of(context))
        return materialized(context, report, _SUMMARIES, "trees", method=report["method"])
