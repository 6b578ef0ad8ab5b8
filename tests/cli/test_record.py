"""`score FILE --record`."""

import polars as pl

from claimtriage.store import tables
from tests.support.claims import assert_close, honest, later_table, suspect
from tests.support.commands import output, printed_json, run, score_file
from tests.support.databases import count, everything


def saved(site, claims, name="night.csv"):
    pl.DataFrame(claims).write_csv(site.folder / name)
    return name


def test_a_recorded_file_is_decided_like_posted_claims_and_opens_cases(site, api):
    table = later_table(700)
    name = saved(site, pl.concat([table, table.head(2)]))
    unrecorded = score_file(site, name)
    result = run(site, "score", name, "--record", "--out", "recorded.parquet")
    assert result.code == 0 and "Recorded 700 decisions" in result.err and "labels were not read" in result.err
    recorded = pl.read_parquet(site.folder / "recorded.parquet").to_dicts()
    for name in ("claim_id", "fraud_probability", "decision"):
        assert_close([row[name] for row in recorded], [row[name] for row in unrecorded])
    assert api.read(f"/decisions/{recorded[5]['decision_id']}")["claim_id"] == table["claim_id"][5]
    flagged = {row["claim_id"] for row in recorded if row["decision"] == "investigate"}
    assert {case["claim_id"] for case in api.read("/cases", limit=1000)["items"]} == flagged != set()
    assert count(site.database, tables.claims.labels) == 0
    posted = table.drop("fraud").row(5, named=True)
    assert api.score(posted)["decision_id"] == recorded[5]["decision_id"]


def test_running_an_old_file_again_stores_nothing_and_undoes_no_revision(site, api):
    claim = honest()
    output(site, "score", saved(site, [claim, suspect()]), "--record")
    assert api.score(claim | {"amount": 1600})["revision"] == 2
    result = run(site, "score", "night.csv", "--record")
    assert result.code == 0 and "Recorded 0 decisions" in result.err and "2 claims had theirs" in result.err
    assert count(site.database, tables.claims.revisions) == count(site.database, tables.claims.decisions) == 3


def test_capacity_goes_to_the_best_alerts_of_the_whole_file(site):
    output(site, "policy", "set", "--capacity", 10)
    claims = [suspect(amount=5000 + number) for number in range(1200)]  # the best come last
    output(site, "score", saved(site, claims), "--record", "--out", "recorded.csv")
    recorded = pl.read_csv(site.folder / "recorded.csv")
    assert recorded["basis"].to_list() == ["capacity"] * 1190 + ["cost"] * 10


def test_room_is_kept_for_the_audits_that_come_later_in_the_file(site):
    output(site, "policy", "set", "--capacity", 100, "--audit-share", 0.05)
    claims = [suspect(amount=5000 + number) for number in range(150)] + [honest() for _ in range(1000)]
    output(site, "score", saved(site, claims), "--record", "--out", "recorded.csv")
    bases = pl.read_csv(site.folder / "recorded.csv")["basis"].to_list()
    assert bases.count("cost") - bases[150:].count("cost") == 100 - bases[150:].count("audit") < 100
    assert printed_json(site, "policy", "try")["what_if"]["unlike_record"] == 0


def test_a_refused_file_records_nothing(site):
    before = everything(site.database)
    result = run(site, "score", saved(site, pl.DataFrame([honest()]).drop("cover")), "--record")
    assert result.code == 1 and "cover" in result.err
    assert "--out, --record" in run(site, "score", "night.csv").err
    assert everything(site.database) == before
