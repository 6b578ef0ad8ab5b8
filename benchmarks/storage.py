"""The bytes that a claim adds to the database, with and without history.

Usage: python -m benchmarks.storage [--claims N] [--databases URL URL]

Synthetic health claims are scored 100 at a time under idempotency keys, and each alert gets a verdict. `--databases`
takes two empty ones in place of SQLite files.
"""

import argparse
import tempfile
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from pydantic_core import from_json

from benchmarks.console import NAME, TRAINED, deployment_in
from claimtriage.claims.spec import load_spec
from claimtriage.demo.health_claims import generate
from claimtriage.service.access import Caller, Role
from claimtriage.service.casework.party_index import index_parties
from claimtriage.service.casework.search import index_words
from claimtriage.service.casework.verdicts import Feedback, record_verdict
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning import training
from claimtriage.store.scrubbing import size

SPEC = (files("claimtriage.demo") / "spec.toml").read_text() + '[model]\nmembers = ["lightgbm", "logistic"]\n'
CALLER = Caller(NAME, Role.ADMIN)


def settled_size(deployment: Deployment) -> int:
    schema = deployment.live().model.schema
    while index_words(deployment.database, schema) | index_parties(deployment.database, schema):
        pass
    return size(deployment.database)


def measure(deployment: Deployment, folder: Path, spec: str, count: int) -> str:
    claims, table, spec_file = generate(TRAINED + count), folder / "claims.csv", folder / "spec.toml"
    claims[:TRAINED].write_csv(table)
    spec_file.write_text(spec)
    training.train(deployment, table, load_spec(spec_file), NAME, lambda _: None)
    before, alerts = settled_size(deployment), 0
    for number, batch in enumerate(claims[TRAINED:].iter_slices(100)):
        submission = Submission(CALLER, from_json(batch.write_json()), str(number))
        for decided in score_and_record(deployment, [submission]).decided:
            if decided["decision"] == "investigate":
                alerts += 1
                verdict = Feedback(claim_id=decided["claim_id"], verdict="legitimate")
                record_verdict(deployment.database, CALLER, verdict, None)
    each, streams = (settled_size(deployment) - before) / count, len(deployment.live().model.streams)
    return f"{each:,.0f} bytes a claim, with {streams} history streams and {alerts / count:.1%} alerts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=30_000)
    parser.add_argument("--databases", nargs=2, default=[None, None])
    options = parser.parse_args()
    specs = {"without history": SPEC.replace("entities = ", "# "), "with history": SPEC}
    with tempfile.TemporaryDirectory() as scratch:
        for (name, spec), url in zip(specs.items(), options.databases, strict=True):
            deployment = deployment_in(folder := Path(scratch, name), url)
            with closing(deployment.database):
                print(f"{deployment.database.kind}, {name}: {measure(deployment, folder, spec, options.claims)}")


if __name__ == "__main__":
    main()
