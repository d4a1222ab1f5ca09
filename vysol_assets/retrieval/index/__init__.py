"""A world's passage index: immutable pages of passages and vectors, a keyword index, and a manifest that lists them."""

from vysol_assets.retrieval.index.updating import index_attempt, update_index
from vysol_assets.retrieval.index.upkeep import index_faults, purge_index, rebuild_index

__all__ = ["index_attempt", "index_faults", "purge_index", "rebuild_index", "update_index"]
