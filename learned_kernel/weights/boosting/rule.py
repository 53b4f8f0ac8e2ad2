"""Gradient boosting: the backward pass, after Geertsema and Lu (AXIL, arXiv:2301.01864).

A round adds η · Σ residuals / (Σ curvatures + L2) to each leaf. With the splits given that is
linear in the labels, so its transpose runs from the last tree to the first, at a cost of
trees × rows for a query. For log loss, secant slopes make the residual linear too:
y − σ(f) = (y − p₀) − s·(f − f₀).
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import is_classifier

from ..._support.checks import require_memory
from ..._support.threads import in_parallel, slices
from ..rule import Fit, Rule, secant_slope, settle_start
from .stages import Stage, runs

BLOCK_ENTRIES, BLOCK_QUERIES = 400_000, 50  # a thread takes at least this much


@dataclass
class Ensemble:
    """A fitted booster, in no particular library's terms."""

    start: float  # the margin before the first tree
    start_weights: np.ndarray | None  # those of the mean label it comes from, if it does
    rate: float
    values: list[np.ndarray]  # per tree, what each node adds to the margin; zero off the leaves
    penalties: Sequence[np.ndarray | float]  # per tree or per node; infinite if it cannot move
    case_weights: np.ndarray  # zero for rows held out for early stopping
    bags: np.ndarray | None = None  # trees × rows, if each round drew its own rows


class Boosting(Rule):
    other_causes = "A fit continued with other data or settings has no vote either."

    @abstractmethod
    def read(self, fit: Fit) -> Ensemble:
        """Refuse settings with no exact vote, and describe the model."""

    @abstractmethod
    def leaves(self, X: Any) -> Sequence[np.ndarray]:
        """For each tree, the node that each row ends in."""

    def prepare(self, fit: Fit) -> None:
        self.require_two_classes()
        self.logistic = is_classifier(self.model)
        self.held_fixed.append("the splits")
        if self.logistic:
            self.held_fixed.append("each round's curvatures and slopes")
        self.ensemble = ensemble = self.read(fit)
        trees, rows = len(ensemble.values), len(self.labels)
        require_memory("The table of leaves", trees, rows, "Use fewer trees or rows.")
        self.train_leaves = self.leaves(fit.X)
        self.start_label = float(expit(ensemble.start)) if self.logistic else ensemble.start
        if ensemble.start_weights is not None and not self.starts_at_mean(
            ensemble.start, ensemble.start_weights
        ):
            self.other_data("its starting score is not the mean of these labels")
        steps = self._replay()
        if self.logistic or ensemble.bags is not None:
            self.stages = list(map(Stage, range(trees), self.train_leaves, steps))
        else:
            self.stages = list(runs(self.train_leaves, steps, ensemble.case_weights))

    def mean_margin(self, weights: np.ndarray) -> float:
        mean = np.average(self.labels, weights=weights)
        return float(logit(mean) if self.logistic else mean)

    def starts_at_mean(self, start: float, weights: np.ndarray) -> bool:
        """To within rounding, which is far tighter than the allowance for a whole prediction."""
        scale = 10 if self.logistic else np.abs(self.labels).max()
        return abs(start - self.mean_margin(weights)) <= max(1e-11, 4 * self.precision) * scale

    def _case_weights(self, tree: int) -> np.ndarray:
        weights, bags = self.ensemble.case_weights, self.ensemble.bags
        return weights if bags is None else weights * bags[tree]

    def _replay(self) -> list[np.ndarray]:
        """Recompute every leaf from the data. This finds the steps, and exposes other data."""
        ensemble, allowed = self.ensemble, self.allowance()
        self.margin = np.full(len(self.labels), ensemble.start)
        steps = []
        for tree, (leaf, values) in enumerate(zip(self.train_leaves, ensemble.values, strict=True)):
            leaf, weight, nodes = leaf.astype(np.intp), self._case_weights(tree), len(values)
            fitted = expit(self.margin) if self.logistic else self.margin
            curvature = size = np.bincount(leaf, weight, nodes)
            if self.logistic:
                curvature = np.bincount(leaf, weight * fitted * (1 - fitted), nodes)
            curvature = curvature + ensemble.penalties[tree]
            step = np.divide(ensemble.rate, curvature, np.zeros(nodes), where=curvature > 1e-150)
            expected = step * np.bincount(leaf, weight * (self.labels - fitted), nodes)
            slack = step * size * (allowed + self.tolerance * np.abs(values) / ensemble.rate)
            if (np.abs(expected - values) > slack + allowed * (size == 0) + allowed / 100).any():
                self.other_data(
                    f"tree {tree + 1}'s leaves do not follow from it", self.other_causes
                )
            steps.append(step)
            self.margin += values[leaf]
        return steps

    def weights(self, X: Any) -> tuple[np.ndarray, np.ndarray | float]:
        leaves = np.asarray(self.leaves(X)).reshape(len(self.train_leaves), X.shape[0])
        size = max(BLOCK_QUERIES, BLOCK_ENTRIES // len(self.labels))
        blocks = [leaves[:, block] for block in slices(X.shape[0], size)]
        weights = np.empty((X.shape[0], len(self.labels)))
        np.concatenate(list(in_parallel(self._backward, blocks)), out=weights)
        if self.logistic:
            added = (
                values[leaf] for values, leaf in zip(self.ensemble.values, leaves, strict=True)
            )
            margin = sum(added, np.full(X.shape[0], self.ensemble.start))
            weights *= secant_slope(margin, self.ensemble.start)[:, None]
        return settle_start(weights, self.ensemble.start_weights, self.start_label)

    def _backward(self, query_leaves: np.ndarray) -> np.ndarray:
        """The weights of the queries' margins on y − p₀."""
        n, queries = len(self.labels), query_leaves.shape[1]
        weights = np.zeros((n, queries))
        # What later rounds undo of a change in each case's margin. For squared loss, the weights.
        undone = np.zeros((n, queries)) if self.logistic else weights
        margin, ones = self.margin.copy(), np.ones(n)
        row_starts, change = np.arange(n + 1, dtype=np.int32), np.empty((n, queries))
        for stage in reversed(self.stages):
            cell, weight = stage.cell, self._case_weights(stage.tree)
            members = sparse.csc_array((ones, cell, row_starts), shape=(stage.cells, n))
            stage.change(members @ undone, query_leaves).take(cell, 0, change, mode="clip")
            if self.logistic:
                margin -= self.ensemble.values[stage.tree][cell]
                on_label, on_margin = self._linearize(margin, cell, stage.step, weight)
                undone += change * (weight * on_margin)[:, None]
                weight = weight * on_label
            if (weight != 1).any():
                change *= weight[:, None]
            weights += change
        return weights.T

    def _linearize(
        self, margin: np.ndarray, leaf: np.ndarray, step: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """c and s in y − σ(f) = c·(y − p₀) − s·(f − f₀). As a rule c = 1 and s is the secant slope.

        In a leaf that is all but certain, the secant slope dwarfs the curvature. Past a gain of 2
        each round would overcorrect the last, and the weights would grow without bound. There s is
        cut to a gain of 1, and c takes up the difference, so the identity stays exact.
        """
        start = self.ensemble.start
        slope = secant_slope(margin, start)
        gain = step * np.bincount(leaf, weight * slope, len(step))
        kept = (1 / np.where(gain > 2, gain, 1))[leaf]
        moved = (1 - kept) * slope * (margin - start)
        return 1 - moved / (self.labels - self.start_label), kept * slope
