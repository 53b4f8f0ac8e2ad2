"""Pick the rule for a fitted model, and check every vote against the model's own output."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._support.checks import finite, one_or_each, require_memory
from .._support.threads import slices
from ..vote import Vote
from . import find_rule
from .inputs import Columns
from .rule import Fit, NotAVoteError

BLOCK_ENTRIES = 25_000_000  # a rule works on a few arrays of this many weights


class Explainer:
    """The exact vote behind a fitted model's predictions: `Explainer(model, X, y)(X_query)`.

    Give the rows, labels and sample weights that went to `fit`, in the same order. A model with no
    exact vote, or data other than it was fitted on, raises `NotAVoteError`.
    """

    def __init__(self, model: Any, X_train: Any, y_train: Any, sample_weight: Any = None) -> None:
        self.model = model
        self._steps, self._final, self._held_fixed = _unwrap(model)
        rule = find_rule(self._final)
        try:
            check_is_fitted(self._final)
        except NotFittedError:
            raise NotAVoteError(
                f"{type(self._final).__name__} is not fitted. Call fit() first."
            ) from None

        self._columns = Columns(model, X_train)
        self._cases = self._columns.as_rows(X_train, "X_train").copy()
        self._y = _one_column(y_train, self._cases.shape[0])
        labels, self._method, self._output = _labels(self._final, self._y, rule.votes_on_margin)
        weight = 1.0 if sample_weight is None else sample_weight
        weight = one_or_each("sample_weight", weight, len(labels), "rows").copy()
        if weight.min() < 0 or not weight.any():
            raise ValueError("sample_weight must not be negative, nor zero everywhere.")
        X = self._transform(self._columns.for_model(self._cases, "X_train"))
        try:
            self._rule = rule(Fit(self._final, X, self._y, labels, weight))
        except NotAVoteError as error:
            if any(isinstance(part, TargetEncoder) for part in _parts(self._steps)):
                raise NotAVoteError(
                    f"{error} The likely cause is TargetEncoder, which encodes rows one way in "
                    "fit and another way afterwards. Use OneHotEncoder or OrdinalEncoder."
                ) from None
            raise

    def __call__(self, X_query: Any) -> Vote:
        """The vote for one row or many."""
        queries = self._columns.as_rows(X_query, "X_query")
        rule, count, cases = self._rule, queries.shape[0], len(self._y)
        blocks = slices(count, max(1, BLOCK_ENTRIES // cases))
        copies = 1 + 5 * blocks[0].stop / count
        require_memory("The vote", count, cases, "Pass fewer queries at a time.", copies)

        raw = self._columns.for_model(queries, "X_query")
        weights = np.empty((count, cases))
        prediction, offset = np.empty((2, count, *rule.labels.shape[1:]))
        for rows in blocks:
            part = raw.iloc[rows] if hasattr(raw, "iloc") else raw[rows]
            prediction[rows] = self._predict(part)
            weights[rows], offset[rows] = rule.weights(self._transform(part))
            self._check(weights[rows], offset[rows], prediction[rows])
        return Vote(
            weights=weights,
            labels=rule.labels,
            offset=offset,
            prediction=prediction,
            held_fixed="; ".join(rule.held_fixed + self._held_fixed) or "nothing",
            model=type(self._final).__name__,
            output=self._output,
            cases=self._cases,
            targets=self._y,
            queries=queries,
        )

    def _transform(self, X: Any) -> Any:
        for step in self._steps:
            X = step.transform(X)
        return X.tocsr() if hasattr(X, "tocsr") else X

    def _predict(self, X: Any) -> np.ndarray:
        with warnings.catch_warnings():  # LightGBM 4.6 warns about names that it made up itself
            warnings.filterwarnings("ignore", "X does not have valid feature names, but LGBM")
            output = np.asarray(getattr(self.model, self._method)(X), dtype=float)
        if self._rule.labels.ndim == 2:
            return output
        if self._method == "predict_proba":
            return output[:, -1]
        if output.size != len(output):
            self._rule.refuse("predicts several targets. Fit one model for each.")
        return output.ravel()

    def _check(self, weights: np.ndarray, offset: np.ndarray, prediction: np.ndarray) -> None:
        rule = self._rule
        gap = np.abs(weights @ rule.labels + offset - prediction).reshape(len(weights), -1).max(1)
        leverage = np.array([np.abs(row).sum() for row in weights])
        # Huge weights round more, but must not be able to buy a tolerance that means nothing.
        allowed = np.minimum(rule.allowance(np.maximum(leverage, 1)), 100 * rule.allowance())
        if not (gap <= allowed).all():
            worst = np.argmax(np.nan_to_num(gap - allowed, nan=np.inf))
            rule.refuse(
                f"gives an output that its vote misses by {gap[worst]:.3g}, where "
                f"{allowed[worst]:.3g} is allowed. If it was refitted, make a new Explainer. "
                "Otherwise its system is too ill-conditioned (scale the features, or regularize "
                "more), or it is a subclass that predicts in its own way."
            )


def _unwrap(model: Any) -> tuple[list[Any], Any, list[str]]:
    """The transforming steps, the final model, and what the wrappers took from the labels."""
    steps: list[Any] = []
    held_fixed = []
    while True:
        if isinstance(model, Pipeline):
            steps += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
            model = model.steps[-1][1]
        elif hasattr(model, "best_estimator_"):
            held_fixed.append("the settings chosen by the search")
            model = model.best_estimator_
        elif type(model).__name__.endswith("SearchCV"):
            raise NotAVoteError(f"{type(model).__name__} is not fitted. Fit it with refit=True.")
        else:
            break
    for step in steps:
        if hasattr(step, "fit_resample"):
            raise NotAVoteError(
                f"{type(step).__name__} resamples the rows, so the model was not fitted on yours. "
                "Use class_weight instead, or resample first and pass the resampled rows."
            )
    supervised = {type(p).__name__ for p in _parts(steps) if _uses_labels(p)}
    return steps, model, held_fixed + [f"the fit of {name}" for name in sorted(supervised)]


def _uses_labels(step: Any) -> bool:
    return get_tags(step).target_tags.required or hasattr(step, "score_func")


def _parts(steps: list[Any]) -> list[Any]:
    """The steps, and the estimators nested in them."""
    steps = [step for step in steps if isinstance(step, BaseEstimator)]
    nested = [value for step in steps for value in step.get_params(deep=True).values()]
    return steps + [value for value in nested if isinstance(value, BaseEstimator)]


def _one_column(y: Any, rows: int) -> np.ndarray:
    y = np.array(y)
    if y.ndim == 0 or y.size != len(y):
        raise NotAVoteError(
            f"y_train must be one column, not of shape {y.shape}. Fit one model for each target."
        )
    if len(y) != rows:
        raise NotAVoteError(f"X_train has {rows:,} rows, but y_train has {len(y):,}.")
    return y.ravel()


def _labels(model: Any, y: np.ndarray, margin: bool) -> tuple[np.ndarray, str, str]:
    """What is voted on, the method whose output the vote gives, and that output in words."""
    if not is_classifier(model):
        return finite("y_train", y, 1), "predict", "prediction"
    classes = np.asarray(model.classes_)
    if classes.ndim != 1 or len(classes) < 2:
        raise NotAVoteError("A classifier's vote needs one target with at least two classes.")
    one_hot = (y.astype(object)[:, None] == classes.astype(object)).astype(float)
    if not (one_hot.any(axis=1).all() and one_hot.any(axis=0).all()):
        raise NotAVoteError(
            f"{type(model).__name__} was not fitted on these labels: its classes are "
            f"{classes.tolist()}. Pass the labels that went to fit()."
        )
    labels, subject = (one_hot, "each class")
    if len(classes) == 2:
        labels, subject = one_hot[:, 1].copy(), f"class {classes.tolist()[1]!r}"
    if margin:
        return 2 * labels - 1, "decision_function", f"decision score for {subject}"
    return labels, "predict_proba", f"probability of {subject}"
