"""Run settings in the Launchpad. They take their descriptions from the settings that they stand for."""

from typing import Any

from dagster import Config
from pydantic import Field

from vysol_assets.settings.base import Settings
from vysol_assets.settings.world import AttemptSettings, GraphChoice, SplitterChoice


def _like(settings: type[Settings], name: str) -> Any:
    return Field(default=None, description=settings.model_fields[name].description)


class SplitConfig(Config):
    """Left out, a value is the attempt's, then vysol.toml's, then the world's own."""

    chunk_size: int | None = _like(SplitterChoice, "chunk_size")
    lookback: int | None = _like(SplitterChoice, "lookback")
    overlap: int | None = _like(SplitterChoice, "overlap")
    max_tokens: int | None = _like(SplitterChoice, "max_tokens")
    tokenizer: str | None = _like(SplitterChoice, "tokenizer")

    def choice(self) -> SplitterChoice:
        return SplitterChoice(**self.model_dump(exclude_none=True))


class LoadConfig(Config):
    """Left out, a value is the attempt's, then vysol.toml's, then the one that the world remembers."""

    extractor: str | None = _like(GraphChoice, "extractor")
    subchunk_size: int | None = _like(GraphChoice, "subchunk_size")
    group_id: str | None = _like(GraphChoice, "group_id")
    summaries: bool | None = _like(GraphChoice, "summaries")
    max_llm_calls: int | None = _like(AttemptSettings, "max_llm_calls")
    force: bool = Field(default=False, description="Plan and load the attempt's sources again, though they are loaded.")
    rebuild: bool = Field(default=False, description="Load the whole world again; needed to switch extractor or group.")

    def choice(self) -> GraphChoice:
        return GraphChoice(**self.model_dump(include=set(GraphChoice.model_fields), exclude_none=True))
