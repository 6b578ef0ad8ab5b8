"""A database and a model that the first release wrote open whole."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from claimtriage.store import tables
from tests.support.claims import assert_close, without
from tests.support.databases import rows
from tests.support.servers import bearer, body, once, problem, serving

DUMP, ANSWERS = (lzma.decompress((Path(__file__).parent / f"format_0001.{k}.xz").read_bytes()) for k in ("sql", "json"))
OLD = json.loads(ANSWERS)
KEYS = OLD["keys"]


def restore(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(DUMP.decode())


@pytest.fixture(scope="module")
def old_rows(tmp_path_factory):
    restore(path := tmp_path_factory.mktemp("old") / "old.db")
    found = sa.MetaData()
    with sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool).connect() as connection:
        found.reflect(connection)
        # Today's types, so that both sides of a comparison are read alike.
        kept = [tables.metadata.tables[old.name] for old in found.sorted_tables if old.name != "alembic_version"]
        columns = {table: [table.c[name] for name in found.tables[table.name].c.keys()] for table in kept}  # noqa: SIM118
        return {table: connection.execute(sa.select(*own)).mappings().all() for table, own in columns.items()}


@pytest.fixture
def old_site(empty_site, old_rows):
    """Not yet opened by this release, and with no models folder."""
    if empty_site.database.kind == "sqlite":
        restore(empty_site.folder / "claimtriage.db")
        return empty_site
    with empty_site.database.engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "claimtriage.migrations:.")
        command.upgrade(settings, "0001")
        for table, content in old_rows.items():
            as_it_was = sa.table(table.name, *(sa.column(name, table.c[name].type) for name in content[0]))
            connection.execute(as_it_was.insert(), content)
        for name in ("labels", "promotions"):
            connection.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}")
    return empty_site


def test_every_row_survives_and_stakes_are_filled_in(old_site, old_rows):
    assert len(old_rows) == 13
    for table, content in old_rows.items():
        now = rows(old_site.database, sa.select(*(table.c[name] for name in content[0])))
        for new, old in zip(
            sorted(now, key=repr), sorted((tuple(row.values()) for row in content), key=repr), strict=True
        ):
            assert tuple(new) == old, table.name

    stakes = dict(rows(old_site.database, sa.select(*tables.claims.decisions.c["decision_id", "stake"])))
    for one in OLD["decided"]:
        average, rate = {"1": (800, 1.0), "2": (700, 0.8)}[one["reply"]["policy_version"]]
        expected = max(one["claim"]["amount"] or average, 0) * rate
        assert stakes[one["reply"]["decision_id"]] == pytest.approx(expected, abs=1e-6)


def test_old_keys_replies_and_cases_stand(old_site):
    with serving(old_site, KEYS["admin"]) as api:
        for one in OLD["decided"]:
            reply = one["reply"]
            assert api.score(one["claim"], headers=once(one["key"]) if one["key"] else None) == reply
            found = api.read(f"/decisions/{reply['decision_id']}")
            assert found == found | reply | {"claim": one["claim"]}
        for at, old in enumerate(OLD["verdicts"]):
            again = api.verdict(old["claim_id"], old["verdict"], once(f"verdict-{at}"), note=old["note"])
            assert again == again | old and api.claim(old["claim_id"])["case"]["status"] == "closed"
        queue = body(api.get("/cases", headers=bearer(KEYS["investigator"])))["items"]
        assert [case["claim_id"] for case in queue] == OLD["queue"]
        problem(api.get("/cases", headers=bearer(KEYS["scorer"])), 403)
        problem(api.get("/cases", headers=bearer(KEYS["revoked"])), 401)
        api.verdict(OLD["queue"][0], "fraud")
        assert api.claim(OLD["queue"][0])["case"]["status"] == "closed"


def unworded(reply):
    """A release may put a reason in other words, but never change its field, value or contribution."""
    return json.loads(json.dumps(reply), object_hook=lambda part: without(part, "text"))


def test_the_old_model_gives_its_old_replies_on_the_old_history(old_site):
    with serving(old_site, KEYS["admin"]) as api:
        for one in OLD["afterwards"]:
            expected, reply = (
                without(one["reply"], "decision_id"),
                api.score(one["claim"], headers=bearer(KEYS["scorer"])),
            )
            assert_close(unworded({name: reply[name] for name in expected}), unworded(expected))
        assert api.get("/models/1/card").status_code == 200
        assert [(change["action"], change["version"]) for change in api.read("/models/history")] == [("promote", "1")]
