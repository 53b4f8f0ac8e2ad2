"""Fit one model from each family on a problem's training rows, and score it on the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from .._support.checks import require_memory
from ..learning.regressor import LearnedKernelRegressor
from .._support.html import number
from ..weights.explainer import Explainer
from ..weights.rule import NotAVoteError
from . import markup
from .encoding import MAX_CATEGORIES
from .problem import Problem

KERNEL_ROWS = 10_000  # its time grows with the square of the rows
BAG_ROWS = 50_000


@dataclass(frozen=True, repr=False)
class Models:
    problem: Problem
    explainers: dict[str, Explainer]
    scores: pd.DataFrame
    notes: list[str]

    def _repr_html_(self) -> str:
        scores = self.scores.map(lambda score: number(float(f"{score:.3g}")), na_action="ignore")
        return markup.block(markup.table(scores), markup.bullets(self.notes))

    def __repr__(self) -> str:
        return f"Models({', '.join(self.explainers)})"


def fit_models(problem: Problem, your_model: Any = None) -> Models:
    """`your_model` is refitted, so that it has not seen the held-out rows.

    A Pipeline, or a search over one, gets the raw columns. Anything else gets them encoded.
    """
    data = problem.data
    notes: list[str] = []
    width = sum(MAX_CATEGORIES if kind == "text" else 2 for kind in problem.kinds.values())
    require_memory("The encoded table", len(data.X_train), width, "Drop some columns.", copies=4)
    models = {
        name: make_pipeline(problem.encoder(), m) for name, m in _defaults(problem, notes).items()
    }
    if your_model is not None:
        if is_classifier(your_model) != problem.classify:
            needed = "classifier" if problem.classify else "regressor"
            raise ValueError(f"This target needs a {needed}. Change your model, or set task.")
        takes_raw = isinstance(getattr(your_model, "estimator", your_model), Pipeline)
        model = clone(your_model)
        models["your model"] = model if takes_raw else make_pipeline(problem.encoder(), model)

    explainers, scores = {}, {}
    for name, model in models.items():
        # The split has shuffled the rows, so the first ones are a random sample.
        rows = KERNEL_ROWS if name == "learned kernel" else None
        X, y = data.X_train.iloc[:rows], data.y_train.iloc[:rows]
        if len(X) < len(data.X_train):
            notes.append(f"The {name} was fitted on a random {len(X):,} of the training rows.")
        scores[name] = _scores(model.fit(X, y), problem)
        try:
            explainers[name] = Explainer(model, X, y)
        except NotAVoteError as refusal:
            notes.append(f"No vote for {name}: {refusal}")
    baseline = DummyClassifier() if problem.classify else DummyRegressor()
    scores["no model: equal weights"] = _scores(baseline.fit(data.X_train, data.y_train), problem)
    return Models(problem, explainers, pd.DataFrame(scores).T.rename_axis("held-out score"), notes)


def _defaults(problem: Problem, notes: list[str]) -> dict[str, Any]:
    y = problem.data.y_train
    k = min(30, round(np.sqrt(len(y))))
    forest = {
        "min_samples_leaf": 5,
        "max_samples": min(len(y), BAG_ROWS),
        "n_jobs": -1,
        "random_state": 0,
    }
    boosting = {"min_samples_leaf": int(np.clip(len(y) // 20, 2, 20)), "random_state": 0}
    if not problem.classify:
        return {
            "linear": RidgeCV(np.logspace(-2, 4, 13)),
            "k-NN": KNeighborsRegressor(k),
            "forest": ensemble.RandomForestRegressor(max_features=0.4, **forest),
            "boosting": ensemble.HistGradientBoostingRegressor(**boosting),
            "learned kernel": LearnedKernelRegressor(),
        }
    models = {
        "linear": LogisticRegression(solver="newton-cholesky", tol=1e-10),
        "k-NN": KNeighborsClassifier(k),
        "forest": ensemble.RandomForestClassifier(**forest),
        "boosting": ensemble.HistGradientBoostingClassifier(**boosting),
    }
    if y.nunique() > 2:
        notes.append(
            "With more than two classes, logistic regression and boosting have no exact vote, "
            "so only k-NN and the forest are kept."
        )
        del models["linear"], models["boosting"]
    return models


def _scores(model: Any, problem: Problem) -> dict[str, float]:
    X, y = problem.data.X_test, problem.data.y_test.to_numpy()
    if not problem.classify:
        predicted = model.predict(X)
        return {
            "RMSE": metrics.root_mean_squared_error(y, predicted),
            "R²": metrics.r2_score(y, predicted),
        }
    scores = {"accuracy": np.mean(model.predict(X) == y)}
    if len(model.classes_) == 2 and len(set(y)) == 2:
        has_probability = hasattr(model, "predict_proba")
        ranking = model.predict_proba(X)[:, 1] if has_probability else model.decision_function(X)
        scores["AUC"] = metrics.roc_auc_score(y == model.classes_[1], ranking)
    return scores
