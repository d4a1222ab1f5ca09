"""The extractor `llm`: Graphiti's own `add_episode`, with its requests fitted and its writes left to VySol."""

import vysol_assets.extractors.graphiti  # noqa: F401 - it has to come before any other import of Graphiti
