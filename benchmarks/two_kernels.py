"""How much lower does California's error go with a sum of two Laplace kernels? Needs 3 GB."""

from collections.abc import Iterator

import numpy as np
from measure import Row
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.metrics import root_mean_squared_error as rmse

import learned_kernel as lk
from learned_kernel._support.threads import in_parallel, slices
from learned_kernel.solvers.dense import Cholesky
from learned_kernel.solvers.neighbourhoods import neighbourhoods


def unpack(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Two rows of length scales, the two kernels' amplitudes, and the noise variance."""
    values = np.exp(logs)
    return values[:-3].reshape(2, -1), values[-3:-1], values[-1]


def group_loss(logs: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Minus one group's evidence, up to a constant, followed by its gradient."""
    scales, amplitudes, noise = unpack(logs)
    distances = [cdist(X / scale, X / scale) for scale in scales]
    parts = [amplitude * np.exp(-r) for amplitude, r in zip(amplitudes, distances, strict=True)]
    A = sum(parts) + noise * np.eye(len(y))
    inverse = np.linalg.inv(A)
    alpha = inverse @ y
    W, gradient = inverse - np.outer(alpha, alpha), []
    for scale, r, K in zip(scales, distances, parts, strict=True):
        M, Z = W * K / np.where(r > 0, r, np.inf), X / scale
        gradient += list(2 * (M.sum(axis=1) @ Z**2 - (Z * (M @ Z)).sum(axis=0)))
    gradient += [np.sum(W * K) for K in parts] + [noise * W.trace()]
    return np.array([y @ alpha + np.linalg.slogdet(A)[1], *gradient]) / 2


def two_kernels() -> Iterator[Row]:
    X, queries, labels, truth = lk.load_california().arrays()
    one = lk.LearnedKernelRegressor().fit(X, labels)
    X, scaled_queries, y = one._scale(X), one._scale(queries), labels - labels.mean()
    groups = neighbourhoods(X / one.length_scale_, 500)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        total = np.sum(list(in_parallel(lambda g: group_loss(logs, X[g], y[g]), groups)), axis=0)
        return total[0] / len(y), total[1:] / len(y)

    amplitude = one.machine_.amplitude_
    start = np.log(
        [
            *3 * one.length_scale_,
            *one.length_scale_ / 5,
            amplitude,
            amplitude / 10,
            amplitude * one.ridge_,
        ]
    )
    scales, amplitudes, noise = unpack(
        minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxfun": 60}).x
    )

    def gram(A: np.ndarray) -> np.ndarray:
        K = np.zeros((len(A), len(X)))
        for rows in slices(len(A), 500):
            for scale, amplitude in zip(scales, amplitudes, strict=True):
                K[rows] += amplitude * lk.gram(A[rows], X, "laplace", scale)
        return K

    alpha = Cholesky(gram(X), noise).solve(y)
    two = rmse(truth, labels.mean() + gram(scaled_queries) @ alpha)
    yield (
        "Split seed 0",
        f"RMSE {two:.3f} against one kernel's {rmse(truth, one.predict(queries)):.3f}",
    )
