"""Each limit on a request, on a server under caps on memory and processor time: at it, and one past it."""

import json
from functools import reduce

import pytest

from tests.console.conftest import signed_in
from tests.input.caps import capped
from tests.support.casework import act
from tests.support.claims import honest, suspect
from tests.support.servers import Client, Process, once, problem
from tests.webhooks.receiver import Receiver

CASE = "with-a-case"


@pytest.fixture(scope="module")
def database_kind():
    return "sqlite"


@pytest.fixture(scope="module")
def api(shared_site):
    caps = capped(megabytes=1_000, seconds=120)  # for all of these requests together
    with Process(shared_site, prelude=caps) as server, Client(server.port, shared_site.key()) as client:
        client.score(suspect(claim_id=CASE))
        yield client


def score(api, headers=None, **changes):
    return api.post("/score", json=honest(**changes), headers=headers)


def feedback(api, **details):
    return api.post("/feedback", json={"claim_id": CASE, "verdict": "fraud", **details})


def what_if(api, **edit):
    return api.post("/policy/what-if", json=edit)


def filled(api, path, wrap, size):
    """Empty lists are the values that take the most memory for their bytes."""
    content = json.dumps(wrap(honest(extra="@"))).replace('"@"', f"[{'[],' * (size // 3 - 200)}0]")
    return api.post(path, content=content.ljust(size))


def with_keys(api, keys):
    return score(api, **{f"extra{number}": 1 for number in range(keys - len(honest()))})


def rules(api, *conditions):
    return what_if(api, rules=[{"name": f"Rule {at}", "when": when} for at, when in enumerate(conditions)])


def form(api, fields=2, size=0):
    with signed_in(api) as visitor:
        content = f"_csrf={visitor.csrf}{'&a=' * (fields - 1)}".ljust(size, "x")
        return visitor.post("/console/sign-out", content=content)


LIMITS = {
    "body": (2**18, 413, lambda api, n: filled(api, "/score", dict, n)),
    "batch's body": (2**23, 413, lambda api, n: filled(api, "/score/batch", lambda claim: [claim], n)),
    "policy's body": (2**23, 413, lambda api, n: api.post("/policy/what-if", content="{}".ljust(n))),
    "claims in a batch": (1_000, 413, lambda api, n: api.post("/score/batch", json=[honest() for _ in range(n)])),
    "keys in a claim": (1_000, 413, with_keys),
    "nesting": (8, 422, lambda api, n: score(api, extra=reduce(lambda inner, _: [inner], range(n - 1), 0))),
    "claim id": (200, 422, lambda api, n: score(api, claim_id="é" * n)),
    "Idempotency-Key": (255, 422, lambda api, n: score(api, once("k" * n))),
    "case's note": (10_000, 422, lambda api, n: act(api, "notes", CASE, note="é" * n)),
    "verdict's note": (10_000, 422, lambda api, n: feedback(api, note="é" * n)),
    "kind of fraud": (100, 422, lambda api, n: feedback(api, fraud_kind="é" * n)),
    "cases in a page": (1_000, 422, lambda api, n: api.get("/cases", params={"limit": n})),
    "search": (200, 422, lambda api, n: api.get("/cases", params={"search": ("a " * n)[:n]})),
    "rules": (100, 422, lambda api, n: rules(api, *[f"amount in ({'1, ' * 660})"] * n)),
    "rule's length": (2_000, 422, lambda api, n: rules(api, f"make == '{'x' * (n - 10)}'")),
    "rule's nesting": (40, 422, lambda api, n: rules(api, f"{'-' * (n - 1)}amount > 0")),
    "lists": (50, 422, lambda api, n: what_if(api, lists={f"list{at}": ["a"] for at in range(n)})),
    "listed values": (50_000, 422, lambda api, n: what_if(api, lists={"a": [f"P{at:0150}" for at in range(n)]})),
    "listed value": (200, 422, lambda api, n: what_if(api, lists={"a": ["é" * n]})),
    "what-if's days": (366, 422, lambda api, n: api.post("/policy/what-if", params={"days": n}, json={})),
    "form": (2**18, 413, lambda api, n: form(api, size=n)),
    "fields in a form": (5_000, 400, lambda api, n: form(api, fields=n)),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_request_at_a_limit_and_past_it(api, name):
    most, status, send = LIMITS[name]
    served, refused = send(api, most), send(api, most + 1)
    assert not served.is_error, served.text
    assert refused.status_code == status
    assert str(most) in refused.text.replace(",", "")


def test_there_may_be_twenty_webhooks(api):
    with Receiver() as receiver:
        *added, refused = (api.post("/webhooks", json={"url": f"{receiver.url}/{number}"}) for number in range(21))
        for response in added:
            api.delete(f"/webhooks/{response.raise_for_status().json()['id']}").raise_for_status()
    assert "20" in problem(refused, 409)
