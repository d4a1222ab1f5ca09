"""The graph store, as the rest of the package sees it: Cypher in, rows out, and errors that hold no text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Protocol

from vysol_assets.catalog.locks import confirm_locks
from vysol_assets.errors import Kind, Problem
from vysol_assets.extractors.extractor import GraphView

GRAPH_UNREACHABLE = Problem(
    "graph_unreachable",
    "The graph server cannot be reached, or has stopped.",
    "Run again; finished episodes are kept. With VYSOL_GRAPH_URL, check the server and its password.",
    Kind.TRANSIENT,
)
GRAPH_REFUSED = Problem(
    "graph_query_failed",
    "The graph server refused a query.",
    "Check the server's memory and disk, then run again; finished episodes are kept.",
)


class GraphStore(GraphView, Protocol):
    url: str  # may hold a password

    def write(self, group: str, statements: Sequence[str], parameters: Mapping[str, Any]) -> None:
        """Run the statements in order, durably, all or none. They return nothing and share the parameters."""

    def prepare(self, group: str) -> None:
        """Create the group and its indices, unless they are there."""

    def groups(self) -> list[str]:
        """Those that exist even when they are empty."""

    def drop_if_empty(self, group: str) -> None: ...

    def vector(self, expression: str) -> str:
        """Cypher that stores a list of numbers as an embedding."""

    def compact(self, *, thorough: bool) -> None:
        """Rewrite the server's files if they have grown or, if `thorough`, so that deleted text leaves them."""

    def close(self) -> None: ...


class Change:
    """Statements that reach the graph together or not at all."""

    def __init__(self) -> None:
        self._statements: list[str] = []
        self._parameters: dict[str, Any] = {}

    def for_each(self, rows: Sequence[Mapping[str, Any]], statement: str) -> None:
        """Run the statement once for each `row`."""
        if rows:
            name = f"rows{len(self._statements)}"
            self._statements.append(f"UNWIND ${name} AS row {statement}")
            self._parameters[name] = list(rows)

    def apply(self, store: GraphStore, group: str) -> None:
        if self._statements:
            confirm_locks()
            store.write(group, self._statements, self._parameters)


def properties_from(names: Iterable[str], **expressions: str) -> str:
    """Cypher for a map of the row's values. What is created whole is indexed once, and not again at each `SET`."""
    return (
        "{" + ", ".join(f"{k}: {v}" for k, v in ({name: f"row.{name}" for name in names} | expressions).items()) + "}"
    )


def stamp(time: datetime | None) -> str | None:
    return time.astimezone(UTC).isoformat() if time else None


def attribute_changes(held: Sequence[str] | None, wanted: str | None) -> dict[str, Any]:
    """The properties to set so that the `wanted` JSON replaces the attributes whose names are `held`."""
    values = json.loads(wanted or "{}")
    return dict.fromkeys(held or ()) | values | {"vysol_attributes": list(values) or None} if held or values else {}
