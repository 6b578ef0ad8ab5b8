"""The first model is additive, so it cannot learn that risk means nothing on a broker's claims."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from claimtriage.claims.spec import FalsePositives
from claimtriage.decision.policy import Policy
from claimtriage.service.deciding.assessment import assess
from claimtriage.service.deployment import Live
from tests.training.synthetic import claims, read, train

SECTIONS = {"model": {"members": "logistic"}, "false_positive": {"release": True}}


def brokers_mislead(table):
    return -2.5 + table["risk"] * np.where(table["channel"] == "broker", -1.2, 2.0)


LATER = claims(1_500, seed=9, log_odds=brokers_mislead)


@pytest.fixture(scope="module")
def planted():
    return train(claims(4_000, log_odds=brokers_mislead), **SECTIONS)


def assessed(model, table=LATER):
    later = read(table)
    return assess(Live(model, 1, Policy(200, 2_000), 1, frozenset()), later.ids.to_list(), later.claims(), set())[0]


def marks(replies, key, value):
    return np.array([reply[key] == value for reply in replies])


def test_a_planted_kind_of_false_alarm_is_informative(planted):
    false_alarm, plain = 1 - planted.alerts.fraud, 1 - planted.alerts.probability
    assert planted.model.informative
    assert roc_auc_score(false_alarm, planted.false_alarm) > roc_auc_score(false_alarm, plain) + 0.05


def test_its_reasons_name_the_planted_field_and_add_up(planted):
    suspects = LATER.filter(LATER["risk"] > 1.5)
    for reply, channel in zip(assessed(planted.model, suspects), suspects["channel"], strict=True):
        opinion = reply["false_positive"]
        shares = {reason["field"]: reason["contribution"] for reason in opinion["reasons"]}
        assert (shares["channel"] > 0) == (channel == "broker")
        assert channel != "broker" or max(shares, key=shares.get) == "channel"
        total = opinion["base_log_odds"] + sum(shares.values()) + opinion["other_log_odds"]
        assert total == pytest.approx(logit(opinion["probability"]), abs=1e-9)


def test_release_spares_investigations_that_lose_money(planted):
    replies = assessed(planted.model)
    released = marks(replies, "basis", "false_positive")
    assert released.sum() > 50
    assert marks(replies, "decision", "auto_accept")[released].all()
    spared = LATER.filter(released)
    assert (spared["fraud"] * spared["amount"]).sum() < 200 * len(spared)

    schema = planted.model.schema
    unasked = replace(schema, spec=schema.spec.model_copy(update={"false_positive": FalsePositives()}))
    replies = assessed(replace(planted.model, schema=unasked))
    assert marks(replies, "basis", "cost").all()
    assert marks(replies, "decision", "investigate")[released].all()


@pytest.mark.parametrize("seed", range(5))
def test_with_none_planted_it_says_so_and_releases_nothing(seed):
    trained = train(claims(2_000, seed), **SECTIONS)
    assert len(trained.false_alarm) > 300
    replies = assessed(trained.model, LATER.head(400))
    assert {reply["false_positive"]["informative"] for reply in replies if reply["false_positive"]} == {False}
    assert marks(replies, "basis", "cost").all()


def test_a_model_that_saw_no_alerts_gives_the_plain_chance_of_a_false_alarm():
    trained = train(claims(400), costs={"investigation": 1e6}, **SECTIONS)
    assert not trained.judged.investigated.any()
    alerts = [reply for reply in assessed(trained.model, LATER.head(50)) if reply["false_positive"]]
    assert [reply["false_positive"]["probability"] + reply["fraud_probability"] for reply in alerts] == pytest.approx(
        [1] * max(len(alerts), 1)
    )
