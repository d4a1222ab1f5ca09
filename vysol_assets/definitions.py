"""VySol's Dagster definitions, on the home that VYSOL_HOME names."""

from dagster import Definitions

from vysol_assets.defs.executor import chosen_executor
from vysol_assets.defs.factory import build_definitions
from vysol_assets.defs.resources import GraphStore, ModelServer, VysolHome

__all__ = ["GraphStore", "ModelServer", "VysolHome", "build_definitions", "defs", "mergeable_defs"]


def mergeable_defs() -> Definitions:
    """With no executor, which is for the project that merges them to choose."""
    return build_definitions(VysolHome(), running=True)


defs = Definitions.merge(mergeable_defs(), Definitions(executor=chosen_executor()))
