"""How much each extractor finds."""

EXTRACTOR_VERSIONS = {"none": 1, "local": 2, "llm": 1}
"""Raise one when it finds more, so that `status` says so. What is loaded stays until `--force` or `--rebuild`."""
