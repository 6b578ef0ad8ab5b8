"""Migrations, the write lock and durability."""

import sqlite3
import stat
import threading
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from claimtriage.decision.policy import Policy
from claimtriage.errors import InputError, UnavailableError
from claimtriage.service.learning import jobs
from claimtriage.service.learning.shadowing import score_shadow
from claimtriage.service.learning.shadows import start_shadow
from claimtriage.store import database, keys, tables, versions, webhooks
from claimtriage.store import jobs as stored_jobs
from claimtriage.store.database import FORMAT, Database
from claimtriage.store.sqlite import Sqlite
from tests.accountability.office import erase
from tests.history.clinic import send
from tests.support.claims import honest
from tests.support.databases import administer, count, rows
from tests.support.servers import at_once

NOW = datetime(2024, 3, 4, 10, 0, 0, 123456, UTC)
sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


def another(site):
    """The same database, as another worker opens it."""
    return closing(Database(site.settings.database_url))


def test_the_migrations_give_the_declared_tables(empty_site):
    with empty_site.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == FORMAT


def test_the_format_is_the_newest_migration():
    config = Config()
    config.set_main_option("script_location", "claimtriage.migrations:.")
    assert ScriptDirectory.from_config(config).get_heads() == [FORMAT]


def test_a_database_of_a_later_release_is_refused(empty_site):
    with empty_site.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with another(empty_site) as later, pytest.raises(UnavailableError, match="later release"):
        count(later, tables.models.policies)


def test_workers_that_open_a_new_database_at_once_take_turns(empty_site):
    def read_then_write(_):
        with another(empty_site) as own:
            for _ in range(5):
                with own.write() as connection:
                    versions.add_policy(connection, Policy(1, 1), "test", NOW)

    at_once(read_then_write, range(8))
    assert sorted(rows(empty_site.database, sa.select(tables.models.policies.c.version))) == [
        (n,) for n in range(1, 41)
    ]


@sqlite_only
def test_the_first_opening_waits_for_another_that_holds_the_file(empty_site):
    # SQLite does not wait by itself when it changes the journal mode.
    with closing(sqlite3.connect(empty_site.folder / "claimtriage.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (release := threading.Timer(0.3, other.rollback)).start()
        try:
            assert count(empty_site.database, tables.models.policies) == 0
        finally:
            release.join()


def test_a_writer_gives_up_on_a_held_lock_while_readers_go_on(empty_site, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    with another(empty_site) as other, empty_site.database.write() as connection:
        versions.add_policy(connection, Policy(1, 1), "test", NOW)
        assert count(other, tables.models.policies) == 0
        with pytest.raises(UnavailableError), other.write():
            pass


@pytest.mark.parametrize("database_kind", ["postgresql"], indirect=True)
def test_a_lone_statement_does_not_wait_for_the_write_lock_on_postgresql(empty_site):
    with empty_site.database.write(), empty_site.database.write_aside() as connection:
        keys.add(connection, "name", "digest", "admin", NOW)
    assert count(empty_site.database, tables.access.api_keys) == 1


@sqlite_only
def test_every_commit_and_checkpoint_on_sqlite_has_the_turn(site, trained, monkeypatch):
    """Before SQLite 3.51.3, a checkpoint that races another connection's commit can lose it."""
    start_shadow(site, site.install(trained), "test")
    send(site, honest(claim_id="gone"))
    with site.database.write() as connection:
        job = stored_jobs.add(connection, "test", False, NOW)
    has_turn, configure = [], Sqlite._configure

    def note(sql):
        if sql.startswith(("COMMIT", "UPDATE", "INSERT", "DELETE", "VACUUM", "PRAGMA wal_checkpoint")):
            has_turn.append((sql, site.database._threads._lock.locked()))

    def traced(self, connection, record):
        configure(self, connection, record)
        connection.set_trace_callback(note)

    monkeypatch.setattr(Sqlite, "_configure", traced)
    site.database.close()
    site.database = Database(site.settings.database_url)
    with closing(site.database):
        score_shadow(site)
        jobs._note(site.database, job)
        erase(site, claim_id="gone")
    assert len(has_turn) > 10 and [sql for sql, had in has_turn if not had] == []


def test_an_error_undoes_the_transaction_and_frees_the_lock(empty_site):
    with pytest.raises(KeyError), empty_site.database.write() as connection:
        versions.add_policy(connection, Policy(1, 1), "test", NOW)
        raise KeyError
    with another(empty_site) as other, other.write() as connection:
        assert versions.pulse(connection).policy_version is None


def test_times_come_back_in_utc(empty_site):
    with empty_site.database.write() as connection:
        keys.add(connection, "name", "digest", "admin", NOW)
        if empty_site.database.kind == "postgresql":
            connection.exec_driver_sql("SET LOCAL TIME ZONE INTERVAL '+09:00' HOUR TO MINUTE")
        assert keys.every(connection)[0].created_at.isoformat() == NOW.isoformat()


@pytest.mark.parametrize("database_kind", ["postgresql"], indirect=True)
def test_a_servers_own_styles_change_no_date_or_number(empty_site):
    name = sa.make_url(empty_site.settings.database_url).database
    for style in ("DateStyle = German", "extra_float_digits = 0"):
        administer(f"ALTER DATABASE {name} SET {style}")
    with empty_site.database.write() as connection:
        endpoint = webhooks.add(connection, "url", "secret", [], "test", NOW)
        leased = webhooks.change(connection, endpoint.id, leased_until=0.1 + 0.2)
    assert (leased.created_at, leased.leased_until) == (NOW, 0.1 + 0.2)


def test_no_query_asks_for_returning():
    """SQLite learned it in 3.35, and Red Hat's 9 has 3.34."""
    assert [
        path.name for path in Path(database.__file__).parent.glob("*.py") if ".returning(" in path.read_text()
    ] == []


@sqlite_only
def test_sqlite_syncs_fully_to_private_files(empty_site):
    for pragma, expected in [("journal_mode", "wal"), ("synchronous", 2), ("foreign_keys", 1)]:
        assert rows(empty_site.database, sa.text(f"PRAGMA {pragma}")) == [(expected,)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in empty_site.folder.glob("claimtriage.db*")} == {0o600}


def test_a_url_may_name_any_driver(empty_site):
    url = empty_site.settings.database_url.replace("://", "+another://")
    with closing(Database(url)) as opened:
        assert count(opened, tables.models.policies) == 0


@pytest.mark.parametrize("url", ["claims.db", "mysql://me:secret@/claims", "sqlite://", "sqlite:///:memory:"])
def test_other_urls_are_refused_without_being_shown(url):
    with pytest.raises(InputError, match="CLAIMTRIAGE_DATABASE_URL must be") as refusal:
        Database(url)
    assert "secret" not in str(refusal.value)
