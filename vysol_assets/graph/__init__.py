"""Episodes: planning, the registry, extractors and the graph store."""
