"""Two replicas on one PostgreSQL, behind nginx with the configuration that Compose uses."""

import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import sqlalchemy as sa
import yaml

from claimtriage.service.learning import versions
from claimtriage.store import tables
from tests.console.conftest import signed_in
from tests.history import clinic
from tests.processes.machines import program
from tests.processes.traffic import Traffic
from tests.support.casework import next_id, set_policy
from tests.support.claims import honest, suspect
from tests.support.databases import count, rows
from tests.support.servers import (
    HOST,
    Client,
    Process,
    Site,
    at_once,
    bearer,
    body,
    free_port,
    fresh_site,
    listens,
    once,
    problem,
    wait_until,
)
from tests.webhooks.receiver import Receiver, backlog

ROOT = Path(__file__).parents[2]
IN_ORDER = sa.select(tables.claims.revisions.c.claim_id).order_by("sequence")
FRAME = """
daemon off; pid nginx.pid; events {{}}
http {{
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
    {}
}}
"""


@contextmanager
def nginx(*ports):
    """The port of an nginx in front of these. Only the configuration's addresses are changed."""
    text, port = (ROOT / "deploy" / "nginx.conf").read_text(), free_port()
    for name, ours in zip(("service:8000", "replica:8000", "8080"), (*ports, port), strict=True):
        assert text.count(f" {name}") == 1
        text = text.replace(f" {name}", f" {HOST}:{ours}")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)  # started by root, its workers are another user
        Path(folder, "nginx.conf").write_text(FRAME.format(text))
        with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                wait_until(lambda: process.poll() is not None or listens(port))
                assert process.poll() is None
                yield port
            finally:
                process.terminate()


class Pair(NamedTuple):
    site: Site
    api: Client  # through nginx
    replicas: list[Process]
    direct: list[Client]


@contextmanager
def two_replicas(folder, trained, prelude=""):
    """Each has an empty disk of its own."""
    program("nginx")
    with fresh_site("postgresql", folder) as site, ExitStack() as stack:
        site.install(trained)
        key, replicas = site.key(), []
        for name in ("one", "other"):
            (folder / name).mkdir()
            replicas.append(Process(Site(site.settings.database_url, folder / name), prelude=prelude))
            stack.callback(replicas[-1].kill_all)
        direct = [stack.enter_context(Client(stack.enter_context(replica).port, key)) for replica in replicas]
        port = stack.enter_context(nginx(*(replica.port for replica in replicas)))
        yield Pair(site, stack.enter_context(Client(port, key)), replicas, direct)


@pytest.fixture(scope="module")
def shared_pair(trained, tmp_path_factory):
    with two_replicas(tmp_path_factory.mktemp("pair"), trained) as pair:
        yield pair


@contextmanager
def through_both(pair, route):
    """Fails unless each replica has answered this route within the block."""

    def answered():
        return np.array([api.metric("request_seconds_count", route=route) for api in pair.direct])

    before = answered()
    yield pair.api
    wait_until(lambda: (answered() > before).all())


def test_retries_get_one_answer_from_either(shared_pair):
    claim = honest()
    with through_both(shared_pair, "/score") as api:
        first, *others = at_once(lambda _: api.score(claim, headers=once("first")), range(20))
        assert others == [first] * 19 and api.score(claim) == first
        assert api.score(claim | {"amount": 1600})["revision"] == 2
        assert [api.score(claim, headers=once("first")) for _ in range(2)] == [first] * 2
    assert len({verdict["id"] for verdict in at_once(lambda _: api.verdict(claim["claim_id"], "fraud"), range(8))}) == 1


def test_the_largest_batch_passes(shared_pair):
    assert len(shared_pair.api.batch([honest(amount=1, remark="x" * 8000) for _ in range(1000)])) == 1000


def test_cases_and_webhooks_are_each_given_out_once(shared_pair):
    site, api, claims = shared_pair.site, shared_pair.api, [suspect() for _ in range(20)]
    while case := next_id(api):
        api.verdict(case, "legitimate")
    with Receiver() as receiver:
        receiver.join(site)
        with through_both(shared_pair, "/score"):
            at_once(api.score, claims)
        wait_until(lambda: backlog(site) == (0, 0))
        ids = sorted(claim["claim_id"] for claim in claims)
        assert sorted(event["data"]["claim_id"] for event in receiver.events) == ids
        assert api.delete(f"/webhooks/{receiver.id}").is_success
    keys = [site.key("investigator", f"investigator {number}") for number in range(22)]
    with through_both(shared_pair, "/cases/next"):
        given = at_once(lambda key: next_id(api, bearer(key)), keys)
    assert sorted(filter(None, given)) == ids


def test_a_console_session_holds_on_both_and_ends_on_both(shared_pair):
    with signed_in(shared_pair.api) as visitor:
        session = {"Cookie": f"claimtriage_session={visitor.cookies['claimtriage_session']}"}
        assert [api.get("/console", headers=session).status_code for api in shared_pair.direct] == [200, 200]
        assert visitor.submit("/console/sign-out").status_code == 303
        assert [api.get("/console", headers=session).status_code for api in shared_pair.direct] == [303, 303]


def test_a_promotion_and_a_rollback_through_one_reach_both(shared_pair, trained):
    site, api = shared_pair.site, shared_pair.api
    version = str(site.install(trained))
    body(api.post(f"/models/{version}/promote"))
    assert [one.score(honest())["model_version"] for one in shared_pair.direct] == [version] * 2
    versions.roll_back(site, "test")
    assert [one.score(honest())["model_version"] for one in shared_pair.direct] == ["1"] * 2


def test_history_and_capacity_are_those_of_one_server(tmp_path):
    (tmp_path / "training").mkdir()
    trained = clinic.train(tmp_path / "training", clinic.table(300), clinic.spec())
    party = clinic.party()
    claims = [clinic.claim(amount=100.0 + 40 * at, treated=clinic.day(150 + at), **party) for at in range(20)]
    with two_replicas(tmp_path / "pair", trained) as pair, fresh_site("sqlite", tmp_path / "alone") as alone:
        with through_both(pair, "/score") as api:
            replies = at_once(api.score, claims)
        alone.install(trained)
        order = [claim_id for (claim_id,) in rows(pair.site.database, IN_ORDER)]
        by_id = {claim["claim_id"]: (claim, reply) for claim, reply in zip(claims, replies, strict=True)}
        expected = clinic.stored_inputs(alone, [clinic.send(alone, by_id[claim_id][0])[0] for claim_id in order])
        np.testing.assert_allclose(clinic.stored_inputs(pair.site, [by_id[one][1] for one in order]), expected)

        set_policy(pair.site, investigation=1e-6, capacity=count(pair.site.database, tables.casework.cases) + 5)
        strangers = [clinic.claim(amount=1e6, patient_name=f"Name {at}", **clinic.party()) for at in range(20)]
        with through_both(pair, "/score"):
            bases = Counter(reply["basis"] for reply in at_once(api.score, strangers))
        assert 1 <= bases["cost"] <= 5 and bases["cost"] + bases["capacity"] == 20, bases


DIE_AFTER_THE_COMMIT = """
import os, signal
from claimtriage.api import batcher
score = batcher.score_and_record

def score_and_die(deployment, submissions, **options):
    scored = score(deployment, submissions, **options)
    if any(one["claim_id"] == "fatal" for one in scored.decided):
        os.kill(os.getpid(), signal.SIGKILL)
    return scored

batcher.score_and_record = score_and_die
"""


def test_killing_a_replica_loses_nothing_and_callers_do_not_notice(trained, tmp_path):
    with two_replicas(tmp_path, trained, DIE_AFTER_THE_COMMIT) as (site, api, replicas, _):
        with Traffic(site, api.port, site.key(name="sender")) as traffic:
            traffic.flows()
            traffic.replies.append(reply := api.score(suspect(claim_id="fatal")))
            traffic.verdicts.append(api.verdict(reply["claim_id"], "fraud"))
            wait_until(lambda: sum(replica.poll() is None for replica in replicas) == 1)
            traffic.flows()
        assert traffic.retries == 0
        # nginx gave keys to the two requests without, which is what protects a claim that has no id.
        assert count(site.database, tables.claims.idempotency_keys) == 2 * len(traffic.replies)
        for replica in replicas:
            replica.kill_all()
        assert problem(api.post("/score", json=honest()), 503) == "no replica answers"


def test_compose_names_the_addresses_that_nginx_uses():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert services["proxy"]["depends_on"].keys() == {"service", "replica"} <= services.keys()
    assert services["proxy"]["ports"][0].endswith(":8080") and services["service"]["ports"][0].endswith(":8000")
    assert services["proxy"]["volumes"][0].startswith("./deploy/nginx.conf:")
    assert services["replica"]["environment"] == services["service"]["environment"]
