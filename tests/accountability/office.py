"""What the tests do to a deployment besides sending claims."""

from claimtriage.service.accountability import erasing
from claimtriage.service.accountability.erasure_plan import ErasureRequest, plan_erasure
from claimtriage.service.accountability.replaying import replay
from claimtriage.service.policy import policies
from tests.history import clinic
from tests.support import commands

DEAR = {"amount": 900_000.0, "procedure": "surgery"}  # worth investigating at almost any probability


def set_policy(site, **changes):
    policies.save(site.database, policies.propose(site, changes), "test")


def own_claim(**changes):
    return clinic.claim(**clinic.party() | changes)


def erase(site, **request):
    return erasing.erase(site.database, plan_erasure(site, ErasureRequest(**request), "test"), "test")


def differences(site, reply):
    result = replay(site, reply["decision_id"], "test")
    found = {check["name"] for check in result["checks"] if not check["matches"]}
    assert result["matches"] == (not found)
    return found


def train_here(site, claims, spec):
    """Unlike installing a model, this stores the claims."""
    table, spec_file = clinic.write_both(site.folder, claims, spec)
    with clinic.keeping_every_input():
        commands.output(site, "train", table, "--spec", spec_file)
