"""Everything that one model version needs to judge a claim."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from claimtriage.arrays import Floats
from claimtriage.claims.schema import OFTEN_BLANK, Claim, Schema
from claimtriage.features.history.events import Stream
from claimtriage.features.history.memory import Memory, Need
from claimtriage.features.inputs import Claims, FraudScore, Input
from claimtriage.model.ensemble import Ensemble
from claimtriage.model.reasons import Explainer, Explanation


@dataclass(frozen=True)
class Model:
    schema: Schema
    inputs: tuple[Annotated[Input, Field(discriminator="kind")], ...]
    fraud: Ensemble
    false_alarm: Ensemble  # reads the inputs and then, as one more column, the log-odds of fraud
    informative: bool  # whether `false_alarm` beat the plain probability on claims that it had not seen
    memory: Memory | None = None
    usual_amount: float | None = None  # of the claims that it accepts, for the audit draw

    @cached_property
    def needs(self) -> list[Need]:
        return self.memory.needs(self.inputs) if self.memory else []

    @cached_property
    def streams(self) -> list[Stream]:
        return list(dict.fromkeys(stream for stream, _ in self.needs))

    @cached_property
    def used(self) -> list[str]:
        """The table's columns that the fraud probability depends on."""
        read = dict.fromkeys(name for column in self.fraud.columns for name in self.inputs[column].columns)
        return [name for name in read if name in self.schema.profiles]

    @cached_property
    def required(self) -> list[str]:
        return [name for name in self.used if not self.schema.profiles[name].blank_share]

    @cached_property
    def releases(self) -> bool:
        return self.informative and self.schema.spec.false_positive.release

    @cached_property
    def fraud_explainer(self) -> Explainer:
        return Explainer(self.fraud, self.inputs, "fraud")

    @cached_property
    def _false_alarm_explainer(self) -> Explainer:
        return Explainer(self.false_alarm, (*self.inputs, FraudScore("fraud_probability")), "a false alarm")

    def second_opinions(self, alerts: Claims, rows: Floats, log_odds: Floats) -> list[Explanation]:
        return self._false_alarm_explainer.explain(alerts, np.column_stack([rows, log_odds]))[1] if alerts else []

    def is_unfamiliar(self, claim: Claim, unknowns: Mapping[str, str]) -> bool:
        """Whether over half of the model's fields are unknown. A blank where training often had one is no news."""
        profiles = self.schema.profiles
        telling = [n for n in self.used if claim.get(n) is not None or profiles[n].blank_share < OFTEN_BLANK]
        return 2 * sum(name in unknowns for name in telling) > len(telling)
