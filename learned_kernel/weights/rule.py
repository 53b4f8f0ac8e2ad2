"""What every family's rule is given, and what it must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_sample_weight

from .._support.checks import require_memory

FLOAT32, FLOAT64 = float(np.finfo(np.float32).eps), float(np.finfo(np.float64).eps)


class NotAVoteError(ValueError):
    """The prediction cannot be given as an exact vote. The message says why, and what to do."""


@dataclass(frozen=True)
class Fit:
    """A fitted model, out of any pipeline, with the data it is said to have been fitted on."""

    model: Any
    X: Any  # as the model saw it: an array, a sparse matrix or a DataFrame
    y: np.ndarray  # as the user gave it
    labels: np.ndarray  # what is voted on
    sample_weight: np.ndarray  # ones, if the user gave none


class Rule(ABC):
    """The weights of one family. `prepare` must refuse data that the model was not fitted on."""

    votes_on_margin: ClassVar[bool] = False  # a classifier's decision function, not its probability
    takes_sample_weight: ClassVar[bool] = True
    tolerance = 1e-8  # of the labels' range
    precision = FLOAT64  # of the model's arithmetic

    def __init__(self, fit: Fit) -> None:
        self.model, self.labels = fit.model, fit.labels
        self.held_fixed: list[str] = []
        if not self.takes_sample_weight and (fit.sample_weight != 1).any():
            self.refuse("is not fitted with sample weights. Leave sample_weight out.")
        if getattr(self.model, "class_weight", None) is not None:
            self.held_fixed.append("the class weights")
        self.prepare(fit)

    @abstractmethod
    def prepare(self, fit: Fit) -> None:
        """Check the settings and the data, and keep what `weights` needs."""

    @abstractmethod
    def weights(self, X: Any) -> tuple[np.ndarray, np.ndarray | float]:
        """The weights, one row per query, and the offset."""

    def allowance(self, leverage: np.ndarray | float = 1.0) -> Any:
        """How far a sum may be off: a share of the labels' range, plus rounding at their size."""
        size = np.abs(self.labels).max()
        return self.tolerance * np.ptp(self.labels) + 100 * self.precision * size * leverage

    def refuse(self, reason: str) -> NoReturn:
        raise NotAVoteError(f"{type(self.model).__name__} {reason}")

    def require(self, setting: str, value: Any, *allowed: Any) -> None:
        if value not in allowed:
            self.refuse(
                f"has no exact vote with {setting}={value!r}. Refit with {setting}={allowed[0]!r}."
            )

    def require_two_classes(self) -> None:
        if is_classifier(self.model) and len(self.model.classes_) > 2:
            self.refuse(
                f"has an exact vote for two classes, not {len(self.model.classes_)}. "
                "Use k-NN, a tree or a forest, or fit one class against the rest."
            )

    def other_data(self, evidence: str, otherwise: str = "") -> NoReturn:
        self.refuse(
            f"was not fitted on this data: {evidence}. Pass the rows, columns, labels and "
            f"sample_weight that went to fit(), in the same order. {otherwise}".strip()
        )

    def require_same(self, what: str, given: Any, stored: Any) -> None:
        """Equal but for rounding, which differs between a step's fit_transform and transform."""
        if given.shape[0] != stored.shape[0]:
            self.other_data(f"it stores {stored.shape[0]:,} {what}, not {given.shape[0]:,}")
        given, stored = dense(given), dense(stored)
        if given.shape == stored.shape:
            spread = np.nanstd(stored, axis=0)
            single = np.array_equal(stored, stored.astype(np.float32), equal_nan=True)
            rtol, atol = (FLOAT32, 1e-5 * spread) if single else (1e-13, 1e-9 * spread)
            if np.isclose(given, stored, rtol, atol + 1e-14 * spread.max(), equal_nan=True).all():
                return
        self.other_data(f"the {what} it stores differ from those passed")


def dense(X: Any) -> np.ndarray:
    if sparse.issparse(X):
        rows, columns = X.shape
        require_memory(
            "The dense copy of X", rows, columns, "Use fewer features or rows.", copies=4
        )
        X = X.toarray()
    return np.asarray(X, dtype=float)


def case_weights(fit: Fit) -> np.ndarray:
    """Sample weight times class weight, as most models combine them."""
    class_weight = getattr(fit.model, "class_weight", None)
    if class_weight is None:
        return fit.sample_weight
    return fit.sample_weight * compute_sample_weight(class_weight, fit.y)


def secant_slope(margin: np.ndarray, start: float) -> np.ndarray:
    """s such that σ(f) − σ(f₀) = s · (f − f₀): what makes a probability linear in the labels."""
    rise, run = expit(margin) - expit(start), margin - start
    middle = expit(start + run / 2)
    return np.divide(rise, run, out=middle * (1 - middle), where=np.abs(run) > 1e-5)


def settle_start(
    weights: np.ndarray, start_weights: np.ndarray | None, start: float
) -> tuple[np.ndarray, np.ndarray | float]:
    """Turn weights on y − start into weights on y. The start keeps a share of 1 − Σw.

    If it is a mean of the labels, that share is theirs. If not, it is an offset.
    """
    share = 1 - weights.sum(axis=1)
    if start_weights is None:
        return weights, share * start
    mean = start_weights / start_weights.sum()
    for row, row_share in zip(weights, share, strict=True):
        row += row_share * mean
    return weights, 0.0
