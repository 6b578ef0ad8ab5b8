"""Empty databases of both kinds."""

import os
import secrets
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

POSTGRES_URL = "CLAIMTRIAGE_TEST_POSTGRES_URL"
SEARCH_INDEX = "case_words", "party_claims", "casework_counters"


def lacking(cause):
    """CI has everything, so that no test is skipped there unnoticed."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(cause)


def postgres_server():
    if not (url := os.environ.get(POSTGRES_URL)):
        lacking(f"set {POSTGRES_URL} to a PostgreSQL role that may create databases")
    return sa.make_url(url)


def administer(sql):
    address = postgres_server().set(drivername="postgresql+psycopg")
    with sa.create_engine(address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(sql)


@contextmanager
def fresh_database(kind, folder):
    """The URL of an empty database."""
    if kind == "sqlite":
        yield f"sqlite:///{folder / 'claimtriage.db'}"
        return
    name = f"claimtriage_test_{secrets.token_hex(6)}"
    administer(f"CREATE DATABASE {name}")
    try:
        yield postgres_server().set(database=name).render_as_string(hide_password=False)
    finally:
        try:
            administer(f"DROP DATABASE {name} WITH (FORCE)")
        except sa.exc.ProgrammingError:  # only a superuser may force autovacuum out; without FORCE it gives way
            administer(f"DROP DATABASE {name}")


def rows(database, query):
    with database.read() as connection:
        return connection.execute(query).all()


def count(database, table):
    return rows(database, sa.select(sa.func.count()).select_from(table))[0][0]


def format_of(site):
    """Without upgrading it: the format that the database names, and whether the first upgrade's column is there."""
    with site.database.engine.connect() as connection:
        columns = [column["name"] for column in sa.inspect(connection).get_columns("decisions")]
        return connection.scalar(sa.text("SELECT version_num FROM alembic_version")), "stake" in columns


def everything(database):
    """All that is stored, as text, but for the search index, which a worker fills in its own time."""
    found = sa.MetaData()
    with database.read() as connection:
        found.reflect(connection)
    kept = [table for table in found.sorted_tables if table.name not in SEARCH_INDEX]
    return repr([rows(database, sa.select(*(c for c in table.c if c.name != "searchable"))) for table in kept])


@contextmanager
def failing_commits(database, table):
    """Rows can be added to the table, but they break a constraint that only the commit checks."""
    spring = "INSERT INTO trap VALUES (-1)"
    when = f"CREATE TRIGGER spring AFTER INSERT ON {table.name} FOR EACH ROW"
    if database.kind == "sqlite":
        arm, disarm = [f"{when} BEGIN {spring}; END"], "DROP TRIGGER spring"
    else:
        function = f"CREATE FUNCTION spring() RETURNS trigger AS 'BEGIN {spring}; RETURN NULL; END' LANGUAGE plpgsql"
        arm, disarm = [function, f"{when} EXECUTE FUNCTION spring()"], "DROP FUNCTION spring CASCADE"
    _execute(database, "CREATE TABLE trap (v INTEGER REFERENCES model_versions DEFERRABLE INITIALLY DEFERRED)", *arm)
    yield
    _execute(database, disarm, "DROP TABLE trap")


def _execute(database, *statements):
    with database.write() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
