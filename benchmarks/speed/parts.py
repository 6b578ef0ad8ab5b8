"""What is timed. Each part runs twice, the second time on ten times the input."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from benchmarks.speed import meter
from benchmarks.speed.agreement import check_agreement
from benchmarks.speed.claims import household
from benchmarks.speed.meter import Cost, Figure
from benchmarks.speed.sites import Site, fresh_site, trained
from benchmarks.speed.traffic import Client

CONNECTIONS = 64
HISTORY = {False: "", True: ", with history"}


@dataclass(frozen=True)
class Size:
    scale: float  # the user's
    step: int  # 1, and then 10

    def rows(self, small: int, least: int = 10) -> int:
        return max(least, round(small * self.scale)) * self.step

    def requests(self, usual: int) -> int:
        """As many in both runs."""
        return max(2, round(usual * min(self.scale, 1)))

    def install(self, site: Site, *, history: bool = False) -> None:
        site.install(trained(max(600, self.requests(8_000)), history=history))


def start(size: Size) -> Iterator[Figure]:
    """The start of the command line: the quickest of a few runs."""
    with fresh_site() as site:
        size.install(site)
        keys, claims = size.rows(5, least=1), size.rows(100)
        for number in range(keys):
            site.key(f"key-{number}")
        file = site.save(_later(claims))
        for title, amount, arguments in (
            ("`--help`", "", ["--help"]),
            ("`keys list`", f"{keys:,} keys", ["keys", "list"]),
            ("`score FILE`, short", f"{claims:,} claims", ["score", file, "--out", "scores.csv"]),
        ):
            costs = [site.run(*arguments) for _ in range(size.requests(3))]
            yield _took(title, amount, min(costs, key=lambda cost: cost.seconds))


def train(size: Size) -> Iterator[Figure]:
    rows = size.rows(2_500, least=300)
    for history, suffix in HISTORY.items():
        with fresh_site() as site:
            yield _took(f"`train`{suffix}", f"{rows:,} claims", site.train(household(rows, 0, history=history)))


def retrain(size: Size) -> Iterator[Figure]:
    """Every claim is new to the live version, so a challenger is fitted and compared before the last fit."""
    rows = size.rows(2_000, least=300)
    with fresh_site() as site:
        size.install(site)
        labelled = site.save(household(rows, 0, history=False).train)
        yield _took("`import`", f"{rows:,} claims", site.run("import", labelled))
        yield _took("`retrain`", f"{rows:,} claims", site.run("retrain"))


def files(size: Size) -> Iterator[Figure]:
    for history, small in ((False, 50_000), (True, 20_000)):
        with fresh_site() as site:
            size.install(site, history=history)
            rows = size.rows(small)
            cost = site.run("score", site.save(_later(rows, history=history)), "--out", "scores.csv")
            yield _took(f"`score FILE`{HISTORY[history]}", f"{rows:,} claims", cost)


def pandas(size: Size) -> Iterator[Figure]:
    """`score FILE` beside pandas and shap, on the same model. Their outputs must agree."""
    with fresh_site() as site:
        size.install(site)
        rows = size.rows(100_000)
        file = site.save(_later(rows))
        yield _took("`score FILE`, beside pandas", f"{rows:,} claims", site.run("score", file, "--out", "ours.csv"))
        command = [sys.executable, str(Path(__file__).with_name("with_pandas.py")), "models/1", file, "theirs.csv"]
        yield _took("pandas with shap", f"{rows:,} claims", meter.run(command, site.folder, site.environment))
        check_agreement(site.folder / "ours.csv", site.folder / "theirs.csv")


def service(size: Size, *, postgresql: bool) -> Iterator[Figure]:
    """A deployment that has decided some claims already: the routes of one worker, and the export."""
    stored, alone, loaded = size.rows(4_000, least=50), size.requests(300), size.requests(3_000)
    amount, batch = f"{stored:,} decisions", min(size.rows(100, least=1), 1_000)
    for history, suffix in HISTORY.items():
        where = f", {'PostgreSQL' if postgresql else 'SQLite'}{suffix}"
        claims = _later(stored + 2 * (alone + loaded) + 3 * batch, history=history)
        coming = iter(claims[stored:].write_ndjson().splitlines())
        with fresh_site(postgresql=postgresql) as site:
            size.install(site, history=history)
            yield _took(f"`score --record`{where}", amount, site.run("score", site.save(claims[:stored]), "--record"))
            if not history:
                yield _took(f"`export`{where}", amount, site.run("export", "--out", "decisions.csv"))
            with site.serving() as server:
                client = Client(*server, site.key("load"))
                client.send("POST /score", list(islice(coming, alone)), CONNECTIONS)  # to warm up
                if not history:
                    page = client.send("GET /cases", [""] * size.requests(100))
                    yield Figure(f"`/cases`{where}", amount, page.median, "ms", page.cost)
                    ids = claims["claim_id"][:stored].sample(min(alone, stored), seed=0)
                    verdict = client.send(
                        "POST /feedback", [json.dumps({"claim_id": i, "verdict": "fraud"}) for i in ids]
                    )
                    yield Figure(f"`/feedback`{where}", amount, verdict.median, "ms", verdict.cost)
                one = client.send("POST /score", list(islice(coming, alone)))
                yield Figure(f"`/score` alone{where}", amount, one.median, "ms", one.cost)
                many = client.send("POST /score", list(islice(coming, loaded)), CONNECTIONS)
                yield Figure(f"`/score` under load{where}", amount, many.rate, "a second", many.cost)
                yield Figure(f"`/score` under load, p99{where}", amount, many.p99, "ms", many.cost)
                lists = client.send("POST /score/batch", [f"[{','.join(islice(coming, batch))}]" for _ in range(3)])
                yield Figure(f"`/score/batch`{where}", f"{batch:,} claims", lists.median, "ms", lists.cost)
                if history:  # B0 has the most claims
                    busiest = [json.dumps(json.loads(claim) | {"builder": "B0"}) for claim in coming]
                    busy = client.send("POST /score", busiest, CONNECTIONS)
                    yield Figure(f"`/score` under load, one party{where}", amount, busy.rate, "a second", busy.cost)


def _later(rows: int, *, history: bool = False) -> pl.DataFrame:
    """Claims to score, without their labels. The drawing needs a few earlier ones."""
    return household(100, rows, history=history).later.drop("fraud")


def _took(title: str, amount: str, cost: Cost) -> Figure:
    return Figure(title, amount, cost.seconds, "s", cost)


PARTS: dict[str, Callable[[Size], Iterator[Figure]]] = {
    "start": start,
    "files": files,
    "sqlite": partial(service, postgresql=False),
    "postgresql": partial(service, postgresql=True),
    "train": train,
    "retrain": retrain,
    "pandas": pandas,
}
