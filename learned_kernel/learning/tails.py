"""Labels far from the rest: a few must not set the geometry, nor the answers around them."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from .columns import as_matrix

WILD = 3  # times the range of the middle 98% of the labels, beyond its ends
LONGEST_TAIL = 10  # times that, on the long side of skewed labels
TAIL = 0.01  # the share of the labels on each side of the middle
ROOM = 0.25  # ranges beyond that middle, at which the labels that teach the rulers are clipped
FEWEST_ROWS = 20
RULE_COLUMNS = 2  # of a rule that explains wild labels, with a range or a level for each
RULE_ROWS = 3  # that it must single out
RULE_PURITY = 0.8  # the share of those that must lie beyond the middle
RULE_LUCK = 1e-7  # or the chance that so many wild labels fall under one rule


def tame(table: pd.DataFrame, y: np.ndarray, room: float) -> tuple[np.ndarray, np.ndarray]:
    """A factor on each row's weight, and the labels held within `room` ranges of their middle.

    Wild labels that a simple rule singles out are no errors, and are left as they are.
    Nor are those that gather in one segment, such as total losses. They keep their weight.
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
    is_explained, is_gathered = _under_rules(table, is_wild, beyond != 0)
    is_doubted = is_wild & ~is_explained & ~is_gathered
    trust[is_doubted] = excess[is_doubted] ** -2

    low = min(low, np.median(varied))
    high = max(high, np.median(varied))
    margin = room * (high - low) or np.inf
    return trust, np.where(is_explained, y, y.clip(low - margin, high + margin))


def _middle(y: np.ndarray) -> tuple[float, float]:
    """The ends of the middle 98%."""
    return np.quantile(y, TAIL, method="higher"), np.quantile(y, 1 - TAIL, method="lower")


def _under_rules(
    table: pd.DataFrame, is_wild: np.ndarray, is_beyond: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of a rule that singles out wild labels, and of one that has more than its share.

    A segment of large amounts varies too, so its rows need only lie beyond the middle.
    """
    if is_wild.sum() < RULE_ROWS:
        return np.zeros_like(is_wild), np.zeros_like(is_wild)
    X = np.nan_to_num(as_matrix(table), nan=-1e30).clip(-1e30, 1e30)  # within single precision
    settings = {"criterion": "entropy", "min_samples_leaf": RULE_ROWS, "random_state": 0}
    tree = DecisionTreeClassifier(max_depth=2 * RULE_COLUMNS, **settings).fit(X, is_wild)
    # Each node of the tree is a rule.
    nodes = tree.decision_path(X).T.tocsr()
    sizes = nodes @ np.ones(len(X))
    columns: list[set[int]] = [set() for _ in sizes]
    for node in np.flatnonzero(tree.tree_.children_left > 0):
        for child in (tree.tree_.children_left[node], tree.tree_.children_right[node]):
            columns[child] = columns[node] | {tree.tree_.feature[node]}
    is_simple = np.array([len(used) <= RULE_COLUMNS for used in columns])
    is_pure = nodes @ (1.0 * is_beyond) >= RULE_PURITY * sizes
    luck = stats.binom.sf(nodes @ (1.0 * is_wild) - 1, is_wild.sum(), sizes / len(X))
    # A second column multiplies the rules that could have been found.
    is_crowded = luck * len(X) ** np.array([len(used) - 1.0 for used in columns]) < RULE_LUCK
    return (is_simple & is_pure) @ nodes > 0, (is_simple & is_crowded) @ nodes > 0
