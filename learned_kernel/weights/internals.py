"""Every use of scikit-learn's private names, and of behaviour that differs between its versions.

The rules check what they learn here against the fitted model, so a change in a new release leads to
a refusal, not to a wrong vote.
"""

import copy
import inspect
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight
from threadpoolctl import threadpool_limits


def neighbours_data(model: Any) -> tuple[Any, np.ndarray]:
    """The rows that a k-NN model stores, and its labels or class numbers."""
    return model._fit_X, np.ravel(model._y)


def neighbours(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """kneighbors(), breaking ties as the prediction does.

    A brute-force classifier with uniform weights and a metric other than the Euclidean has its own
    search, which scans the rows in order. kneighbors() only does that on one thread.
    """
    own_search = (
        is_classifier(model)
        and (model.weights, model._fit_method) == ("uniform", "brute")
        and model.effective_metric_ not in ("euclidean", "sqeuclidean")
    )
    with threadpool_limits(1, "openmp") if own_search else nullcontext():
        return model.kneighbors(X)


def svm_gamma(model: Any) -> float:
    return model._gamma


def gp_label_scaling(model: Any) -> tuple[float, float]:
    return np.ravel(model._y_train_mean)[0], np.ravel(model._y_train_std)[0]


def forest_draws_by_weight(model: Any) -> tuple[bool, np.ndarray | None]:
    """Newer forests spend their weights on drawing the bootstrap, and keep them."""
    return hasattr(model, "_sample_weight"), getattr(model, "_sample_weight", None)


def weighted_class_weights(class_weight: Any, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Logistic regression and forests: newer versions balance weighted class counts."""
    takes_weights = "sample_weight" in inspect.signature(compute_class_weight).parameters
    extra = {"sample_weight": weight} if takes_weights else {}
    classes, numbers = np.unique(y, return_inverse=True)
    return weight * compute_class_weight(class_weight, classes=classes, y=y, **extra)[numbers]


def logistic_penalty(model: Any) -> tuple[float, float]:
    """Strength and L1 share, which versions spell as penalty, C, l1_ratio or alpha."""

    def setting(name: str) -> float | None:
        value = np.ravel(getattr(model, f"{name}_", getattr(model, name, "")))[0]
        return None if value is None or isinstance(value, str) else float(value)

    kind, C = getattr(model, "penalty", "deprecated"), setting("C")
    strength = 0.0 if kind is None else 1 / C if C else setting("alpha") or 0.0
    l1_share = {"l2": 0.0, "l1": 1.0}.get(kind, setting("l1_ratio") or 0.0)
    return strength, l1_share if strength else 0.0


def subsample_masks(model: Any, rows: int) -> Iterator[np.ndarray]:
    """Replay which rows each round of GradientBoosting* drew from its seed."""
    from sklearn.ensemble._gradient_boosting import _random_sample_mask

    rng = np.random.RandomState(model.random_state)
    for _ in model.estimators_:
        yield _random_sample_mask(rows, max(1, int(model.subsample * rows)), rng)
        rng.randint(0, 2**31 - 1)  # the round's tree takes its own seed from the same stream


def histogram_start_and_seed(model: Any) -> tuple[float, int]:
    return model._baseline_prediction.item(), model._random_seed


def histogram_nodes(model: Any) -> list[np.ndarray]:
    return [predictor.nodes for (predictor,) in model._predictors]


def histogram_leaves(model: Any, X: Any) -> list[np.ndarray]:
    """HistGradientBoosting* has no apply(), so copies of its trees predict node numbers."""
    X = model._preprocess_X(X, reset=False)
    categories = model._bin_mapper.make_known_categories_bitsets()
    leaves = []
    for (predictor,) in model._predictors:
        numbered = copy.copy(predictor)
        numbered.nodes = predictor.nodes.copy()
        numbered.nodes["value"] = np.arange(len(numbered.nodes))
        leaves.append(numbered.predict(X, *categories, n_threads=1).astype(np.int32))
    return leaves
