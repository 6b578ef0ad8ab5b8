"""Schemathesis: whatever it makes of the OpenAPI document gets a reply that the document describes, and no 5xx."""

import os
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks

from claimtriage.store import jobs
from tests.support.casework import act
from tests.support.claims import honest, suspect
from tests.support.servers import Client, Process, body
from tests.webhooks.receiver import Receiver

EXAMPLES = int(os.environ.get("CLAIMTRIAGE_TEST_EXAMPLES", 4))  # of each route, valid and invalid; more is a new seed
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# The service would connect to generated URLs, or start processes.
NEVER_GENERATED = {"add_webhook", "test_webhook", "redeliver", "start_retraining"}
# What changes the state that other routes need comes after them.
LAST = ["post_feedback", "post_erasure", "put_policy", "patch_policy", "remove_webhook"]


@pytest.fixture
def api(site):
    """In a process of its own: on Python 3.11, Hypothesis and a server's threads cannot parse source at once."""
    with Process(site) as server, Client(server.port, site.key()) as client:
        yield client


@pytest.fixture
def operations(api):
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})  # keep our key
    document = schemathesis.openapi.from_dict(api.read("/openapi.json"), config=config)
    found = [one.ok() for one in document.get_all_operations()]
    return {operation.definition.raw["operationId"]: operation for operation in found}


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture
def stored(api, site, trained, receiver):
    """Names of what is stored, under the parameters and keys that take them."""
    site.install(trained)
    site.install(trained)
    rule = {"name": "Watched", "when": "make in watched"}
    body(api.patch("/policy", json={"rules": [rule], "lists": {"watched": ["Honda"]}}))
    replies = api.batch([suspect(), suspect(age=None, extra={"a": [1]}), honest(make="Honda"), suspect(), honest()])
    api.verdict(replies[3]["claim_id"], "fraud", note="Staged", recovered_amount=900, fraud_kind="staging")
    body(act(api, "", replies[4]["claim_id"], note="A tip"), 201)
    with site.database.write() as connection:
        job = jobs.add(connection, "admin", False, datetime.now(UTC))
        jobs.update(connection, job, status="failed", error="too few frauds")
    return {
        "job_id": [job],
        "claim_id": [reply["claim_id"] for reply in replies],
        "decision_id": [reply["decision_id"] for reply in replies],
        "version": [2, 1],
        "webhook_id": [receiver.join(site).id],
        "to": ["admin"],
    }


@st.composite
def requests(draw, operation, mode, stored):
    """Generated names would nearly all be unknown, so most are swapped for stored ones."""
    case = draw(operation.as_strategy(generation_mode=mode))
    for part in (case.path_parameters, case.query, case.body):
        for name in sorted(stored.keys() & part.keys()) if isinstance(part, dict) else ():
            if draw(st.integers(0, 3)) < 3:
                part[name] = draw(st.sampled_from(stored[name]))
    return case


def send(api, case):
    response = case.call(base_url=str(api.base_url), headers={"Authorization": api.headers["Authorization"]})
    case.validate_response(response, checks=CHECKS)
    return response.status_code


def own_requests(stored, receiver):
    """For the routes that are never generated, and those that chance would seldom get right."""
    webhook = {"path_parameters": {"webhook_id": stored["webhook_id"][0]}}
    first, second, third = ({"path_parameters": {"version": version}} for version in (1, 2, 3))
    return [
        ("add_webhook", {"body": {"url": f"{receiver.url}/2"}}),
        ("test_webhook", webhook),
        ("redeliver", webhook),
        ("promote_model", second),
        ("roll_back_model", {}),
        ("promote_model", second),
        ("roll_back_to_model", first),
        ("remove_model", third),
        ("start_shadow", second),
        ("get_shadow", {}),
        ("stop_shadow", {}),
        ("post_feedback", {"body": {"claim_id": stored["claim_id"][3], "verdict": "legitimate"}}),
        ("post_erasure", {"body": {"claim_id": stored["claim_id"][0]}}),
    ]


def test_generated_requests_get_documented_replies(api, operations, stored, receiver):
    statuses = defaultdict(set)
    for name, parts in own_requests(stored, receiver):
        statuses[name].add(send(api, operations[name].Case(**parts)))

    assert operations.keys() >= NEVER_GENERATED
    for name in [*(name for name in operations if name not in (*NEVER_GENERATED, *LAST)), *LAST]:
        operation = operations[name]
        takes_input = operation.definition.raw.keys() & {"parameters", "requestBody"}
        for mode in GenerationMode if takes_input else [GenerationMode.POSITIVE]:

            @seed(EXAMPLES)
            @settings(
                max_examples=EXAMPLES,
                phases=[Phase.generate],
                deadline=None,
                database=None,
                suppress_health_check=list(HealthCheck),
            )
            @given(case=requests(operation, mode, stored))
            def check(seen, case):
                seen.add(send(api, case))

            with suppress(Unsatisfiable):  # where any text will do, there is no invalid request
                check(statuses[name])

    # A route that only ever refuses has had its reply checked against nothing.
    assert {name: seen for name, seen in statuses.items() if min(seen, default=500) >= 300} == {}


def test_a_reply_outside_the_document_would_fail(api):
    document = api.read("/openapi.json")
    document["components"]["schemas"]["Reply"]["properties"]["threshold"] = {"type": "string"}
    with pytest.raises(FailureGroup, match="violates schema"):
        send(api, schemathesis.openapi.from_dict(document)["/score"]["POST"].Case(body=honest()))
