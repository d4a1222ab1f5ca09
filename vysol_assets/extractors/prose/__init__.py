"""Finding the names in prose, with a local model."""
