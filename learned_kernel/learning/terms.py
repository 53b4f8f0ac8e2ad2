"""The additive part's columns. Each depends on one feature alone.

A number has a slope on its own values, and a random walk over its quantiles, which lets the line
bend. Each level of a category has a random effect.
"""

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from .._support.threads import slices
from .ramps import RAMPS, NumericAxis, Ramps

WALK_COLUMNS = 400  # at most, shared among the numbers
WALK_WORK = 1e9  # rows × outputs × columns², which is the work of one Newton step
BLOCK_ROWS = 8192
SLOPES = -1  # two families of terms; a category's levels are a family under its own number
WALKS = -2


class Terms:
    """A term is a set of columns with one prior variance. Terms of a family have similar ones.

    The design matrix is Φ = HB, and its first column is the intercept's. H is sparse, as a value
    lies between just two nodes of its walk. B adds up the walks' steps, and centres each column.
    """

    def __init__(self, ramps: Ramps, table: pd.DataFrame, outputs: int) -> None:
        self.ramps = ramps
        numbers = len(ramps.numeric)
        columns = min(WALK_COLUMNS, np.sqrt(WALK_WORK / len(table) / outputs))
        available = np.array([len(axis.knots) - 1 for axis in ramps.numeric], dtype=int)
        steps = np.minimum(available, int(columns // max(numbers, 1)))
        # A walk of one step would only repeat the slope.
        self.walks = {axis: int(count) for axis, count in enumerate(steps) if count > 1}
        self.paces = {axis: _paces(ramps.numeric[axis], table) for axis in self.walks}

        widths = [1] * (numbers + len(ramps.flags)) + list(self.walks.values())
        self.term_of = np.repeat(np.arange(len(widths)), widths)
        families = [SLOPES] * numbers + [feature for feature, _ in ramps.flags]
        families += [WALKS] * len(self.walks)
        _, self.family_of = np.unique(families, return_inverse=True)

        # A slope is per standard deviation, and a whole walk has the variance of one such slope.
        hats = self.hats(table)
        spreads = np.maximum(hats[:, 1 : 1 + numbers].toarray().std(axis=0), 1e-3)
        self.scales = np.concatenate([[1], 1 / spreads, np.ones(len(ramps.flags))])
        self.means = hats.mean(axis=0)

    def basis(self) -> sparse.csr_array:
        """B."""
        sums = [np.tri(steps + 1, steps, -1) / np.sqrt(steps) for steps in self.walks.values()]
        basis = linalg.block_diag(np.diag(self.scales), *sums)
        basis[0, 1:] = -self.means @ basis[:, 1:]
        return sparse.csr_array(basis)

    def hats(self, table: pd.DataFrame) -> sparse.csr_array:
        """H."""
        blocks = [self._hats(table.iloc[rows]) for rows in slices(len(table), BLOCK_ROWS)]
        return sparse.vstack(blocks, format="csr")

    def _hats(self, table: pd.DataFrame) -> sparse.csr_array:
        numeric = self.ramps.numeric
        ramp, height = self.ramps.positions(table)
        plain = np.column_stack([np.ones(len(table)), height])
        for j, axis in enumerate(numeric):
            # As on a ruler, the edge is held, and a missing value is put at the median.
            values = axis.values_in(table).clip(axis.knots[0], axis.knots[-1])
            plain[:, 1 + j] = np.nan_to_num((values - axis.centre) / np.ptp(axis.knots))

        nodes = np.empty((len(table), len(self.walks), 2), dtype=np.int32)
        shares = np.empty(nodes.shape)
        first_node = 0
        for walk, (j, steps) in enumerate(self.walks.items()):
            paces = self.paces[j]
            knot = ramp[:, j] % RAMPS
            climbed = steps * (paces[knot] + height[:, j] * np.diff(paces)[knot])
            below = np.minimum(climbed.astype(int), steps - 1)
            nodes[:, walk] = first_node + below[:, None] + [0, 1]
            shares[:, walk, 1] = climbed - below
            shares[:, walk, 0] = 1 - shares[:, walk, 1]
            first_node += steps + 1
        row_starts = 2 * len(self.walks) * np.arange(len(table) + 1, dtype=np.int32)
        walks = sparse.csr_array(
            (shares.ravel(), nodes.ravel(), row_starts), shape=(len(table), first_node)
        )
        return sparse.hstack([sparse.csr_array(plain), walks], format="csr")


def _paces(axis: NumericAxis, table: pd.DataFrame) -> np.ndarray:
    """How far along its walk each knot lies, from 0 to 1: half by the knots, and half by the rows.

    So a value that many rows share, such as zero or a code, stands apart from its neighbours.
    """
    values = np.sort(axis.values_in(table))
    ranks = np.searchsorted(values, axis.knots) + np.searchsorted(values, axis.knots, "right")
    paces = np.linspace(0, 1, len(ranks)) + (ranks - ranks[0]) / max(np.ptp(ranks), 1)
    return paces / paces[-1]
