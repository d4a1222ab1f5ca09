"""What a command has done to a world outside any run, for Dagster to be told."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Change:
    world: str
    deed: Literal["retry", "forget", "repair"]
    attempts: Collection[str]  # those whose sources it concerned
    counts: Mapping[str, int] = field(default_factory=dict)  # if all are 0, it changed nothing
    is_loaded: bool = True  # whether the world has a graph, an index and summaries
