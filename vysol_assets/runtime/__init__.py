"""Running Dagster for the user: its instance, a run in this process, and the UI."""
