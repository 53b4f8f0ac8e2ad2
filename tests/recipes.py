"""The recipes of docs/models.md, as models and data to test."""

import re
import warnings
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn import linear_model, model_selection
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

import learned_kernel as lk

PAGE = (Path(__file__).parents[1] / "docs" / "models.md").read_text("utf-8")
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def logistic(**settings):
    model = linear_model.LogisticRegression(**settings)
    if "l1_ratio" in settings and getattr(model, "penalty", None) == "l2":  # scikit-learn 1.6
        ratio = settings["l1_ratio"]
        model.set_params(
            **{"penalty": "l1", "l1_ratio": None} if ratio == 1 else {"penalty": "elasticnet"}
        )
    return model


NAMES = {
    **dict(all_estimators()),
    **vars(lk),
    **{name: getattr(xgboost, name) for name in ("XGBRFRegressor",)},
    "np": np,
    "make_pipeline": make_pipeline,
    "KFold": model_selection.KFold,
    "LogisticRegression": logistic,
}
for kind in ("Regressor", "Classifier"):
    NAMES[f"LGBM{kind}"] = partial(getattr(lightgbm, f"LGBM{kind}"), n_estimators=25, verbose=-1)
    NAMES[f"XGB{kind}"] = partial(getattr(xgboost, f"XGB{kind}"), n_estimators=15)
    NAMES[f"CatBoost{kind}"] = partial(getattr(catboost, f"CatBoost{kind}"), **QUIET)


@cache
def data(labels, rows=400):
    X, queries, y, _ = lk.load_california().standardized().sample(rows).arrays()
    y = {"n": y, "s": y / 5.1, "2": (y > 2.5) * 1, "3": np.digitize(y, [1.2, 2.5])}[labels]
    return X, y, np.vstack([queries[:20], X[:3]])


@dataclass(frozen=True)
class Recipe:
    code: str
    labels: str
    remark: str = ""

    def __str__(self):
        return f"{''.join(self.code.split())[:90]}-{self.labels}"

    def make(self):
        return eval(self.code, dict(NAMES))

    def fit(self, X, y, **options):
        model = self.make()
        unseeded = [
            k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
        ]
        if "random_state" not in self.remark:
            model.set_params(**dict.fromkeys(unseeded, 0))
        with warnings.catch_warnings(action="ignore"):
            return model.fit(X, y, **options)


def table(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.*)` \| (.*?) \|(.*)\|$", section, re.MULTILINE)
    return [
        Recipe(code, kind, last.strip()) for code, kinds, last in rows for kind in kinds.split()
    ]


EXACT, REFUSED = table("Exact"), table("Refused")


def own_output(model, X):
    with warnings.catch_warnings(action="ignore"):
        if type(model).__name__ == "TransformedTargetRegressor":
            return model.transformer_.transform(model.predict(X)[:, None]).ravel()
        if not is_classifier(model):
            return model.predict(X)
        if not hasattr(model, "predict_proba"):
            return model.decision_function(X)
        probabilities = model.predict_proba(X)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def assert_exact(model, X, y, queries, sample_weight=None, atol=2e-5, expected=None):
    """With more than two classes, every class is asked for. Returns the last vote."""
    explain = lk.Explainer(model, X, y, sample_weight)
    expected = own_output(model, queries) if expected is None else expected
    asked = (
        {None: expected} if expected.ndim == 1 else dict(zip(np.unique(y), expected.T, strict=True))
    )
    for for_class, output in asked.items():
        vote = explain(queries, for_class)
        summed = vote.weights @ vote.labels + vote.offset
        np.testing.assert_allclose(summed, output, rtol=0, atol=atol)
    return vote
