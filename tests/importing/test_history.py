import polars as pl

from claimtriage.store import claims, labels
from tests.support.claims import IGNORED, SPEC, later_table, suspect, synthetic_table
from tests.support.commands import output, printed_json, run
from tests.support.servers import fresh_site
from tests.webhooks.receiver import judge, score

TABLE = later_table(20)


def imported(site, table):
    table.write_csv(site.folder / "history.csv")
    counts = printed_json(site, "import", "history.csv")
    return counts["new_claims"], counts["revised_claims"], counts["new_labels"], counts["erased"]


def standing(site, claim_id):
    with site.database.read() as connection:
        return labels.standing(connection, [claim_id])[claim_id].verdict


def test_claims_are_stored_once_and_labels_may_follow(site):
    assert imported(site, TABLE.drop("fraud")) == (20, 0, 0, 0)
    assert imported(site, TABLE.reverse()) == (0, 0, 20, 0)
    assert imported(site, TABLE) == (0, 0, 0, 0)
    assert imported(site, TABLE[:2].with_columns(amount=1)) == (0, 2, 0, 0)
    with site.database.read() as connection:
        records = claims.of_claim(connection, "S1-0")
    assert [(record.source, record.decision_id) for record in records] == [("import", None)] * 2
    assert IGNORED not in records[0].payload


def test_a_files_label_never_overrides_a_verdict(site):
    imported(site, TABLE.with_columns(fraud=pl.lit("yes")))
    judge(site, {"claim_id": "S1-0"}, "fraud")
    imported(site, TABLE.with_columns(fraud=pl.lit("no")))
    assert (standing(site, "S1-0"), standing(site, "S1-1")) == ("fraud", "legitimate")


def test_a_faulty_file_stores_nothing(site):
    for table, cause in (TABLE.drop("submitted"), "submitted"), (TABLE.with_columns(fraud=pl.lit("eh")), "'eh'"):
        table.write_csv(site.folder / "history.csv")
        assert cause in run(site, "import", "history.csv").err
    assert imported(site, TABLE) == (20, 0, 20, 0)


def test_an_erased_claim_does_not_come_back(site):
    imported(site, TABLE)
    output(site, "erase", "--claim", "S1-3", "--reason", "asked", "--yes")
    assert imported(site, TABLE) == (0, 0, 0, 1)
    (site.folder / "verdicts.csv").write_text("claim_id,verdict\nS1-3,fraud\nS1-4,fraud")
    taken = printed_json(site, "verdicts", "import", "verdicts.csv")
    assert (taken["stored"], taken["erased"]) == (1, 1)


def test_history_and_retries_outlive_a_renaming(trained, tmp_path):
    renamed = {"prior_claims": "earlier", "claim_id": "ref"}
    with fresh_site("sqlite", tmp_path) as site:
        site.install(trained)
        imported(site, TABLE)
        old = suspect()
        new = {renamed.get(name, name): value for name, value in old.items()}
        first = score(site, old)

        synthetic_table().rename(renamed).write_csv(tmp_path / "claims.csv")
        more = '[labels]\nfraud = "yes"\nlegitimate = "no"\n[aliases]\nprior_claims = "earlier"\nclaim_id = "ref"'
        (tmp_path / "spec.toml").write_text(
            SPEC.replace('"claim_id"', '"ref"') + more + '\n[model]\nmembers = "naive_bayes"'
        )
        output(site, "train", "claims.csv", "--spec", "spec.toml")
        output(site, "models", "promote", 2)

        assert score(site, old) == score(site, new) == first
        (changed,) = score(site, old | {"prior_claims": 0})
        assert (changed["revision"], changed["model_version"], changed["warnings"]) == (2, "2", [])
        assert imported(site, TABLE) == imported(site, TABLE.rename(renamed)) == (0, 0, 0, 0)
        assert imported(site, TABLE[:1].with_columns(fraud=pl.lit("pending"))) == (0, 0, 1, 0)
        assert standing(site, "S1-0") == "inconclusive"
