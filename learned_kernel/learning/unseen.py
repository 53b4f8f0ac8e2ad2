"""Queries with a new level, or with a missing value in a column that had none.

Such a row is answered by the mean over its completions, in which those values are taken from
training rows. A mean of votes is a vote.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .copies import equal_rows

DONORS = 32
SAMPLED_ROWS = 5000  # among which the donors are found


class UnseenValueWarning(UserWarning):
    """The learned kernel has averaged over a value that it could not know the meaning of.

    Examples
    --------
    >>> import warnings, learned_kernel as lk
    >>> with warnings.catch_warnings(action="error", category=lk.UnseenValueWarning):
    ...     pass  # in here, a prediction for such a row raises instead
    """


class Queries(NamedTuple):
    table: pd.DataFrame  # the completions
    means: sparse.csr_array  # queries × completions

    def typical(self, count: int) -> np.ndarray:
        """For each query, this many of its completions, at even steps of their shares."""
        steps = (np.arange(count) + 0.5) / count + 1e-7  # rounding must not settle a tie
        totals = np.arange(self.means.shape[0])[:, None] + steps
        return self.means.indices[np.searchsorted(np.cumsum(self.means.data), totals)]


def complete(
    table: pd.DataFrame, is_unseen: np.ndarray, training: pd.DataFrame, weight: np.ndarray
) -> Queries:
    """`is_unseen` is queries × columns. A row's donors depend only on which values it lacks."""
    if not is_unseen.any():
        return Queries(table, sparse.eye_array(len(table), format="csr"))
    names = training.columns[np.flatnonzero(is_unseen.any(axis=0))].tolist()
    warnings.warn(
        f"Some rows have a level or a missing value that fit did not see, in columns {names}. "
        "Their answers are averages over the training values.",
        UnseenValueWarning,
        stacklevel=4,
    )
    pattern = equal_rows(is_unseen.T, len(table))
    parts = []
    owners = []
    shares = []
    for number in range(pattern.max() + 1):
        rows = np.flatnonzero(pattern == number)
        columns = np.flatnonzero(is_unseen[rows[0]])
        donors, share = _donors(training.iloc[:, columns], weight)
        part = table.iloc[rows.repeat(len(donors))].copy()
        for j in columns:
            part.isetitem(j, training.iloc[np.tile(donors, len(rows)), j].array)
        parts.append(part)
        owners.append(rows.repeat(len(donors)))
        shares.append(np.tile(share, len(rows)))
    owner = np.concatenate(owners)
    means = sparse.csr_array((np.concatenate(shares), (owner, np.arange(len(owner)))))
    return Queries(pd.concat(parts), means)


def _donors(columns: pd.DataFrame, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that stand for these columns' values, and their shares: all, or at even quantiles."""
    rows = np.random.default_rng(0).choice(
        len(weight), min(len(weight), SAMPLED_ROWS), replace=False
    )
    values = equal_rows((column.iloc[rows] for _, column in columns.items()), len(rows))
    donors = rows[np.unique(values, return_index=True)[1]]
    shares = np.bincount(values, weight[rows]) / weight[rows].sum()
    if len(donors) <= DONORS:
        return donors, shares
    quantiles = np.searchsorted(np.cumsum(shares), (np.arange(DONORS) + 0.5) / DONORS)
    return donors[quantiles], np.full(DONORS, 1 / DONORS)
