"""The `[sensor]` table of vysol.toml."""

from pydantic import Field

from vysol_assets.settings.base import Settings

_YEAR = 365 * 24 * 3600


class SensorSettings(Settings):
    """How the inbox is watched."""

    register_only: bool = Field(default=False, description="Stage files and register partitions, but launch no run.")
    settle_seconds: float = Field(
        default=5, ge=0, le=_YEAR, description="How long a file must stay unchanged before it is taken."
    )
    growing_seconds: float = Field(
        default=600, ge=0, le=_YEAR, description="How often the finished lines of a file that keeps growing are taken."
    )
    batch_files: int = Field(default=500, ge=1, description="The most files in one attempt.")
    max_tries: int = Field(default=5, ge=1, le=20, description="The most runs of an attempt that fails in passing.")
    retry_seconds: float = Field(
        default=30, ge=0, le=_YEAR, description="The wait before the second run. Each later wait is three times longer."
    )
