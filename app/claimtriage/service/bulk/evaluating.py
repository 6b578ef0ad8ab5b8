"""What the live model's decisions are worth on a labelled file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.labels import read_outcomes
from claimtriage.errors import InputError
from claimtriage.service.bulk.files import assess_table, read_to_score
from claimtriage.service.deciding.assessment import Assessment
from claimtriage.service.deployment import Deployment
from claimtriage.training.evaluation import Judged, Worth, measure


def evaluate_file(deployment: Deployment, path: Path, formats: Mapping[str, str]) -> tuple[ClaimTable, Worth]:
    live = deployment.live()
    table = read_to_score(live, path, formats).history()
    fraud = read_outcomes(table).examples
    if np.isnan(fraud).all():
        raise InputError(f"{path} has no labelled claim to evaluate on")
    # Open cases and fraud verdicts would hand the model the answers.
    probability, investigated = np.vstack(list(assess_table(deployment, live, table, _judged, hindsight=False))).T
    stakes, weights = live.policy.stakes(table.amounts), np.ones(len(table))
    judged = Judged(fraud, probability, investigated > 0, stakes, weights, live.policy.investigation)
    return table, measure(judged.take(~np.isnan(fraud)))


def _judged(assessments: list[Assessment]) -> Floats:
    return np.array([(one["fraud_probability"], one["decision"] == "investigate") for one in assessments])
