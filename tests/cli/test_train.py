import polars as pl
import pytest

from claimtriage.store import tables
from tests.support.claims import AVERAGE_CLAIM, INVESTIGATION, RECOVERY_RATE, SPEC, honest, synthetic_table, without
from tests.support.commands import output, printed_json, run
from tests.support.databases import count
from tests.support.servers import once, serving

TABLE = synthetic_table(600)


def train_on(site, table, spec=SPEC):
    table.write_csv(site.folder / "claims.csv")
    (site.folder / "spec.toml").write_text(spec)
    return "train", "claims.csv", "--spec", "spec.toml"


def test_training_again_takes_changed_labels_and_leaves_the_rest(empty_site):
    site = empty_site
    first = run(site, *train_on(site, TABLE))
    assert "Version 1 is live" in first.out and "Reading claims.csv" in first.err
    corrected, overruled = TABLE.filter(fraud="no")["claim_id"][:2]
    changed = TABLE.with_columns(fraud=pl.when(pl.col("claim_id").is_in([corrected, overruled])).then(pl.lit("yes")))
    changed = changed.with_columns(pl.col("fraud").fill_null(TABLE["fraud"]))
    with serving(site, site.key()) as api:
        api.verdict(overruled, "legitimate")
        dearer = SPEC.replace(f"investigation = {INVESTIGATION}", "investigation = 999")
        second = printed_json(site, *train_on(site, changed, dearer))
        assert [v["verdict"] for v in api.claim(corrected)["verdicts"]] == ["legitimate", "fraud"]
        standing = api.claim(overruled)["verdicts"][-1]
        assert (standing["source"], standing["verdict"]) == ("verdict", "legitimate")
    assert second == second | {"version": 2, "live_version": 1, "new_claims": 0, "costs_ignored": True}
    assert second["report"]["data"]["frauds"] == len(TABLE.filter(fraud="yes")) + 1
    assert count(site.database, tables.claims.revisions) == len(TABLE)
    output(site, "models", "promote", 2)
    assert [version["live"] for version in printed_json(site, "models", "list")] == [False, True]
    assert site.live().policy.investigation == INVESTIGATION


def test_with_no_id_column_ids_are_assigned_and_only_a_key_marks_a_retry(empty_site):
    site = empty_site
    output(site, *train_on(site, TABLE.drop("claim_id"), SPEC.replace('id = "claim_id"', "")))
    claim = honest()
    with serving(site, site.key()) as api:
        replies = api.batch([claim] * 3)
        assert len({reply[name] for reply in replies for name in ("claim_id", "decision_id")}) == 6
        assert api.score(claim, headers=once("k")) == api.score(claim, headers=once("k"))


def test_a_refused_table_leaves_no_trace(empty_site):
    result = run(empty_site, *train_on(empty_site, TABLE.head(20)))
    assert result.code == 1 and "fraud" in result.err.splitlines()[-1]
    assert (
        count(empty_site.database, tables.claims.revisions)
        == count(empty_site.database, tables.models.model_versions)
        == 0
    )


def test_the_summary_names_the_costs_both_dates_of_a_gap_and_a_late_date(empty_site):
    days = pl.int_range(pl.len()) % 20 + (pl.col("fraud") == "yes") * 10 + 2
    monday = pl.col("submitted").str.to_datetime().dt.truncate("1w")  # so that alone it tells nothing
    table = TABLE.with_columns(submitted=monday, ended=monday + pl.duration(days=days))
    table = table.select("claim_id", "submitted", "amount", "gender", "adjuster_remark", "fraud", "ended")
    summary = " ".join(output(empty_site, *train_on(empty_site, table)).split())
    assert "Costs in force: 200.00 an investigation, an average claim of 2,000.00 and a recovery rate of 0.8" in summary
    assert "claimtriage policy set" in summary
    assert "Also used, to work out those: submitted." in summary
    assert "Caution: ended is nearly always later than submitted" in summary


def test_an_absent_amount_that_is_not_required_gets_a_warning(empty_site):
    table = TABLE.with_columns(amount=pl.when(pl.int_range(pl.len()) > 0).then("amount"))
    output(empty_site, *train_on(empty_site, table))
    with serving(empty_site, empty_site.key()) as api:
        absent, sent = api.batch([without(honest(), "amount"), honest()])
    assert absent["threshold"] == pytest.approx(INVESTIGATION / (AVERAGE_CLAIM * RECOVERY_RATE))
    assert absent["warnings"][-1] == "amount was not sent, so the average claim of 2,000.00 set the threshold"
    assert sent["warnings"] == []


def test_with_no_id_column_recorded_claims_are_known_after_a_change_of_columns(empty_site):
    site, spec = empty_site, SPEC.replace('id = "claim_id"\n', "")
    table = TABLE.drop("claim_id").with_columns(note=pl.int_range(pl.len()) % 7)
    output(site, *train_on(site, table.head(550), spec))
    pl.concat([table.tail(50), table.tail(1)]).write_csv(site.folder / "night.csv")
    output(site, "score", "night.csv", "--record", "--out", "first.csv")
    first = pl.read_csv(site.folder / "first.csv")["claim_id"]
    output(site, "erase", "--claim", first[-2], "--reason", "asked", "--yes")
    again = run(site, "score", "night.csv", "--record").err
    assert "50 claims had theirs" in again and "was erased" in again

    output(site, *train_on(site, table.head(550), spec.replace("ignore = [", 'ignore = ["note", ')))
    output(site, "models", "promote", 2)
    table.tail(50).head(49).write_csv(site.folder / "night.csv")
    assert "49 claims had theirs" in run(site, "score", "night.csv", "--record").err
    imported = printed_json(site, "import", "night.csv")
    assert (imported["new_claims"], imported["new_labels"]) == (0, 49)


def test_with_no_id_column_a_change_to_ignore_stores_no_claim_twice(empty_site):
    table = pl.concat([TABLE, TABLE.head(3)]).drop("claim_id").with_columns(note=pl.int_range(pl.len()) % 600)
    spec = SPEC.replace('id = "claim_id"\n', "")
    narrower = spec.replace("ignore = [", 'ignore = ["note", ')
    assert narrower != spec
    added = [
        printed_json(empty_site, *train_on(empty_site, claims, chosen))["new_claims"]
        for claims, chosen in ((table.head(500), spec), (table, narrower), (table, narrower))
    ]
    assert added == [500, 103, 0]
