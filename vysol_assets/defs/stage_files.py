"""The job that makes a partition from the UI. It takes no path, since Dagster would store and show it."""

from enum import Enum
from pathlib import Path

from dagster import Config, Nothing, OpExecutionContext, Out, in_process_executor, job, op
from pydantic import Field

from vysol_assets.attempt.stage import effective_settings, stage
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.defs.partitions import PARTITIONS_NAME
from vysol_assets.defs.resources import VysolHome
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph.choice import chosen_world
from vysol_assets.inbox.folders import configured_folders
from vysol_assets.settings.home import Home, bundled
from vysol_assets.settings.world import DEFAULT_WORLD, AttemptSettings, GraphChoice, check_world_name

NO_SUCH_FOLDER = Problem(
    "no_such_folder",
    "The world has no such folder.",
    "List its folders in vysol.toml, as folders under [worlds.NAME], or choose the source samples.",
    Kind.INPUT,
)

_STAGED = "Staged attempt %s with %d files. Next: open the job ingest, press Materialize all and choose this partition."


class Source(Enum):
    samples = "samples"
    folders = "folders"
    inbox = "inbox"


class StageConfig(Config):
    source: Source = Field(
        default=Source.samples,
        description="samples: two short stories. folders: the world's folders in vysol.toml. inbox: its inbox.",
    )
    folder: int | None = Field(default=None, description="Only this one of the world's folders, counting from 1.")
    world: str = Field(default=DEFAULT_WORLD, description="The world that the files go into.")
    extractor: str | None = Field(default=None, description=GraphChoice.model_fields["extractor"].description)
    skip_bad: bool = Field(default=True, description="Take the files that can be read; vysol status lists the others.")


@op(out=Out(Nothing))
def stage_attempt(context: OpExecutionContext, config: StageConfig, vysol_home: VysolHome) -> None:
    """Takes a snapshot of the files, and registers it as a partition."""
    with vysol_home.catalog() as catalog:
        world = check_world_name(config.world)
        asked = AttemptSettings(graph=GraphChoice(**config.model_dump(include={"extractor"})), skip_bad=config.skip_bad)
        chosen_world(catalog, world, effective_settings(catalog, world, asked).graph, rebuild=False)
        key = stage(catalog, world, _folders(catalog.home, config), asked, "ui").key
        context.instance.add_dynamic_partitions(PARTITIONS_NAME, [key])
        context.log.info(_STAGED % (key, len(read_manifest(catalog, key))))


def _folders(home: Home, config: StageConfig) -> list[Path]:
    if config.source is Source.folders or config.folder is not None:
        listed = configured_folders(home, home.config(), config.world)
        folders = [path for number, path in enumerate(listed, 1) if config.folder in (None, number)]
    else:
        folders = [home.inbox / config.world if config.source is Source.inbox else bundled("data/samples")]
    if not folders or not all(folder.is_dir() for folder in folders):
        raise VysolError(NO_SUCH_FOLDER, world=config.world)
    return folders


@job(
    description="Start here: stages the samples or a configured folder as an attempt, which becomes a partition.",
    executor_def=in_process_executor,  # a worker may not have the folders
)
def stage_files() -> None:
    stage_attempt()
