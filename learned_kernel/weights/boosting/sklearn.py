"""Read scikit-learn's two boosters."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array

from .. import internals
from ..rule import Fit, case_weights
from .rule import Boosting, Ensemble


def rows_not_held_out(rule: Boosting, seed: int) -> np.ndarray:
    """Replay the split that early stopping made."""
    return train_test_split(
        np.arange(len(rule.labels)),
        test_size=rule.model.validation_fraction,
        stratify=rule.labels if rule.logistic else None,
        random_state=seed,
    )[0]


def only(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights * np.bincount(rows, minlength=len(weights))


class GradientBoosting(Boosting):
    def read(self, fit: Fit) -> Ensemble:
        model, n = self.model, len(self.labels)
        self.require("loss", model.loss, "log_loss" if self.logistic else "squared_error")
        self.require("init", model.init, None, "zero")
        rows, bags = np.arange(n), None
        if model.n_iter_no_change is not None:
            self._require_seed("n_iter_no_change")
            rows = rows_not_held_out(self, model.random_state)
        if model.subsample < 1:
            self._require_seed("subsample")
            bags = np.zeros((len(model.estimators_), n), dtype=bool)
            bags[:, rows] = list(internals.subsample_masks(model, len(rows)))
        weights = only(rows, fit.sample_weight)
        trees = [tree.tree_ for tree in model.estimators_[:, 0]]
        rate, start = model.learning_rate, 0.0
        if model.init is None and self.logistic:
            start = float(np.log(model.init_.class_prior_[1] / model.init_.class_prior_[0]))
        elif model.init is None:
            start = float(model.init_.constant_.item())
        values = [rate * tree.value[:, 0, 0] * (tree.children_left < 0) for tree in trees]
        mean_of = weights if model.init is None else None
        return Ensemble(start, mean_of, rate, values, [0.0] * len(trees), weights, bags)

    def _require_seed(self, setting: str) -> None:
        if not isinstance(self.model.random_state, Integral):
            self.refuse(
                f"drew rows at random for {setting}={getattr(self.model, setting)}, and the draw "
                "cannot be replayed. Refit with an integer random_state."
            )

    def leaves(self, X: Any) -> Sequence[np.ndarray]:
        X = check_array(X, accept_sparse="csr", dtype=np.float32, order="C")
        return [tree.tree_.apply(X).astype(np.int32) for tree in self.model.estimators_[:, 0]]


class HistGradientBoosting(Boosting):
    tolerance = 1e-6  # gradients are kept in single precision

    def read(self, fit: Fit) -> Ensemble:
        model = self.model
        self.require("loss", model.loss, "log_loss" if self.logistic else "squared_error")
        constraints = model.monotonic_cst
        if np.any(list(constraints.values()) if isinstance(constraints, dict) else constraints):
            self.require("monotonic_cst", str(constraints), None)
        start, seed = internals.histogram_start_and_seed(model)
        trees = internals.histogram_nodes(model)
        weights, fitted_rows = case_weights(fit), trees[0]["count"][0]
        if model.do_early_stopping_ and model.validation_fraction and fitted_rows < len(weights):
            weights = only(rows_not_held_out(self, seed), weights)
        values = [nodes["value"] * nodes["is_leaf"] for nodes in trees]
        # A tree that found no split adds nothing.
        penalties = [model.l2_regularization if len(nodes) > 1 else np.inf for nodes in trees]
        return Ensemble(start, weights, model.learning_rate, values, penalties, weights)

    def leaves(self, X: Any) -> Sequence[np.ndarray]:
        return internals.histogram_leaves(self.model, X)
