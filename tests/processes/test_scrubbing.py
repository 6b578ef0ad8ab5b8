"""What an erasure leaves in PostgreSQL's own files, on a cluster whose roles and disk the test may see."""

import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from claimtriage.errors import UnavailableError
from claimtriage.service.accountability.erasing import list_erasures
from claimtriage.store import scrubbing
from tests.accountability.office import erase
from tests.history.clinic import send
from tests.processes.machines import Cluster
from tests.support.claims import honest, suspect
from tests.support.servers import Site

MARK = "qzx7-erased"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        for role in ("keeper", "guest"):
            started.administer(f"CREATE ROLE {role} LOGIN PASSWORD 'test'")
        yield started


def opened_by(role, url, folder):
    return Site(sa.make_url(url).set(username=role, password="test").render_as_string(hide_password=False), folder)


@pytest.fixture
def site(cluster, trained, tmp_path):
    """Its role owns the database, and is no superuser."""
    cluster.administer("CREATE DATABASE kept OWNER keeper")
    site = opened_by("keeper", cluster.url.removesuffix("postgres") + "kept", tmp_path)
    with closing(site.database):
        site.install(trained)
        send(site, suspect(claim_id=MARK), suspect(), honest())
        yield site
    cluster.administer("DROP DATABASE kept WITH (FORCE)")


def execute(site, sql):
    with site.database.write() as connection:
        connection.exec_driver_sql(sql)


def test_no_table_keeps_the_bytes_not_even_the_planners_samples(cluster, site):
    def files_with_mark():
        cluster.administer("CHECKPOINT")
        return [file for file in cluster.folder.glob("data/base/*/[0-9]*") if MARK.encode() in file.read_bytes()]

    execute(site, "ANALYZE claim_revisions, decisions, cases")
    assert files_with_mark()
    assert erase(site, claim_id=MARK, reason="asked")["compacted_at"]
    assert not files_with_mark()


def test_a_role_that_may_not_vacuum_does_not_finish_an_erasure(site):
    execute(site, "GRANT ALL ON ALL TABLES IN SCHEMA public TO guest")
    execute(site, "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO guest")
    guest = opened_by("guest", site.settings.database_url, site.folder)
    with closing(guest.database), pytest.raises(UnavailableError, match="as the role that owns"):
        erase(guest, claim_id=MARK, reason="asked")
    assert list_erasures(site.database)[0]["finished_at"] is None
    assert erase(site, claim_id=MARK)["finished_at"]


def test_a_limit_on_statements_does_not_end_a_long_vacuum(site):
    site.database.close()
    with site.database.read() as connection:  # the pool's only one
        connection.exec_driver_sql("SET statement_timeout = 500")
        connection.commit()
    with site.database.write() as holder:
        holder.exec_driver_sql("SAVEPOINT free; LOCK decisions")
        (release := threading.Timer(1.5, holder.exec_driver_sql, ["ROLLBACK TO free"])).start()
        try:
            scrubbing.scrub(site.database, compact=False)
        finally:
            release.join()
