"""Read XGBoost's scikit-learn classes, from the JSON form of the model."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from ..rule import FLOAT32, Fit
from .rule import Boosting, Ensemble


class XGBoost(Boosting):
    tolerance, precision = 1e-5, FLOAT32
    other_causes = (
        "base_margin, xgb_model and learning-rate callbacks have no vote either, and a model from "
        "load_model() needs its training settings given to the constructor."
    )

    def read(self, fit: Fit) -> Ensemble:
        model, booster = self.model, self.model.get_booster()
        learner = json.loads(booster.save_config())["learner"]
        settings = self._settings(learner)
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"][
            "trees"
        ]
        trees = trees[: getattr(model, "best_iteration", len(trees)) + 1]
        values = [_leaf_values(tree) for tree in trees]
        # Only a root can weigh less than min_child_weight, and then it adds nothing.
        lightest, l2 = float(settings["min_child_weight"]), float(settings["lambda"])
        penalties = [np.inf if tree["sum_hessian"][0] < lightest else l2 for tree in trees]

        score = float(learner["learner_model_param"]["base_score"].strip("[]"))
        start = float(logit(score)) if self.logistic else score
        positive = float(learner["objective"]["reg_loss_param"]["scale_pos_weight"])
        weights = fit.sample_weight * np.where(self.labels == 1, positive, 1)
        means = [] if model.base_score is not None else [weights, fit.sample_weight]
        mean_of = next((w for w in means if self.starts_at_mean(start, w)), None)
        if mean_of is None and model.base_score is None:
            self.held_fixed.append("the starting score")
        return Ensemble(start, mean_of, float(settings["eta"]), values, penalties, weights)

    def _settings(self, learner: dict) -> dict[str, Any]:
        model = self.model
        objective = "binary:logistic" if self.logistic else "reg:squarederror"
        self.require("objective", model.objective, objective)
        self.require("booster", model.booster or "gbtree", "gbtree")
        booster = learner["gradient_booster"]
        self.require(
            "num_parallel_tree", int(booster["gbtree_model_param"]["num_parallel_tree"]), 1
        )
        settings = booster["tree_train_param"]
        # After load_model() the booster has forgotten these, but the estimator may know them.
        given = {"eta": model.learning_rate, "lambda": model.reg_lambda}
        settings |= {name: value for name, value in given.items() if value is not None}
        if float(settings["subsample"]) < 1:
            self.refuse(
                f"sampled rows (subsample={float(settings['subsample']):.3g}) with a generator "
                "that cannot be replayed. Refit with subsample=1; column sampling is fine."
            )
        self.require("reg_alpha", round(float(settings["alpha"]), 7), 0)
        self.require("max_delta_step", round(float(settings["max_delta_step"]), 7), 0)
        if settings["monotone_constraints"].strip("(0, )"):
            self.require("monotone_constraints", settings["monotone_constraints"], None)
        return settings

    def leaves(self, X: Any) -> Sequence[np.ndarray]:
        leaves = self.model.apply(X).reshape(X.shape[0], -1)
        return list(np.ascontiguousarray(leaves.T, dtype=np.int32))


def _leaf_values(tree: dict) -> np.ndarray:
    """Pruned nodes stay in the arrays, but are no longer anyone's children."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    in_tree = np.isin(np.arange(len(left)), [0, *left, *right])
    return np.array(tree["split_conditions"], dtype=float) * (in_tree & (left < 0))
