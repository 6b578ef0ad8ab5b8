import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from claimtriage.errors import InputError, UnavailableError
from claimtriage.service.accountability import erasing
from claimtriage.service.accountability.erasure_plan import ErasureRequest, plan_erasure
from claimtriage.service.accountability.mentions import ERASED_TWIN
from claimtriage.service.accountability.watch_lists import Identity, clear_policies
from claimtriage.service.casework.party_index import index_parties
from claimtriage.service.learning import versions
from claimtriage.service.learning.removal import remove_version
from claimtriage.service.learning.retraining import retrain
from claimtriage.store import scrubbing, traces
from claimtriage.store.tables import metadata
from claimtriage.store.tables.claims import revisions
from claimtriage.store.tables.history import born_clusters, events
from claimtriage.store.tables.models import model_files
from claimtriage.store.traffic import hold_still
from tests.accountability.office import DEAR, differences, erase, own_claim, set_policy, train_here
from tests.history import clinic
from tests.history.clinic import judge, send
from tests.support import commands
from tests.support.databases import count, everything, rows
from tests.support.servers import bearer, body, once, problem, refused_fields, serving

IMPERSONAL = {
    "access_log": "names a claim by its sequence number, and staff by their keys",
    "erasures": "keyed digests",
    "erased_revisions": "keyed digests",
    "alerts": "a day's expected savings, with nothing to say whose",
    "retraining_jobs": "totals and field names",
    "shadows": "totals and field names",
    **dict.fromkeys(("streams", "casework_counters"), "counters"),
    **dict.fromkeys(("api_keys", "sessions", "secrets", "webhooks", "model_versions", "promotions"), "staff, settings"),
}
MARK = "qzx7"
# In another process, since closing a file drops the locks that this one holds on it.
SEARCH = """
import pathlib, sys
files = (file for file in pathlib.Path(sys.argv[1]).rglob("*") if file.is_file())
print(*(file.name for file in files if sys.argv[2].encode() in file.read_bytes().lower()))
"""


def files_with(site, text):
    return subprocess.check_output([sys.executable, "-S", "-c", SEARCH, site.folder, text], text=True).split()


def stored_ids(site):
    return {row.claim_id for row in rows(site.database, sa.select(revisions.c.claim_id))}


def test_every_table_is_either_erased_from_or_impersonal():
    assert sorted([*(table.name for table in traces.TABLES), *IMPERSONAL]) == sorted(metadata.tables)


def test_nothing_of_a_party_is_left_while_a_server_runs(clinic_site, clinic_model):
    site, member = clinic_site, f"M-{MARK}"
    own = [
        clinic.claim(200 + n, claim_id=f"{MARK}-{n}", member_id=spelling, patient_name=f"Jo {MARK}", **DEAR)
        | {"diagnosis": f"{MARK}itis", "remarks": f"{MARK} " * 2_000}
        for n, spelling in enumerate((member, f" {member.lower()} "))
    ]
    with socket.socket() as deaf, serving(site, site.key()) as api:
        deaf.bind(("127.0.0.1", 0))  # it never listens, so events stay in the outbox
        body(api.post("/webhooks", json={"url": f"http://127.0.0.1:{deaf.getsockname()[1]}/"}), 201)
        set_policy(site, lists={"watch": [member.lower(), "M1"]}, rules=[{"name": "w", "when": "member_id in watch"}])
        set_policy(site, rules=[{"name": "one", "when": f"member_id == '{member}' or member_id in watch"}])
        others = api.batch([own_claim(amount=50.0 + n) for n in range(30)])
        api.batch(own, headers=once("first"))
        twin = api.score(own[0] | {"member_id": "M-other"})  # a revision that names another member
        assert twin["revision"] == 2
        api.verdict(own[1]["claim_id"], "fraud", headers=once("verdict"), note=f"{MARK} confessed", fraud_kind=MARK)
        body(api.post("/cases/notes", json={"claim_id": own[0]["claim_id"], "note": f"rang {MARK}"}), 201)
        assert api.read("/cases", search=MARK)["items"] and api.read(f"/cases/{own[0]['claim_id']}")
        index_parties(site.database, site.live().model.schema)
        site.install(clinic_model)
        others += api.batch([own_claim(amount=90.0 + n) for n in range(30)])
        assert all(count(site.database, t) for t in traces.TABLES if t.name != "shadow_scores")
        assert MARK in everything(site.database) and (site.database.kind != "sqlite" or files_with(site, MARK))

        request = {"column": "Member ID", "value": member.upper()}
        plan = body(api.post("/erasures", json=request))
        assert plan["removes"] == {
            "claims": 2,
            "revisions": 3,
            "decisions": 3,
            "labels": 1,
            "cases": 2,
            "case_events": 1,
            "mentions": 0,
        }
        assert (plan["erasure"], plan["needs_reason"], plan["old_policies"]) == (None, 2, [2])
        assert plan["live_policy"] == ["list watch", "rule one"]
        assert refused_fields(api.post("/erasures", json=request | {"confirm": True})) == ["reason"]
        assert api.claim(own[0]["claim_id"]) and api.read("/erasures") == []

        reason = f"{member} asked, about {own[0]['claim_id']}"
        record = body(api.post("/erasures", json=request | {"confirm": True, "reason": reason}))["erasure"]
        assert MARK not in everything(site.database).lower() and not files_with(site, MARK)
        assert (record["author"], record["reason"]) == ("admin", "(erased) asked, about (erased)")
        assert record["retrain"] == [{"version": 2, "holds_value": False, "holds_rows": False}]
        assert record["claims"] == 2 and record["compacted_at"] and api.read("/erasures") == [record]
        kept = {row.sequence for row in rows(site.database, sa.select(revisions.c.sequence))}
        for table in (events, *traces.BY_SEQUENCE):
            assert {row.sequence for row in rows(site.database, sa.select(table))} <= kept
        assert not count(site.database, traces.idempotency_keys) and not count(site.database, born_clusters)
        assert [entry["erased"] for entry in api.read("/access-log") if entry["action"] == "view case"] == [True]

        problem(api.post("/score", json=own[0]), 410)
        assert [item["status"] for item in api.batch(own, headers=once("first"))] == [410, 410]
        problem(api.get(f"/decisions/{twin['decision_id']}"), 404)
        later, watched = api.batch([own_claim(member_id=member), own_claim(member_id="M1")])
        assert (later["basis"], later["policy_version"], watched["basis"]) == ("cost", "4", "rule")
        assert not differences(site, others[0])


def test_events_go_even_if_their_version_no_longer_loads(clinic_site):
    site, gone = clinic_site, own_claim(diagnosis="new")
    send(site, gone, own_claim())
    (site.models_dir / "1" / "model.json").unlink()
    with site.database.write() as connection:
        connection.execute(model_files.update().values(content=b"{"))
    assert count(site.database, born_clusters)
    erase(site, claim_id=gone["claim_id"], reason="asked")
    assert {row.sequence for row in rows(site.database, sa.select(events))} == {2}
    assert not count(site.database, born_clusters)


def test_a_twin_forgets_an_erased_claim_and_still_replays(clinic_site):
    site, first = clinic_site, own_claim(claim_id=MARK, treated="2024-07-08", **DEAR)
    _, copy = send(site, first, first | {"claim_id": "copy"})
    assert (copy["basis"], copy["similar_claims"][0]["claim_id"]) == ("duplicate", MARK)
    assert plan_erasure(site, ErasureRequest(claim_id=MARK), "test").findings["removes"]["mentions"] == 1
    erase(site, claim_id=MARK, reason="court order")
    assert MARK not in everything(site.database)
    assert send(site, first | {"claim_id": "copy"}) == [
        copy | {"similar_claims": [], "warnings": [*copy["warnings"], ERASED_TWIN]}
    ]
    assert not differences(site, copy)


def test_history_goes_on_as_if_the_newest_claim_had_never_come(clinic_site):
    """Its numbers must not be given out again, or the index would pass over what gets them."""
    site, seen = clinic_site, []
    for erases in (False, True, True):
        party = clinic.party()
        kept, gone = clinic.claim(150, **party), clinic.claim(160, **party, amount=700.0)
        send(site, kept)
        if erases:
            send(site, gone)
            judge(site, gone["claim_id"], "fraud")
            send(site, gone)  # which indexes the verdict
            erase(site, claim_id=gone["claim_id"], reason="asked")
        judge(site, kept["claim_id"], "fraud")
        commands.output(site, "import", clinic.write(site.folder, [clinic.claim(170, **party, amount=300.0)]))
        seen.append(sorted(clinic.remembered(site, send(site, clinic.claim(**party))[0])))
    assert seen[0] == seen[1] == seen[2] and any("confirmed frauds" in text and "number 1" in text for text in seen[0])


def test_receipts_with_the_same_number_stay_with_their_own_claims(clinic_site):
    site, one, two = clinic_site, own_claim(), own_claim()
    with serving(site, site.key()) as api:
        _, decided = api.score(one, headers=once("1")), api.score(two, headers=once("2"))
        judged = api.verdict(two["claim_id"], "fraud", headers=once("3"), note="first", recovered_amount=5)
        api.verdict(one["claim_id"], "legitimate", headers=once("4"))
        api.score(two | {"amount": 1})
        api.verdict(two["claim_id"], "legitimate")
        erase(site, claim_id=one["claim_id"])
        assert count(site.database, traces.idempotency_keys) == 2
        assert api.score(two, headers=once("2")) == decided
        assert api.verdict(two["claim_id"], "fraud", headers=once("3"), note="first", recovered_amount=5) == judged


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_erased_claims_stay_out_of_imports_and_training_under_any_name(empty_site):
    site, claims = empty_site, clinic.table(200)
    train_here(site, claims, clinic.spec())
    renamed = [{"insured" if name == "member_id" else name: claim[name] for name in claim} for claim in claims]
    spec = clinic.spec('[aliases]\nmember_id = "insured"', entities=["provider_id", "insured"])
    train_here(site, renamed, spec)
    versions.promote(site, 2, "test")
    send(site, live := own_claim(member_id="m3"))
    own = {claim["claim_id"] for claim in (*claims, live) if claim["member_id"] in ("M3", "m3")}
    before = stored_ids(site)

    done = commands.printed_json(site, "erase", "--party", "member_id=M3", "--reason", "asked", "--yes")
    assert stored_ids(site) == before - own and done["erasure"]["claims"] == len(own)
    assert [(one["version"], one["holds_rows"]) for one in done["retrain"]] == [(1, False), (2, False)]
    name = plan_erasure(site, ErasureRequest(claim_id=min(before - own)), "test").findings["retrain"]
    assert [one["holds_value"] for one in name] == [False, False]

    unseen = clinic.claim(50, member_id="m3") | {"fraud": "no"}
    future = unseen | {"claim_id": "future", "submitted": "2999-01-01T00:00:00"}
    send(site, filed := own_claim(member_id="M3"))
    table = clinic.write(site.folder, [*claims, unseen, future, filed | {"fraud": "yes"}], "again.csv")
    imported = commands.printed_json(site, "import", table)
    assert (imported["new_claims"], imported["erased"]) == (1, len(own))
    train_here(site, [*claims, unseen], spec)
    assert stored_ids(site) == before - own | {"future", filed["claim_id"]}


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_version_that_holds_the_value_or_training_rows_says_so(empty_site):
    claims = [
        {"claim_id": n, "amount": 100.0 + n % 7, "provider_id": f"P{n % 5}", "referrer": f"P{n % 2}"}
        | {"sex": "F", "submitted": None, "fraud": n % 4 == 1}
        for n in range(120)
    ]
    train_here(empty_site, claims, clinic.spec(time=False, entities=["provider_id"], members=["kernel_svm"]))
    result = commands.output(empty_site, "erase", "--party", "provider_id=p1", "--reason", "asked", "--yes")
    assert "Versions to retrain: 1 (holds the value and training rows)." in result


@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize("step", ["remove", "erased_events", "rewrite_reply"])
def test_a_second_run_finishes_a_broken_one(clinic_site, monkeypatch, step):
    site, first = clinic_site, own_claim(claim_id=MARK, **DEAR)
    send(site, first, first | {"claim_id": "copy"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(traces, step, lambda *_: 1 / 0)
        erase(site, claim_id=MARK, reason="asked")
    assert [record["finished_at"] for record in erasing.list_erasures(site.database)] == [None]
    assert send(site, first | {"claim_id": "meanwhile"})[0]["basis"] == "duplicate"
    record = erase(site, claim_id=MARK)
    assert (record["id"], record["claims"], record["reason"]) == (1, 1, "asked") and record["finished_at"]
    assert MARK not in everything(site.database)
    assert {row.sequence for row in rows(site.database, sa.select(events))} == {2, 3}


def test_scoring_goes_on_meanwhile_and_a_large_database_is_compacted_later(clinic_site, monkeypatch):
    site = clinic_site
    monkeypatch.setattr(erasing, "COMPACTED_UP_TO", 0)
    monkeypatch.setattr(erasing, "CLAIMS_A_TURN", 5)
    send(site, *(clinic.claim(n, claim_id=f"{MARK}{n}", member_id=MARK) for n in range(60)))
    plan = plan_erasure(site, ErasureRequest(column="member_id", value=MARK, reason="asked"), "test")
    with ThreadPoolExecutor() as pool:
        done, scored = pool.submit(erasing.erase, site.database, plan, "test"), set()
        while not scored or not done.done():
            scored.add(send(site, clinic.claim(59, member_id="M-other"))[0]["claim_id"])
    assert done.result()["compacted_at"] is None and stored_ids(site) == scored
    commands.output(site, "compact")
    assert commands.printed_json(site, "erasures")[0]["compacted_at"] and not files_with(site, MARK)


def test_an_erasure_is_not_finished_while_a_reader_keeps_its_bytes(clinic_site, monkeypatch):
    site = clinic_site
    monkeypatch.setattr(scrubbing, "LOCK_WAIT_SECONDS", 0)
    send(site, own_claim(claim_id=MARK))
    with site.database.read() as reader:
        hold_still(reader)
        reader.execute(sa.select(revisions)).all()
        with pytest.raises(UnavailableError, match="run this again"):
            erase(site, claim_id=MARK)
    assert site.database.kind != "sqlite" or files_with(site, MARK)
    monkeypatch.undo()
    assert erase(site, claim_id=MARK)["finished_at"] and not files_with(site, MARK)


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_refusals_erase_nothing(clinic_site):
    site = clinic_site
    send(site, claim := own_claim(claim_id="7"))
    for options, said in (
        (["--claim", "7"], "claims 1, revisions 1"),
        (["--claim", "7"], "add --yes"),
        (["--yes"], "give either"),
        (["--yes", "--claim", "7", "--party", "member_id=M1"], "give either"),
        (["--yes", "--party", "member_id"], "give either"),
        (["--yes", "--party", "sex=F"], "not among the spec's entities"),
        (["--yes", "--party", "member_id=nobody"], "nothing is stored"),
        (["--yes", "--claim", "07"], "nothing is stored"),
        (["--yes", "--claim", "\udcff"], "claim_id"),
    ):
        result = commands.run(site, "erase", *options)
        assert result.code == 1 and said in result.err, result
    with serving(site, site.key()) as api:
        problem(
            api.post("/erasures", json={"claim_id": 7, "confirm": True}, headers=bearer(site.key("investigator"))), 403
        )
        for bad in ({"claim_id": "\0"}, {"claim_id": [7]}, {"confirm": "yes"}, {"reason": "x" * 1001}, {"id": 7}):
            assert refused_fields(api.post("/erasures", json={"claim_id": 7, "confirm": True} | bad)) == list(bad)
    plan = plan_erasure(site, ErasureRequest(claim_id=7), "test")
    send(site, claim | DEAR)
    with pytest.raises(InputError, match="reason"):
        erasing.erase(site.database, plan, "test")
    assert stored_ids(site) == {"7"}


def test_only_lists_and_rules_about_the_partys_column_change():
    def policy(members, unused, rule):
        whens = "field('Member ID') in members", "provider in providers or provider == 12", rule
        lists = {"members": members, "providers": ["12"], "unused": unused}
        return {"lists": lists, "rules": [{"name": str(at), "when": when} for at, when in enumerate(whens)]}

    stored = {1: {"investigation": 5}, 2: policy(["12.0", "120"], ["12"], "member_id in (12, '12', 112) and age > 12")}
    cleared = clear_policies(stored, [Identity({"memberid"}, {"12"})])
    assert cleared.policies == {2: policy(["120"], [], 'member_id in ("(erased)", "(erased)", 112) and age > 12')}
    assert cleared.places == {2: ["list members", "list unused", "rule 2"]}


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_removed_version_leaves_no_bytes_and_its_parties_can_still_be_erased(empty_site):
    site, claims = empty_site, clinic.table(200)
    train_here(site, [one | {"diagnosis": MARK} if one["member_id"] == "M3" else one for one in claims], clinic.spec())
    erase(site, column="member_id", value="M3", reason="asked")
    train_here(site, claims, clinic.spec(entities=["provider_id"]))
    versions.promote(site, 2, "test")
    assert {"model.json", "claimtriage.db"} <= set(files_with(site, MARK))
    remove_version(site, 1, "test")
    assert not files_with(site, MARK)
    record = erase(site, column="member_id", value="M4", reason="asked")
    assert record["claims"] and [one["version"] for one in record["retrain"]] == [2]


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_version_that_was_being_trained_during_an_erasure_says_so(empty_site):
    site, claims = empty_site, clinic.table(200)
    train_here(site, claims, clinic.spec())

    def erase_midway(step):
        if step.startswith("Working out"):
            erase(site, claim_id=claims[0]["claim_id"], reason="asked")

    with clinic.keeping_every_input():
        assert "1 of its claims were erased" in retrain(site, "test", erase_midway).report.cautions[-1]
