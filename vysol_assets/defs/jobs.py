"""The jobs. None takes a path, since Dagster stores run config and shows it."""

from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg
from pydantic import Field

from vysol_assets.attempt.stage import effective_settings, stage
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.defs.assets import like
from vysol_assets.defs.audit import audit_run
from vysol_assets.defs.events import materializations
from vysol_assets.defs.names import ASSETS, GRAPH_POOL, RUN_LOGS_CHECK, Names
from vysol_assets.defs.progress import progress_of
from vysol_assets.defs.resources import home_of
from vysol_assets.defs.runs import WORLD_TAG, attempts_with_runs, fail_dead_runs
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph.choice import chosen_world
from vysol_assets.graph.step import EPISODES_FAILED
from vysol_assets.locations import is_remote
from vysol_assets.maintenance.retry import catch_up
from vysol_assets.maintenance.sweep import sweep_workspaces
from vysol_assets.settings.home import Home, bundled
from vysol_assets.settings.world import DEFAULT_WORLD, AttemptSettings, GraphChoice, check_world_name

NO_SUCH_FOLDER = Problem(
    "no_such_folder",
    "The world has no such folder.",
    "List its folders in vysol.toml, as folders under [worlds.NAME], or choose the source samples.",
    Kind.INPUT,
)


class Source(Enum):
    samples = "samples"
    folders = "folders"
    inbox = "inbox"


class StageConfig(dg.Config):
    source: Source = Field(
        default=Source.samples,
        description="samples: two short stories. folders: the world's folders in vysol.toml. inbox: its inbox.",
    )
    folder: int | None = Field(default=None, description="Only this one of the world's folders, counting from 1.")
    world: str = Field(default=DEFAULT_WORLD, description="The world that the files go into.")
    extractor: str | None = like(GraphChoice, "extractor")
    fast: bool | None = like(GraphChoice, "fast")
    skip_bad: bool = Field(default=True, description="Take the files that can be read; vysol status lists the others.")


class RetryConfig(dg.Config):
    world: str = Field(default=DEFAULT_WORLD, description="The world whose failed and pending episodes are loaded.")
    held: bool = Field(default=True, description="Also pay for what a limit, a cancel or commit_only held back.")
    max_llm_calls: int | None = like(AttemptSettings, "max_llm_calls")


class AuditConfig(dg.Config):
    run_id: str
    attempt: str


class Jobs(NamedTuple):
    ingest: Any  # Dagster has no public name for an asset job's type
    commit_only: Any
    stage_files: dg.JobDefinition
    retry_episodes: dg.JobDefinition
    sweep_workspaces: dg.JobDefinition
    audit_run_logs: dg.JobDefinition


def build_jobs(names: Names) -> Jobs:
    def of_assets(name: str, assets: tuple[str, ...], description: str) -> Any:
        # That check is reported once the run has ended, so running it as a step too would only search twice.
        afterwards = dg.AssetSelection.checks(names.check(RUN_LOGS_CHECK))
        selection = dg.AssetSelection.assets(*map(names.asset, assets)) - afterwards
        return dg.define_asset_job(names.of(name), selection, description=description)

    def of_op(name: str, body: Any, pool: str | None = None, **options: Any) -> dg.JobDefinition:
        op = dg.op(
            name=names.of(body.__name__), out=dg.Out(dg.Nothing), required_resource_keys={names.resource}, pool=pool
        )(body)
        return dg.GraphDefinition(names.of(name), node_defs=[op]).to_job(description=body.__doc__, **options)

    def stage_attempt(context: dg.OpExecutionContext, config: StageConfig) -> None:
        """Start here: stages the samples or a configured folder as an attempt, which becomes a partition."""
        with home_of(context, names).catalog() as catalog:
            world = check_world_name(config.world)
            asked = AttemptSettings(
                graph=GraphChoice(**config.model_dump(include={"extractor", "fast"})), skip_bad=config.skip_bad
            )
            chosen_world(catalog, world, effective_settings(catalog, world, asked).graph, rebuild=False)
            key = stage(catalog, world, _folders(catalog.home, config), asked, "ui").key
            context.instance.add_dynamic_partitions(names.partitions, [key])
            context.instance.add_run_tags(context.run.run_id, {WORLD_TAG: world})
            about: dict[str, Any] = {"world": world, "files": len(read_manifest(catalog, key))}
            context.log_event(dg.AssetObservation(names.asset("parsed_sources"), partition=key, metadata=about))
            context.log.info(
                f"Staged attempt {key} with {about['files']} files, for world {world}. "
                f"Next: open the job {names.of('ingest')}, press Materialize all and choose this partition."
            )

    def load_again(context: dg.OpExecutionContext, config: RetryConfig) -> None:
        """Loads a world's failed and pending episodes, as vysol retry does."""
        with home_of(context, names).catalog() as catalog:
            log, limit = (
                progress_of(context, "retry"),
                AttemptSettings(max_llm_calls=config.max_llm_calls).max_llm_calls,
            )
            reports = catch_up(catalog, config.world, lambda _, done, total: log(done, total), limit, held=config.held)
            counts = {name: reports["graph"][name] for name in ("episodes_loaded", "episodes_failed")}
            context.log.info(", ".join(f"{name} = {count}" for name, count in (counts | reports["spent"]).items()))
            for event in materializations(names, reports["change"]):
                context.log_event(event)
            if counts["episodes_failed"]:
                raise VysolError(EPISODES_FAILED, world=config.world, episodes_failed=counts["episodes_failed"])

    def sweep(context: dg.OpExecutionContext) -> None:
        """Removes the workspaces of attempts that have been idle for 24 hours, and what a kill left behind."""
        with home_of(context, names).catalog() as catalog:
            fail_dead_runs(catalog, context.instance, names)
            swept = sweep_workspaces(catalog, attempts_with_runs(context.instance).__contains__)
            context.log.info(f"Workspaces swept: {swept}.")

    def search_logs(context: dg.OpExecutionContext, config: AuditConfig) -> None:
        """Launched by the sensor ended_runs, to search the logs of a run over large files."""
        with home_of(context, names).catalog() as catalog:
            audit_run(catalog, context.instance, names, config.run_id, config.attempt)

    return Jobs(
        of_assets("ingest", ASSETS, "Takes a staged attempt all the way into the graph."),
        of_assets("commit_only", ASSETS[:3], "Parses, splits and commits a staged attempt, and leaves the graph."),
        of_op("stage_files", stage_attempt, executor_def=dg.in_process_executor),  # a worker may not have the folders
        of_op("retry_episodes", load_again, names.of(GRAPH_POOL)),
        of_op("sweep_workspaces", sweep),
        of_op("audit_run_logs", search_logs),
    )


def _folders(home: Home, config: StageConfig) -> list[Path]:
    if config.source is Source.folders or config.folder is not None:
        listed = home.folders(config.world)
        folders = [path for number, path in enumerate(listed, 1) if config.folder in (None, number)]
    else:
        folders = [home.inbox / config.world if config.source is Source.inbox else bundled("data/samples")]
    if not folders or not all(is_remote(folder) or folder.is_dir() for folder in folders):
        raise VysolError(NO_SUCH_FOLDER, world=config.world)
    return folders
