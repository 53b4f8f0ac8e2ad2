"""Work on a kernel matrix one cache-sized tile at a time, on every core, without storing it."""

import numpy as np
from scipy.spatial.distance import cdist

from .._support.progress import progress
from .._support.threads import in_parallel, slices
from ..kernels import similarity

TILE_ROWS, TILE_COLUMNS = 256, 1024


def tile(A: np.ndarray, B: np.ndarray, kernel: str) -> np.ndarray:
    """k(aᵢ, bⱼ) for rows already centred and divided by ℓ.

    ‖a‖² + ‖b‖² − 2aᵀb is one fast matrix product, but it cancels where a is near b and far from
    the origin. Those entries are recomputed from the differences.
    """
    a_norms, b_norms = (np.einsum("ij,ij->i", Z, Z)[:, None] for Z in (A, B))
    left = np.hstack([-2 * A, a_norms, np.ones_like(a_norms)])
    squares = left @ np.hstack([B, np.ones_like(b_norms), b_norms]).T
    cancelled = np.flatnonzero(squares <= 1e-4 * a_norms)
    if cancelled.size > squares.size / 20:
        cdist(A, B, "sqeuclidean", out=squares)
    elif cancelled.size:
        i, j = np.divmod(cancelled, len(B))
        squares[i, j] = np.square(A[i] - B[j]).sum(axis=1)
    return similarity(squares, kernel)


def cross_product(A: np.ndarray, B: np.ndarray, kernel: str, v: np.ndarray) -> np.ndarray:
    """K(A, B) @ v."""

    def strip(rows: slice) -> np.ndarray:
        parts = [tile(A[rows], B[j], kernel) @ v[j] for j in slices(len(B), TILE_COLUMNS)]
        return np.sum(parts, axis=0)

    strips = []
    with progress("Predicting", "rows", len(A)) as bar:
        for part in in_parallel(strip, slices(len(A), TILE_ROWS)):
            strips.append(part)
            bar.update(len(part))
    return np.concatenate(strips)


def self_product(Z: np.ndarray, kernel: str, v: np.ndarray) -> np.ndarray:
    """K(Z, Z) @ v. K is symmetric, so each tile above the diagonal is made once and used twice."""

    def strip(rows: slice) -> np.ndarray:
        part = np.zeros_like(v)
        part[rows] = tile(Z[rows], Z[rows], kernel) @ v[rows]
        for columns in slices(len(Z), TILE_COLUMNS, start=rows.stop):
            block = tile(Z[rows], Z[columns], kernel)
            part[rows] += block @ v[columns]
            part[columns] = block.T @ v[rows]
        return part

    total = np.zeros_like(v)
    for part in in_parallel(strip, slices(len(Z), TILE_ROWS)):
        total += part
    return total
