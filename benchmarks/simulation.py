"""Twelve months of synthetic claims through the real service, with a new fraud scheme from month 4.

    python -m benchmarks.simulation [--claims N] [--seeds N ...] [--scheme NAME] [--audit-share S] ...

Each arm starts from one model of the months before. Claims go to /score/batch and late verdicts to /feedback, only for
what was investigated. The loops run `retrain --promote`. The reference is told every claim's outcome, as late as a
verdict would be, and always promotes. Savings are net of every investigation, audits included.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import polars as pl

from benchmarks import world
from claimtriage.claims.spec import load_spec
from claimtriage.service import access
from claimtriage.service.bulk import importing
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning import training, versions
from claimtriage.service.learning.retraining import fit_version, read_evidence, retrain
from claimtriage.service.policy import policies
from claimtriage.settings import Settings
from claimtriage.store.tables.access import secrets
from claimtriage.training.draft import AUDIT_SHARE

FROZEN, EVERY_LABEL, AUDITS, NO_AUDITS = "frozen", "every label", "loop with audits", "loop without audits"
AUTHOR, HOST, BATCH = "simulation", "127.0.0.1", 1_000


@dataclass(frozen=True)
class Plan:
    claims_a_month: int = 10_000
    seed: int = 0
    scheme: str = "whiplash"
    scheme_share: float = 0.025  # of all claims, once it has started
    audit_share: float = AUDIT_SHARE  # as `init` proposes
    every: int = 1  # months between retrainings
    members: tuple[str, ...] = ()  # as in a spec; left out, training chooses


@dataclass
class Year:
    savings: float = 0.0
    audits: int = 0
    scheme_found: float = 0.0  # the share of its claims that were investigated
    predicted_rate: float = 0.0  # and the real rate, in the last month
    fraud_rate: float = 0.0
    promoted: list[int] = field(default_factory=list)  # after which months


def simulate(plan: Plan, arms: Collection[str] = (FROZEN, EVERY_LABEL, AUDITS, NO_AUDITS)) -> dict[str, Year]:
    claims = world.generate(plan.claims_a_month, plan.seed, plan.scheme, plan.scheme_share)
    with TemporaryDirectory() as temporary:
        first = Path(temporary) / "first"
        first.mkdir()
        (first / "spec.toml").write_text(f"{world.SPEC}[model]\nmembers = {list(plan.members)}")
        with _deployment(first) as state:
            history = _labelled_file(claims.filter(pl.col("month") < 1), first)
            training.train(state, history, load_spec(first / "spec.toml"), AUTHOR, _quiet)
            with state.database.write() as connection:  # the audits' draw follows from the secret
                connection.execute(secrets.update().filter_by(name="deployment").values(secret=b"%d" % plan.seed))
        year = claims.filter(pl.col("month") >= 1)
        return {arm: _run(arm, plan, year, shutil.copytree(first, first.with_name(arm))) for arm in arms}


def won_back(years: dict[str, Year], arm: str) -> float:
    """The share of what the frozen model loses against the reference."""
    return (years[arm].savings - years[FROZEN].savings) / (years[EVERY_LABEL].savings - years[FROZEN].savings)


def _run(arm: str, plan: Plan, claims: pl.DataFrame, folder: Path) -> Year:
    year, decided = Year(), pl.DataFrame()
    with _deployment(folder) as state, _serving(state, folder) as client:
        if arm == AUDITS:
            policies.save(state.database, policies.propose(state, {"audit_share": plan.audit_share}), AUTHOR)
        for month in range(1, world.MONTHS + 1):
            decided = pl.concat([decided, _score(client, claims.filter(month=month))])
            due = decided.filter(verdict_month=month)
            if arm == EVERY_LABEL and len(due):
                importing.import_file(state, _labelled_file(due, folder), AUTHOR, _quiet)
            elif arm != FROZEN:
                _give_verdicts(client, due.filter("investigated"))
            if arm != FROZEN and month < world.MONTHS and month % plan.every == 0 and _learn(state, arm):
                year.promoted.append(month)
    saving = pl.col("amount") * pl.col("fraud") - world.INVESTIGATION
    year.savings, year.audits, year.scheme_found, year.predicted_rate, year.fraud_rate = decided.select(
        saving.filter("investigated").sum(),
        pl.col("audit").sum(),
        pl.col("investigated").filter("in_scheme").mean(),
        pl.col("probability", "fraud").filter(month=world.MONTHS).mean(),
    ).row(0)
    return year


def _learn(state: Deployment, arm: str) -> bool:
    """Whether a new version went live."""
    if arm != EVERY_LABEL:
        return retrain(state, AUTHOR, _quiet, promote=True).promoted
    live = state.live()
    versions.promote(state, fit_version(state, live, read_evidence(state, live, None), None, AUTHOR, _quiet)[0], AUTHOR)
    return True


def _score(client: httpx.Client, claims: pl.DataFrame) -> pl.DataFrame:
    replies = [
        (reply["fraud_probability"], reply["decision"] == "investigate", reply["basis"] == "audit")
        for batch in claims.drop(world.HIDDEN).iter_slices(BATCH)
        for reply in client.post("/score/batch", json=batch.to_dicts()).raise_for_status().json()
    ]
    return claims.hstack(pl.DataFrame(replies, ["probability", "investigated", "audit"], orient="row"))


def _give_verdicts(client: httpx.Client, cases: pl.DataFrame) -> None:
    for claim_id, fraud, inconclusive in cases["claim_id", "fraud", "inconclusive"].iter_rows():
        verdict = "inconclusive" if inconclusive else "fraud" if fraud else "legitimate"
        client.post("/feedback", json={"claim_id": claim_id, "verdict": verdict}).raise_for_status()


def _labelled_file(claims: pl.DataFrame, folder: Path) -> Path:
    claims[:, : claims.columns.index("fraud") + 1].write_parquet(folder / "labelled.parquet")
    return folder / "labelled.parquet"


def _quiet(_: str) -> None:
    """Progress is not shown."""


@contextmanager
def _deployment(folder: Path) -> Iterator[Deployment]:
    state = Deployment(Settings(database_url=f"sqlite:///{folder / 'claimtriage.db'}", models_dir=folder / "models"))
    with closing(state.database):
        yield state


@contextmanager
def _serving(state: Deployment, folder: Path) -> Iterator[httpx.Client]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    key = {"Authorization": f"Bearer {access.create_key(state.database, AUTHOR, access.Role.ADMIN)}"}
    where = {"CLAIMTRIAGE_DATABASE_URL": "sqlite:///claimtriage.db", "CLAIMTRIAGE_MODELS_DIR": "models"}
    command = [sys.executable, "-m", "claimtriage", "serve", "--port", str(port)]
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=os.environ | where, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"http://{HOST}:{port}", headers=key, timeout=300, trust_env=False) as client,
    ):
        try:
            while not _answers(client):
                if server.poll() is not None:
                    sys.exit(f"the server did not start:\n{(folder / 'server.log').read_text()}")
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


def _answers(client: httpx.Client) -> bool:
    with suppress(httpx.ConnectError):
        return client.get("/health").raise_for_status().is_success
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claims", type=int, default=Plan.claims_a_month, metavar="N", help="claims a month")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], metavar="N")
    parser.add_argument("--scheme", choices=world.SCHEMES, default=Plan.scheme)
    parser.add_argument("--scheme-share", type=float, default=Plan.scheme_share, metavar="S")
    parser.add_argument("--members", nargs="+", default=(), metavar="LEARNER", help="pinned, as in a spec")
    parser.add_argument("--audit-share", type=float, default=Plan.audit_share, metavar="S")
    parser.add_argument("--every", type=int, default=Plan.every, metavar="MONTHS", help="between retrainings")
    options = parser.parse_args()
    if options.claims < 500 or options.every < 1 or min(options.seeds) < 0 or not 0 <= options.audit_share <= 1:
        parser.error("it takes at least 500 claims a month and 1 month, seeds from 0, and a share from 0 to 1")

    row = "{:<6}{:<22}{:>12}{:>10}{:>8}{:>14}{:>21}  {}"
    print(row.format("seed", "", "savings", "won back", "audits", "scheme found", "month 12: predicted", "promoted"))
    for seed in options.seeds:
        shares = options.scheme_share, options.audit_share
        years = simulate(Plan(options.claims, seed, options.scheme, *shares, options.every, tuple(options.members)))
        for arm, year in years.items():
            figures = f"{year.savings:,.0f}", f"{won_back(years, arm):z.0%}", year.audits, f"{year.scheme_found:.0%}"
            rates = f"{year.predicted_rate:.1%} of {year.fraud_rate:.1%}"
            print(row.format(seed, arm, *figures, rates, " ".join(map(str, year.promoted))), flush=True)


if __name__ == "__main__":
    main()
