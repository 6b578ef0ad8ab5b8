"""What is kept of imported and scored claims, and in which order."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
import sqlalchemy as sa

from claimtriage.claims.claim_table import read_training_table
from claimtriage.claims.labels import read_outcomes
from claimtriage.claims.spec import load_spec
from claimtriage.service.bulk import importing
from claimtriage.store import tables
from tests.support.claims import IGNORED, honest, later_table, suspect, without
from tests.support.databases import count, everything, rows

TABLE = later_table(30)
FIRST = TABLE.row(0, named=True)


@pytest.fixture
def store(site, trained, monkeypatch):
    monkeypatch.setattr(importing, "CHUNK", 7)

    def import_table(table):
        table.write_csv(site.folder / "claims.csv")
        history = read_training_table(site.folder / "claims.csv", load_spec(trained.spec)).history()
        return importing.import_claims(site.database, history, read_outcomes(history), "test")

    return import_table


def seconds(text, days=0):
    return (datetime.fromisoformat(text).replace(tzinfo=UTC) + timedelta(days)).timestamp()


def test_an_import_is_sequenced_by_time_then_row_with_delayed_labels(site, store):
    table = pl.concat([TABLE, TABLE.head(1).with_columns(claim_id=pl.lit("A tie"))])
    assert store(table) == 31
    ordered = table.sort("submitted", maintain_order=True).select("claim_id", "submitted").rows()
    revisions = sa.select(*tables.claims.revisions.c["sequence", "claim_id", "claim_time"]).order_by("sequence")
    assert rows(site.database, revisions) == [(n, claim, seconds(at)) for n, (claim, at) in enumerate(ordered, 1)]
    labels = sa.select(*tables.claims.labels.c["claim_id", "known_at"]).order_by(tables.claims.labels.c.id)
    assert rows(site.database, labels) == [(claim, seconds(at, days=30)) for claim, at in ordered]
    assert count(site.database, tables.claims.decisions) == 0
    assert IGNORED not in everything(site.database)


def test_an_import_again_stores_only_what_changed(site, store):
    store(TABLE)
    before = everything(site.database)
    assert store(TABLE.reverse().with_columns(pl.col("make").str.to_uppercase())) == 0
    assert everything(site.database) == before
    assert store(pl.concat([TABLE.head(1).with_columns(amount=1.5), TABLE.tail(-1)])) == 1
    assert store(TABLE) == 0


def test_an_imported_claim_is_read_judged_and_scored(api, store):
    store(TABLE)
    stored = api.claim(FIRST["claim_id"])
    assert [(r["source"], r["claim"]) for r in stored["revisions"]] == [
        ("import", without(FIRST, "fraud", "adjuster_remark"))
    ]
    assert (stored["decisions"], stored["case"], stored["verdicts"][0]["source"]) == ([], None, "import")
    assert api.verdict(FIRST["claim_id"], "legitimate")["decision_id"] is None
    reply = api.score(FIRST)
    assert reply["revision"] == 1 and api.score(FIRST) == reply
    assert api.score(FIRST | {"amount": 1})["revision"] == 2


def test_a_claim_that_was_scored_is_not_imported_again(api, store):
    api.score(FIRST)
    assert store(TABLE) == len(TABLE) - 1


def test_a_decision_keeps_what_retraining_needs(api, site):
    claim = honest()
    replies = api.batch([claim, *(suspect(claim_id=claim["claim_id"], amount=amount) for amount in (5000, 6000))])
    api.score(claim)
    stored = rows(site.database, tables.claims.decisions.select().order_by("sequence"))
    assert [json.loads(row.reply) for row in stored[:3]] == replies
    assert [(row.sequence, row.investigation_chance) for row in stored] == [(1, 0), (2, 1), (3, 1), (4, 1)]
    assert {(row.author, row.model_version, row.policy_version) for row in stored} == {("admin", 1, 1)}
    names = [source.name for source in site.live().model.inputs]
    assert dict(zip(names, json.loads(stored[1].inputs), strict=True))["prior_claims"] == 4
    assert rows(site.database, sa.select(*tables.casework.cases.c["opening_sequence", "sequence"])) == [(2, 4)]
