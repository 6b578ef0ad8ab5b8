"""What retraining takes from the database."""

import numpy as np
import pytest

from claimtriage.features.history.chronicle import Chronicle
from claimtriage.features.inputs import Remembered
from claimtriage.service.casework.referrals import Referral, refer
from claimtriage.service.learning.retraining import read_evidence
from claimtriage.service.policy import policies
from claimtriage.training.groundwork import encode_rows
from tests.history import clinic
from tests.history.clinic import judge, send
from tests.support.claims import SPEC, honest, later_table, suspect, synthetic_table
from tests.support.commands import output
from tests.support.servers import fresh_site


def learned(site):
    """Each claim's outcome, weight and amount."""
    evidence = read_evidence(site, site.live(), None)
    outcomes = [None if np.isnan(outcome) else outcome for outcome in evidence.outcomes.examples]
    rows = zip(outcomes, evidence.weights, evidence.history.amounts, strict=True)
    return dict(zip(evidence.history.ids, rows, strict=True))


def set_policy(site, **changes):
    policies.save(site.database, policies.propose(site, changes), "test")


def test_each_kind_of_claim_gets_its_outcome_and_weight(site):
    claims = {name: honest(claim_id=name) for name in ("accepted", "referred", "revised", "erased", "filed")}
    send(site, *claims.values(), *(suspect(claim_id=name) for name in ("corrected", "unsettled", "open")))
    send(site, suspect(claim_id="revised", amount=7_000), suspect(claim_id="revised", amount=10))
    refer(site, clinic.CALLER, Referral(claim_id="referred"))
    set_policy(site, observe=True)
    send(site, suspect(claim_id="observed"))
    for claim_id in ("referred", "revised", "erased", "corrected", "unsettled", "observed"):
        judge(site, claim_id, "fraud")
    judge(site, "corrected", "legitimate")
    judge(site, "unsettled", "inconclusive")
    output(site, "import", clinic.write(site.folder, [claims["filed"] | {"fraud": "yes"}]))
    output(site, "erase", "--claim", "erased", "--reason", "asked for", "--yes")
    assert learned(site) == {
        "accepted": (None, 0, 1_500),
        "referred": (1, 1, 1_500),
        "revised": (1, 2, 7_000),  # two of the four alerts were settled
        "filed": (1, 1, 1_500),
        "corrected": (0, 2, 5_000),
        "unsettled": (None, 0, 5_000),
        "open": (None, 0, 5_000),
        "observed": (1, 1, 5_000),
    }


def test_only_a_drawn_audit_weighs_by_the_audit_share(site):
    set_policy(site, audit_share=0.25)
    replies = send(site, *(honest(amount=site.live().model.usual_amount) for _ in range(80)))
    audits, others = ([r["claim_id"] for r in replies if (r["basis"] == "audit") == drawn] for drawn in (True, False))
    for claim_id in audits:
        judge(site, claim_id, "legitimate")
    assert {learned(site)[claim_id][1] for claim_id in audits[:2]} == {4}
    judge(site, others[0], "fraud")
    assert learned(site)[others[0]][:2] == (1, 1)


def test_blank_means_legitimate_only_in_a_labelled_file(tmp_path):
    table = synthetic_table(700)
    table.with_columns(table["fraud"].replace("no", None)).write_csv(tmp_path / "claims.csv")
    later_table(20).drop("fraud").write_csv(tmp_path / "unlabelled.csv")
    (tmp_path / "spec.toml").write_text(f'{SPEC}[labels]\nblank = "legitimate"\n[model]\nmembers = ["naive_bayes"]')
    with fresh_site("sqlite", tmp_path) as site:
        output(site, "train", "claims.csv", "--spec", "spec.toml")
        output(site, "import", "unlabelled.csv")
        send(site, honest(claim_id="accepted", submitted="2023-02-01"), honest(submitted="2030-01-01"))
        found = learned(site)
    history, outcomes = clinic.read(tmp_path / "claims.csv", tmp_path / "spec.toml")
    np.testing.assert_array_equal(np.array([found.pop(i)[0] for i in history.ids], float), outcomes.examples)
    assert [outcome for outcome, *_ in found.values()] == [None] * 22


@pytest.mark.parametrize("clock", [clinic.day, clinic.period])
def test_history_in_training_is_what_was_served(clock, tmp_path):
    clinic.train(tmp_path, clinic.table(300, clock=clock), clinic.spec())
    with fresh_site("sqlite", tmp_path) as site:
        replies = []
        for when in (120, 140, 160, 180):
            claims = [clinic.claim(submitted=clock(when + n), provider_id="P1", amount=90.0 + n) for n in (0, 3, 2)]
            replies += send(site, *claims)
            judge(site, replies[len(replies) // 2]["claim_id"], "fraud")
        model, evidence = site.live().model, read_evidence(site, site.live(), None)
        served = clinic.stored_inputs(site, replies)
    history = evidence.history
    rows = np.array([history.ids.index_of(reply["claim_id"]) for reply in replies])
    chronicle = Chronicle(history, evidence.sequences, evidence.fraud_known)
    np.testing.assert_allclose(encode_rows(model.inputs, model.memory, history, chronicle, rows), served)
    frauds = [isinstance(source, Remembered) and source.measure == "frauds" for source in model.inputs]
    assert (served[-1, frauds] - served[0, frauds]).max() == 3
