"""Kernels: how alike two cases are.

With r the Euclidean distance after dividing each feature by its length scale ℓ,

    Gaussian  k = exp(−r²/2)        Laplace  k = exp(−r)
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist, pdist

from ._support.checks import finite, one_or_each, require_memory, same_count

KERNELS = ("gaussian", "laplace")
MEDIAN_ROWS = 2000


def gram(
    A: ArrayLike,
    B: ArrayLike | None = None,
    kernel: str = "gaussian",
    length_scale: ArrayLike = 1.0,
) -> np.ndarray:
    """The matrix k(aᵢ, bⱼ) over the rows of A and B, with one ℓ or one per feature."""
    logs = log_gram(A, B, kernel, length_scale)
    return np.exp(logs, out=logs)


def log_gram(A: ArrayLike, B: ArrayLike | None, kernel: str, length_scale: ArrayLike) -> np.ndarray:
    """log k(aᵢ, bⱼ), which still ranks cases where k itself has underflowed to zero."""
    names = [list(getattr(rows, "columns", [])) for rows in (A, B)]
    if all(names) and names[0] != names[1]:
        raise ValueError(f"A and B have other columns, or another order: {names[0]}, {names[1]}.")
    A = finite("A", A, 2)
    B = A if B is None else finite("B", B, 2)
    same_count("features", A=A.shape[1], B=B.shape[1])
    scales = length_scales(kernel, length_scale, A.shape[1])
    advice = "Use fewer rows, or KernelRegressor, which does without the matrix."
    require_memory("The Gram matrix", len(A), len(B), advice)
    # Subtract first and scale afterwards: features such as timestamps keep all their digits.
    squares = cdist(A, B, "sqeuclidean", w=scales**-2.0)
    return log_similarity(squares, kernel)


def log_similarity(squares: np.ndarray, kernel: str) -> np.ndarray:
    """Turn r² into log k, in place."""
    if kernel == "gaussian":
        return np.multiply(squares, -0.5, out=squares)
    return np.negative(np.sqrt(squares, out=squares), out=squares)


def similarity(squares: np.ndarray, kernel: str) -> np.ndarray:
    """Turn r² into k, in place, with a floor of 1e-130: underflow makes exp 30 times slower."""
    logs = log_similarity(squares, kernel)
    if logs.min() < -300:
        np.maximum(logs, -300, out=logs)
    return np.exp(logs, out=logs)


def length_scales(kernel: str, length_scale: ArrayLike, features: int) -> np.ndarray:
    """Check a kernel's name and scale, and return one ℓ per feature."""
    if kernel not in KERNELS:
        raise ValueError(f"kernel must be 'gaussian' or 'laplace', not {kernel!r}.")
    scales = one_or_each("length_scale", length_scale, features, "features")
    if scales.min() <= 0:
        raise ValueError(f"length_scale must be positive, not {scales.min():g}.")
    if scales.min() < 1e-150 or scales.max() > 1e150:
        raise ValueError("length_scale must lie between 1e-150 and 1e150, so that ℓ² exists.")
    return scales


def median_distance(X: ArrayLike) -> float:
    """The median distance between rows that differ, on a seeded sample of at most 2,000 rows."""
    X = finite("X", X, 2)
    if not (X[0] != X).any():
        cause = "X has 1 sample" if len(X) == 1 else "All rows of X are equal"
        raise ValueError(f"{cause}, so there is no median distance. Give a length_scale.")
    distances = pdist(_sample(X))
    if not distances.any():  # the sample missed the few rows that differ
        distances = pdist(_sample(np.unique(X, axis=0)))
    return float(np.median(distances[distances > 0]))


def _sample(X: np.ndarray) -> np.ndarray:
    return X[np.random.RandomState(0).choice(len(X), min(len(X), MEDIAN_ROWS), replace=False)]
