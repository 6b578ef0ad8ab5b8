from claimtriage.service.bulk import bulk_verdicts
from claimtriage.store import cases, labels
from tests.support.claims import honest, suspect
from tests.support.commands import output, printed_json, run
from tests.webhooks.receiver import judge, score

COMMAND = "verdicts", "import", "verdicts.csv"


def save(site, *lines):
    (site.folder / "verdicts.csv").write_text("\n".join(lines))


def stored(site, *claim_ids):
    with site.database.read() as connection:
        return labels.given(connection, claim_ids), cases.statuses(connection, claim_ids)


def test_verdicts_are_stored_as_feedback_would_and_close_their_cases(site, monkeypatch):
    monkeypatch.setattr(bulk_verdicts, "CHUNK", 2)
    first, *_ = score(site, suspect(claim_id="A"), suspect(claim_id="D"))
    _, b, c = score(site, suspect(claim_id="A", age=50), suspect(claim_id="B"), honest(claim_id="C"))
    header = "claim_id,decision_id,verdict,note,recovered_amount,fraud_kind"
    save(
        site,
        header,
        f",{first['decision_id']},Fraud,seen,12.5,staged",
        "B,,no,,,",
        "B,,legitimate,,,",
        "C,,yes,,,",
        "D,,,,,",
    )
    assert output(site, *COMMAND).splitlines() == [
        "Stored 3 verdict(s).",
        "1 row(s) say what is already stored.",
        "1 row(s) have no verdict.",
    ]
    assert stored(site, *"ABCD") == (
        {
            "A": [(first["decision_id"], "fraud", "seen", 12.5, "staged")],
            "B": [(b["decision_id"], "legitimate", None, None, None)],
            "C": [(c["decision_id"], "fraud", None, None, None)],
        },
        {"A": "closed", "B": "closed", "D": "open"},
    )


def test_a_rerun_adds_nothing_and_undoes_nothing(site):
    claims = [suspect(claim_id=name) for name in "ABC"]
    score(site, *claims)
    save(site, "claim_id,verdict", "A,legitimate", "B,legitimate", "C,legitimate")
    output(site, *COMMAND)
    judge(site, claims[0], "fraud")
    score(site, claims[1] | {"amount": 9_000})
    before = stored(site, *"ABC")
    taken = printed_json(site, *COMMAND)
    assert (taken["stored"], taken["repeated"], taken["outdated_rows"]) == (0, 1, [2, 3])
    assert stored(site, *"ABC") == before and before[1]["B"] == "open"

    save(site, "claim_id,verdict,note", "A,legitimate,won the appeal")
    assert printed_json(site, *COMMAND)["corrections"] == 1
    assert [given.verdict for given in stored(site, "A")[0]["A"]] == ["legitimate", "fraud", "legitimate"]


def test_one_fault_stores_nothing(site):
    a, _ = score(site, suspect(claim_id="A"), suspect(claim_id="B"))
    save(
        site,
        "claim_id,decision_id,verdict",
        "A,,fraud",
        "A,,no",
        "Z,,fraud",
        ",d1,fraud",
        f"B,{a['decision_id']},no",
        "B,,eh",
    )
    refusal = run(site, *COMMAND)
    assert refusal.code == 1 and "nothing was stored" in refusal.err
    assert refusal.err.splitlines()[1:] == [
        "  row 3, row 2 gives the same claim another verdict; keep one of them",
        '  row 4, there is no claim with the id "Z"',
        '  row 5, there is no decision with the id "d1"',
        '  row 6, its decision belongs to claim "A", not "B"',
        '  row 7, verdict: "eh" is none of fraud, legitimate, inconclusive, yes, no',
    ]
    assert stored(site, *"AB") == ({}, {"A": "open", "B": "open"})

    save(site, "claim_id,verdict", "A,fraud", "Z,fraud")
    taken = printed_json(site, *COMMAND, "--skip-unknown")
    assert (taken["stored"], taken["unknown_rows"]) == (1, [3])


def test_feedback_takes_a_kind_of_fraud(shared_api):
    claim_id = shared_api.score(suspect())["claim_id"]
    kinds = " ", "staged ", "staged", "inflated"
    verdicts = [shared_api.verdict(claim_id, "fraud", fraud_kind=kind) for kind in kinds]
    assert [verdict["fraud_kind"] for verdict in verdicts] == [None, "staged", "staged", "inflated"]
    assert len({verdict["id"] for verdict in verdicts}) == 3
