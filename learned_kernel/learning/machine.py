"""Kernel ridge on all the rows, in a geometry that has been learned."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._support import checks
from .._support.progress import with_progress
from .._support.threads import slices
from ..solvers.exact import Exact, Rows
from ..solvers.local import Local
from .copies import equal_rows, weighted_means
from .geometry import Geometry

EXACT_ROWS = 20_000  # a factor of 0.8 GB
EMBEDDED_ROWS = 8192  # at a time, which keeps the work in the cache


class Machine:
    """ŷ(x) = b + σ(x)·κ(x, ·)ᵀα + σ(x)²·c, where (K + λS⁻¹)α = (y − b)/σ and b is not penalized.

    The solve shrinks the noisiest labels most. For amounts those are the largest, so its answers
    would fall short of the labels' total. c shares that shortfall out.

    `y` is rows × outputs, and S holds the rows' weights. Rows with equal features share a site,
    with their mean label and their total weight. That changes no answer, and shrinks the system.
    """

    intervals: Any = None  # a regressor keeps them here, once they have been asked for
    shortfall = 0.0  # c

    def __init__(
        self,
        geometry: Geometry,
        table: pd.DataFrame,
        y: np.ndarray,
        weight: np.ndarray,
        exact_rows: int | None = None,
    ) -> None:
        """With `exact_rows`, this is a quick trial: past that many sites, its solves are local."""
        self.geometry = geometry
        self.table = table
        self.y = y
        self.weight = weight
        self.site = equal_rows((table.iloc[:, j] for j in geometry.ramps.used), len(table))
        sites = self.site.max() + 1
        most_exact = min(exact_rows or EXACT_ROWS, EXACT_ROWS)
        is_exact = sites <= most_exact and 4 * sites**2 < checks.available_memory()
        labels = self.pooling @ y
        # A classifier's link is tied to its ridge, and its intercepts see to its totals.
        is_regression = y.shape[1] == 1

        self.solution: Exact | Local
        if not is_exact:
            self.solution = Local.solve(self.rows, labels, with_misses=is_regression)
        elif is_regression:
            self.solution, self.miss_weights = Exact.solve_with_misses(self.rows, labels)
        else:
            self.solution = Exact.solve(self.rows, labels)
        if is_regression:
            self.shortfall = self._shared_out(self.rows.size @ self.solution.alpha).item()

    def _shared_out(self, misses: np.ndarray) -> np.ndarray:
        return misses / np.sum(self.rows.size**2 / self.rows.ridges)

    @cached_property
    def miss_weights(self) -> np.ndarray:
        """The weights on the sites' labels that make Σ σα. So c is a vote too."""
        if isinstance(self.solution, Local):
            return np.asarray(self.solution.miss_weights)
        _, miss_weights = Exact.solve_with_misses(self.rows, self.pooling @ self.y)
        return miss_weights

    @cached_property
    def pooling(self) -> sparse.csr_array:
        return weighted_means(self.site, self.weight)

    @cached_property
    def rows(self) -> Rows:
        _, first_row = np.unique(self.site, return_index=True)
        Z, size = self.locate(self.table.iloc[first_row])
        ridges = self.geometry.ridge / np.bincount(self.site, self.weight)
        return Rows(Z, self.geometry.kernel, ridges, size)

    def __getstate__(self) -> dict[str, Any]:
        """These are large, and are made again when they are next needed."""
        remade = ("pooling", "rows", "intervals", "miss_weights")
        return {name: value for name, value in vars(self).items() if name not in remade}

    def locate(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Where rows lie in the geometry, and their size σ."""
        geometry = self.geometry
        advice = "Use fewer rows, or fewer columns and levels."
        checks.require_memory("The embedded table", len(table), geometry.width, advice, 3)
        Z = np.empty((len(table), geometry.width))
        size = np.empty(len(table))

        def fill(rows: slice) -> None:
            positions = geometry.ramps.positions(table.iloc[rows])
            Z[rows] = geometry.embed(positions)
            size[rows] = geometry.size(positions)

        list(with_progress(fill, slices(len(table), EMBEDDED_ROWS), "Placing rows", "blocks"))
        return Z, size

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        return self.predict_at(*self.locate(table))

    def predict_at(self, Z: np.ndarray, size: np.ndarray) -> np.ndarray:
        return self.solution.predict(self.rows, Z, size) + size[:, None] ** 2 * self.shortfall

    def weights(self, table: pd.DataFrame, mix: sparse.csr_array) -> np.ndarray:
        advice = "Pass fewer queries at a time."
        checks.require_memory("The vote", mix.shape[0], len(self.y), advice, 8)
        Z, size = self.locate(table)
        # c comes first: in an opened pickle, its solve then finds the posterior too.
        of_shortfall = self._shared_out(self.miss_weights) if self.shortfall else None
        weights = self.solution.weights(self.rows, Z, size, mix)
        if of_shortfall is not None:
            weights += np.outer(mix @ size**2, of_shortfall)
        return weights @ self.pooling

    def variance(self, table: pd.DataFrame, mix: sparse.csr_array) -> np.ndarray:
        """Of the sums `mix @ f(table)`, at unit amplitude."""
        return self.solution.variance(self.rows, *self.locate(table), mix)

    def left_out(
        self, rows: np.ndarray, unexplained: np.ndarray, alpha: np.ndarray, count: Any = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each row would have been told without itself, and its deviation at unit amplitude.

        `unexplained` is the variance that the other sites leave at the row's own. A whole site that
        is left out is missed by σα times that and its ridge. The site's other rows then pull that
        answer toward their own mean label. c rests on all the rows, and is kept as it is.
        Of a row that stands for `count` observations, just one is left out.
        """
        site = self.site[rows]
        own = self.weight[rows] / count
        ridge = self.geometry.ridge
        ridges = self.rows.ridges[site]
        size = self.rows.size[site]
        site_mean = (self.pooling @ self.y)[site]
        miss = (size * (unexplained + ridges))[:, None] * alpha[site]
        others = np.maximum(ridge / ridges - own, 0)
        gain = unexplained / (unexplained * others + ridge)
        pull = (gain * others)[:, None] * miss + (gain * own)[:, None] * (site_mean - self.y[rows])
        answers = site_mean - miss + pull + size[:, None] ** 2 * self.shortfall
        return answers, size * np.sqrt(gain * ridge + ridge)

    def left_out_answers(self, rows: np.ndarray, count: Any = 1) -> np.ndarray:
        """Where the exact solve has no dense factor to give them, they are the local solves'."""
        sites = self.rows
        solution = self.solution
        if isinstance(solution, Local):
            precision = solution.precision
        else:
            precision = sites.left_out_precision()
        if precision is None:
            solution = Local.solve(sites, self.pooling @ self.y)
            precision = np.asarray(solution.precision)
        unexplained = np.maximum(1 / precision - sites.ridges, 0)
        return self.left_out(rows, unexplained[self.site[rows]], solution.alpha, count)[0]
