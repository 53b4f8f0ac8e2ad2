"""SVR and SVC: kernel ridge with an intercept, on the support vectors, with a ridge per case.

With dual coefficients β, put λᵢ = (yᵢ − f(xᵢ))/βᵢ. Then (K + diag λ)β + b = y and Σβ = 0.
"""

from typing import Any

import numpy as np
from scipy import linalg
from sklearn.base import is_classifier
from sklearn.metrics.pairwise import pairwise_kernels

from .._support.checks import require_memory
from .._support.threads import slices
from ..kernels import gram
from . import internals
from .rule import FLOAT32, Fit, Rule, dense


class SupportVectors(Rule):
    votes_on_margin = True
    tolerance = 1e-6

    def prepare(self, fit: Fit) -> None:
        model = self.model
        self.require_two_classes()
        self.held_fixed.append("the support vectors and the ridge of each")
        limit = model.C * fit.sample_weight
        if is_classifier(model):
            limit = limit * model.class_weight_[(self.labels > 0).astype(int)]
        if model.shape_fit_[0] != len(limit):
            self.other_data(f"it saw {model.shape_fit_[0]:,} rows, not {len(limit):,}")
        if not len(model.support_):
            self.refuse("has no support vectors, so no label enters it. Use a smaller epsilon.")
        self.support = self._find_support(fit, limit)
        size = len(self.support)
        require_memory(
            "The support vectors' Gram matrix", size, size, "Fit on fewer rows.", copies=3
        )

        beta = np.zeros(len(limit))
        beta[self.support] = dense(model.dual_coef_).ravel()
        fitted, magnitude = np.empty((2, len(limit)))
        bordered = np.ones((size + 1, size + 1))
        X, position = self.rows, np.full(len(limit), -1)
        position[self.support] = np.arange(size)
        for rows in slices(len(X), 1024):
            K = self._kernel(X[rows])
            fitted[rows] = K @ beta[self.support] + model.intercept_
            magnitude[rows] = np.abs(K) @ np.abs(beta[self.support])
            inside = position[rows] >= 0
            bordered[position[rows][inside], :size] = K[inside]
        self._check_optimal(beta, limit, self.labels - fitted, FLOAT32 * magnitude)
        ridges = (self.labels - fitted)[self.support] / beta[self.support]
        bordered[np.diag_indices(size + 1)] += np.append(ridges, -1)
        self.factor = linalg.lu_factor(bordered.T, overwrite_a=True)

    def _find_support(self, fit: Fit, limit: np.ndarray) -> np.ndarray:
        model, self.rows = self.model, dense(fit.X)
        # libsvm numbers its support vectors after dropping the rows of zero weight.
        kept = np.flatnonzero(limit > 0)
        if model.support_.max() >= len(kept):
            self.other_data("it has support vectors where the weights are zero")
        support = kept[model.support_]
        if isinstance(model.kernel, str) and model.kernel != "precomputed":
            self.require_same("support vectors", self.rows[support], model.support_vectors_)
        return support

    def _check_optimal(
        self, beta: np.ndarray, limit: np.ndarray, residual: np.ndarray, rounding: np.ndarray
    ) -> None:
        """λᵢ would absorb any label, so hold the labels to the SVM's optimality conditions."""
        model = self.model
        if is_classifier(model):
            excess = residual * self.labels  # how far inside the margin
            wrong_side = (beta * self.labels < 0).any()
        else:
            excess = np.where(beta == 0, np.abs(residual), residual * np.sign(beta)) - model.epsilon
            wrong_side = False
        slack = 2 * model.tol + rounding + self.allowance()
        should_grow = (excess > slack) & (np.abs(beta) < limit * (1 - 1e-6))
        should_shrink = ((excess < -slack) & (beta != 0)) | (np.abs(beta) > limit * (1 + 1e-6))
        if wrong_side or should_grow.any() or should_shrink.any():
            unconverged = "If they are the same, the solver stopped early: raise max_iter."
            self.other_data("it does not meet the SVM's optimality conditions on it", unconverged)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        model = self.model
        if callable(model.kernel):
            return dense(model.kernel(X, self.rows[self.support]))
        if model.kernel == "precomputed":
            return X[:, self.support]
        vectors = self.rows[self.support]
        if model.kernel == "rbf":
            return gram(X, vectors, length_scale=(2 * internals.svm_gamma(model)) ** -0.5)
        settings = {
            "gamma": internals.svm_gamma(model),
            "degree": model.degree,
            "coef0": model.coef0,
        }
        return pairwise_kernels(X, vectors, model.kernel, filter_params=True, **settings)

    def weights(self, X: Any) -> tuple[np.ndarray, float]:
        k = self._kernel(dense(X))
        weights = np.zeros((len(k), len(self.labels)))
        solved = linalg.lu_solve(self.factor, np.column_stack([k, np.ones(len(k))]).T)
        weights[:, self.support] = solved[:-1].T
        return weights, 0.0
