"""A world's immutable files, and their readers."""
