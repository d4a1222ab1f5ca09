"""How files are read, and how large they may be."""

from typing import Any, Literal, Self

from pydantic import Field

from vysol_assets.settings.base import Settings

_MIB = 1024**2


class ParseSettings(Settings):
    encoding: str | None = Field(default=None, description="The encoding of text files. Default: detected.")
    include_tools: bool = Field(default=False, description="Keep the tool calls and results of agent sessions.")
    redact_secrets: Literal["transcripts", "all", "none"] = Field(
        default="transcripts", description="Where keys, tokens and passwords become markers."
    )
    max_document_bytes: int = Field(default=256 * _MIB, ge=1, description="The largest document.")
    max_export_bytes: int = Field(default=2048 * _MIB, ge=1, description="The largest transcript or chat export.")
    max_unpacked_bytes: int = Field(default=4096 * _MIB, ge=1, description="The most that one archive may unpack to.")
    max_nesting: int = Field(default=200, ge=1, description="The deepest nesting of JSON.")
    max_files: int = Field(default=100_000, ge=1, description="The most files in one attempt.")

    def shaping(self, *, given: bool = False) -> dict[str, Any]:
        """The values that shape a file's text: those that were `given`, or else those that are not the defaults."""
        values = self.given() if given else self.model_dump(exclude_defaults=True)
        return {name: value for name, value in values.items() if not name.startswith("max_")}

    def limits(self) -> Self:
        return type(self)(**{name: value for name, value in self.given().items() if name.startswith("max_")})
