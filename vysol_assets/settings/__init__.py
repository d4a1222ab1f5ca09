"""Validated settings, and where VySol keeps its files."""
