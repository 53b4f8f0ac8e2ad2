"""Pick a solver by the size of the system and the free memory."""

import numpy as np

from .._support import checks
from ..kernels import gram
from .dense import Cholesky, check_ridge
from .matrix_free import MatrixFree

DENSE_ROWS = 5000  # past this, the matrix-free solve is the faster as well as the smaller
MAX_ROWS = 200_000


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
