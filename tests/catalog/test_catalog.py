import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from vysol_assets.catalog.connection import FORMAT_VERSION, VERSION_TABLE, Catalog
from vysol_assets.catalog.schema import metadata
from vysol_assets.catalog.worlds import world_names
from vysol_assets.errors import VysolError


def test_the_migrations_lead_to_the_declared_tables_and_version(catalog):
    with catalog.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == str(FORMAT_VERSION)


def test_a_newer_format_is_refused_untouched(home):
    Catalog(home).close()
    with closing(sqlite3.connect(home.catalog, isolation_level=None)) as db:
        db.execute(f"UPDATE {VERSION_TABLE} SET version_num = '{FORMAT_VERSION + 1}'")
    before = home.catalog.read_bytes()
    with pytest.raises(VysolError, match="newer_format"):
        Catalog(home)
    assert home.catalog.read_bytes() == before


def test_reading_an_absent_catalog_creates_nothing(home):
    with Catalog(home, create=False) as catalog:
        assert world_names(catalog) == []
    assert not home.root.exists()


def test_a_damaged_catalog_gives_a_remedy(home):
    home.root.mkdir()
    home.catalog.write_text("not a database " * 100)
    with pytest.raises(VysolError, match="catalog_unreachable"):
        Catalog(home)
