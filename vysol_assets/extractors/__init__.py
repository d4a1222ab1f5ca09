"""Text to entities and facts."""
