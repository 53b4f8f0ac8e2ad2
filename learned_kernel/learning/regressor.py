"""Kernel ridge whose kernel is learned from the labels."""

from typing import Any, override

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import RegressorMixin

from .._support.checks import finite
from .estimator import LearnedKernel
from .features import Features
from .geometry import Geometry
from .intervals import Intervals
from .machine import Machine
from .number_blend import NumberBlend, blended
from .objectives import RegressionObjective
from .optimizer import Learned, learn_rulers, learn_scales
from .rehearsal import Rehearsal
from .tails import ROOM, WILD, tame
from .training import Training

KERNELS = ("auto", "laplace", "gaussian")


class LearnedKernelRegressor(RegressorMixin, LearnedKernel):
    """Kernel ridge in a learned geometry, averaged with an additive model.

        ŷ(x) = s·[b + σ(x) Σᵢ αᵢ κ(g(x), g(xᵢ))] + (1 − s)·a(x)

    g holds a learned ruler for each feature, and σ is the local size of the labels. a is a sum or
    a product of one curve for each feature. The share s is chosen on held-out rows.

    Parameters
    ----------
    kernel : {"auto", "laplace", "gaussian"}, default="auto"
        "auto" learns rulers, for a rough and a smooth kernel. The others learn only one length
        scale for each feature, as in chapter 3, and have no additive part.
    random_state : int, RandomState or None, default=0
        Seeds the batches of rows that the kernel is learned on.

    Attributes
    ----------
    relevances_ : Series
        Each feature's share of the geometry.
    length_scales_ : Series
        Each feature's ℓ, in its own units, at its median.
    ridge_ : float
        The learned λ.
    kernel_share_ : float
        s, from 0 to 1.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"town": ["north", "south"] * 20})
    >>> model = LearnedKernelRegressor().fit(X, [10, 30] * 20)
    >>> model.predict(pd.DataFrame({"town": ["South"]})).round()
    array([30.])
    """

    def __init__(self, kernel: str = "auto", random_state: Any = 0) -> None:
        self.kernel = kernel
        self.random_state = random_state

    @override
    def _check_parameters(self) -> None:
        if self.kernel not in KERNELS:
            raise ValueError(f"kernel must be one of {KERNELS}, not {self.kernel!r}.")

    @override
    def _checked_labels(self, y: np.ndarray) -> np.ndarray:
        if y.dtype.kind in "mM":  # as floats they would be in whatever unit they are stored in
            raise ValueError(
                "y holds dates or durations. Give it as numbers in a unit of your choice, as in "
                "y / pd.Timedelta(days=1)."
            )
        return finite("y", y, 1)

    @override
    def _outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    @override
    def _trust(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = y[:, 0] - np.quantile(y, 0.5, method="lower")  # a far origin would cost digits
        trust, taught = tame(table, centred, room=ROOM if self.kernel == "auto" else WILD)
        return trust, taught[:, None]

    @override
    def _learn(self, features: Features, X: np.ndarray, sample: Training, seed: int) -> Learned:
        y = (sample.y - sample.y.mean()) / np.ptp(sample.y)  # first, so that no square can overflow
        y /= y.std()
        if self.kernel != "auto":
            return Learned(learn_scales(features, y[:, 0], self.kernel, seed))
        objective = RegressionObjective(y, features.weight, sample.groups)
        return learn_rulers(features, X, objective, sample.held > 0.5, seed)

    @override
    def _add_the_additive_part(self, blind: Geometry, training: Training, machine: Machine) -> None:
        self._blend = NumberBlend.fit(Rehearsal(blind, training, [0]), machine)

    @override
    def _weights(self, table: pd.DataFrame, mix: sparse.csr_array) -> np.ndarray:
        if self._blend is None:
            return self.machine_.weights(table, mix)
        return self._blend.weights(self.machine_, table, mix)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictions and, if asked, a standard deviation for each.

        Parameters
        ----------
        X : table of q rows
        return_std : bool, default=False

        Returns
        -------
        mean : ndarray of shape (q,)
        std : ndarray of shape (q,)
            Only if `return_std`. It is for a new label, and follows the local noise. It is scaled
            so that ±1.96 of it holds 95% of the labels that were left out.
        """
        queries = self._queries(X)
        if not return_std:
            from_kernel = self.machine_.predict(queries.table)
            return queries.means @ blended(self._blend, queries.table, from_kernel)
        doubt = self._intervals.doubt(queries)
        return doubt.mean, self._intervals.deviation(doubt)

    def predict_interval(self, X: Any, level: float = 0.95) -> np.ndarray:
        """Bounds that a new label falls between with this chance.

        Each tail misses its own share, so skewed labels get a lopsided interval. If all the
        training labels have one sign, the bounds keep it. They stop at a least or greatest label
        that many rows share, such as zero claims, and reach it where it is likely.

        Parameters
        ----------
        X : table of q rows
        level : float, default=0.95
            Between 0 and 1.

        Returns
        -------
        ndarray of shape (q, 2)
            The lower and the upper bounds.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> X, y = rng.random((100, 1)), rng.exponential(size=100)
        >>> (low, high), = LearnedKernelRegressor().fit(X, y).predict_interval([[0.5]])
        >>> bool(0 <= low < 0.5 and high > 2)
        True
        """
        if not 0 < finite("level", level, 0) < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        queries = self._queries(X)
        return self._intervals.bounds(self._intervals.doubt(queries), level)

    @override
    def std_of_sums(self, X: Any, mix: sparse.csr_array) -> np.ndarray:
        queries = self._queries(X)
        return self._intervals.std_of_sums(queries, mix)

    @property
    def _intervals(self) -> Intervals:
        if self.machine_.intervals is None:
            self.machine_.intervals = Intervals(self.machine_, self._blend)
        return self.machine_.intervals
