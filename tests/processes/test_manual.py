"""The operations manual's steps, with the commands taken from it."""

import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from claimtriage.store import tables
from claimtriage.store.database import FORMAT
from tests.processes.machines import program
from tests.processes.traffic import Traffic
from tests.support.claims import suspect
from tests.support.databases import count, format_of, fresh_database
from tests.support.servers import Process, Site, serving
from tests.upgrade.test_format_0001 import KEYS, OLD

MANUAL = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
NAMES, TOOLS = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}, {"sqlite": "sqlite3", "postgresql": "pg_dump"}


def follow(site, heading):
    """Runs the first block of commands under a heading."""
    commands = re.search(rf"^#+ {heading}\n.*?```sh\n(.*?)```", MANUAL, re.MULTILINE | re.DOTALL)[1]
    folders = Path(sys.executable).parent, Path(program(TOOLS[site.database.kind])).parent, os.environ["PATH"]
    environment = os.environ | site.environment | {"PATH": os.pathsep.join(map(str, folders))}
    subprocess.run(["sh", "-ec", commands], cwd=site.folder, env=environment, check=True)


def back_up(site):
    follow(site, f"Back up {NAMES[site.database.kind]}")


@contextmanager
def restored(site):
    site.database.close()
    kind = site.database.kind
    with fresh_database(kind, site.folder) as url, closing((copy := Site(url, site.folder)).database):
        follow(copy, f"Restore {NAMES[kind]}")
        yield copy


def test_a_backup_under_load_is_restored(site):
    key = site.key()
    with Process(site) as server, Traffic(site, server.port, key) as traffic:
        traffic.flows()
        replies, verdicts = list(traffic.replies), list(traffic.verdicts)
        back_up(site)
        traffic.flows(20)
    (site.models_dir / "1").rename(site.folder / "lost")
    assert [path.stat().st_mode & 0o777 for path in site.folder.glob("backup.*")] == [0o600]

    with restored(site) as copy, serving(copy, key) as api:
        kept = count(copy.database, tables.claims.decisions)
        assert len(replies) <= kept < len(traffic.replies)
        assert api.batch([suspect(claim_id=reply["claim_id"]) for reply in replies]) == replies
        for verdict in verdicts:
            assert api.claim(verdict["claim_id"])["verdicts"] == [verdict]
        api.verdict(api.score(suspect())["claim_id"], "fraud")
        assert count(copy.database, tables.claims.decisions) == kept + 1


def test_an_upgrade_from_the_first_format_and_the_way_back(old_site):
    back_up(old_site)
    follow(old_site, "Upgrade")
    assert format_of(old_site) == (FORMAT, True)
    with serving(old_site, KEYS["admin"]) as api:
        assert api.score(OLD["decided"][-1]["claim"]) == OLD["decided"][-1]["reply"]
    with restored(old_site) as copy:
        assert format_of(copy) == ("0001", False)
