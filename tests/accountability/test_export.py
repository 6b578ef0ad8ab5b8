import csv
import io
import json
import stat
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from claimtriage.errors import UnavailableError
from claimtriage.service.bulk import sheets
from claimtriage.store import exports
from claimtriage.store.tables.accountability import access_log
from tests.accountability.office import set_policy
from tests.history import clinic
from tests.support import commands
from tests.support.claims import honest, suspect
from tests.support.databases import failing_commits
from tests.support.servers import bearer, problem, refused_fields

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "\n=1", "\r=1", "-\n1+1"]


def exported(site, name, *options):
    commands.output(site, "export", "--out", name, *options)
    assert stat.S_IMODE((site.folder / name).stat().st_mode) == 0o600
    return site.folder / name


def cells(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


def test_decisions_come_with_their_claims_and_latest_verdicts(site, api, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 2)
    name = 'a "rule","reasons":'
    set_policy(site, rules=[{"name": name, "when": "age == 33"}])
    sent = [suspect(), honest(amount="1,200.50", postcode=1234), honest(age=33), honest(age=None, shoe={"size": 9})]
    replies = api.batch([*sent, sent[0] | {"amount": 6000}])
    api.verdict(sent[0]["claim_id"], "legitimate")
    api.verdict(sent[0]["claim_id"], "fraud", note="staged", recovered_amount=10.5, fraud_kind="crash")

    table = pl.read_parquet(exported(site, "all.parquet"))
    for row, reply in zip(table.to_dicts(), replies, strict=True):
        same = (
            "decision_id",
            "claim_id",
            "revision",
            "fraud_probability",
            "threshold",
            "expected_saving",
            "basis",
            "rule",
        )
        assert [row[key] for key in same] == [reply[key] for key in same]
        assert json.loads(row["reasons"]) == reply["reasons"]
        assert row["decided_at"] == datetime.fromisoformat(api.read(f"/decisions/{row['decision_id']}")["decided_at"])
    assert table["rule"][2] == name
    assert table["amount"].to_list() == [5000, 1200.5, 1500, 1500, 6000]
    assert table["postcode"].to_list()[:2] == ["01234", "1234"]
    assert table["other_fields"].to_list() == [None, None, None, '{"shoe":{"size":9}}', None]
    assert table["verdict"].to_list() == ["fraud", None, None, None, "fraud"]
    assert table["note", "recovered_amount", "fraud_kind", "verdict_by"].row(0) == ("staged", 10.5, "crash", "admin")

    verdicts = pl.read_parquet(exported(site, "verdicts.parquet", "--verdicts"))
    assert verdicts["verdict", "latest", "amount"].rows() == [("legitimate", False, 6000), ("fraud", True, 6000)]
    assert pl.read_parquet(api.get("/export?format=parquet").content).equals(table)
    assert api.get("/export").content == exported(site, "all.csv").read_bytes()
    assert pl.read_csv(site.folder / "all.csv", schema=table.schema).equals(table)

    today = table["decided_at"][0].date()
    day = timedelta(1)
    for of, count in (("decisions", 5), ("verdicts", 2)):
        for period, found in (({"since": today}, count), ({"until": today - day}, 0), ({"since": today + 2 * day}, 0)):
            assert len(cells(api.get("/export", params={"of": of, **period}).content)) == 1 + found
    for since, until in ((today, today), ("0001-01-01", "9999-12-31")):
        assert len(cells(exported(site, "day.csv", "--since", since, "--until", until).read_bytes())) == 6


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_columns_are_the_live_versions_whichever_names_claims_were_stored_under(clinic_site, tmp_path_factory):
    site = clinic_site
    clinic.send(site, clinic.claim(member_id="before"))
    spec = clinic.spec('[aliases]\nmember_id = "insured"', entities=["provider_id", "insured"])
    site.install(clinic.train(tmp_path_factory.mktemp("renamed"), clinic.table(200), spec))
    assert pl.read_parquet(exported(site, "a.parquet"))["member_id"].to_list() == ["before"]
    commands.output(site, "models", "promote", 2)
    clinic.send(site, clinic.claim(member_id="after"))
    assert pl.read_parquet(exported(site, "b.parquet"))["insured"].to_list() == ["before", "after"]
    commands.output(site, "models", "rollback", "--force")
    commands.output(site, "models", "remove", 2, "--yes")
    assert pl.read_parquet(exported(site, "c.parquet"))["member_id"].to_list() == ["before", "after"]


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_users_text_is_inert(site, api):
    for at, formula in enumerate(FORMULAS):
        claim = api.score(honest(claim_id=f"={at}", make=formula, age=-3, gender="-1.5"))
        api.verdict(claim["claim_id"], "fraud", note=formula)
    for options in ((), ["--verdicts"]):
        header, *found = cells(exported(site, "all.csv", *options).read_bytes())
        for at, row in enumerate(dict(zip(header, row, strict=True)) for row in found):
            assert (row["claim_id"], row["make"], row["note"]) == (f"'={at}", f"'{FORMULAS[at]}", f"'{FORMULAS[at]}")
            assert (row["age"], row["gender"]) == ("-3.0", "-1.5")
        assert len(found) == len(FORMULAS)
    assert pl.read_parquet(exported(site, "all.parquet"))["make"].to_list() == FORMULAS


def test_headers_are_inert_whatever_they_look_like():
    frame = pl.DataFrame({name: ["=x"] for name in ("=A1", "'=A1", "*", "^a.*$")})
    assert cells(b"".join(sheets.csv_parts([frame]))) == [["'=A1", "'=A1", "*", "^a.*$"], ["'=x"] * 4]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_file_is_written_whole_or_not_at_all(tmp_path, name):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise UnavailableError("gone")

    (tmp_path / name).write_text("before")
    with pytest.raises(UnavailableError):
        sheets.write_whole(frames(), tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_views_and_exports_are_logged_or_refused(site, api):
    started, claim_id = datetime.now(UTC), api.score(suspect())["claim_id"]
    investigator = bearer(site.key("investigator"))
    api.get(f"/cases/{claim_id}", headers=investigator).raise_for_status()
    api.get("/export?since=2024-01-01").raise_for_status()
    export, view = api.read("/access-log")
    assert (export["author"], export["action"], export["detail"]) == (
        "admin",
        "export decisions",
        "from 2024-01-01 to now",
    )
    assert (view["author"], view["action"], view["claim_id"]) == ("investigator", "view case", claim_id)
    assert started <= datetime.fromisoformat(view["at"]) <= datetime.now(UTC)
    for only in ({"author": "investigator"}, {"claim_id": claim_id}, {"before": export["id"]}):
        assert api.read("/access-log", **only) == [view]
    assert api.read("/access-log", author="\0") == api.read("/access-log", claim_id="unknown") == []
    assert commands.printed_json(site, "access-log", "--limit", 1) == [export]

    with failing_commits(site.database, access_log):
        problem(api.get("/export"), 503)
        problem(api.get(f"/cases/{claim_id}"), 503)
    for path in ("/export", "/access-log", "/erasures"):
        problem(api.get(path, headers=investigator), 403)
    assert refused_fields(api.get("/export?since=2024-02-01&until=2024-01-01")) == ["until"]
    assert refused_fields(api.get("/export?format=xlsx")) == ["format"]
    assert "must end in .csv" in commands.run(site, "export", "--out", "all.xlsx").err
