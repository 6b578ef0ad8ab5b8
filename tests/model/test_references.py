"""Our scores and SHAP values against those of `shap` and of the libraries that did the fitting."""

from dataclasses import replace

import numpy as np
import pytest
import shap
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import StandardScaler

from claimtriage.arrays import sigmoid
from claimtriage.model.learners import boosting, forests, margins
from claimtriage.model.learners.catalogue import GROWTHS, LEARNERS
from claimtriage.model.learners.examples import Examples
from claimtriage.model.learners.target_rates import code
from claimtriage.training.pipeline import steady
from tests.model.planted import GARAGE, KIND, NOISE, SIGNAL, planted

EXAMPLES = planted()
ROWS = np.vstack([planted(60, seed=1).rows, EXAMPLES.rows[:60], np.full(4, np.nan)])
EVERY_GROWTH = pytest.mark.parametrize("growth", [boosting.Growth(), *GROWTHS.values()], ids=["default", *GROWTHS])


@pytest.fixture(autouse=True)
def _steady():
    with steady():
        yield


@pytest.fixture
def keep(monkeypatch):
    """Collects what a library's class or function returns while a learner uses it."""

    def keep(module, name):
        made, make = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, **kwargs: made.append(make(*args, **kwargs)) or made[-1])
        return made

    return keep


def with_base(scorer, rows):
    return np.column_stack([scorer.explain(rows), np.full(len(rows), scorer.base)])


def exact_shap(scorer, background, rows):
    """By every subset of the inputs."""
    explained = shap.explainers.Exact(scorer.predict, shap.maskers.Independent(background, len(background)))(rows)
    return np.column_stack([explained.values, explained.base_values])


@EVERY_GROWTH
def test_lightgbm(keep, growth):
    check_lightgbm(keep, EXAMPLES, growth=growth)


def test_lightgbm_with_weights_with_a_start_and_with_nothing_to_split(keep):
    size = len(EXAMPLES.rows)
    check_lightgbm(keep, replace(EXAMPLES, weights=np.where(np.arange(size) % 20, 1.0, 30.0)))
    check_lightgbm(keep, EXAMPLES, start=np.linspace(-3, 0, size))
    check_lightgbm(keep, replace(EXAMPLES, rows=np.zeros_like(EXAMPLES.rows)))


def check_lightgbm(keep, examples, **settings):
    boosters = keep(boosting, "grow_lightgbm")
    trees = boosting.fit_lightgbm(examples, 0, **settings)
    coded = trees.coding(ROWS)
    assert trees.predict(ROWS) == pytest.approx(boosters[0].predict(coded, raw_score=True), abs=1e-10)
    assert with_base(trees, ROWS) == pytest.approx(boosters[0].predict(coded, pred_contrib=True), abs=1e-10)


@EVERY_GROWTH
def test_xgboost(keep, growth):
    xgboost = pytest.importorskip("xgboost")
    boosters = keep(boosting, "grow_xgboost")
    trees = boosting.fit_xgboost(EXAMPLES, 0, growth)
    matrix = xgboost.DMatrix(trees.coding(ROWS), base_margin=np.full(len(ROWS), EXAMPLES.log_odds))
    assert trees.predict(ROWS) == pytest.approx(boosters[0].predict(matrix, output_margin=True), abs=1e-4)
    assert with_base(trees, ROWS) == pytest.approx(boosters[0].predict(matrix, pred_contribs=True), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "library"), [("decision_tree", "DecisionTreeClassifier"), ("random_forest", "RandomForestClassifier")]
)
def test_scikit_learns_trees(keep, name, library):
    made = keep(forests, library)
    trees = LEARNERS[name].fit(EXAMPLES, 0)
    coded, scores, expected = trees.coding(ROWS), 0, 0
    for grown, ours in zip(getattr(made[0], "estimators_", made), trees.trees, strict=True):
        # The library's own structure, with our smoothed log-odds in its leaves.
        nodes = grown.tree_
        tree = {
            "children_left": nodes.children_left,
            "children_right": nodes.children_right,
            "children_default": nodes.children_left,
            "features": nodes.feature,
            "thresholds": nodes.threshold,
            "values": ours.value[:, None].copy(),
            "node_sample_weight": nodes.weighted_n_node_samples.copy(),
        }
        expected += shap.TreeExplainer({"trees": [tree]}).shap_values(coded.astype(np.float32))
        scores += ours.value[grown.apply(coded)]
        large = nodes.weighted_n_node_samples > 100
        assert sigmoid(ours.value * len(trees.trees))[large] == pytest.approx(nodes.value[large, 0, 1], abs=0.02)
    assert trees.predict(ROWS) == pytest.approx(scores, abs=1e-10)
    assert trees.explain(ROWS) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("name", [name for name, learner in LEARNERS.items() if learner.additive])
def test_additive_values_are_exact(name):
    scorer, rows = LEARNERS[name].fit(EXAMPLES, 0), ROWS[-8:]
    assert with_base(scorer, rows) == pytest.approx(exact_shap(scorer, EXAMPLES.rows, rows), abs=1e-6)


@pytest.mark.parametrize("name", ["network", "kernel_svm", "stacking_bagging"])
def test_sampled_values_are_near_the_exact_ones(name):
    scorer, rows = LEARNERS[name].fit(EXAMPLES, 0), ROWS[:12]
    exact, spread = exact_shap(scorer, scorer.background, rows), scorer.predict(EXAMPLES.rows).std()
    assert with_base(scorer, rows) == pytest.approx(exact, abs=0.1 * spread)


def test_sampled_values_are_exact_for_two_inputs():
    columns = np.array([SIGNAL, KIND])
    scorer, rows = LEARNERS["network"].fit(EXAMPLES.only(columns), 0), ROWS[:12, columns]
    assert with_base(scorer, rows) == pytest.approx(exact_shap(scorer, scorer.background, rows), abs=1e-9)


@pytest.mark.parametrize(
    ("name", "library", "width"),
    [("linear_svm", "LinearSVC", 1), ("kernel_svm", "SVC", 2), ("network", "MLPClassifier", 1)],
)
def test_margins(keep, name, library, width):
    made = keep(margins, library)
    scores = LEARNERS[name].grow(EXAMPLES, 0).predict(ROWS)
    coding, learned_from = code(EXAMPLES, 0, for_trees=False)
    points = StandardScaler().fit(learned_from).transform(coding(ROWS)) / width
    if name == "network":
        assert sigmoid(scores) == pytest.approx(made[0].predict_proba(points)[:, 1], abs=1e-9)
    else:
        assert scores == pytest.approx(made[0].decision_function(points), abs=1e-6)


def test_naive_bayes():
    examples = EXAMPLES.only(np.array([SIGNAL, KIND, GARAGE]))
    binned = examples.rows.copy()
    binned[:, 0] = binned[:, 0].argsort().argsort() // 50
    bayes = CategoricalNB().fit(binned, examples.outcomes)
    scores = LEARNERS["naive_bayes"].fit(examples, 0).predict(examples.rows)
    assert sigmoid(scores) == pytest.approx(bayes.predict_proba(binned)[:, 1], abs=0.002)


def test_logistic_regression_recovers_the_planted_effects():
    scorer = LEARNERS["logistic"].fit(planted(10_000), 0)
    usual, higher, risky, noisy = scorer.predict(np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 7.0]]))
    assert [usual, higher - usual, risky - usual, noisy - usual] == pytest.approx([-2.8, 2, 1.5, 0], abs=0.2)


def test_a_claims_own_label_is_not_in_its_categorys_rate():
    own_level = Examples(np.arange(500.0)[:, None], EXAMPLES.outcomes, np.array([500]))
    assert np.ptp(code(own_level, 0)[1]) == 0


def test_trees_can_tell_common_blanks_from_every_value():
    coded = code(EXAMPLES, 0)[1][:, NOISE]
    blank = np.isnan(EXAMPLES.rows[:, NOISE])
    assert coded[blank].max() < coded[~blank].min()
