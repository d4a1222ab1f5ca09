"""Graphiti's store: its drivers, and the writing and withdrawing of episodes."""
