"""vysol.toml: the one truth for the command line, the sensor and the UI."""

import json
import os
import tempfile
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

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


class HistorySettings(Settings):
    """What the home's own Dagster instance keeps."""

    keep_runs: int = Field(default=100, ge=1, description="How many of the latest runs stay in Dagster's history.")


class Config(Settings):
    worlds: dict[str, WorldConfig] = {}  # noqa: RUF012 - pydantic copies defaults
    sensor: SensorSettings = SensorSettings()
    history: HistorySettings = HistorySettings()
    llm: LlmSettings = LlmSettings()

    def world(self, name: str) -> WorldConfig:
        return self.worlds.get(name, WorldConfig())


def checked_config(tables: Mapping[str, Any]) -> Config:
    config = Config(**tables)
    for name in config.worlds:
        check_world_name(name)
    return config


def read_config(path: Path, recorded: Path) -> Config:
    """The file's settings under those that a component has recorded, or the defaults where there are none."""
    return Config(**_overlaid(_read(path, tomllib.loads), _read(recorded, json.loads)))


def record_worlds(path: Path, worlds: Mapping[str, Any]) -> None:
    """Keeps a component's worlds where `read_config` finds them, in place of those that it had before."""
    text = checked_config({"worlds": dict(worlds)}).model_dump_json(exclude_unset=True, indent=2)
    if not path.exists() or path.read_bytes() != text.encode():
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as draft:
            draft.write(text.encode())
            draft.flush()
            os.fsync(draft.fileno())
        os.chmod(draft.name, 0o644)  # the home's own mode decides who reads it
        os.replace(draft.name, path)


def _read(path: Path, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    try:
        tables = parse(path.read_text(encoding="utf-8-sig"))
        checked_config(tables)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise VysolError(BAD_SETTING, f"{path}: {error}") from None
    except VysolError as error:
        raise VysolError(error.problem, f"{path}: {error.detail}") from None
    return tables


def _overlaid(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {name: _overlaid(under.get(name), value) for name, value in over.items()}
