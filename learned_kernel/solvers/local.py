"""Local solves, whose time grows only in step with the rows.

A learned kernel is local, so a query needs only the rows near it. The rows are cut into cells, each
cell gets an exact solve on the rows in and around it, and a query is answered by its cell, or near
a border by a blend of cells. The vote is exact for that machine.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from scipy import sparse

from .._support.progress import progress, with_progress
from .._support.threads import one_blas_thread
from ..kernels.neighbourhoods import Cells, Part
from .exact import Exact, Rows
from .voters import choose_voters

CELL_ROWS = 600
VOTERS = 1500  # a cell's work grows with the cube of this, and more gain next to nothing


class SolvedCell(NamedTuple):
    solve: Exact
    precision: np.ndarray  # of its own rows
    miss_weights: np.ndarray | None  # on all its voters


@dataclass
class Local:
    cells: Cells
    cell_voters: list[np.ndarray]
    solves: list[Exact]
    alpha: np.ndarray  # each row's, in its own cell's solve
    precision: np.ndarray | None = None  # likewise, as `Rows.left_out_precision` gives it
    miss_weights: np.ndarray | None = None  # the sum of every cell's, for its own rows

    @classmethod
    def solve(cls, rows: Rows, y: np.ndarray, with_misses: bool = False) -> Self:
        """`with_misses` also finds `miss_weights`."""
        # Cells are cut in the kernel's own geometry, where near means alike.
        space = rows.kernel.as_one_space(rows.Z)
        cells, members = Cells.of(space, CELL_ROWS)
        voters = choose_voters(space, members, VOTERS)
        jobs = (
            (rows.take(near), y[near], len(own), with_misses)
            for near, own in zip(voters, members, strict=True)
        )
        solved = _each_cell(_solve_cell, jobs, len(voters), f"Solving on {len(y):,} rows")

        # A row votes in several cells, but its own miss is that of the cell that it belongs to.
        solves = []
        alpha = np.empty_like(y)
        precision = np.empty(len(y))
        miss_weights = np.zeros(len(y)) if with_misses else None
        for own, near, cell in zip(members, voters, solved, strict=True):
            solves.append(cell.solve)
            alpha[own] = cell.solve.alpha[-len(own) :]
            precision[own] = cell.precision
            if miss_weights is not None:
                miss_weights[near] += cell.miss_weights
        return cls(cells, voters, solves, alpha, precision, miss_weights)

    def predict(self, rows: Rows, Z: np.ndarray, size: np.ndarray) -> np.ndarray:
        asked = self._place(rows, Z)

        def answer(cell: int) -> np.ndarray:
            queries = asked[cell].rows
            near = rows.take(self.cell_voters[cell])
            return self.solves[cell].predict(near, Z[queries], size[queries])

        # Near a border, a query's answer is a blend of its cells' answers.
        answers = np.zeros((len(Z), self.alpha.shape[1]))
        by_cell = with_progress(answer, asked, "Predicting", "cells")
        for found, part in zip(by_cell, asked.values(), strict=True):
            answers[part.rows] += part.shares[:, None] * found
        return answers

    def weights(
        self, rows: Rows, Z: np.ndarray, size: np.ndarray, mix: sparse.csr_array
    ) -> np.ndarray:
        weights = np.zeros((mix.shape[0], len(rows.Z)))
        for sums, voters, part in self._ask(Exact.weights, rows, Z, size, mix, blend=True):
            weights[np.ix_(sums, voters)] += part
        return weights

    def variance(
        self, rows: Rows, Z: np.ndarray, size: np.ndarray, mix: sparse.csr_array
    ) -> np.ndarray:
        """Cells share voters, and so errors: a row's noise counts once for each cell it is in."""
        variance = np.zeros(mix.shape[0])
        for sums, _, part in self._ask(Exact.variance, rows, Z, size, mix, blend=False):
            variance[sums] += part
        return variance * sum(map(len, self.cell_voters)) / len(rows.Z)

    def voters(self, rows: Rows, Z: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for cell, part in self._place(rows, Z, blend=False).items():
            yield part.rows, self.cell_voters[cell]

    def _place(self, rows: Rows, Z: np.ndarray, blend: bool = True) -> dict[int, Part]:
        return self.cells.place(rows.kernel.as_one_space(Z), blend)

    def _ask(
        self,
        method: Callable,
        rows: Rows,
        Z: np.ndarray,
        size: np.ndarray,
        mix: sparse.csr_array,
        blend: bool,
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """From each cell: the sums that it has a part in, its voters, and its answer for those."""
        asked = self._place(rows, Z, blend)
        # A cell's part of each sum has only the queries that reach it, each times its share.
        by_query = mix.tocsc()
        parts = [(by_query[:, queries] * shares).tocsr() for queries, shares in asked.values()]
        # Each sum costs a solve, so a cell is asked only for those that it has a part in.
        sums = [np.flatnonzero(np.diff(part.indptr)) for part in parts]
        voters = [self.cell_voters[cell] for cell in asked]

        def jobs() -> Iterator[tuple]:
            for i, (cell, (queries, _)) in enumerate(asked.items()):
                near = rows.take(voters[i])
                yield self.solves[cell], near, Z[queries], size[queries], parts[i][sums[i]]

        answers = _each_cell(method, jobs(), len(asked), "Voting")
        return zip(sums, voters, answers, strict=True)


def _solve_cell(rows: Rows, y: np.ndarray, own: int, with_misses: bool = False) -> SolvedCell:
    """The last `own` rows are the cell's own. Its factor is not kept, so all is found now."""
    start = len(y) - own
    if with_misses:
        solve, miss_weights = Exact.solve_with_misses(rows, y, start)
    else:
        solve = Exact.solve(rows, y)
        miss_weights = None
    return SolvedCell(solve, np.asarray(rows.left_out_precision(start)), miss_weights)


def _each_cell(work: Callable, jobs: Iterable[tuple], count: int, title: str) -> Iterator[Any]:
    """On threads, unless `joblib.parallel_config` names another backend, such as Dask."""
    if count == 1:
        yield work(*next(iter(jobs)))
        return
    with one_blas_thread() as cores, progress(title, "cells", count) as bar:
        backend, _ = get_active_backend(prefer="threads")
        _, chosen_jobs = get_active_backend()
        # Threads get the cores that BLAS has given up. Other backends use all their workers.
        at_once = chosen_jobs or (cores if getattr(backend, "uses_threads", False) else -1)
        # The multiprocessing backend can only hand its results back all together.
        return_as = "generator" if backend.supports_return_generator else "list"
        spread = Parallel(at_once, prefer="threads", return_as=return_as)
        for result in spread(delayed(work)(*job) for job in jobs):
            bar.update()
            yield result
