"""VySol: books, specifications and chat sessions into a Graphiti knowledge graph."""
