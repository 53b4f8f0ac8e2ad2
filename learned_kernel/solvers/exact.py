"""One solve on all the rows. `local.py` offers the same methods for rows past its reach."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ..kernels.functions import KernelSum
from ..kernels.tiles import cross_product
from .choice import factorize
from .dense import Cholesky
from .posterior import Posterior, solve_with_intercept


@dataclass
class Rows:
    """Training rows in a learned geometry, each with its ridge and the size σ of its label."""

    Z: np.ndarray
    kernel: KernelSum
    ridges: np.ndarray
    size: np.ndarray

    def take(self, some: np.ndarray) -> Self:
        return replace(self, Z=self.Z[some], ridges=self.ridges[some], size=self.size[some])

    def solve(self, y: np.ndarray, start: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """α and the intercept. The factor is kept, for the votes."""
        system = factorize(self.Z, self.kernel, self.ridges)
        # A row is missed by σΛα. By symmetry, the α for labels σ² gives the weights of Σ σα.
        labels = np.column_stack([y, self.size**2 * (np.arange(len(y)) >= start)])
        alpha, intercept, shares = solve_with_intercept(system, labels, self.size)
        self._miss_alpha = alpha[:, -1]
        self._posterior = Posterior(system, self.Z, self.kernel, self.size, shares)
        return alpha[:, :-1].copy(), intercept[:-1]

    @property
    def posterior(self) -> Posterior:
        # No cached_property: in Python 3.11 its one lock would make the cells take turns.
        if not hasattr(self, "_posterior"):
            self.solve(np.empty((len(self.Z), 0)))
        return self._posterior

    def left_out_precision(self, start: int = 0) -> np.ndarray | None:
        """A row that is left out is missed by σα over this. Only a dense factor makes it cheap."""
        system, shares = self.posterior.system, np.asarray(self.posterior.shares)
        if not isinstance(system, Cholesky):
            return None
        return system.inverse_diagonal(start) - (shares * self.size)[start:] ** 2 / shares.sum()

    def miss_weights(self) -> np.ndarray:
        """The weights on the labels that give Σ σα from the last solve's `start` on."""
        size = self.posterior.size  # which solves, if that is still to do
        return self._miss_alpha / size


@dataclass
class Exact:
    """What is kept of the solve. The rows themselves are handed to each method."""

    alpha: np.ndarray  # rows × outputs
    intercept: np.ndarray

    @classmethod
    def solve(cls, rows: Rows, y: np.ndarray, start: int = 0) -> Self:
        return cls(*rows.solve(y, start))

    def predict(self, rows: Rows, Z: np.ndarray, size: np.ndarray) -> np.ndarray:
        return self.intercept + size[:, None] * cross_product(Z, rows.Z, rows.kernel, self.alpha)

    def weights(
        self, rows: Rows, Z: np.ndarray, size: np.ndarray, mix: sparse.csr_array
    ) -> np.ndarray:
        return rows.posterior.weights(Z, size, mix)[0]

    def variance(
        self, rows: Rows, Z: np.ndarray, size: np.ndarray, mix: sparse.csr_array
    ) -> np.ndarray:
        return rows.posterior.variance(Z, size, mix)

    def voters(self, rows: Rows, Z: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Groups of queries, each with the training rows that vote for it."""
        yield np.arange(len(Z)), np.arange(len(rows.Z))
