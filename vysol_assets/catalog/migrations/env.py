"""Runs migrations inside the transaction that the catalog has opened."""

from alembic import context

from vysol_assets.catalog.connection import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
