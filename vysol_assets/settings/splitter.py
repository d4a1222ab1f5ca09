"""Splitter settings, which a world locks at its first commit."""

from typing import Self

from pydantic import Field, model_validator

from vysol_assets.settings.base import Settings

DEFAULT_CHUNK_SIZE = 4000
DEFAULT_TOKENIZER = "cl100k_base"
_CHARACTERS_PER_TOKEN = 4


class SplitterChoice(Settings):
    """What a user asked for. A value left out is the world's own, or else a default."""

    chunk_size: int | None = Field(default=None, ge=1, description="Most characters in a chunk. Default 4000.")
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

    chunk_size: int = Field(ge=1)
    lookback: int = Field(ge=0)
    overlap: int = Field(ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    tokenizer: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.lookback >= self.chunk_size:
            raise ValueError(f"lookback ({self.lookback}) must be below the chunk size ({self.chunk_size})")
        if (self.max_tokens is None) != (self.tokenizer is None):
            raise ValueError("tokenizer and max_tokens go together")
        return self
