"""The learning loop on both databases, for a table that has no id or no time."""

import polars as pl
import pytest

from tests.history.clinic import judge, send
from tests.learning.test_retrain import QUICK
from tests.support.claims import later_table, synthetic_table
from tests.support.commands import output, printed_json
from tests.support.past import set_policy

LINES = {"claim_id": 'id = "claim_id"\n', "submitted": 'time = "submitted"\n'}


@pytest.mark.parametrize(
    ("database_kind", "absent"),
    [("postgresql", ["claim_id", "submitted"]), ("sqlite", ["claim_id"]), ("sqlite", ["submitted"])],
    indirect=["database_kind"],
    ids=str,
)
def test_a_challenger_learns_a_scheme_and_goes_live(empty_site, absent):
    site, spec = empty_site, QUICK
    for name in absent:
        spec = spec.replace(LINES[name], "")
    (site.folder / "spec.toml").write_text(spec)
    synthetic_table(500).drop(absent).write_csv(site.folder / "claims.csv")
    output(site, "train", "claims.csv", "--spec", "spec.toml")
    set_policy(site, audit_share=1.0)
    later = later_table(600).with_columns(fraud=pl.when(make="Honda").then(pl.lit("yes")).otherwise("fraud"))
    claims = later.sort("submitted").drop(absent).to_dicts()
    for claim, reply in zip(claims, send(site, *claims), strict=True):
        judge(site, reply["claim_id"], "fraud" if claim["fraud"] == "yes" else "legitimate")

    result = printed_json(site, "retrain", "--promote")
    assert result["sources"]["imported"] == 500 and result["report"]["data"]["claims"] == 1100
    assert (result["challenge"]["outcome"], result["live_version"]) == ("gain", 2)
    assert "make" in site.live().model.used
