"""`make bench` keeps running. Its figures are not judged here."""

import polars as pl
import pytest

from benchmarks.speed.__main__ import row
from benchmarks.speed.agreement import check_agreement
from benchmarks.speed.parts import PARTS, Size


def test_the_routes_and_files_are_timed_and_pandas_with_shap_gives_the_same_scores():
    figures = {one.title: one for part in ("sqlite", "pandas") for one in PARTS[part](Size(scale=0.002, step=1))}
    assert {"`/score` under load, SQLite, with history", "`export`, SQLite", "pandas with shap"} <= figures.keys()
    assert all(one.value > 0 and one.cost.memory > 10e6 for one in figures.values())
    small = figures["`export`, SQLite"]._replace(value=2.0)
    assert row(small, small._replace(value=19.0)).startswith("| `export`, SQLite | 50 decisions | 2 s | 19 s | 9.5 |")


def test_scores_that_differ_are_not_compared_for_speed(tmp_path):
    ours, theirs = tmp_path / "ours.csv", tmp_path / "theirs.csv"
    scores = pl.DataFrame({"threshold": [0.1], "reasons": ['[{"text": "a"}]'], "false_positive": ["{}"]})
    scores.write_csv(ours)
    scores.with_columns(threshold=0.11, reasons=pl.lit('[{"text": "b"}]')).write_csv(theirs)
    with pytest.raises(SystemExit, match="differ in threshold, reasons"):
        check_agreement(ours, theirs)
