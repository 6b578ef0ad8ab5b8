"""How many decided claims each verdict stands for. Verdicts come only for what was investigated and worked."""

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes

WORKED_A_BAND = 20


def verdict_weights(chances: Floats, worked: Flags, sources: Indexes, savings: Floats) -> Floats:
    """For claims that were sent to investigation: 1 over the chance of being sent and then worked; 0 if not worked.

    `worked` is a verdict of fraud or legitimate. Cases are worked in an order that follows their source and their
    expected saving, so a case's chance of being worked is the share that was among its neighbours in that order.
    """
    weights = np.zeros(len(chances))
    for source in np.unique(sources[worked]):
        rows = np.flatnonzero(sources == source)
        rows = rows[np.argsort(-savings[rows], kind="stable")]
        last = max(worked[rows].sum() // WORKED_A_BAND - 1, 0)
        bands = np.minimum((np.cumsum(worked[rows]) - worked[rows]) // WORKED_A_BAND, last)
        weights[rows] = worked[rows] / chances[rows] / (np.bincount(bands, worked[rows]) / np.bincount(bands))[bands]
    return weights
