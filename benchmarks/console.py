"""How the console holds up as the store grows, and what a busy console costs /score.

Usage: python -m benchmarks.console [--stored SMALL LARGE] [--databases URL URL]

A model is trained on synthetic health claims, and its decisions on later ones are copied under new ids to fill two
stores. One claim in 20 has an open case and one in 100 a closed one. Members are new in each copy, while providers
grow ever busier. `--databases` takes two empty ones in place of SQLite files. A narrow filter fills less of its
page in the small store, which raises its ratio.
"""

import argparse
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import count, cycle
from pathlib import Path
from typing import Any

import httpx
from pydantic_core import from_json, to_json

from claimtriage.claims.spec import load_spec
from claimtriage.console.pages import link
from claimtriage.demo.health_claims import generate
from claimtriage.model import bundle
from claimtriage.service import access
from claimtriage.service.casework.opening import case_for
from claimtriage.service.casework.party_index import index_parties
from claimtriage.service.casework.search import index_words
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.deployment import Deployment
from claimtriage.service.indexing import catch_up
from claimtriage.service.learning import training, versions
from claimtriage.settings import Settings
from claimtriage.store import cases, claims, labels
from claimtriage.store.direct import run

TRAINED, COPIED, CHUNK = 3_000, 1_000, 10_000
ROUNDS, SCORES, VISITORS = 31, 300, 4
SOURCES = {"cost": 80, "audit": 10, "rule": 4, "duplicate": 4, "referral": 2}
NAME = "benchmark"
Json = dict[str, Any]
Sample = tuple[Json, Json, float]  # a claim, its reply and its time


def deployment_in(folder: Path, url: str | None = None) -> Deployment:
    folder.mkdir()
    url = url or f"sqlite:///{folder}/claimtriage.db"
    return Deployment(Settings(database_url=url, models_dir=folder / "models"))


def decide_samples(deployment: Deployment, table: Path) -> list[Sample]:
    synthetic = generate(TRAINED + COPIED)
    synthetic[:TRAINED].write_csv(table)
    training.train(
        deployment, table, load_spec(Path(str(files("claimtriage.demo") / "spec.toml"))), NAME, lambda _: None
    )
    later = Submission(access.Caller(NAME, access.Role.ADMIN), from_json(synthetic[TRAINED:].write_json()))
    ids = [assessment["claim_id"] for assessment in score_and_record(deployment, [later]).decided]
    with deployment.database.read() as connection:
        records = [record for record, _ in claims.latest(connection, ids).values()]
    return [(from_json(record.payload), from_json(record.reply), record.claim_time) for record in records]


def fill(deployment: Deployment, samples: list[Sample], stored: int) -> None:
    draw, now = random.Random(0), datetime.now(UTC)
    alerts, accepted = (
        cycle(s for s in samples if (s[1]["decision"] == "investigate") is kind) for kind in (True, False)
    )
    for first in range(1, stored + 1, CHUNK):
        revisions, decisions, opened = [], [], []
        for sequence in range(first, min(first + CHUNK, stored + 1)):
            flagged = sequence % 20 == 0 or sequence % 100 == 1
            claim, reply, claim_time = next(alerts if flagged else accepted)
            claim_id, at = f"C{sequence:07}", now - timedelta(20 * (1 - sequence / stored))
            decision_id = f"{int(at.timestamp() * 1000):012x}{sequence:020x}"
            claim = claim | {"claim_id": claim_id, "member_id": f"{claim['member_id']}x{sequence // COPIED}"}
            saving = reply["expected_saving"] * draw.uniform(0.5, 1.5)
            copy: Any = reply | {"claim_id": claim_id, "decision_id": decision_id, "expected_saving": saving}
            copy["similar_claims"] = [other | {"claim_id": "C0000002"} for other in reply["similar_claims"]]
            revisions.append(claims.NewRevision(sequence, claim_id, 1, claim_time, at, "live", to_json(claim).decode()))
            ruling = copy["fraud_probability"], copy["decision"], copy["basis"], float(flagged)
            text = to_json(copy).decode()
            decisions.append(
                claims.NewDecision(sequence, decision_id, at, NAME, 1, 1, *ruling, "[]", text, claim["amount"])
            )
            if flagged:
                [source] = draw.choices(list(SOURCES), list(SOURCES.values()))
                opened.append(case_for(copy, sequence, at, at + timedelta(14))._replace(source=source))
        closed = [case.claim_id for case in opened if case.sequence % 20]
        with deployment.database.write() as connection:
            claims.add(connection, revisions, decisions)
            cases.open_all(connection, opened)
            labels.add(connection, [labels.NewLabel(c, "verdict", "fraud", 0.0, now, NAME) for c in closed])
            cases.close_all(connection, closed, at, NAME)
    model = deployment.live().model
    catch_up(deployment.database, model)
    while index_words(deployment.database, model.schema) | index_parties(deployment.database, model.schema):
        pass
    if deployment.database.kind == "postgresql":  # as its autovacuum soon would
        with deployment.database.write() as connection:
            run(connection, "ANALYZE")


class Visitor(httpx.Client):
    def sign_in(self, key: str) -> None:
        self.headers["Authorization"] = f"Bearer {key}"
        self.post("/console/sign-in", data={"_csrf": self._token("/console/sign-in"), "key": key})
        self.form = {"_csrf": self._token("/console")}

    def _token(self, path: str) -> str:
        return re.findall(r'name="_csrf" value="(\w+)"', self.get(path).text)[0]

    def page(self, path: str) -> None:
        if path.endswith("/next"):
            self.post(path, data=self.form, follow_redirects=True).raise_for_status()
        else:
            self.get(path).raise_for_status()


@contextmanager
def visiting(deployment: Deployment) -> Iterator[Visitor]:
    key = access.create_key(deployment.database, NAME, access.Role.ADMIN)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "claimtriage", "serve", "--port", str(port)]
    environment = {"CLAIMTRIAGE_DATABASE_URL": deployment.database.engine.url.render_as_string(hide_password=False)}
    patient = httpx.HTTPTransport(retries=8)  # until the server listens
    with (
        subprocess.Popen(
            command, cwd=deployment.models_dir.parent, env=environment, stderr=subprocess.DEVNULL
        ) as server,
        Visitor(base_url=f"http://127.0.0.1:{port}", transport=patient, trust_env=False, timeout=120) as visitor,
    ):
        try:
            visitor.sign_in(key)
            yield visitor
        finally:
            server.terminate()


def pages(visitor: Visitor, stored: int) -> dict[str, str]:
    cursor = None
    for _ in range(10):
        cursor = visitor.get(link("/cases", limit=min(stored // 250, 1000), cursor=cursor)).json()["next_cursor"]
    middle = f"C{stored // 40 * 20:07}"
    queries: dict[str, Json] = {
        "queue": {},
        "a deep page": {"cursor": cursor},
        "search: an id": {"search": middle},
        "search: a provider": {"search": visitor.get(link("/case", claim_id=middle)).json()["parties"][0]["value"]},
        "search: a common word": {"search": "standard"},
        "search: words apart": {"search": "clinic hospital"},
        "search: no match": {"search": "zzz"},
        "mine": {"assigned": "mine"},
        "unassigned": {"assigned": "unassigned"},
        "overdue": {"overdue": "true"},
        "closed": {"status": "closed"},
        "closed late": {"status": "closed", "overdue": "true"},
        "overdue duplicates": {"overdue": "true", "mark": "duplicate"},
        "unassigned duplicates": {"assigned": "unassigned", "mark": "duplicate"},
        **{f"mark: {mark}": {"mark": mark} for mark in ("duplicate", "novel", "audit", "false_alarm")},
    }
    listed = {name: link("/console", **query) for name, query in queries.items()}
    return {"next case": "/console/case/next", "case": link("/console/case", id=middle), **listed}


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def score_beside(visitor: Visitor, paths: list[str], claim: Json, visitors: int) -> str:
    """Claims one after another, while visitors ask for pages without a pause."""
    done, numbers = threading.Event(), count()

    def browse() -> None:
        for path in cycle(paths):
            if done.is_set():
                return
            visitor.page(path)

    def score() -> None:
        name = f"N{visitors}-{next(numbers)}"
        visitor.post("/score", json=claim | {"claim_id": name, "member_id": name}).raise_for_status()

    with ThreadPoolExecutor(VISITORS) as pool:
        browsing = [pool.submit(browse) for _ in range(visitors)]
        try:
            times = sorted(milliseconds(score) for _ in range(SCORES))
        finally:
            done.set()
    for future in browsing:
        future.result()
    return (
        f"median {statistics.median(times):.1f} ms, p99 {times[SCORES * 99 // 100]:.1f} ms, longest {times[-1]:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, nargs=2, default=[10_000, 1_000_000])
    parser.add_argument("--databases", nargs=2, default=[None, None])
    arguments = parser.parse_args()
    if min(arguments.stored) < COPIED:
        parser.error(f"--stored must be at least {COPIED}, or the queue runs out")
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        seed, visitors = deployment_in(Path(name) / "seed"), []
        stack.enter_context(closing(seed.database))
        samples = decide_samples(seed, Path(name) / "claims.csv")
        for side, stored, url in zip(("small", "large"), arguments.stored, arguments.databases, strict=True):
            deployment = deployment_in(Path(name) / side, url)
            stack.enter_context(closing(deployment.database))
            versions.register(deployment, bundle.read_folder(seed.models_dir / "1"), seed.live().policy, NAME)
            fill(deployment, samples, stored)
            with deployment.database.read() as connection:
                print(f"{deployment.database.kind}: {stored:,} decisions, {cases.count_open(connection):,} open cases")
            visitors.append(stack.enter_context(visiting(deployment)))
        paths = list(map(pages, visitors, arguments.stored))
        print(f"{'median ms with decisions':24}", *(f"{stored:>10,}" for stored in arguments.stored), "     ratio")
        for title in paths[0]:
            sides = [(visitor.page, own[title]) for visitor, own in zip(visitors, paths, strict=True)]
            rounds = [[milliseconds(*side) for side in sides] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            print(f"{title:24} {small:10.1f} {large:10.1f} {large / small:10.2f}", flush=True)
        for busy in (0, VISITORS):
            print(
                f"/score beside {busy} visitors:",
                score_beside(visitors[1], list(paths[1].values()), samples[0][0], busy),
            )


if __name__ == "__main__":
    main()
