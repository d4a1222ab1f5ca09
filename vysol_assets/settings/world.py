"""What a user may choose for a world and for one attempt: how files are read, split and loaded."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.records import Grouping
from vysol_assets.settings.base import Settings
from vysol_assets.settings.corrections import Corrections
from vysol_assets.settings.extraction import ExtractionSettings

_MIB = 1024**2


DEFAULT_CHUNK_SIZE = 4000
DEFAULT_TOKENIZER = "cl100k_base"
_CHARACTERS_PER_TOKEN = 4


type ExtractorName = Literal["none", "local", "llm"]

DEFAULT_WORLD = "default"
DEFAULT_SUBCHUNK_SIZE = 10_000

BAD_WORLD_NAME = Problem(
    "bad_world_name",
    "The world name is not valid.",
    "Use up to 64 ASCII letters, digits, '_', '-' and '.', beginning with a letter or digit.",
    Kind.INPUT,
)


class ParseSettings(Settings):
    encoding: str | None = Field(default=None, description="The encoding of text files. Default: detected.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="dmy, mdy or ymd: the order of a chat's dates, where they do not show it."
    )
    include_tools: bool = Field(default=False, description="Keep the tool calls and results of agent sessions.")
    redact_secrets: Literal["transcripts", "all", "none"] = Field(
        default="transcripts", description="Where keys, tokens and passwords become markers."
    )
    ocr: bool = Field(default=True, description="Read the words in scanned pages and pictures.")
    max_document_bytes: int = Field(default=256 * _MIB, ge=1, description="The largest document.")
    max_export_bytes: int = Field(default=2048 * _MIB, ge=1, description="The largest transcript or chat export.")
    max_unpacked_bytes: int = Field(default=4096 * _MIB, ge=1, description="The most that one archive may unpack to.")
    max_nesting: int = Field(default=200, ge=1, description="The deepest nesting of JSON.")
    max_parse_seconds: int = Field(
        default=120, ge=1, description="The most processor time for a document, a PDF's page or a picture."
    )
    max_parse_memory: int = Field(default=2048 * _MIB, ge=1, description="The most bytes that a parser may hold.")
    max_files: int = Field(default=100_000, ge=1, description="The most files in one attempt.")

    def shaping(self, *, given: bool = False) -> dict[str, Any]:
        """The values that shape a file's text: those that were `given`, or else those that are not the defaults."""
        values = self.given() if given else self.model_dump(exclude_defaults=True)
        return {name: value for name, value in values.items() if not name.startswith("max_")}

    def limits(self) -> Self:
        return type(self)(**{name: value for name, value in self.given().items() if name.startswith("max_")})


class SplitterChoice(Settings):
    """What a user asked for. A value left out is the world's own, or else a default."""

    has_plain_rules = True

    chunk_size: int | None = Field(
        default=None, ge=1, description="Most characters in a chunk. Default 4000, or 8 times the limit in tokens."
    )
    lookback: int | None = Field(
        default=None,
        ge=0,
        description="Characters before the limit in which a boundary is sought. Default half the size.",
    )
    overlap: int | None = Field(
        default=None,
        ge=0,
        description="Characters before a chunk that are kept as its overlap. Default a tenth of the size.",
    )
    max_tokens: int | None = Field(default=None, ge=1, description="Most tokens in a chunk. Default no limit.")
    tokenizer: str | None = Field(
        default=None,
        min_length=1,
        description="What counts tokens: a tiktoken encoding, or hf:NAME. Default cl100k_base.",
    )

    def with_defaults(self) -> "SplitterSettings":
        """The settings of a new world."""
        typical = self.max_tokens * _CHARACTERS_PER_TOKEN if self.max_tokens else DEFAULT_CHUNK_SIZE
        # Under a token limit alone, the character limit is set wide enough that the tokens decide.
        size = self.chunk_size or (2 * typical if self.max_tokens else typical)
        return SplitterSettings(
            chunk_size=size,
            lookback=size // 2 if self.lookback is None else self.lookback,
            overlap=(self.chunk_size or typical) // 10 if self.overlap is None else self.overlap,
            max_tokens=self.max_tokens,
            tokenizer=self.tokenizer or (DEFAULT_TOKENIZER if self.max_tokens else None),
        )


class SplitterSettings(Settings):
    """Complete settings. Both limits hold for every chunk; sizes are in characters."""

    has_plain_rules = True

    chunk_size: int = Field(ge=1)
    lookback: int = Field(ge=0)
    overlap: int = Field(ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    tokenizer: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.lookback >= self.chunk_size:
            raise ValueError(f"lookback ({self.lookback}) must be below chunk_size ({self.chunk_size})")
        if (self.max_tokens is None) != (self.tokenizer is None):
            raise ValueError("tokenizer and max_tokens go together")
        return self


def check_world_name(name: str) -> str:
    """World names become folder names, and may show in logs."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise VysolError(BAD_WORLD_NAME, f"World {name!r}")
    return name


def _found_from_anywhere(model: str) -> str:
    if not model or model.startswith("."):
        raise ValueError("give a hub repository, or a folder's full path")
    return model


type _Model = Annotated[str, AfterValidator(_found_from_anywhere)]


class GraphChoice(Settings):
    """How chunks become episodes. A value left out is the one that the world remembers, or else a default."""

    has_plain_rules = True

    extractor: ExtractorName | None = Field(
        default=None, description="What finds entities and facts: none, local or llm."
    )
    ner_model: _Model | None = Field(
        default=None, description="With local, another model for names: a hub repository or a folder."
    )
    embedder: _Model | None = Field(
        default=None, description="Another local embedding model: a hub repository or a folder."
    )
    fast: bool | None = Field(
        default=None, description="Rules in place of the default model for names, and a table for that of embeddings."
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


def checked_labels(labels: object) -> dict[str, str]:
    """An empty value takes a label away."""
    if not isinstance(labels, dict):
        raise ValueError("labels are a table of keys and values")
    for key, value in labels.items():
        if not (isinstance(key, str) and re.fullmatch(r"\w[\w.-]{0,63}", key)):
            raise ValueError("a label's key is up to 64 letters, digits, '_', '-' and '.'")
        if type(value) not in (str, int) or len(str(value)) > 256 or not str(value).isprintable():
            raise ValueError("a label's value is a whole number, or one line of up to 256 characters in quotes")
    return {key: str(value).strip() for key, value in labels.items()}


type Labels = Annotated[dict[str, str], BeforeValidator(checked_labels)]


def parse_labels(pairs: Iterable[str]) -> dict[str, str]:
    """From `KEY=VALUE`."""
    labels: dict[str, str] = {}
    for key, sign, value in (pair.partition("=") for pair in pairs):
        if not sign or labels.setdefault(key.strip(), value) != value:
            raise VysolError(BAD_SETTING, "Write a label as KEY=VALUE, and give each key once")
    return AttemptSettings(labels=labels).labels


def _checked_patterns(patterns: list[str]) -> list[str]:
    try:
        GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error):
        raise ValueError("write each pattern as a line of a .gitignore file") from None
    return patterns


type _Patterns = Annotated[list[str], AfterValidator(_checked_patterns)]


class Folder(Settings):
    path: str
    labels: Labels = {}  # noqa: RUF012 - pydantic copies defaults


class WorldConfig(Settings):
    """One `[worlds.NAME]` table of vysol.toml."""

    folders: list[str | Folder] = Field(default=[], description="The world's folders: paths, or paths with labels.")
    include: _Patterns = Field(default=[], description="Take only the files of a folder that match one of these.")
    exclude: _Patterns = Field(default=[], description="Pass over the files and subfolders that match one of these.")
    sync: bool = Field(default=False, description="Withdraw the sources whose files have left the world's folders.")
    splitter: SplitterChoice = SplitterChoice()
    parsing: ParseSettings = ParseSettings()
    graph: GraphChoice = GraphChoice()
    grouping: GroupingChoice = GroupingChoice()
    corrections: Corrections = Corrections()
    extraction: ExtractionSettings = ExtractionSettings()


class AttemptSettings(Settings):
    """What one attempt was asked to do. Whatever is not set here follows vysol.toml, then the world."""

    has_plain_rules = True

    splitter: SplitterChoice = SplitterChoice()
    parsing: ParseSettings = ParseSettings()
    graph: GraphChoice = GraphChoice()
    grouping: GroupingChoice = GroupingChoice()
    parsing_flags: ParseSettings = ParseSettings()  # the part of `parsing` that the user gave, which files remember
    for_model: bool = False  # the user named the extractor llm, and did not leave that to vysol.toml or the world
    labels: Labels = Field(default={}, description="Labels for these files, which each remembers.")
    folder_labels: dict[str, Labels] = Field(default={}, description="vysol.toml's, by the folder's resolved path.")
    sync: bool = False
    from_world: str | None = None
    skip_bad: bool = False
    force: bool = False
    rebuild: bool = False
    max_llm_calls: int | None = Field(
        default=None, ge=0, description="Stop cleanly after so many calls to model servers."
    )
    revive: bool = True  # whether a named file brings back its forgotten sources


GROUPS: dict[str, type[Settings]] = {
    "splitter": SplitterChoice,
    "parsing": ParseSettings,
    "graph": GraphChoice,
    "grouping": GroupingChoice,
}
SWITCHES = ("sync", "from_world", "skip_bad", "force", "rebuild", "max_llm_calls")
"""With those groups and `labels`, all that a user gives an ingest."""
