import re

import pytest

from claimtriage.claims.spec import load_spec
from claimtriage.errors import InputError

COLUMNS = '[columns]\nlabel = "fraud"\namount = "amount"\n'
COSTS = "[costs]\ninvestigation = 200\n"
LEAST = COSTS + COLUMNS


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "spec.toml").write_text(text, encoding)
        return load_spec(tmp_path / "spec.toml")

    return load


def test_defaults(load):
    spec = load(LEAST)
    assert (spec.labels.delay_days, spec.labels.blank, spec.costs.recovery_rate) == (30, None, 1)
    assert (spec.model.seed, spec.model.members, spec.false_positive.release) == (0, (), False)


def test_one_value_stands_for_a_list_and_numbers_for_text(load):
    spec = load(LEAST + 'id = "ref"\n[labels]\nfraud = [2, "007"]\nlegitimate = false', "utf-8-sig")
    assert (spec.columns.id, spec.labels.fraud, spec.labels.legitimate) == (("ref",), ("2", "007"), ("false",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + 'protectd = ["sex"]', "unknown key columns.protectd; the nearest is 'protected'"),
        (LEAST + "[label]", "unknown key label; the nearest is 'labels'"),
        (LEAST + "[labels]\ndelay = 7", "the nearest is 'delay_days'"),
        (LEAST + '[model]\nmember = "logistic"', "the nearest is 'members'"),
        (LEAST + "[false_positive]\nreleased = true", "the nearest is 'release'"),
        (LEAST + '[formats]\ndate = "day-first"', "the nearest is 'dates'"),
        (LEAST + "investigation = 200", "unknown key columns.investigation; it belongs under [costs]"),
        ("seed = 1\n" + LEAST, "unknown key seed; it belongs under [model]"),
        (LEAST + 'ignore = ["Amount"]', "'Amount' cannot be both amount and ignore"),
        (LEAST + 'id = "fraud"', "'fraud' cannot be both label and id"),
        (LEAST + 'time = "amount"', "cannot be both time and amount"),
        (LEAST + '[labels]\nfraud = "Y"\nlegitimate = "y"', "'y' cannot be both fraud and legitimate"),
        (LEAST + '[labels]\nblank = "no"', "labels.blank: Input should be 'legitimate' or 'unknown'"),
        (LEAST + "[labels]\ndelay_days = -1", "labels.delay_days"),
        (LEAST + "[derived]\nx = 1", "derived.x"),
        (COLUMNS, "costs: Field required"),
        (COLUMNS + "[costs]\ninvestigation = 0", "costs.investigation"),
        (COLUMNS + "[costs]\ninvestigation = inf", "costs.investigation"),
        (COLUMNS + "[costs]\ninvestigation = true", "costs.investigation"),
        (COLUMNS + COSTS + "recovery_rate = 80", "costs.recovery_rate"),
        (COSTS + '[columns]\nlabel = "fraud"', "set average_claim under [costs]"),
        (LEAST + "id = ref", "is not TOML: Invalid value"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


def test_another_encoding_is_refused(load):
    with pytest.raises(InputError, match="not utf-8 text; save it as UTF-8"):
        load(LEAST, "utf-16")


def test_a_missing_column_is_refused_with_the_nearest(load):
    with pytest.raises(InputError, match=r"columns\.amount: the table has no column 'amount'; the nearest is 'Amt'"):
        load(LEAST).require_columns(["fraud", "Amt", "make"])
