"""The command line, run in this process, and what it trains and writes."""

import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

from claimtriage.cli import main
from claimtriage.decision.policy import Policy
from claimtriage.model import bundle
from claimtriage.service.bulk.score_sheets import NESTED
from tests.support.servers import Site, fresh_site


class Result(NamedTuple):
    code: int
    out: str
    err: str


class Trained(NamedTuple):
    files: bundle.Files
    policy: Policy
    table: Path
    spec: Path


def run(site: Site, *arguments):
    """Run a command in the site's folder. What would be a traceback is raised."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, chdir(site.folder), redirect_stdout(out), redirect_stderr(err):
        patch.setattr("sys.argv", ["claimtriage", *map(str, arguments)])
        for name, value in site.environment.items():
            patch.setenv(name, value)
        with pytest.raises(SystemExit) as stop:
            main()
    code, printed = stop.value.code, out.buffer.getvalue().decode()
    return Result(1, printed, err.getvalue() + code) if isinstance(code, str) else Result(code, printed, err.getvalue())


def output(site, *arguments):
    result = run(site, *arguments)
    assert result.code == 0, result.err
    return result.out


def printed_json(site, *arguments):
    return json.loads(output(site, *arguments, "--json"))


def train(table, spec, folder):
    with fresh_site("sqlite", folder) as site:
        output(site, "train", table, "--spec", spec)
        return Trained(bundle.read_folder(site.models_dir / "1"), site.live().policy, table, spec)


def score_file(site, table):
    """The rows that `claimtriage score` writes, shaped like replies."""
    output(site, "score", table, "--out", "scores.csv")
    texts = dict.fromkeys(("claim_id", "model_version", "policy_version", *NESTED), pl.String)
    scores = pl.read_csv(site.folder / "scores.csv", schema_overrides=texts, infer_schema_length=None).to_dicts()
    return [row | {name: json.loads(row[name] or "null") for name in NESTED} for row in scores]
