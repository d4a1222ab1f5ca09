"""The Python API. Its public names are those that `vysol_assets` itself exports."""
