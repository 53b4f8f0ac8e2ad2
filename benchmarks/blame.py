"""How well `blame` finds wrongly recorded batches, what dropping them is worth, and its cost."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from measure import Row, isolated, median_time, timed
from sklearn.base import clone, is_classifier
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import SEEDS, error, listed, split
from votes import jittered

import learned_kernel as lk
from learned_kernel.datasets import Dataset

TRUSTED = 1000
Fault = tuple[str, Dataset, Any, Any]  # its name, the table, the bad rows, and their labels


def _shipped_faults(seed: int) -> Iterator[Fault]:
    chance = np.random.default_rng(seed).random(4000)
    data = lk.load_california().sample(4000, seed)
    X, y = data.X_train, data.y_train
    yield "California: San Diego × 1.6", data, (X.Latitude < 33.2) & (X.Longitude < -116.7), y * 1.6
    yield "California: houses of 52 years, −0.8", data, X.HouseAge == 52, y - 0.8
    yield "California: half of the newest, +1.5", data, (X.HouseAge <= 10) & (chance < 0.5), y + 1.5
    yield "California: 5% at random, +1.5", data, chance < 0.05, y + 1.5
    data = lk.load_credit().sample(4000, seed)
    X, y = data.X_train, data.y_train
    yield (
        "Credit: payers over 50 as defaults",
        data,
        (X.AGE > 50) & (y == 0) & (chance < 0.7),
        1 - y,
    )
    yield "Credit: 5% flipped at random", data, chance < 0.05, 1 - y


def _other_faults(seed: int) -> Iterator[Fault]:
    paths = {name: path for name, _, path in listed()}
    if not {"diamonds", "bike_sharing", "power_plant", "magic"} <= set(paths):
        return
    chance = np.random.default_rng(seed).random(4000)
    X, y = (data := split(paths["diamonds"], seed)).X_train, data.y_train
    yield "Diamonds: large, colour J, × 1.4", data, (X.color == "J") & (X.carat > 0.9), y * 1.4
    yield "Diamonds: half of cut Good, +2,500", data, (X.cut == "Good") & (chance < 0.5), y + 2500
    X, y = (data := split(paths["bike_sharing"], seed)).X_train, data.y_train
    yield "Bikes: one month halved", data, (X.mnth == 6) & (X.yr == 1), y / 2
    yield "Bikes: 3 a.m., +150", data, X.hr == 3, y + 150
    X, y = (data := split(paths["power_plant"], seed)).X_train, data.y_train
    yield "Power plant: most humid, +8", data, X.iloc[:, 3].rank(pct=True) > 0.95, y + 8
    X, y = (data := split(paths["magic"], seed)).X_train, data.y_train
    first, second = np.unique(y)
    far = (X.iloc[:, 9].rank(pct=True) > 0.85) & (y == first)
    yield "Telescope: far events relabelled", data, far, y.replace(first, second)


def _judge(data: Dataset, bad: Any, wrong: Any) -> pd.Series:
    """Each method's average precision, then the error on fresh rows after each remedy."""
    both = pd.get_dummies(pd.concat([data.X_train, data.X_test]), dtype=float).to_numpy(float)
    X, trusted, fresh = np.split(both, [len(bad), len(bad) + TRUSTED])
    y, bad = data.y_train.mask(bad, wrong).to_numpy(), np.asarray(bad)
    truth, fresh_truth = np.split(data.y_test.to_numpy(), [TRUSTED])
    model: Any = LGBMClassifier(verbose=-1) if len(np.unique(y)) == 2 else LGBMRegressor(verbose=-1)
    classify, explain = is_classifier(model), lk.Explainer(model.fit(X, y), X, y)
    vote = explain(trusted)
    aimed_at = (truth == model.classes_[1]) * 1.0 if classify else truth
    misses = vote.prediction - aimed_at
    folds = cross_val_predict(model, X, y, method="predict_proba" if classify else "predict")
    forest = ExtraTreesRegressor(8, min_samples_leaf=5, random_state=0)
    nearby = forest.fit(trusted, misses).predict(X)
    expected = forest.set_params(min_samples_leaf=3).fit(trusted, aimed_at).predict(X)
    neighbours = make_pipeline(StandardScaler(), KNeighborsRegressor(10)).fit(trusted, misses)
    scores = {
        "blame": explain.blame(trusted, truth).to_numpy(),
        "pull alone": np.abs(misses @ vote.weights),
        "nearest errors": np.abs(neighbours.predict(X)),
        "cross-validation": np.abs(vote.labels - (folds[:, 1] if classify else folds)),
        "forests alone": nearby * (vote.labels - expected),
    }
    blamed = np.isin(np.arange(len(y)), np.argsort(-scores["blame"])[: bad.sum()])
    before = error(model, fresh, fresh_truth, classify)
    remedies = {
        "dropped": (X[~blamed], y[~blamed]),
        "repaired": (X, np.where(blamed, data.y_train, y)),
    }
    found = {name: average_precision_score(bad, score) for name, score in scores.items()}
    for name, rows in remedies.items():
        found[name] = error(clone(model).fit(*rows), fresh, fresh_truth, classify) / before
    return pd.Series(found)


def blame() -> Iterator[Row]:
    results: dict[str, list[pd.Series]] = {}
    for seed in SEEDS:
        for name, *fault in (*_shipped_faults(seed), *_other_faults(seed)):
            results.setdefault(name, []).append(_judge(*fault))
    for name, found in results.items():
        yield name, ", ".join(f"{k} {v:.2f}" for k, v in pd.DataFrame(found).mean().items())


def _cost(model: Any, rows: int) -> str:
    X, trusted, y, truth = jittered(rows)
    explain = lk.Explainer(model.fit(X, y), X, y)
    repeats = 1 if rows > 100_000 else 5
    one = median_time(lambda: explain(trusted[:1]), repeats)
    predicting, _ = timed(lambda: model.predict(trusted[:TRUSTED]))
    blaming = median_time(lambda: explain.blame(trusted[:TRUSTED], truth[:TRUSTED]), repeats)
    return f"{blaming:.2f} s, {(blaming - predicting) / one:.1f} single votes beyond predicting"


def blame_cost() -> Iterator[Row]:
    for name, model, rows in [
        ("LightGBM, 100 trees", LGBMRegressor(verbose=-1), 4000),
        ("LightGBM, 1,000 trees", LGBMRegressor(n_estimators=1000, verbose=-1), 24_000),
        ("LightGBM, 100 trees", LGBMRegressor(verbose=-1), 1_000_000),
        ("KernelRegressor", lk.KernelRegressor(), 16_000),
        ("The learned kernel", lk.LearnedKernelRegressor(), 10_000),
    ]:
        result, memory = isolated(_cost, model, rows)
        yield f"{name}, {rows:,} rows", f"{result}; {memory:.1f} GB"
