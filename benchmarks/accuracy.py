"""LearnedKernelRegressor at its defaults, on California and on many rows."""

import pickle
from collections.abc import Iterator
from functools import partial

import numpy as np
from lightgbm import LGBMRegressor
from measure import Row, isolated, timed
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error as rmse

import learned_kernel as lk


def _learned(seed: int) -> str:
    data, model = lk.load_california(seed), lk.LearnedKernelRegressor()
    seconds, _ = timed(lambda: model.fit(data.X_train, data.y_train))
    mean, std = model.predict(data.X_test, return_std=True)
    covered = np.mean(np.abs(mean - data.y_test) < 1.96 * std)
    explain = lk.Explainer(model, data.X_train, data.y_train)
    one, hundred = (timed(partial(explain, data.X_test[:count]))[0] for count in (1, 100))
    return (
        f"RMSE {rmse(data.y_test, mean):.3f}; coverage {covered:.1%}; fit {seconds:.0f} s; "
        f"one vote {one:.2f} s; 100 votes {hundred:.1f} s; "
        f"pickle {len(pickle.dumps(model)) / 1e6:.1f} MB"
    )


def california() -> Iterator[Row]:
    peer = LGBMRegressor(
        n_estimators=2000, learning_rate=0.03, num_leaves=63, colsample_bytree=0.6, verbose=-1
    )
    for seed in range(3):
        data = lk.load_california(seed)
        for name, model in (("LightGBM", peer), ("plain", lk.LearnedKernelRegressor("laplace"))):
            seconds, _ = timed(partial(model.fit, data.X_train, data.y_train))
            error = rmse(data.y_test, model.predict(data.X_test))
            yield f"Split seed {seed}, {name}", f"RMSE {error:.3f}; fit {seconds:.1f} s"
        result, memory = isolated(_learned, seed)
        yield f"Split seed {seed}, rulers", f"{result}; {memory:.2f} GB"


def _many(rows: int) -> str:
    X, y = make_friedman1(rows + 5000, noise=1, random_state=0)
    results = []
    for model in (
        lk.LearnedKernelRegressor(),
        LGBMRegressor(n_estimators=2000, learning_rate=0.03, verbose=-1),
    ):
        seconds, _ = timed(partial(model.fit, X[:rows], y[:rows]))
        results.append(f"RMSE {rmse(y[rows:], model.predict(X[rows:])):.3f} in {seconds:.0f} s")
    return ", against LightGBM's ".join(results)


def many_rows() -> Iterator[Row]:
    result, memory = isolated(_many, 100_000)
    yield "Friedman 1, 100,000 rows, noise 1", f"{result}; {memory:.1f} GB"
