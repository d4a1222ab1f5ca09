"""The extractor `llm`: the steps and prompts of Graphiti's `add_episode`, with each request fitted to the window."""

import vysol_assets.extractors.graphiti  # noqa: F401 - it has to come before any other import of Graphiti
