"""Work on a kernel matrix one cache-sized tile at a time, on every core, without storing it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .kernels import similarity

TILE_ROWS, TILE_COLUMNS = 256, 1024
Job = TypeVar("Job")
Result = TypeVar("Result")


def slices(count: int, size: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + size, count)) for first in range(start, count, size)]


def progress(description: str, unit: str, total: int | None = None) -> tqdm:
    """A bar that shows only once the work has taken two seconds, and clears itself."""
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # notebooks paint stderr red
    return tqdm(desc=description, unit=f" {unit}", total=total, file=stream, delay=2, leave=False)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def safe_to_factor(rows: int) -> AbstractContextManager:
    """One thread for large matrices: OpenBLAS's threaded Cholesky can crash at 16,000 rows."""
    return _blas().limit(limits=1) if rows > 10_000 else nullcontext()


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """map() over as many threads as BLAS would use. Ctrl-C cancels the jobs not yet begun."""
    jobs = list(jobs)
    if len(jobs) < 2:
        yield from map(work, jobs)
        return
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, jobs)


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


def neighbourhoods(Z: np.ndarray, size: int) -> list[np.ndarray]:
    """Split the rows into groups of at most `size` near one another, across the widest feature."""

    def split(rows: np.ndarray, groups: int) -> list[np.ndarray]:
        if groups == 1:
            return [rows]
        rows = rows[np.argsort(Z[rows, Z[rows].var(axis=0).argmax()], kind="stable")]
        cut = len(rows) * (groups // 2) // groups
        return split(rows[:cut], groups // 2) + split(rows[cut:], groups - groups // 2)

    return split(np.arange(len(Z)), -(-len(Z) // size))
