"""How long a load with the local models will take, said before it starts."""

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import pending_characters
from vysol_assets.catalog.worlds import read_world
from vysol_assets.models.onnx.runtime import usable_cores

_CHARACTERS_A_SECOND = {False: 15_000, True: 90_000}  # on one core, by `fast`: see benchmarks/ingest.py
_SPREAD = {False: 0.85, True: 0.3}  # the share of the work that more cores shorten
_WORTH_TELLING, _WORTH_FAST = 60, 600  # seconds


def forecast(catalog: Catalog, world: str) -> str:
    """Call it once the episodes are planned. Empty for a short load, and for one whose pace is a server's."""
    choice = read_world(catalog, world).graph
    if choice.extractor != "local":
        return ""
    characters = pending_characters(catalog, world)
    if (seconds := _seconds(characters, fast=bool(choice.fast))) < _WORTH_TELLING:
        return ""
    told = f"Committed, so keyword search can be used. The rest will take about {_spoken(seconds)}."
    if seconds > _WORTH_FAST and not choice.fast:
        sooner = _spoken(_seconds(characters, fast=True))
        told += f" For about {sooner}, press Ctrl-C and run again with --fast --rebuild."
    return told


def _seconds(characters: int, *, fast: bool) -> float:
    return characters / _CHARACTERS_A_SECOND[fast] * (1 - _SPREAD[fast] + _SPREAD[fast] / usable_cores())


def _spoken(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes} minute{'s' * (minutes > 1)}"
