"""A challenger against the live version, on claims that neither trained on."""

from dataclasses import dataclass
from typing import Literal

from claimtriage.training.evaluation import Worth


@dataclass(frozen=True)
class Challenge:
    champion_version: int
    outcome: Literal["gain", "no_gain", "too_little_evidence"]
    summary: str  # the outcome in words
    labelled: int = 0  # held-out claims with a known outcome; the figures below weigh them up to all claims
    gain: float | None = None  # the challenger's savings less the champion's
    gain_interval: tuple[float, float] | None = None
    challenger: Worth | None = None
    champion: Worth | None = None
