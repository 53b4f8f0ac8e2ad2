"""The learned kernel's local solves, against a LightGBM of 2,000 trees."""

import importlib.util
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import joblib
import numpy as np
import pandas as pd
from accuracy import large_lightgbm
from lightgbm import LGBMClassifier, early_stopping
from measure import Row, isolated, timed
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.neighbors import NearestNeighbors
from tables import SEEDS, error, listed

import learned_kernel as lk
from learned_kernel.kernels.neighbourhoods import Cells, Split
from learned_kernel.solvers.local import Local

QUERIES = 100_000


def _friedman(rows: int) -> tuple[np.ndarray, ...]:
    X, y = make_friedman1(rows + QUERIES, 12, noise=1, random_state=1)
    return X[:rows], X[rows:], y[:rows], y[rows:]


def _fit(ours: bool, rows: int) -> tuple[float, float, float, str]:
    """Seconds to fit and to predict, the error, and what else our model takes."""
    X, queries, y, truth = _friedman(rows)
    model: Any = lk.LearnedKernelRegressor() if ours else large_lightgbm()
    fitting, _ = timed(partial(model.fit, X, y))
    predicting, answers = timed(partial(model.predict, queries))
    rest = ""
    if ours:
        explain = lk.Explainer(model, X, y)
        low, high = model.predict_interval(queries[:2000]).T
        vote, interval = (
            np.mean([timed(partial(f, query[None]))[0] for query in queries[:50]])
            for f in (explain, model.predict_interval)
        )
        covered = np.mean((low < truth[:2000]) & (truth[:2000] < high))
        rest = f"one vote {vote:.3f} s; one interval {interval:.3f} s; covers {covered:.1%}"
    return fitting, predicting, rmse(truth, answers), rest


def many_rows() -> Iterator[Row]:
    for rows in (100_000, 1_000_000):
        (fit, predict, miss, rest), memory = isolated(_fit, True, rows)
        peer = _fit(False, rows)
        yield f"{rows:,} rows: fit", f"{fit:.1f} s, {fit / peer[0]:.2f}× LightGBM; {memory:.1f} GB"
        yield "RMSE", f"{miss:.4f} against {peer[2]:.4f}"
        yield "100,000 predictions", f"{predict:.1f} s, {predict / peer[1]:.2f}× LightGBM"
        yield "After set-up", rest


def _whole(path: Any, seed: int) -> tuple[Any, ...]:
    X = pd.read_csv(path).drop_duplicates().sample(frac=1, random_state=seed)
    X = X.astype(
        dict.fromkeys(X.select_dtypes(exclude="number").columns.difference(["target"]), "category")
    )
    y, cut = X.pop("target"), len(X) * 9 // 10
    return X[:cut], X[cut:], y[:cut], y[cut:]


def whole_tables() -> Iterator[Row]:
    for (name, task, path), seed in product(listed(), SEEDS):
        if name not in ("protein", "diamonds", "adult", "bank_marketing"):
            continue
        (X, queries, y, truth), classify = _whole(path, seed), task != "regression"
        model = lk.LearnedKernelClassifier() if classify else lk.LearnedKernelRegressor()
        seconds, _ = timed(partial(model.fit, X, y))
        if classify:
            cut, stop = len(X) * 9 // 10, early_stopping(50, verbose=False)
            peer: Any = LGBMClassifier(n_estimators=2000, learning_rate=0.03, verbose=-1)
            with warnings.catch_warnings(action="ignore"):  # 4.7 prefers eval_X, which 4.6 lacks
                peer.fit(X[:cut], y[:cut], eval_set=[(X[cut:], y[cut:])], callbacks=[stop])
        else:
            peer = large_lightgbm().fit(X, y)
        ours, theirs = (error(m, queries, truth, classify) for m in (model, peer))
        yield f"{name}, {len(X):,} rows, seed {seed}", f"{ours / theirs:.3f}; fit {seconds:.0f} s"
        if not classify:
            yield f"{name}, seams", _seams(model, queries, ours)


def _seams(model: Any, queries: pd.DataFrame, unit: float) -> str:
    """Bisect between neighbouring queries to where the cell changes, and take the jump there."""
    machine = model.machine_
    solution, rows = machine.solution, machine.rows
    Z, size = machine.locate(model._queries(queries).table)

    def cell_of(points: np.ndarray) -> np.ndarray:
        cells = np.empty(len(points), dtype=int)
        for cell, part in solution.cells.place(rows.kernel.as_one_space(points), False).items():
            cells[part.rows] = cell
        return cells

    nearest = NearestNeighbors(n_neighbors=1).fit(rows.kernel.as_one_space(Z)).kneighbors()[1][:, 0]
    crosses = cell_of(Z) != cell_of(Z[nearest])
    inside, outside, size = Z[crosses], Z[nearest][crosses], size[crosses]
    for _ in range(30):
        middle = (inside + outside) / 2
        stays = (cell_of(middle) == cell_of(inside))[:, None]
        inside, outside = np.where(stays, middle, inside), np.where(stays, outside, middle)

    def jumps(local: Local) -> str:
        apart = np.abs(local.predict(rows, inside, size) - local.predict(rows, outside, size))
        return "median {:.2g}, 99th percentile {:.2g}, largest {:.2g}".format(
            *np.quantile(apart / unit, [0.5, 0.99, 1])
        )

    unblended = replace(solution, cells=Cells(_without_bands(solution.cells.root)))
    return f"{len(size):,} crossings, in RMSEs: {jumps(solution)}; unblended: {jumps(unblended)}"


def _without_bands(node: Split | int) -> Split | int:
    if not isinstance(node, Split):
        return node
    return node._replace(
        below=_without_bands(node.below), above=_without_bands(node.above), band=0.0
    )


def hidden_pair() -> Iterator[Row]:
    """Two features that only matter together, and only where a third is large."""
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (305_000, 12))
    y = np.sin(7 * X[:, 0] * X[:, 1]) + np.cos(5 * (X[:, 2] + X[:, 3])) * (X[:, 4] > 0.3)
    y += X[:, 5] ** 2 + rng.normal(0, 0.2, len(X))
    for rows in (4000, 10_000, 30_000, 300_000):
        models: list[Any] = [lk.LearnedKernelRegressor(), large_lightgbm()]
        ours, peer = (rmse(y[-5000:], m.fit(X[:rows], y[:rows]).predict(X[-5000:])) for m in models)
        yield f"{rows:,} rows", f"RMSE {ours:.3f} against {peer:.3f}"


def dask() -> Iterator[Row]:
    if not importlib.util.find_spec("distributed"):
        yield "Skipped", "install dask[distributed]"
        return
    from distributed import Client

    X, queries, y, _ = _friedman(50_000)
    alone, model = timed(partial(lk.LearnedKernelRegressor().fit, X, y))
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        with joblib.parallel_config("dask"):
            seconds, spread = timed(partial(lk.LearnedKernelRegressor().fit, X, y))
        tasks = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    apart = np.abs(model.predict(queries) - spread.predict(queries)).max()
    yield (
        "50,000 rows, two workers",
        f"{tasks} tasks; {seconds / alone:.2f}× threads; apart {apart:.0e}",
    )
