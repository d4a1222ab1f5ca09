"""Running a model, with no idea what for."""
