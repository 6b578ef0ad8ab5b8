"""Random audits of claims that would be auto-accepted: the only view of the fraud that the model misses."""

from hashlib import blake2b


def lot(secret: bytes, claim_id: str) -> float:
    """A claim's number in [0, 1); it is audited if that is under the audit share.

    Nobody without the deployment's secret can foresee it, and sending the claim again does not draw again.
    """
    return (int.from_bytes(blake2b(claim_id.encode(), digest_size=8, key=secret).digest()) >> 11) / 2**53
