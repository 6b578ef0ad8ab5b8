import pytest

from tests.support.claims import AVERAGE_CLAIM, INVESTIGATION, honest
from tests.support.commands import output, printed_json, run


def test_a_running_worker_takes_new_costs_and_keeps_the_others(site, api):
    assert api.score(honest())["policy_version"] == "1"
    for _ in range(2):  # the same costs again make no version
        output(site, "policy", "set", "--investigation", 300, "--recovery-rate", 0.5)
    costs = {"investigation": 300, "average_claim": AVERAGE_CLAIM, "recovery_rate": 0.5}
    assert printed_json(site, "policy", "show").items() >= ({"version": "2"} | costs).items()
    reply = api.score(honest(amount=1500))
    assert (reply["policy_version"], reply["threshold"]) == ("2", pytest.approx(0.4))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ((), "--investigation"),
        (("--investigation", 0), "investigation"),
        (("--average-claim", "nan"), "average_claim"),
        (("--investigation", 5, "--recovery-rate", 80), "recovery_rate"),
    ],
)
def test_impossible_costs_change_nothing(shared_site, options, named):
    result = run(shared_site, "policy", "set", *options)
    assert result.code == 1 and named in result.err
    assert printed_json(shared_site, "policy", "show")["investigation"] == INVESTIGATION


def test_there_is_no_policy_before_training(empty_site):
    result = run(empty_site, "policy", "set", "--investigation", 5)
    assert result.code == 1 and "claimtriage train" in result.err
