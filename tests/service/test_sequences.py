"""Any sequence of scores, revisions, retries and verdicts, against a simple model of one claim."""

import json
from dataclasses import dataclass, field

from hypothesis import given, settings
from hypothesis import strategies as st

from claimtriage.errors import NotFoundError
from claimtriage.service.access import Caller, Role
from claimtriage.service.casework.queue import QueueQuery, list_cases
from claimtriage.service.casework.records import claim_file
from claimtriage.service.casework.verdicts import Feedback, record_verdict
from claimtriage.service.deciding.scoring import Submission, score_and_record
from tests.support.claims import honest, suspect

CALLER = Caller("admin", Role.ADMIN)
FORMS = {"honest": honest(), "revised": honest(amount=900), "suspect": suspect(), "larger": suspect(amount=8000)}
claim_numbers, retry_keys = st.integers(0, 1), st.sampled_from([None, None, "a", "b"])
scores = st.lists(st.tuples(claim_numbers, st.sampled_from(list(FORMS)), retry_keys), min_size=1, max_size=4)
verdicts = st.tuples(claim_numbers, st.sampled_from(["fraud", "legitimate", "inconclusive"]), retry_keys)


@dataclass
class ModelClaim:
    id: str = field(default_factory=lambda: honest()["claim_id"])
    decisions: list = field(default_factory=list)  # (form, revision, decision, basis)
    verdicts: list = field(default_factory=list)  # (finding, the revision that it answers)
    case: str | None = None
    answered: dict = field(default_factory=dict)

    def key(self, request, key):
        return key and f"{self.id} {request} {key}"

    def score(self, form, key):
        if (form, key) in self.answered:
            return self.answered[form, key]
        if not self.decisions or self.decisions[-1][0] != form:
            alert = form in ("suspect", "larger")
            held = self.case == "open" or (self.verdicts and self.verdicts[-1][0] == "fraud")
            decision, basis = (
                "investigate" if alert or held else "auto_accept",
                "case" if held and not alert else "cost",
            )
            self.decisions.append((form, len(self.decisions) + 1, decision, basis))
            self.case = "open" if decision == "investigate" else self.case
        if key:
            self.answered[form, key] = self.decisions[-1][1:]
        return self.decisions[-1][1:]

    def judge(self, finding, key):
        if (finding, key) not in self.answered and self.verdicts[-1:] != [(finding, len(self.decisions))]:
            self.verdicts.append((finding, len(self.decisions)))
            self.case = self.case and "closed"
        if key:
            self.answered[finding, key] = None


def outcome(reply):
    return reply["revision"], reply["decision"], reply["basis"]


def send_together(site, sent):
    submissions = [Submission(CALLER, [FORMS[form] | {"claim_id": c.id}], c.key(form, key)) for c, form, key in sent]
    replies = score_and_record(site, submissions).replies
    assert [outcome(json.loads(reply)) for (reply,) in replies] == [claim.score(form, key) for claim, form, key in sent]


def give_verdict(site, claim, finding, key):
    try:
        record_verdict(site.database, CALLER, Feedback(claim_id=claim.id, verdict=finding), claim.key(finding, key))
    except NotFoundError:
        assert not claim.decisions
    else:
        claim.judge(finding, key)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(steps=st.lists(scores | verdicts, min_size=4, max_size=16))
def test_the_store_follows_the_model(shared_site, steps):
    claims = [ModelClaim(), ModelClaim()]
    for step in steps:
        if isinstance(step, list):
            send_together(shared_site, [(claims[number], form, key) for number, form, key in step])
        else:
            give_verdict(shared_site, claims[step[0]], *step[1:])
    queue = [case["claim_id"] for case in list_cases(shared_site, CALLER, QueueQuery(limit=1_000))["items"]]
    for claim in (claim for claim in claims if claim.decisions):
        stored = claim_file(shared_site.database, CALLER, claim.id)
        assert [outcome(decision) for decision in stored["decisions"]] == [made[1:] for made in claim.decisions]
        assert [verdict.verdict for verdict in stored["verdicts"]] == [finding for finding, _ in claim.verdicts]
        assert (stored["case"] and stored["case"]["status"]) == claim.case
        assert queue.count(claim.id) == (claim.case == "open")
