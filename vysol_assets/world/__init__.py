"""The catalog, the commit, and reading what is committed."""
