"""vysol.toml: the one truth for the command line, the sensor and the UI."""

import tomllib
from pathlib import Path

from pydantic import Field

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.settings.base import Settings
from vysol_assets.settings.llm import LlmSettings
from vysol_assets.settings.world import WorldConfig, check_world_name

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


class Config(Settings):
    worlds: dict[str, WorldConfig] = {}  # noqa: RUF012 - pydantic copies defaults
    sensor: SensorSettings = SensorSettings()
    llm: LlmSettings = LlmSettings()

    def world(self, name: str) -> WorldConfig:
        return self.worlds.get(name, WorldConfig())


def read_config(path: Path) -> Config:
    """The file's settings, or the defaults where there is no file."""
    try:
        config = Config(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
        for name in config.worlds:
            check_world_name(name)
    except FileNotFoundError:
        return Config()
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise VysolError(BAD_SETTING, f"{path}: {error}") from None
    except VysolError as error:
        raise VysolError(error.problem, f"{path}: {error.detail}") from None
    return config
