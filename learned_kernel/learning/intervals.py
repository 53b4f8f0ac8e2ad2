"""How far off a new label may be: the kernel's own doubt, scaled to the misses seen nearby."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import GammaRegressor

from .._support.threads import slices
from .left_out import left_out_misses, unexplained_share
from .machine import Machine
from .number_blend import NumberBlend, blended
from .unseen import Queries

TREND_PENALTY = 1
MOVED_ROWS = 4096
LEAF_ROWS = 25
SMALLEST_SCALE = 1e-3  # of the usual miss
ROUNDING = 1e-6  # of the labels' range: the solve's own error, where labels have no noise
TYPICAL_COMPLETIONS = 3
SHARED_ROWS = 20
FOREST = {"n_estimators": 40, "max_features": 0.7, "random_state": 0}
TAIL_DEGREES = 4  # of Student's t, past the largest miss
TREND_RUNS = (0.25, 0.75)  # shares of a feature's range, over which its trend is read
WANDER_RUNS = (0.7, 1, 1.4)  # multiples of a query's distance past the edge, taken inward


class Doubt(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray  # of the misses on rows like the training rows
    unknown: np.ndarray  # a standard deviation, for what the training rows never showed


class Limits:
    """Where bounds stop: at zero if the labels have one sign, and at a shared end.

    That is a least or greatest label that many rows share, such as no claim, or a rate of 100%.
    """

    def __init__(self, y: np.ndarray, rows: np.ndarray, left_out: np.ndarray) -> None:
        self.lowest = 0 if y.min() >= 0 else -np.inf
        self.highest = 0 if y.max() <= 0 else np.inf
        ends = np.array([y.min(), y.max()])
        is_shared = (y[:, None] == ends).sum(axis=0) >= SHARED_ROWS
        self.ends = np.where(is_shared, ends, [-np.inf, np.inf])
        order = np.argsort(left_out)
        self.answers = left_out[order]
        self.chances = [
            isotonic_regression(1.0 * (y[rows[order]] == label), increasing=is_greatest)
            for label, is_greatest in zip(self.ends, (False, True), strict=True)
        ]

    def hold(
        self, bounds: np.ndarray, answers: np.ndarray, tail: float, wider: np.ndarray
    ) -> np.ndarray:
        """The bounds stop at a shared end, and reach it wherever it is likelier than their tail.

        `wider` is for what the training rows never showed. It may pass an end, but never zero.
        """
        chances = np.transpose([np.interp(answers, self.answers, each) for each in self.chances])
        held = np.where(chances > tail, self.ends, bounds.clip(*self.ends))
        return (held + wider * [-1, 1]).clip(self.lowest, self.highest)


class Intervals:
    def __init__(self, machine: Machine, blend: NumberBlend | None) -> None:
        self.machine = machine
        self.blend = blend
        rows, left_out, deviation, rows_per_unit = left_out_misses(machine, blend)
        self.limits = Limits(machine.y[:, 0], rows, left_out)
        misses = (machine.y[rows, 0] - left_out) / deviation
        self.amplitude = np.average(misses**2, weights=machine.weight[rows])
        self.mean_square = np.mean((misses * deviation) ** 2)
        self.trend = None
        if blend is not None and misses.any():
            # The kernel's σ can miss what the additive part knows, such as a few huge amounts.
            sizes = np.abs(misses) / np.abs(misses).mean() + SMALLEST_SCALE
            covariates = self._covariates(machine.table.iloc[rows], deviation)
            self.trend = _power_law(covariates, sizes)
            misses /= self.trend.predict(covariates)
        # The forest only says where misses are large. It has no part in the prediction.
        leaf_rows = round(LEAF_ROWS * rows_per_unit)
        self.forest = RandomForestRegressor(min_samples_leaf=leaf_rows, **FOREST)
        self.forest.set_params(oob_score=len(rows) >= 2 * leaf_rows)
        self.marks = machine.geometry.straight_marks(machine.table.iloc[rows])
        self.forest.fit(self.marks, np.abs(misses) / (np.abs(misses).mean() or 1))
        usual = np.maximum(getattr(self.forest, "oob_prediction_", 1.0), SMALLEST_SCALE)
        # Few misses say little of their own size, as for Student's t.
        self.scores = (
            np.sort(misses / usual)
            * stats.t.isf(0.025, max(len(rows) / rows_per_unit - 1.5, 0.5))
            / 1.96
        )

    def _covariates(self, table: pd.DataFrame, deviation: np.ndarray) -> np.ndarray:
        """The logs of the kernel's deviation and of the additive part's."""
        assert self.blend is not None
        margin = self.blend.parts(table, np.zeros(len(table))).margin
        return np.log(np.column_stack([deviation, self.blend.curve.relative_noise(margin)]))

    def deviation(self, doubt: Doubt) -> np.ndarray:
        level = min(1, 0.95 * (1 + 1 / len(self.scores)))
        return np.hypot(doubt.scale * np.quantile(np.abs(self.scores), level) / 1.96, doubt.unknown)

    def bounds(self, doubt: Doubt, level: float) -> np.ndarray:
        """Each end comes from its own tail of the left-out misses, as in conformal prediction."""
        tail = (1 - level) / 2
        below = -_upper(-self.scores[::-1], tail)
        above = _upper(self.scores, tail)
        usual = np.outer(doubt.scale, [below, above])
        usual += ROUNDING * np.ptp(self.machine.y) * np.array([-1, 1])
        wider = np.hypot(usual, stats.norm.isf(tail) * doubt.unknown[:, None]) - np.abs(usual)
        return self.limits.hold(doubt.mean[:, None] + usual, doubt.mean, tail, wider)

    def std_of_sums(self, queries: Queries, mix: sparse.csr_array) -> np.ndarray:
        """Of `mix @ f(queries)`, for the function f behind the labels.

        The posterior takes the kernel as known, and so is all but sure about a feature that the
        kernel has switched off. But each ruler was fitted to these same labels. So the variance of
        a least-squares fit of a slope and three bends for each axis is added.
        """
        table = queries.table
        mix = mix @ queries.means
        sums = mix @ _slopes_and_bends(self.machine.geometry.straight_marks(table))
        basis = _slopes_and_bends(self.marks)
        inverse = np.linalg.pinv(np.cov(basis.T) * self.machine.weight.sum(), 1e-4, hermitian=True)
        from_rulers = self.mean_square * (sums @ inverse * sums).sum(axis=1)
        return np.sqrt(self.amplitude * self.machine.variance(table, mix) + from_rulers)

    def doubt(self, queries: Queries) -> Doubt:
        machine = self.machine
        table, means = queries
        Z, size = machine.locate(table)
        answers = blended(self.blend, table, machine.predict_at(Z, size))
        asked, at = np.unique(queries.typical(TYPICAL_COMPLETIONS), return_inverse=True)
        unexplained = (
            unexplained_share(machine, Z[asked])[at].reshape(-1, TYPICAL_COMPLETIONS).mean(axis=1)
        )
        deviation = size * np.sqrt((means > 0).T @ unexplained + machine.geometry.ridge)
        if self.trend is not None:
            deviation *= self.trend.predict(self._covariates(table, deviation))
        marks = machine.geometry.straight_marks(table)
        deviation *= self.forest.predict(marks).clip(SMALLEST_SCALE)
        scale = np.sqrt(means @ deviation**2)
        mean = means @ answers
        spread = (answers - (means > 0).T @ mean) ** 2 + self._beyond(table, answers)
        return Doubt(mean, scale, np.sqrt(means @ spread))

    def _beyond(self, table: pd.DataFrame, answers: np.ndarray) -> np.ndarray:
        """The answer is held at a feature's edge, though it might have moved on.

        It could move as fast as it does across the data, as a trend would. Or it could move as
        far as it does over a like distance inward, as a level that wanders in time would.
        """
        numeric = self.machine.geometry.ramps.numeric
        values = np.array([axis.values_in(table) for axis in numeric]).reshape(-1, len(table))
        ends = np.array([axis.knots[[0, -1]] for axis in numeric]).reshape(-1, 2)
        edges = values.clip(ends[:, :1], ends[:, 1:])
        axes, rows = np.nonzero(np.abs(values - edges) > 0)
        edge = edges[axes, rows]
        across = ends[axes].sum(axis=1) - 2 * edge
        past = np.abs((values[axes, rows] - edge) / across)  # like the steps, as a share of that
        steps = np.vstack([np.outer(TREND_RUNS, np.ones(len(rows))), np.outer(WANDER_RUNS, past)])
        steps = steps.clip(1e-6, max(TREND_RUNS))

        # The moves of all the features are asked together, as each call has a cost for each column.
        variance = np.zeros(len(table))
        for some in slices(len(rows), MOVED_ROWS):
            moved = table.iloc[np.tile(rows[some], len(steps))].copy()
            moved_axes = np.tile(axes[some], len(steps))
            inward = (edge[some] + steps[:, some] * across[some]).ravel()
            for j in np.unique(axes[some]):
                column = np.where(moved_axes == j, inward, numeric[j].values_in(moved))
                moved.isetitem(numeric[j].feature, column)
            there = blended(self.blend, moved, self.machine.predict(moved)).reshape(len(steps), -1)
            slopes = (answers[rows[some]] - there) / steps[:, some]
            np.add.at(variance, rows[some], np.square(slopes * past[some]).max(axis=0))
        return variance


def _power_law(covariates: np.ndarray, sizes: np.ndarray) -> GammaRegressor:
    """The kernel's σ was fitted to these same misses, so they may lower its power, not raise it."""
    law = GammaRegressor(alpha=TREND_PENALTY / len(sizes)).fit(covariates, sizes)
    return law.fit(covariates * [0, 1], sizes) if law.coef_[0] > 0 else law


def _slopes_and_bends(marks: np.ndarray) -> np.ndarray:
    return np.hstack([marks, *(np.abs(marks - knot) for knot in (-1, 0, 1))])


def _upper(scores: np.ndarray, tail: float) -> float:
    """The value that a new score passes with this chance, given sorted scores.

    Past the largest of them, the tail is taken to fall off as Student's t.
    """
    count = len(scores)
    rank = int(np.ceil((count + 1) * (1 - tail)))
    if rank <= count:
        return scores[rank - 1]
    further = stats.t.isf(tail, TAIL_DEGREES) - stats.t.isf(1 / (count + 1), TAIL_DEGREES)
    return scores[-1] + further * np.sqrt(np.mean(scores**2))
