"""Text to spans. Every function here is lossless and deterministic."""

from vysol_assets.splitting.chunks import SPLITTER_VERSION, Split, split_source, stored_spans
from vysol_assets.splitting.counters import load_counter
from vysol_assets.splitting.prose import cut_points, divide

__all__ = ["SPLITTER_VERSION", "Split", "cut_points", "divide", "load_counter", "split_source", "stored_spans"]
