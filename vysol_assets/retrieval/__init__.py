"""Using a world: passages, search with citations, and views of the graph."""
