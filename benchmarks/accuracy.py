"""LearnedKernelRegressor at its defaults, against boosting and ridge."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from measure import Row, isolated, timed
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import learned_kernel as lk


def _learned(seed: int) -> tuple[float, float, float]:
    data, model = lk.load_california(seed), lk.LearnedKernelRegressor()
    seconds, _ = timed(lambda: model.fit(data.X_train, data.y_train))
    mean, std = model.predict(data.X_test, return_std=True)
    return seconds, rmse(data.y_test, mean), np.mean(np.abs(mean - data.y_test) < 1.96 * std)


def california() -> Iterator[Row]:
    peer = LGBMRegressor(
        n_estimators=2000, learning_rate=0.03, num_leaves=63, colsample_bytree=0.6, verbose=-1
    )
    for seed in range(5):
        data = lk.load_california(seed)
        peer_seconds, _ = timed(partial(peer.fit, data.X_train, data.y_train))
        peer_error = rmse(data.y_test, peer.predict(data.X_test))
        (seconds, error, covered), memory = isolated(_learned, seed)
        yield (
            f"Split seed {seed}",
            (
                f"RMSE {error:.3f} against LightGBM's {peer_error:.3f}; "
                f"coverage {covered:.1%}; {seconds:.0f} s "
                f"({seconds / peer_seconds:.1f}× its time), {memory:.2f} GB"
            ),
        )


def _tables() -> Iterator[tuple[Any, ...]]:
    from plotnine.data import diamonds, mpg, txhousing
    from statsmodels.datasets import fair, randhie

    yield "Diabetes (scikit-learn)", *load_diabetes(return_X_y=True)
    yield "Friedman 1 (scikit-learn, synthetic)", *make_friedman1(2000, noise=1, random_state=0)
    for name, table, target in [
        ("Highway mileage (plotnine)", mpg.drop(columns=["cty", "model"]), "hwy"),
        ("Texas house prices (plotnine)", txhousing.drop(columns="volume").dropna(), "median"),
        ("Diamond prices (plotnine, sampled)", diamonds.sample(15_000, random_state=0), "price"),
        ("Doctor visits (statsmodels)", randhie.load_pandas().data, "mdvis"),
        ("Affairs (statsmodels)", fair.load_pandas().data, "affairs"),
    ]:
        yield name, pd.get_dummies(table.drop(columns=target), dtype=float), table[target]


def other_tables() -> Iterator[Row]:
    models = {
        "learned": lk.LearnedKernelRegressor(),
        "boosting": HistGradientBoostingRegressor(random_state=0),
        "ridge": make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 4, 13))),
    }
    for name, X, y in _tables():
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
        errors = {
            key: rmse(y_test, m.fit(X_train, y_train).predict(X_test)) for key, m in models.items()
        }
        ranked = ", ".join(
            f"{key} {errors[key]:,.5g}" for key in sorted(errors, key=errors.__getitem__)
        )
        yield f"{name}, {X.shape[0]:,} × {X.shape[1]}", ranked
