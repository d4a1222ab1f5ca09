"""What a user may choose for a world, and for one attempt."""

import re
from typing import Literal

from pydantic import Field

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.model import Grouping
from vysol_assets.settings.base import Settings
from vysol_assets.settings.parsing import ParseSettings
from vysol_assets.settings.splitter import SplitterChoice

type ExtractorName = Literal["none", "local", "llm"]

DEFAULT_WORLD = "default"
DEFAULT_SUBCHUNK_SIZE = 10_000

BAD_WORLD_NAME = Problem(
    "bad_world_name",
    "The world name is not valid.",
    "Use up to 64 ASCII letters, digits, '_', '-' and '.', beginning with a letter or digit.",
    Kind.INPUT,
)


def check_world_name(name: str) -> str:
    """World names become folder names, and may show in logs."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise VysolError(BAD_WORLD_NAME, f"World {name!r}")
    return name


class GraphChoice(Settings):
    """How chunks become episodes. A value left out is the one that the world remembers, or else a default."""

    extractor: ExtractorName | None = Field(
        default=None, description="What finds entities and facts: none, local or llm."
    )
    subchunk_size: int | None = Field(default=None, ge=1, description="Most characters in an episode. Default 10000.")
    group_id: str | None = Field(
        default=None, pattern=r"^[A-Za-z0-9_-]{1,64}$", description="The world's Graphiti group. Default vysol_<world>."
    )
    group_per_path: bool | None = Field(default=None, description="Give each group path a Graphiti group of its own.")
    summaries: bool | None = Field(default=None, description="With llm, have the model write each source's summaries.")
    whole_chunk_groups: list[str] | None = Field(
        default=None, description="Patterns of group ids or group paths in which chunks are not divided by size."
    )


class GroupingChoice(Settings):
    namespace: str = Field(default="", description="The first part of the group path. Default: the world's name.")
    session: str = Field(default="", description="The session's name. Default: the source's title or file name.")
    phase: str = Field(default="", description="The last part of the group path, such as initial, deep or refinement.")
    role: str = Field(default="", description="What the source is within its session.")

    def as_grouping(self) -> Grouping:
        return Grouping(self.namespace, self.session, self.phase, self.role)


class WorldConfig(Settings):
    """One `[worlds.NAME]` table of vysol.toml."""

    folders: list[str] = Field(default=[], description="Folders that the sensor watches, beside the world's inbox.")
    splitter: SplitterChoice = SplitterChoice()
    parsing: ParseSettings = ParseSettings()
    graph: GraphChoice = GraphChoice()
    grouping: GroupingChoice = GroupingChoice()


class AttemptSettings(Settings):
    """What one attempt was asked to do. Whatever is not set here follows vysol.toml, then the world."""

    splitter: SplitterChoice = SplitterChoice()
    parsing: ParseSettings = ParseSettings()
    graph: GraphChoice = GraphChoice()
    grouping: GroupingChoice = GroupingChoice()
    parsing_flags: ParseSettings = ParseSettings()  # the part of `parsing` that the user gave, which files remember
    for_model: bool = False  # the user named the extractor llm, and did not leave that to vysol.toml or the world
    skip_bad: bool = False
    force: bool = False
    rebuild: bool = False
    max_llm_calls: int | None = Field(
        default=None, ge=0, description="Stop cleanly after so many calls to model servers."
    )
    revive: bool = True  # whether a named file brings back its forgotten sources
