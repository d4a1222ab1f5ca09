"""Bytes to text and structure."""

from vysol_assets.parsing.dispatch import PARSER_VERSION, is_slow, is_supported, parse_file, size_limit

__all__ = ["PARSER_VERSION", "is_slow", "is_supported", "parse_file", "size_limit"]
