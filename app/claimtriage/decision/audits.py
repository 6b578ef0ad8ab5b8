"""Random audits of claims that would be auto-accepted: the only view of the fraud that the model misses.

A claim's chance follows its amount, as in monetary-unit sampling. So the same number of audits finds more money, and
shows a costly new scheme sooner.
"""

from hashlib import blake2b

import numpy as np

from claimtriage.arrays import Floats

SMALLEST, LARGEST = 0.25, 4.0  # sizes, so that no claim is safe, and no audit stands for too many


def lot(secret: bytes, claim_id: str) -> float:
    """A claim's number in [0, 1); it is audited if that is under its chance.

    Nobody without the deployment's secret can foresee it, and sending the claim again does not draw again.
    """
    return (int.from_bytes(blake2b(claim_id.encode(), digest_size=8, key=secret).digest()) >> 11) / 2**53


def audit_sizes(amounts: Floats, usual: float | None) -> Floats:
    """1 for a claim of the usual amount, or of none."""
    if not usual:
        return np.ones(len(amounts))
    return np.where(np.abs(amounts) > 0, amounts.clip(SMALLEST * usual, LARGEST * usual) / usual, 1.0)


def audit_chance(share: float, size: float) -> float:
    """Size counts for less as the share grows, which keeps every chance within 1 and their mean at the share."""
    return share * (1 + (size - 1) * (1 - share) ** 2)


def usual_amount(accepted: Floats, weights: Floats) -> float | None:
    """The one under which these amounts' sizes average 1."""
    if not (accepted > 0).any():
        return None
    usual = float(np.median(accepted[accepted > 0]))
    for _ in range(30):
        usual *= float(np.average(audit_sizes(accepted, usual), weights=weights))
    return usual
