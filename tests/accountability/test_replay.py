import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from claimtriage.service.casework.referrals import Referral, refer
from claimtriage.service.learning import versions
from claimtriage.store.tables.claims import decisions, revisions
from tests.accountability.office import DEAR, differences, own_claim, set_policy
from tests.history.clinic import CALLER, judge, party, send
from tests.support import commands
from tests.support.databases import rows
from tests.support.servers import bearer, fresh_site, problem, serving

RELEASED = Path(__file__).parents[1] / "upgrade" / "format_0001.sql.xz"


def test_every_basis_replays_after_all_else_has_changed(clinic_site, clinic_model):
    site, dear, twin = clinic_site, own_claim(**DEAR), own_claim(**DEAR)
    blank = dict.fromkeys(("treated", "amount", "patient_name", "diagnosis", "procedure", "submitted"))
    replies = send(site, own_claim(), dear, twin, twin | {"claim_id": "copy"}, own_claim(**blank))
    replies += send(site, dear | {"amount": 5.0})
    judge(site, dear["claim_id"], "legitimate")
    replies += send(site, dear | {"amount": 6.0})
    refer(site, CALLER, Referral(claim_id=dear["claim_id"]))
    replies += send(site, dear | {"amount": 7.0})
    rules = [
        {"name": "watched", "when": "provider_id in watch"},
        {"name": "trusted", "when": "amount == 8", "decision": "auto_accept"},
    ]
    set_policy(site, rules=rules, lists={"watch": ["W1"]})
    replies += send(site, own_claim(provider_id="w1"), own_claim(amount=8), dear | {"amount": 8.0})
    set_policy(site, capacity=1)
    replies += send(site, own_claim(**DEAR))
    set_policy(site, audit_share=1.0)
    replies += send(site, own_claim(**DEAR), own_claim())
    set_policy(site, observe=True, capacity=None)
    replies += send(site, watched := own_claim(**DEAR)) + send(site, watched | {"amount": 5.0})
    assert [f"{reply['basis']} {reply['decision'][0]}" for reply in replies] == [
        *("cost a", "cost i", "cost i", "duplicate i", "unfamiliar i", "case i", "cost a", "case i"),
        *("rule i", "rule a", "case i", "capacity a", "audit i", "audit i", "cost i", "cost a"),
    ]

    set_policy(site, observe=False, investigation=1, rules=[], audit_share=0.0)
    versions.promote(site, site.install(clinic_model), "test")
    send(site, *(twin | {"claim_id": f"earlier{n}", "submitted": "2024-01-01"} for n in range(3)))
    for reply in replies:
        judge(site, reply["claim_id"], "fraud")
    assert [differences(site, reply) for reply in replies] == [set()] * len(replies)


def _set(column, value):
    return lambda row: {column: value}


def _in_reply(change):
    return lambda row: {"reply": json.dumps(change(json.loads(row.reply)))}


def _in_reasons(change):
    return _in_reply(lambda reply: reply | {"reasons": [reason | change for reason in reply["reasons"]]})


def _both(**values):
    return lambda row: values | _in_reply(lambda reply: reply | values)(row)


TAMPERINGS = [
    (_set("fraud_probability", 0.5), "fraud_probability"),
    (_both(fraud_probability=0.5), "fraud_probability"),
    (_both(decision="investigate"), "decision"),
    *((_both(decision="investigate", basis=basis), "basis") for basis in ("case", "duplicate", "audit", "rule")),
    (_both(basis="capacity"), "basis"),
    (_set("investigation_chance", 0.5), "investigation_chance"),
    (_in_reply(lambda reply: reply | {"reasons": reply["reasons"][::-1]}), "reasons"),
    *((_in_reasons(change), "reasons") for change in ({"field": "other"}, {"value": "other"}, {"contribution": 0.5})),
    (lambda row: {"inputs": json.dumps([3.0] * len(json.loads(row.inputs)))}, "fraud_probability"),
    (_set("inputs", "[1]"), "record"),
    (_set("reply", "{"), "record"),
    (_set("reply", "{}"), "record"),
]


def test_a_tampered_record_does_not_match(clinic_site):
    site, shared = clinic_site, party()
    *replies, last = send(site, *(own_claim(amount=10.0 + n) for n in range(len(TAMPERINGS))), own_claim(**shared))
    for reply, (tamper, name) in zip(replies, TAMPERINGS, strict=True):
        own = decisions.c.decision_id == reply["decision_id"]
        [row] = rows(site.database, sa.select(decisions).where(own))
        assert not differences(site, reply)
        with site.database.write() as connection:
            connection.execute(decisions.update().where(own).values(tamper(row)))
        assert name in differences(site, reply)

    assert "matches its replay" in commands.output(site, "replay", last["decision_id"])
    with site.database.write() as connection:
        payload = json.dumps(own_claim(**shared, amount=101))
        connection.execute(revisions.update().filter_by(claim_id=last["claim_id"]).values(payload=payload))
    result = commands.run(site, "replay", last["decision_id"])
    assert result.code == 1 and "does NOT match" in result.out and "inputs" in differences(site, last)


def test_decisions_of_the_released_format_replay(tmp_path):
    with closing(sqlite3.connect(tmp_path / "claimtriage.db")) as old:
        old.executescript(lzma.decompress(RELEASED.read_bytes()).decode())
    with fresh_site("sqlite", tmp_path) as site:
        stored = rows(site.database, sa.select(*decisions.c["decision", "policy_version", "decision_id"]))
        kinds = {(row.decision, row.policy_version): row._asdict() for row in stored}
        worded = rows(site.database, sa.select(decisions.c.decision_id).where(decisions.c.reply.contains(" 1 times ")))
        kinds["in words that have changed since"] = worded[0]._asdict()
        assert len(kinds) > 3
        assert [differences(site, row) for row in kinds.values()] == [set()] * len(kinds)


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_route_and_command(clinic_site):
    [reply] = send(clinic_site, own_claim())
    with serving(clinic_site, clinic_site.key("investigator")) as api:
        result = api.read(path := f"/decisions/{reply['decision_id']}/replay")
        problem(api.get(path, headers=bearer(clinic_site.key("scorer"))), 403)
        problem(api.get("/decisions/no%00such/replay"), 404)
    assert result["matches"] and result == commands.printed_json(clinic_site, "replay", reply["decision_id"])
    assert commands.run(clinic_site, "replay", "\udcff").err == "error: there is no decision with this id"
