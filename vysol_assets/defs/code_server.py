"""Dagster's code server, forking each run from a process that has the imports done: they cost more than most runs."""

import multiprocessing
import sys
from typing import Any

_PRELOADED = [
    "vysol_assets.definitions",
    "vysol_assets.graph.falkor",
    "vysol_assets.extractors.graphiti",
    "dagster._grpc.impl",
    "dagster._core.storage.event_log",
    "dagster._core.storage.runs",
    "dagster._core.storage.schedules",
    "pandas",
]


def serve() -> None:
    """Takes the arguments of the `dagster` command."""
    from dagster._cli import main
    from dagster._grpc.server import DagsterApiServer

    set_up = DagsterApiServer.__init__

    def set_up_to_fork(server: DagsterApiServer, *arguments: Any, **keywords: Any) -> None:
        set_up(server, *arguments, **keywords)
        # Dagster offers this for steps, but not for runs. Should the attribute go, runs merely start slowly again.
        vars(server)["_mp_ctx"] = multiprocessing.get_context("forkserver")

    if sys.platform == "linux":  # macOS's system libraries are not safe to fork
        multiprocessing.set_forkserver_preload(_PRELOADED)
        DagsterApiServer.__init__ = set_up_to_fork  # type: ignore[method-assign,assignment]
    main()  # type: ignore[no-untyped-call]
