"""vysol.toml: the one truth for the command line, the sensor and the UI."""

import tomllib
from pathlib import Path

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.settings.base import Settings
from vysol_assets.settings.llm import LlmSettings
from vysol_assets.settings.sensor import SensorSettings
from vysol_assets.settings.world import WorldConfig, check_world_name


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
