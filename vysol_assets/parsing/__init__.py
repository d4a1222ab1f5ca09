"""Bytes to text and structure."""

from vysol_assets.parsing.dispatch import PARSER_VERSION, improved_in, is_slow, is_supported, parse_file, size_limit
from vysol_assets.parsing.neighbours import survey
from vysol_assets.parsing.sidecar import is_sidecar, sidecar_paths

__all__ = [
    "PARSER_VERSION",
    "improved_in",
    "is_sidecar",
    "is_slow",
    "is_supported",
    "parse_file",
    "sidecar_paths",
    "size_limit",
    "survey",
]
