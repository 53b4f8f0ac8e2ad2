"""A quick model, which is refitted to show what another assumption would cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..learning.columns import quantity_as_floats
from ..learning.tails import ROOM, tame
from .files.cells import kind_of

ROWS = 4000  # that it learns from
TREES = 20
FOLDS = 5
LUCK = 0.01  # how often chance alone may pass a test


@dataclass(frozen=True)
class Trial:
    """Answers for rows that the model had not seen: numbers, or a column for each class."""

    rows: np.ndarray
    truth: np.ndarray
    output: np.ndarray

    @classmethod
    def pooled(cls, trials: list[Self]) -> Self:
        rows = np.concatenate([trial.rows for trial in trials])
        truth = np.concatenate([trial.truth for trial in trials])
        return cls(rows, truth, np.concatenate([trial.output for trial in trials]))

    def among(self, rows: np.ndarray) -> Self:
        kept = np.isin(self.rows, rows)
        return type(self)(self.rows[kept], self.truth[kept], self.output[kept])

    @property
    def classify(self) -> bool:
        return self.truth.ndim == 2

    @property
    def error(self) -> float:
        """The share of wrong answers, or the mean size of a miss."""
        if self.classify:
            return 1 - self.truth[np.arange(len(self.rows)), self.output.argmax(axis=1)].mean()
        return np.abs(self.output - self.truth).mean()

    @property
    def error_of_guessing(self) -> float:
        """That of the best constant: the commonest class, or the median."""
        if self.classify:
            return 1 - self.truth.mean(axis=0).max()
        return np.abs(self.truth - np.median(self.truth)).mean()

    @property
    def auc(self) -> float | None:
        if not self.classify or self.truth.shape[1] != 2 or not self.truth.any(axis=0).all():
            return None
        return roc_auc_score(self.truth[:, 1], self.output[:, 1])

    def is_worse_than(self, other: Self, group: np.ndarray) -> bool:
        """By more than chance, in Welch's test. A group's rows are not separate trials."""
        worse = self._mean_loss(group)
        better = other._mean_loss(group)
        if not worse[1] + better[1] > 0:
            return False
        test = stats.ttest_ind_from_stats(*worse, *better, equal_var=False, alternative="greater")
        return bool(test.pvalue < LUCK)

    def _mean_loss(self, group: np.ndarray) -> tuple[float, float, int]:
        """The mean, a spread that gives its standard error, and the number of groups."""
        # For classes it is the Brier score, as the share of wrong answers cannot see a rare one.
        misses = self.output - self.truth
        losses = pd.Series(np.square(misses).sum(axis=1) if self.classify else np.abs(misses))
        sums = (losses - losses.mean()).groupby(group[self.rows]).sum()
        return losses.mean(), sums.std() * len(sums) / len(losses), len(sums)


def trial(
    X: pd.DataFrame,
    y: pd.Series,
    classify: bool,
    train: np.ndarray,
    test: np.ndarray,
    follows_trends: bool = False,
) -> Trial:
    """Extremely randomized trees, which are quick, and can learn a group or a day by heart.

    To follow a number's trend past the training rows, they start from a linear model.
    """
    train = np.random.default_rng(0).permutation(train)[:ROWS]
    rows = np.concatenate([train, test])
    labels, classes = pd.factorize(y, sort=True)
    outcome = labels[train] if classify else stats.rankdata(labels[train])
    parts = [part for _, column in X.iloc[rows].items() for part in _as_numbers(column, outcome)]
    numbers = np.column_stack(parts or [np.zeros(len(rows))])
    past, later = np.split(numbers, [len(train)])
    settings = {"min_samples_leaf": 3, "max_features": 0.5, "random_state": 0}
    if not classify:
        values = y.to_numpy(float)
        line = make_pipeline(StandardScaler(), RidgeCV()) if follows_trends else DummyRegressor()
        _, taught = tame(pd.DataFrame(past), values[train], ROOM)  # or a wild one moves every leaf
        left = taught - line.fit(past, taught).predict(past)
        forest = ExtraTreesRegressor(TREES, **settings).fit(past, left)
        return Trial(test, values[test], line.predict(later) + forest.predict(later))
    forest = ExtraTreesClassifier(TREES, **settings).fit(past, labels[train])
    output = np.zeros((len(test), len(classes)))
    output[:, forest.classes_] = forest.predict_proba(later)
    return Trial(test, np.eye(len(classes))[labels[test]], output)


def sample(group: np.ndarray) -> np.ndarray:
    """Rows for the quick model. They come in groups, or no row would have another to recognize."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(group))
    turn = pd.Series(rows).groupby(group[rows]).cumcount().to_numpy()
    rows = rows[turn < max(ROWS // (group.max() + 1), np.sqrt(ROWS))]
    order = rng.permutation(group.max() + 1)[group[rows]]
    return rows[np.argsort(order, kind="stable")[:ROWS]]


def cross_validated(
    X: pd.DataFrame, y: pd.Series, classify: bool, rows: np.ndarray, group: np.ndarray
) -> Trial:
    """Every group is held out once, as a fifth of a few groups would be too few to judge by."""
    codes = pd.factorize(group[rows])[0]
    fold = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % FOLDS
    sides = [(rows[fold != number], rows[fold == number]) for number in np.unique(fold)]
    return Trial.pooled([trial(X, y, classify, *side) for side in sides])


def _as_numbers(column: pd.Series, outcome: np.ndarray) -> list[np.ndarray]:
    """The training rows come first, and `outcome` is theirs."""
    if kind_of(column) != "text":
        # By rank, so that a long tail does not draw the random cuts. A gap ranks lowest.
        return [stats.rankdata(np.nan_to_num(quantity_as_floats(column), nan=-np.inf))]

    # A level's mean outcome over the rows before, so that no row sees its own (as in CatBoost).
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    past, later = np.split(codes, [len(outcome)])
    centred = pd.Series(outcome - outcome.mean())
    levels = centred.groupby(past)
    so_far = (levels.cumsum() - centred) / (levels.cumcount() + 1)
    in_all = (levels.sum() / (levels.size() + 1)).reindex(later, fill_value=0)
    return [codes, np.concatenate([so_far, in_all])]
