"""(K + λI)⁻¹, by a dense Cholesky factor or by conjugate gradients without the matrix."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from . import checks
from .blocks import progress, safe_to_factor, self_product, slices
from .kernels import gram
from .preconditioner import Preconditioner

DENSE_ROWS = 5000  # past this, the matrix-free solve is the faster as well as the smaller
MAX_ROWS = 200_000
MAX_CONDITION = 1e13  # past this, fewer than three digits of a solution can be trusted
TOLERANCE = 1e-9  # on ‖(K + λI)x − y‖ / ‖y‖; tighter below λ = 0.01, as errors grow with 1/λ
MAX_ITERATIONS = 500


def solve(K: ArrayLike, y: ArrayLike, ridge: ArrayLike) -> np.ndarray:
    """(K + λI)⁻¹y, for one λ or one per row, and one column of y or many."""
    K, y = checks.finite("K", K, 2), checks.finite("y", y, 1, 2)
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"K must be square, but its shape is {K.shape}.")
    checks.same_count("rows", K=len(K), y=len(y))
    checks.require_memory("The factor of K", len(K), len(K), "Use KernelRegressor, or fewer rows.")
    slack = 1e-10 * np.abs(K.diagonal()).max()
    if any(np.abs(K[rows] - K[:, rows].T).max() > slack for rows in slices(len(K), 256)):
        raise ValueError("K is not symmetric, so it is not the Gram matrix of a kernel.")
    return Cholesky(K.copy(), ridge).solve(y)


def check_ridge(ridge: ArrayLike, rows: int) -> np.ndarray:
    ridges = checks.one_or_each("ridge", ridge, rows, "rows")
    if ridges.min() < 0:
        raise ValueError(f"ridge must not be negative, but it is {ridges.min():g}.")
    return ridges


def _singular(ridge: float) -> np.linalg.LinAlgError:
    return np.linalg.LinAlgError(
        f"K + λI is numerically singular or not positive definite at ridge={ridge:g}. "
        "Duplicate rows do this, and so does a long length scale. Use a larger ridge."
    )


class Cholesky:
    """K + λI = LLᵀ. The factor overwrites K."""

    def __init__(self, K: np.ndarray, ridge: ArrayLike) -> None:
        ridges = check_ridge(ridge, len(K))
        K[np.diag_indices_from(K)] += ridges
        # K is symmetric, so its transpose is the column-major array that LAPACK works on in place.
        largest = len(K) * K.diagonal().max()
        with safe_to_factor(len(K)):
            self.L, failed = linalg.lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise _singular(ridges.min())
        if ridges.min() * MAX_CONDITION < largest:  # otherwise λ alone bounds the condition
            inverse_condition, _ = linalg.lapack.dpocon(self.L, largest, uplo="L")
            if inverse_condition * MAX_CONDITION < 1:
                raise _singular(ridges.min())

    def solve(self, y: np.ndarray) -> np.ndarray:
        if y.ndim == 1:  # twice as fast as the routine for many columns
            half = linalg.blas.dtrsv(self.L, y, lower=True)
            return linalg.blas.dtrsv(self.L, half, lower=True, trans=1)
        return linalg.cho_solve((self.L, True), y, check_finite=False)


class MatrixFree:
    """Conjugate gradients on K + λI, making each tile of K as it is needed."""

    def __init__(self, Z: np.ndarray, kernel: str, ridge: float) -> None:
        if ridge * MAX_CONDITION < len(Z):
            raise ValueError(
                f"ridge={ridge:g} is too small for a matrix-free solve on {len(Z):,} rows, which "
                f"cannot tell if K is singular. Use a ridge of {len(Z) / MAX_CONDITION:g} or more."
            )
        self.Z, self.kernel, self.ridge = Z, kernel, ridge
        self.precondition = Preconditioner(Z, kernel, ridge)

    def solve(self, y: np.ndarray) -> np.ndarray:
        columns = y.reshape(len(y), -1)
        parts = [self._solve(columns[:, some]) for some in slices(columns.shape[1], 128)]
        return np.hstack(parts).reshape(y.shape)

    def _apply(self, v: np.ndarray) -> np.ndarray:
        return self_product(self.Z, self.kernel, v) + self.ridge * v

    def _solve(self, y: np.ndarray) -> np.ndarray:
        """The columns go to SciPy as one long vector, so that they share each pass over K."""
        norms = np.linalg.norm(y, axis=0)
        y = y / np.where(norms > 0, norms, 1)
        system, precondition = (
            LinearOperator((y.size, y.size), lambda v, f=f: f(v.reshape(y.shape)), dtype=float)
            for f in (self._apply, self.precondition)
        )
        with progress(f"Solving on {len(y):,} rows", "iterations") as bar:
            x, unfinished = cg(
                system,
                y.ravel(),
                rtol=0,
                atol=TOLERANCE * min(1, 100 * self.ridge),
                maxiter=MAX_ITERATIONS,
                M=precondition,
                callback=lambda _: bar.update(),
            )
        if unfinished:
            raise np.linalg.LinAlgError(
                f"The solve on {len(y):,} rows did not converge in {MAX_ITERATIONS} iterations at "
                f"ridge={self.ridge:g}. Use a larger ridge, fewer rows, or solver='dense'."
            )
        return x.reshape(y.shape) * norms


def factorize(Z: np.ndarray, kernel: str, ridge: float, solver: str) -> Cholesky | MatrixFree:
    """Prepare to solve with K + λI, for rows Z already centred and divided by ℓ."""
    if solver not in ("auto", "dense", "matrix-free"):
        raise ValueError(f"solver must be 'auto', 'dense' or 'matrix-free', not {solver!r}.")
    check_ridge(ridge, len(Z))
    if solver == "auto":
        # A ridge this small needs many iterations, or a factor to tell if K is singular.
        dense_is_faster = len(Z) <= DENSE_ROWS or ridge < 1e-9 * len(Z)
        fits = 8 * len(Z) ** 2 < checks.available_memory() / 2
        solver = "dense" if dense_is_faster and fits else "matrix-free"
    if solver == "dense":
        return Cholesky(gram(Z, kernel=kernel), ridge)
    return MatrixFree(Z, kernel, ridge)


def check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise ValueError(
            f"{rows:,} rows is past the exact solve's limit of {MAX_ROWS:,}: its time grows with "
            "the square of the rows. Fit on a sample."
        )
