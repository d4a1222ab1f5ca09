"""The catalog: its tables, migrations and locks, and every query of them."""
