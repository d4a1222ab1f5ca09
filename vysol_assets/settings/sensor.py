"""The `[sensor]` table of vysol.toml."""

from vysol_assets.settings.base import Settings


class SensorSettings(Settings):
    """How the inbox is watched."""
