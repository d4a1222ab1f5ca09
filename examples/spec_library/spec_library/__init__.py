"""Downloads specifications into a VySol world, and reports on that world when it changes."""
