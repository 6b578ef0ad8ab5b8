"""Gradient-boosted trees: shallow, strongly shrunk, and penalised enough to hold on rare fraud."""

import json
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from claimtriage.arrays import Floats
from claimtriage.errors import InputError
from claimtriage.model.learners.examples import Examples
from claimtriage.model.learners.target_rates import code
from claimtriage.model.trees import Tree, Trees


@dataclass(frozen=True)
class Growth:
    depth: int = 3
    rounds: int = 200
    rate: float = 0.04
    l2: float = 3.0
    least_gain: float = 0.0


def fit_lightgbm(examples: Examples, seed: int, growth: Growth = Growth(), start: Floats | None = None) -> Trees:
    """`start` gives log-odds that the trees only correct."""
    coding, rows = code(examples, seed)
    return Trees(coding, lightgbm_trees(grow_lightgbm(rows, examples.outcomes, seed, growth, start, examples.weights)))


def grow_lightgbm(
    rows: Floats, outcomes: Floats, seed: int, growth: Growth, start: Floats | None, weights: Floats | None = None
) -> lightgbm.Booster:
    settings = {
        "objective": "binary",
        "max_depth": growth.depth,
        "num_leaves": 2**growth.depth,
        "learning_rate": growth.rate,
        "lambda_l2": growth.l2,
        "min_gain_to_split": growth.least_gain,
        "min_data_in_leaf": 5,
        "bagging_fraction": 0.7,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.7,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,  # folds run side by side instead, so the number of cores cannot change the result
        "verbosity": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(rows, outcomes, weight=weights, init_score=start), growth.rounds)


def lightgbm_trees(booster: lightgbm.Booster) -> tuple[Tree, ...]:
    return tuple(_flatten(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"])


def _flatten(root: dict[str, Any]) -> Tree:
    nodes, table = [root], []
    for node in nodes:
        if "left_child" in node:
            split = node["split_feature"], node["threshold"], 0.0, node["internal_count"]
            table.append((len(nodes), len(nodes) + 1, *split))
            nodes += node["left_child"], node["right_child"]
        else:
            table.append((-1, -1, 0, 0.0, node["leaf_value"], node.get("leaf_count") or 1))
    left, right, column, threshold, value, cover = map(np.array, zip(*table, strict=True))
    return Tree(left, right, column, threshold.astype(float), value.astype(float), cover.astype(float))


def fit_xgboost(examples: Examples, seed: int, growth: Growth = Growth()) -> Trees:
    coding, rows = code(examples, seed)
    start = Tree(*(np.array([part]) for part in (-1, -1, 0, 0.0, examples.log_odds, 1.0)))
    booster = grow_xgboost(rows, examples.outcomes, seed, growth, examples.log_odds, examples.weights)
    return Trees(coding, (start, *xgboost_trees(booster)))


def grow_xgboost(
    rows: Floats, outcomes: Floats, seed: int, growth: Growth, start: float, weights: Floats | None = None
) -> Any:
    try:
        import xgboost
    except ImportError:
        raise InputError("XGBoost is an extra: install claimtriage with [xgboost]") from None
    settings = {
        "objective": "binary:logistic",
        "max_depth": growth.depth,
        "eta": growth.rate,
        "lambda": growth.l2,
        "gamma": growth.least_gain,
        "subsample": 0.7,
        "colsample_bynode": 0.7,
        "seed": seed,
        "nthread": 1,
    }
    matrix = xgboost.DMatrix(rows, outcomes, weight=weights, base_margin=np.full(len(rows), start), nthread=1)
    return xgboost.train(settings, matrix, growth.rounds)


def xgboost_trees(booster: Any) -> tuple[Tree, ...]:
    trees = []
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        left, right, column = (np.array(tree[part]) for part in ("left_children", "right_children", "split_indices"))
        condition = np.array(tree["split_conditions"], np.float32).astype(float)  # a leaf keeps its value here
        cover = np.array(tree["sum_hessian"]).clip(1e-9)
        for node in np.flatnonzero(left >= 0)[::-1]:  # rounding must not make a node differ from its children
            cover[node] = cover[left[node]] + cover[right[node]]
        # XGBoost sends a value that equals the threshold to the right.
        trees.append(Tree(left, right, column, np.nextafter(condition, -np.inf), condition, cover))
    return tuple(trees)
