"""Columns that nearly give the outcome away, as one that is only known afterwards would."""

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..learning.ramps import as_numbers
from .problem import Problem

NEARLY_ALL, ROWS, MIN_HELD_OUT = 0.95, 20_000, 10


def find_leaks(problem: Problem) -> list[str]:
    """Those that alone have nearly perfect skill on the held-out rows."""
    data = problem.data
    X, y = data.X_train.iloc[:ROWS], data.y_train.iloc[:ROWS].to_numpy()
    X_test, y_test = data.X_test[problem.scored], data.y_test.to_numpy()[problem.scored]
    if len(y_test) < MIN_HELD_OUT or len(np.unique(y_test)) < 2:
        return []
    leaks = []
    for name, kind in problem.kinds.items():
        both = pd.concat([X[name], X_test[name]])
        numbers = pd.factorize(both)[0] if kind == "text" else as_numbers(both)
        x = np.nan_to_num((numbers - np.nanmin(numbers)) / (np.nanstd(numbers) or 1), nan=-1e6)[
            :, None
        ]
        if _skill(x[: len(y)], y, x[len(y) :], y_test, problem.classify) >= NEARLY_ALL:
            leaks.append(name)
    return leaks


def _skill(
    x: np.ndarray, y: np.ndarray, x_test: np.ndarray, y_test: np.ndarray, classify: bool
) -> float:
    """0 for none and 1 for perfect."""
    settings = {"min_samples_leaf": 2, "max_leaf_nodes": 128, "random_state": 0}
    if not classify:
        # A tree cannot follow a trend past its training rows, but ranks can.
        in_step = (
            pd.Series(y_test).corr(pd.Series(x_test[:, 0]), "spearman") if np.ptp(x_test) else 0
        )
        return max(
            in_step**2,
            r2_score(y_test, DecisionTreeRegressor(**settings).fit(x, y).predict(x_test)),
        )
    tree = DecisionTreeClassifier(**settings | {"max_leaf_nodes": 4 * len(set(y))}).fit(x, y)
    pairs = zip(tree.classes_, tree.predict_proba(x_test).T, strict=True)
    areas = [roc_auc_score(y_test == name, share) for name, share in pairs if name in y_test]
    return 2 * np.mean(areas or [0.5]) - 1
