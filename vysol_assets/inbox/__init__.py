"""The inbox sensor's work. All its state is in the catalog, so a tick may die at any point."""
