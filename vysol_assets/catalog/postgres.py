"""Connecting to a catalog on a Postgres server."""

from typing import Any

import sqlalchemy as sa

from vysol_assets.errors import BAD_SETTING, VysolError

# Apart from Dagster's tables, which may share the database. Those would go into a schema that has the role's name.
SCHEMA = "vysol_catalog"

# A host that vanishes closes nothing. It gives up on the server after 20 s of silence, and the server on it after 30.
_CLIENT = {
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
    "application_name": "vysol",
}
_SESSION = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    "tcp_user_timeout": "30000",
    # A lock is rightly waited for, and held in silence, for as long as a model takes.
    "statement_timeout": "0",
    "lock_timeout": "0",
    "idle_session_timeout": "0",
    "default_transaction_isolation": "read committed",
    "search_path": SCHEMA,
}


def server_url(url: str, variable: str = "VYSOL_CATALOG_URL") -> sa.URL:
    """With the driver that Dagster needs, and with time-outs unless it sets its own."""
    try:
        parsed = sa.make_url(url)
        if parsed.get_backend_name() not in ("postgres", "postgresql"):
            raise ValueError
    except (sa.exc.ArgumentError, ValueError):
        raise VysolError(BAD_SETTING, f"{variable} must be a postgresql:// URL") from None
    return parsed.set(drivername="postgresql+psycopg2", query={**_CLIENT, **parsed.query})


def server_engine(url: str) -> sa.Engine:
    try:
        engine = sa.create_engine(
            server_url(url), hide_parameters=True, pool_pre_ping=True, max_overflow=-1, client_encoding="utf8"
        )
    except ImportError:
        raise VysolError(BAD_SETTING, "VYSOL_CATALOG_URL needs the `cluster` extra to be installed") from None
    sa.event.listen(engine, "connect", _set_up, insert=True)
    return engine


def create_schema(db: sa.Connection) -> None:
    """Only if it is missing: a role that was given the schema need not have the right to make one."""
    if not sa.inspect(db).has_schema(SCHEMA):
        db.execute(sa.schema.CreateSchema(SCHEMA))


def _set_up(connection: Any, _: object) -> None:
    # Joined with pg_settings, so that a server too old for one of them still gets the others.
    query = "SELECT set_config(name, value, false) FROM unnest(%s, %s) AS s(name, value) JOIN pg_settings USING (name)"
    with connection, connection.cursor() as cursor:
        cursor.execute(query, (list(_SESSION), list(_SESSION.values())))
