"""Explainer: set-up and 100 queries, on California with 100 trees."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import Row, isolated, median_time
from scipy import sparse
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

import learned_kernel as lk


def forward_recursion(
    model: Any, X: np.ndarray, queries: np.ndarray, dense: bool = False
) -> np.ndarray:
    """The peer: carry the n × n matrix from labels to residuals through the trees."""
    n = len(X)
    residual = np.eye(n) - 1 / n
    weights = np.full((len(queries), n), 1 / n)
    for tree in model.estimators_[:, 0]:
        leaf = tree.apply(X)
        averaging = sparse.csr_array((1 / np.bincount(leaf)[leaf], (leaf, np.arange(n))))
        step = model.learning_rate * (averaging @ residual)
        if dense:
            residual -= model.learning_rate * averaging.toarray()[leaf] @ residual
        else:
            residual -= step[leaf]
        weights += step[tree.apply(queries)]
    return weights


def _explain(model: Any, X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> float:
    return median_time(lambda: lk.Explainer(model, X, y)(queries), 15)


def boosting() -> Iterator[Row]:
    data = lk.load_california().standardized()
    X, queries, y, _ = data.sample(2000).arrays()
    queries, model = queries[:100], GradientBoostingRegressor(random_state=0).fit(X, y)
    gap = np.abs(forward_recursion(model, X, queries) - lk.Explainer(model, X, y)(queries).weights)
    plain = median_time(lambda: forward_recursion(model, X, queries, dense=True), 1)
    tuned = median_time(lambda: forward_recursion(model, X, queries), 3)
    ours = _explain(model, X, y, queries)
    yield "2,000 rows", f"{1e3 * ours:.0f} ms; weights within {gap.max():.0e} of the recursion's"
    yield "Against the forward recursion, by n × n products", f"{plain / ours:.0f}× ({plain:.1f} s)"
    yield "Against it tuned, by sparse leaf means", f"{tuned / ours:.0f}× ({tuned:.2f} s)"

    X, _, y, _ = data.arrays()
    full, memory = isolated(_explain, model.fit(X, y), X, y, queries)
    yield "16,512 rows", f"{full:.2f} s, {memory:.2f} GB"
    X, y = np.tile(X, (10, 1)), np.tile(y, 10)
    X += np.random.default_rng(0).normal(0, 0.01, X.shape)
    large, memory = isolated(_explain, model.fit(X, y), X, y, queries)
    yield "Ten jittered copies of those rows", f"{large / full:.1f}× the time, {memory:.2f} GB"


def forest() -> Iterator[Row]:
    X, queries, y, _ = lk.load_california().standardized().arrays()
    model = RandomForestRegressor(random_state=0, n_jobs=-1).fit(X, y).set_params(n_jobs=None)
    ours = _explain(model, X, y, queries[:100])
    if not importlib.util.find_spec("forestgeom"):
        yield "16,512 rows", f"{ours:.2f} s (install forestgeom for a peer)"
        return
    from forestgeom import Proximity

    peer = median_time(
        lambda: Proximity(model, weight_scheme="gap").fit(X, y).transform(queries[:100])
    )
    yield (
        "16,512 rows, against forestgeom",
        f"{peer / ours:.1f}× ({ours:.2f} s against {peer:.2f} s)",
    )
