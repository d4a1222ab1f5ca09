"""VySol: books, specifications and chat sessions into a Graphiti knowledge graph."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vysol_assets.api import (
        Text,
        ask,
        chunks,
        connect,
        diff,
        entities,
        episodes,
        facts,
        graphiti,
        ingest,
        mentions,
        search,
        sources,
    )
    from vysol_assets.defs.component import VysolComponent
    from vysol_assets.errors import VysolError

__all__ = [
    "Text",
    "VysolComponent",
    "VysolError",
    "ask",
    "chunks",
    "connect",
    "diff",
    "entities",
    "episodes",
    "facts",
    "graphiti",
    "ingest",
    "mentions",
    "search",
    "sources",
]

_MODULES = dict.fromkeys(__all__, "api") | {"VysolComponent": "defs.component", "VysolError": "errors"}


def __getattr__(name: str) -> object:
    """Every command imports this package, so Dagster, DuckDB and pandas load only when a name is used."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
