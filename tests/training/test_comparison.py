from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from claimtriage.arrays import sigmoid
from claimtriage.claims.claim_table import read_training_table
from claimtriage.claims.labels import read_outcomes
from claimtriage.claims.spec import Spec, load_spec
from claimtriage.errors import InputError
from claimtriage.features.candidates import propose
from claimtriage.features.encoding import encode
from claimtriage.model.learners.catalogue import LEARNERS
from claimtriage.model.learners.examples import Examples
from claimtriage.service.learning.comparing import compare_files
from claimtriage.training.agreement import agreement
from claimtriage.training.comparison import Holdout, compare
from claimtriage.training.contenders import CONTENDERS, line_up
from claimtriage.training.evaluation import Judged, measure
from claimtriage.training.groundwork import first_policy, lay_groundwork
from claimtriage.training.pipeline import train_model
from claimtriage.training.resampling import MOST_LEVELS, oversample, smote, undersample

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
SPEC = {"columns": {"label": "fraud", "time": "year"}, "costs": {"investigation": 100, "average_claim": 1000}}
NEED_HISTORY = "cluster_svm", "bagged_cluster_svm", "spending_profile"
MOTOR_CLAIM = {
    "PolicyNumber": 1,
    "Year": 1994,
    "Sex": "Male",
    "MaritalStatus": "Single",
    "FraudFound": "No",
    "Month": "Mar",
    "WeekOfMonth": 2,
    "MonthClaimed": "Mar",
    "WeekOfMonthClaimed": 2,
    "AgeOfVehicle": "new",
    "VehiclePrice": "less than 20,000",
}


def quiet(step):
    pass


def groundwork(path, spec):
    history = read_training_table(path, spec).history()
    return lay_groundwork(history, read_outcomes(history).examples), first_policy(history)


def synthetic(folder, count, *, signal=1.0, seed=0, members=()):
    random = np.random.default_rng(seed)
    size, region = random.normal(size=count), random.choice(["north", "south", "west"], count)
    fraud = random.random(count) < sigmoid(-2.5 + signal * (1.5 * size + (region == "west")))
    columns = {"size": size.round(3), "region": region, "year": 2020 + np.arange(count) % 2, "fraud": fraud}
    pl.DataFrame(columns).write_csv(folder / "claims.csv")
    return groundwork(folder / "claims.csv", Spec.model_validate(SPEC | {"model": {"members": members}}))


def holdout_of(ground):
    examples = ground.bench.examples
    return Holdout(examples.rows, examples.outcomes, ground.table.amounts, ground.weights)


def test_every_contender_finds_a_planted_signal_at_the_real_fraud_rate(tmp_path):
    ground, policy = synthetic(tmp_path, 400)
    unsuited = {contender.name for contender in CONTENDERS if not contender.suits(ground)}
    assert unsuited == set(NEED_HISTORY)
    contenders = [contender for contender in CONTENDERS if contender.installed and contender.name not in unsuited]
    standings = compare(ground, contenders, policy, holdout_of(ground), quiet).standings
    assert sorted(standing.name for standing in standings) == sorted({contender.name for contender in contenders})
    for standing in standings:
        worth = standing.out_of_fold
        assert worth.roc_auc > 0.65, standing.name
        assert worth.predicted_rate == pytest.approx(worth.fraud_rate, abs=1e-3), standing.name
        assert standing.test.roc_auc > 0.65, standing.name
        assert standing.test.predicted_rate == pytest.approx(worth.fraud_rate, abs=0.06), standing.name
    savings = [standing.out_of_fold.savings for standing in standings]
    assert savings == sorted(savings, reverse=True)


def habitual(path, count, seed):
    """Half of the frauds break a member's habit; the others show in `size`, the opposite way for each diagnosis."""
    random = np.random.default_rng(seed)
    member, flu = random.integers(12, size=count), random.random(count) < 0.5
    splurge, odd = random.random((2, count)) < 0.1
    columns = {
        "member": member,
        "year": 2020 + 3 * seed + np.arange(count) * 3 // count,
        "diagnosis": np.where(flu, "flu", "gout"),
        "size": (random.normal(size=count) + 3 * odd * np.where(flu, 1, -1)).round(3),
        "amount": (200 * 10.0 ** ((member + splurge) % 3) * random.uniform(0.8, 1.2, count)).round(2),
        "fraud": splurge | odd,
    }
    pl.DataFrame(columns).write_csv(path)
    return path


def test_the_rows_that_need_history_find_their_planted_signals(tmp_path):
    spec = Spec.model_validate(SPEC | {"columns": SPEC["columns"] | {"amount": "amount", "entities": "member"}})
    earlier, later = habitual(tmp_path / "earlier.csv", 900, 0), habitual(tmp_path / "later.csv", 400, 1)
    standings = {s.name: s for s in compare_files(earlier, spec, later, NEED_HISTORY, quiet).comparison.standings}
    assert standings.keys() == set(NEED_HISTORY)
    assert standings["spending_profile"].inputs == ["This amount makes this member's recent spending … less likely"]
    assert "cluster by diagnosis" in standings["cluster_svm"].inputs
    for name, standing in standings.items():
        least = 0.65 if name == "spending_profile" else 0.85
        assert min(standing.out_of_fold.roc_auc, standing.test.roc_auc) > least, name


@pytest.mark.parametrize(("row", "members"), [("served", ()), ("served", ["naive_bayes"]), ("lightgbm", ["lightgbm"])])
def test_a_row_is_the_model_that_training_builds(tmp_path, row, members):
    ground, policy = synthetic(tmp_path, 600, members=members)
    trained = train_model(ground, policy, quiet)
    [standing] = compare(ground, line_up([row]), policy, holdout_of(ground), quiet).standings
    assert standing.members == [member.name for member in trained.model.fraud.members]
    assert standing.out_of_fold == measure(trained.judged)
    served = sigmoid(trained.model.fraud.predict(ground.bench.examples.rows[:, trained.columns]))
    assert standing.test.predicted_rate == pytest.approx(served.mean())


def test_resampling_finds_nothing_in_noise(tmp_path):
    """Copies of a judged fraud among the training rows would give its label away."""
    ground, policy = synthetic(tmp_path, 1500, signal=0)
    for standing in compare(ground, line_up(["*sampled_*_tree", "smote_*_tree"]), policy, None, quiet).standings:
        assert standing.out_of_fold.roc_auc < 0.58, standing.name


def test_a_thinned_table_is_weighted_back_to_all_its_claims(tmp_path):
    ground, policy = synthetic(tmp_path, 6000)
    # As if the groundwork itself had kept one legitimate claim in three.
    ground = replace(ground, weights=np.where(ground.bench.examples.outcomes, 1.0, 3.0))
    frauds, claims = ground.bench.examples.outcomes.sum(), ground.weights.sum()
    comparison = compare(ground, line_up(["logistic"]), policy, holdout_of(ground), quiet, most=1500)
    assert (comparison.learned_from, comparison.labelled) == (1500, claims)
    for worth in (comparison.standings[0].out_of_fold, comparison.standings[0].test):
        assert (worth.claims, worth.frauds) == (claims, frauds)
        assert worth.predicted_rate == pytest.approx(frauds / claims, rel=0.1)


def test_test_claims_choose_nothing(tmp_path):
    ground, policy = synthetic(tmp_path, 600)
    contenders, holdout = line_up(["logistic", "naive_bayes", "decision_tree"]), holdout_of(ground)
    plain = compare(ground, contenders, policy, None, quiet)
    contrary = compare(ground, contenders, policy, replace(holdout, fraud=1 - holdout.fraud), quiet)
    for one, other in zip(plain.standings, contrary.standings, strict=True):
        assert (one.name, one.inputs, one.out_of_fold) == (other.name, other.inputs, other.out_of_fold)
        assert other.test.roc_auc < 0.3
    first, second, _ = contrary.standings
    assert contrary.agreements[0].savings_lead == pytest.approx(first.test.savings - second.test.savings)


def test_rows_are_picked_by_name_or_pattern():
    assert {contender.name for contender in line_up([])} > set(LEARNERS)
    assert [contender.name for contender in line_up(["smote_*", "served", "smote_network"])] == [
        "served",
        "smote_naive_bayes",
        "smote_decision_tree",
        "smote_network",
    ]
    assert [contender.name for contender in CONTENDERS if contender.extra] == ["xgboost", "bagged_xgboost"]
    with pytest.raises(InputError, match="the nearest is 'lightgbm'"):
        line_up(["lightgmb"])


def mixed_examples(frauds=30, count=200):
    """A category of which frauds hold only the ends, a quantity with blanks, a constant, and a blank column."""
    random, outcomes = np.random.default_rng(0), (np.arange(count) < frauds).astype(float)
    code = np.where(outcomes, random.choice([0, 4, np.nan], count), random.integers(5, size=count))
    size = np.where(np.arange(count) % 2, np.nan, 1000 * outcomes + random.random(count))
    rows = np.column_stack([code, size, np.full(count, 7.0), np.full(count, np.nan)])
    return Examples(rows, outcomes, np.array([5, 0, 0, 0]))


@pytest.mark.parametrize(("resample", "each"), [(undersample, 30), (oversample, 170)])
def test_random_sampling_evens_the_classes_with_real_claims(resample, each):
    def distinct(examples):
        return set(map(str, np.column_stack([examples.rows, examples.outcomes]).tolist()))

    even = resample(mixed_examples(), 0)
    assert np.bincount(even.outcomes.astype(int)).tolist() == [each, each]
    assert distinct(even) <= distinct(mixed_examples())


@pytest.mark.parametrize("frauds", [5, 30, 100, 170])
@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [0], [1], [0, 2]])
def test_smote_evens_the_classes_and_invents_no_category(columns, frauds):
    examples = mixed_examples(frauds).only(np.array(columns))
    even = smote(examples, 0)
    assert even.outcomes.mean() == 0.5
    np.testing.assert_array_equal(even.rows[:200], examples.rows)
    rare = examples.rows[examples.outcomes == (frauds < 100)]
    for made, real in zip(even.rows[200:, even.levels > 0].T, rare[:, even.levels > 0].T, strict=True):
        assert set(map(str, made)) <= set(map(str, real))


def test_smote_interpolates_quantities_and_keeps_unknowns_unknown():
    examples = mixed_examples()
    _, size, constant, blank = smote(examples, 0).rows[200:].T
    known = size[~np.isnan(size)]
    assert 0 < len(known) < len(size)
    assert not np.isin(known, examples.rows[:, 1]).any()
    assert (constant == 7).all()
    assert np.isnan(blank).all()
    # A neighbour whose value is unknown must not drag a new claim towards the legitimate ones.
    assert ((known > 1000) & (known < 1001)).all()


def test_smote_bounds_the_levels_that_it_works_with():
    examples = Examples(np.arange(1000.0).repeat(2).reshape(-1, 2), (np.arange(1000) < 200) * 1.0, np.array([1000, 0]))
    assert len(np.unique(smote(examples, 0).rows[1000:, 0])) <= MOST_LEVELS + 1


def decided(both, only_first, only_second, neither, weight=1.0):
    """Two models' decisions on frauds worth 1,000, where investigating costs 100."""
    counts, ones = [both, only_first, only_second, neither], np.ones(both + only_first + only_second + neither)
    pair = np.repeat([True, True, False, False], counts), np.repeat([True, False, True, False], counts)
    return agreement("a", "b", *(Judged(ones, ones, found, 1000 * ones, weight * ones, 100) for found in pair))


def test_agreement_matches_the_formulas():
    pair = decided(20, 9, 1, 10)
    assert (pair.only_first_right, pair.only_second_right) == (9, 1)
    assert pair.mcnemar_p == pytest.approx(2 * (1 + 10) / 2**10)
    assert pair.q_statistic == pytest.approx((200 - 9) / (200 + 9))
    margin = 1.96 * 900 * np.sqrt(10 - 8**2 / 40)
    assert pair.savings_lead_interval == pytest.approx((7200 - margin, 7200 + margin))


def test_weights_scale_the_lead_but_add_no_evidence():
    plain, weighted = decided(20, 9, 1, 10), decided(20, 9, 1, 10, weight=5)
    assert (weighted.savings_lead, weighted.only_first_right) == (5 * plain.savings_lead, 45)
    assert (weighted.mcnemar_p, weighted.q_statistic) == pytest.approx((plain.mcnemar_p, plain.q_statistic))


def test_agreement_at_the_extremes():
    assert (decided(5, 0, 0, 5).mcnemar_p, decided(5, 0, 0, 5).q_statistic) == (1, 1)
    assert decided(0, 5, 5, 0).q_statistic == -1
    assert decided(5, 0, 0, 0).q_statistic is None


def test_a_right_decision_on_a_legitimate_claim_is_to_accept_it():
    none = np.zeros(6)
    accepts, flags = (Judged(none, none, np.full(6, flag), none, none + 1, 100) for flag in (False, True))
    pair = agreement("a", "b", accepts, flags)
    assert (pair.only_first_right, pair.only_second_right, pair.savings_lead) == (6, 0, 600)


@pytest.mark.parametrize(
    ("field", "changes", "expected"),
    [
        ("weeks_to_claim", {}, 0),
        ("weeks_to_claim", {"WeekOfMonthClaimed": 5}, 3),
        ("weeks_to_claim", {"WeekOfMonthClaimed": 1}, 0),
        ("weeks_to_claim", {"MonthClaimed": "JUN"}, 13),
        ("weeks_to_claim", {"Month": "Dec", "WeekOfMonth": 4, "MonthClaimed": "Jan"}, 2),
        ("weeks_to_claim", {"MonthClaimed": "0"}, np.nan),
        ("holiday_week_claim", {}, 0),
        ("holiday_week_claim", {"MonthClaimed": "Nov", "WeekOfMonthClaimed": 4}, 1),
        ("holiday_week_claim", {"MonthClaimed": "Nov", "WeekOfMonthClaimed": 1}, 0),
        ("holiday_week_claim", {"Month": "Dec", "WeekOfMonth": 4}, 0),
        ("vehicle_age_and_price", {}, 0),
        ("vehicle_age_and_price", {"AgeOfVehicle": "more than 7", "VehiclePrice": "more than 69,000"}, 1),
        ("vehicle_age_and_price", {"AgeOfVehicle": "3 years", "VehiclePrice": "40,000 to 59,000"}, 1 / 7 + 0.3),
        ("vehicle_age_and_price", {"VehiclePrice": None}, np.nan),
    ],
)
def test_the_motor_spec_derives_the_right_values(tmp_path, field, changes, expected):
    claims = [MOTOR_CLAIM | {"PolicyNumber": number} for number in (2, 3)] + [MOTOR_CLAIM | changes]
    pl.DataFrame(claims).write_csv(tmp_path / "motor.csv")
    table = read_training_table(tmp_path / "motor.csv", load_spec(ROOT / "models" / "motor.toml"))
    derived = [source for source in propose(table, table.schema()) if source.name == field]
    assert encode(derived, table.claims())[-1, 0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared data")
@pytest.mark.parametrize(("name", "least_roc_auc"), [("motor", 0.75), ("health", 0.9)])
def test_an_example_spec_trains(name, least_roc_auc):
    spec = load_spec(ROOT / "models" / f"{name}.toml")
    ground, policy = groundwork(DATA / name / "train.csv", spec)
    assert set(spec.derived) <= {source.name for source in ground.inputs}
    # Only the one motor claim whose month is "0" has a derived field that cannot be worked out.
    derived = [source.name in spec.derived for source in ground.inputs]
    assert np.isnan(ground.bench.examples.rows[:, derived]).sum() == (name == "motor")
    assert measure(train_model(ground, policy, quiet).judged).roc_auc > least_roc_auc
