"""Labels far from the rest: a few must not set the geometry, nor the answers around them."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from .columns import as_matrix

WILD = 3  # times the range of the middle 98% of the labels, beyond its ends
LONGEST_TAIL = 10  # times that, on the long side of skewed labels
TAIL = 0.01  # the share of the labels on each side of the middle
ROOM = 0.25  # ranges beyond that middle, at which the labels that teach the rulers are clipped
FEWEST_ROWS = 20
RULE_CONDITIONS = 2  # of a rule that explains wild labels
RULE_ROWS = 3  # that it must single out
RULE_PURITY = 0.8  # the share of those that must lie beyond the middle


def tame(table: pd.DataFrame, y: np.ndarray, room: float) -> tuple[np.ndarray, np.ndarray]:
    """A factor on each row's weight, and the labels held within `room` ranges of their middle.

    Wild labels that a simple rule singles out are no errors, and are left as they are.
    """
    trust = np.ones(len(y))
    median = np.median(y)
    if len(y) < FEWEST_ROWS:
        return trust, y
    # Where most labels are zero, the others are no strays: they set the range.
    others = y[y != median]
    varied = np.append(others, median) if 2 * len(others) < len(y) else y
    low, high = _middle(y)
    lowest, highest = _middle(varied)
    ends = min(low, lowest), max(high, highest)
    beyond = (y - y.clip(*ends)) / (WILD * (np.ptp(ends) or np.inf))
    # Outliers on both sides cancel. One long tail carries the mean, and so it is given more room.
    below, above = np.abs(np.median(varied) - np.array([lowest, highest])) + np.finfo(float).tiny
    skew = np.sqrt(above) / np.sqrt(below)
    excess = np.abs(beyond) / np.where(beyond > 0, skew, 1 / skew).clip(1, LONGEST_TAIL)

    is_wild = excess > 1
    is_explained = _are_explained(table, is_wild, beyond != 0)
    trust[is_wild & ~is_explained] = excess[is_wild & ~is_explained] ** -2

    low = min(low, np.median(varied))
    high = max(high, np.median(varied))
    margin = room * (high - low) or np.inf
    return trust, np.where(is_explained, y, y.clip(low - margin, high + margin))


def _middle(y: np.ndarray) -> tuple[float, float]:
    """The ends of the middle 98%."""
    return np.quantile(y, TAIL, method="higher"), np.quantile(y, 1 - TAIL, method="lower")


def _are_explained(table: pd.DataFrame, is_wild: np.ndarray, is_beyond: np.ndarray) -> np.ndarray:
    """A segment of large amounts varies too, so its rows need only lie beyond the middle."""
    if is_wild.sum() < RULE_ROWS:
        return np.zeros(len(table), dtype=bool)
    X = np.nan_to_num(as_matrix(table), nan=-1e30).clip(-1e30, 1e30)  # within single precision
    rule = DecisionTreeClassifier(max_depth=RULE_CONDITIONS, min_samples_leaf=RULE_ROWS)
    leaf = rule.set_params(random_state=0).fit(X, is_wild).apply(X)
    return pd.Series(is_beyond).groupby(leaf).transform("mean").to_numpy() >= RULE_PURITY
