"""Kernel ridge whose kernel is learned from the labels."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state

from .._support.progress import progress
from .._support.threads import in_parallel, slices
from ..evidence import maximize_evidence
from ..kernels import length_scales
from ..machines import KernelMachine, KernelRegressor
from ..solvers.choice import check_size
from ..solvers.neighbourhoods import neighbourhoods
from ..solvers.tiles import tile

GROUP_ROWS = 500
FIRST_PASS_GROUPS, SECOND_PASS_GROUPS = 4, 24
TAIL = 2.0  # a feature is close to linear within this many interquartile ranges of its median
PRIOR = 0.25  # length scales differ by about e² either way, until the labels say more
VARIANCE_NEIGHBOURS = 200


class LearnedKernelRegressor(KernelMachine):
    """Learn one length scale per feature and the ridge from the evidence, then solve on all rows.

    Features come raw. `kernel` is "laplace" or "gaussian"; `random_state` seeds the choice of rows
    that the evidence sees. After `fit`, `length_scales_` holds ℓ in each feature's own units (at
    its median) and `relevances_` each feature's share of Σ 1/ℓ on the common scale.
    """

    def __init__(self, kernel: str = "laplace", random_state: Any = 0) -> None:
        self.kernel = kernel
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self._remember(X, y)
        length_scales(self.kernel, 1.0, 1)
        check_size(len(self.X_))
        self._fit_scaling()
        Z = self._scale(self.X_)
        scales, self.ridge_ = self._learn(Z)
        self.machine_ = KernelRegressor(self.kernel, scales, self.ridge_).fit(Z, self.y_)

        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(Z.shape[1])])
        raw = np.where(self.varies_, scales * self.spread_ * self.width_, np.inf)
        relevance = self.varies_ / scales
        self.length_scales_ = pd.Series(raw, names, name="length scale")
        self.relevances_ = pd.Series(relevance / (relevance.sum() or 1), names, name="relevance")
        self.length_scale_ = scales
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The exact mean and, if asked, the standard deviation of a new observation.

        The variance is conditioned on the query's 200 nearest rows, which errs on the wide side.
        The exact one would take a solve on all rows for every query.
        """
        Z = self._scale(self._queries(X))
        mean = self.machine_.predict(Z)
        return (mean, self._std(Z)) if return_std else mean

    def weights(self, X: Any, mix: Any = None) -> np.ndarray:
        """The vote, one row per query."""
        Z = self._scale(self._queries(X))
        return self.machine_.weights(Z, mix)

    def _fit_scaling(self) -> None:
        low, self.centre_, high = np.percentile(self.X_, [25, 50, 75], axis=0)
        reach = np.ptp(self.X_, axis=0)
        self.varies_ = reach > 1e-14 * np.abs(self.centre_)
        # Indicators and mostly-zero columns have no interquartile range.
        off_centre = np.abs(self.X_ - self.centre_)
        typical = [np.median(d[d > 0]) if d.any() else 1.0 for d in off_centre.T]
        self.width_ = TAIL * np.where(high > low, high - low, typical)
        spread = np.arcsinh((self.X_ - self.centre_) / self.width_).std(axis=0)
        self.spread_ = np.where(self.varies_, spread, 1.0)

    def _scale(self, X: np.ndarray) -> np.ndarray:
        """Unit variance after asinh, which is linear in the bulk and logarithmic in the tails."""
        return np.arcsinh((X - self.centre_) / self.width_) / self.spread_ * self.varies_

    def _learn(self, Z: np.ndarray) -> tuple[np.ndarray, float]:
        """Two passes: random groups find a rough geometry, then its neighbourhoods refine it.

        A neighbourhood is as dense as the full data, so it shows the short range that the final
        solve works at. A random sample does not.
        """
        scales = np.ones(Z.shape[1])
        if not self.varies_.any() or np.ptp(self.y_) == 0:
            return scales, 1.0
        rng = check_random_state(self.random_state)
        y = (self.y_ - self.y_.mean()) / np.ptp(self.y_)
        Z, y = Z[:, self.varies_], y / y.std()

        def climb(start: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
            return maximize_evidence(start, [(Z[g], y[g]) for g in groups], self.kernel, PRIOR)

        sample = rng.permutation(len(Z))[: FIRST_PASS_GROUPS * GROUP_ROWS]
        start = np.log([2 * np.sqrt(Z.shape[1])] * Z.shape[1] + [0.1])
        best = climb(start, np.array_split(sample, -(-len(sample) // GROUP_ROWS)))
        if len(Z) > GROUP_ROWS:
            groups = neighbourhoods(Z / np.exp(best[:-1]), GROUP_ROWS)
            best = climb(
                best, [groups[i] for i in rng.permutation(len(groups))[:SECOND_PASS_GROUPS]]
            )
        scales[self.varies_] = np.exp(best[:-1])
        return scales, float(np.exp(best[-1]))

    def _std(self, Z: np.ndarray) -> np.ndarray:
        machine = self.machine_
        Z = (Z - machine.centre_) / machine.length_scale_
        count = min(VARIANCE_NEIGHBOURS, len(machine.Z_))
        search = NearestNeighbors(n_neighbors=count, algorithm="kd_tree").fit(machine.Z_)

        def unexplained(rows: slice) -> list[float]:
            # With the query last, the factor's last entry is its conditional deviation.
            deviations = []
            for z, near in zip(Z[rows], search.kneighbors(Z[rows])[1], strict=True):
                points = np.vstack([machine.Z_[near], z]) - machine.Z_[near[0]]
                K = tile(points, points, self.kernel) + self.ridge_ * np.eye(count + 1)
                deviations.append(np.linalg.cholesky(K)[-1, -1])
            return deviations

        deviations: list[float] = []
        with progress("Standard deviations", "rows", len(Z)) as bar:
            for part in in_parallel(unexplained, slices(len(Z), 64)):
                deviations += part
                bar.update(len(part))
        return np.sqrt(machine.amplitude_) * np.array(deviations)
