"""The geometry of a SHAP waterfall. Bars are in log-odds, where contributions add up, and labels in chances."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from claimtriage.arrays import sigmoid
from claimtriage.model.reasons import Explanation, Reason

MARGIN = 3.0  # percent of the width, on either side


class Step(NamedTuple):
    reason: Reason | None  # None for all other fields together
    start: float  # in percent of the width
    end: float
    before: float  # the chance
    after: float


def steps(explanation: Explanation) -> list[Step]:
    reasons = explanation["reasons"]
    moves = [*(reason["contribution"] for reason in reasons), explanation["other_log_odds"]]
    levels = np.array(list(accumulate(moves, initial=explanation["base_log_odds"])))
    places = MARGIN + (levels - levels.min()) / max(np.ptp(levels), 1.0) * (100 - 2 * MARGIN)
    spans = zip([*reasons, None], pairwise(places.round(2).tolist()), pairwise(sigmoid(levels).tolist()), strict=True)
    return [Step(reason, *span, *chances) for reason, span, chances in spans]
