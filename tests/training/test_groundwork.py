"""What becomes an example, and what a version takes to be normal."""

from importlib.resources import files

import numpy as np
from pydantic import TypeAdapter

from claimtriage.claims.claim_table import read_training_table
from claimtriage.claims.labels import read_outcomes
from claimtriage.claims.spec import load_spec
from claimtriage.demo.health_claims import generate
from claimtriage.features.history.events import frauds_known
from claimtriage.features.history.memory import Memory
from claimtriage.training.groundwork import lay_groundwork


def test_claims_that_are_too_old_are_no_examples_and_their_frauds_shape_no_norm(tmp_path):
    generate(3_000).write_csv(tmp_path / "claims.csv")
    history = read_training_table(tmp_path / "claims.csv", load_spec(files("claimtriage.demo") / "spec.toml")).history()
    outcomes, old = read_outcomes(history), np.arange(len(history)) < 1_000
    known = frauds_known(outcomes.labels, outcomes.known_at)
    whole, faded = (lay_groundwork(history, outcomes.examples, known, too_old=flags) for flags in (False, old))
    assert len(faded.table) == np.isfinite(outcomes.examples[~old]).sum() < len(whole.table)
    assert TypeAdapter(Memory).dump_json(faded.memory) == TypeAdapter(Memory).dump_json(whole.memory)
