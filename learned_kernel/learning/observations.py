"""Repeated rows and sample weights: how much evidence each distinct row is.

A row pasted twice is no more evidence than a row given once, and left out in turn, each copy would
foretell its twin. But in a table of a few categories, rows repeat by chance, and the repeats are
all the evidence there is. Both kinds are first merged, so that a weight of 2 equals a row given
twice, and only repeats that chance explains are then counted as separate observations.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .copies import equal_rows, near_copies, weighted_means

FEW_VALUES = 12
FEW_WHOLE_NUMBERS = 100
EXTRA_ROWS = 4000  # past this, a row stands for several observations
HEAVY = 10  # times the median weight
HEAVIEST_SHARE = 0.01  # of a class's rows, whose weights are capped
PASTED_QUANTILE = 0.1  # of the rows' counts, which is how often the whole table was pasted


class Observations(NamedTuple):
    rows: np.ndarray  # positions in the table, sorted by their values, so that order cannot matter
    y: np.ndarray
    weight: np.ndarray  # a typical observation has 1
    count: np.ndarray  # of the observations that each stands for
    groups: np.ndarray  # the user's, or else those of copies whose labels differ a little
    source: np.ndarray  # the merged row that each comes from
    shares: sparse.csr_array  # merged rows × rows: how a vote for one goes back to its copies
    is_as_given: np.ndarray  # for each row, whether its observation has its very features


def observations(
    table: pd.DataFrame, outputs: np.ndarray, weight: np.ndarray, groups: np.ndarray
) -> Observations:
    """Rows of different groups are never merged."""
    own_place = equal_rows((column for _, column in table.items()), len(table))
    labels = outputs[:, 0] if outputs.shape[1] == 1 else pd.Categorical(outputs.argmax(axis=1))
    copies = near_copies(table, labels)
    merged = equal_rows([copies.same, groups], len(table))
    # Of near copies, the one that sorts first stands for all, with their mean label.
    by_value = np.lexsort([*outputs.T, own_place, merged])
    first = by_value[np.searchsorted(merged[by_value], np.arange(merged.max() + 1))]
    shares = weighted_means(merged, weight)
    y = outputs[first] + shares @ (outputs - outputs[first[merged]])

    total = np.bincount(merged, weight)
    count = total.astype(float)
    if (weight % 1).any():  # these are no counts, so take Kish's effective number of rows
        count = total**2 / np.bincount(merged, weight**2)
    _, place = np.unique(own_place[first], return_inverse=True)
    is_grid = _fills_a_grid(table.iloc[first], place.max() + 1)
    if not np.ptp(groups) and not is_grid and copies.alike.max() < copies.same.max():
        groups = copies.alike
    if not (is_grid and _repeat(y, place)):
        # Only where the same features had different labels are they known to recur by chance.
        count = np.maximum(count / np.quantile(count, PASTED_QUANTILE), 1)
        count[np.bincount(place)[place] == 1] = 1
    count = np.round(count)

    each = _capped(total / count, y)
    kept_share = min(1, EXTRA_ROWS / max((count - 1).sum(), 1))
    rows = 1 + np.round((count - 1) * kept_share).astype(int)
    source = np.repeat(np.arange(len(first)), rows)
    weights = each / np.average(each, weights=count) * count / rows
    is_as_given = own_place == own_place[first[merged]]
    counts = (count / rows)[source]
    kept = first[source]
    return Observations(
        kept, y[source], weights[source], counts, groups[kept], source, shares, is_as_given
    )


def _fills_a_grid(table: pd.DataFrame, places: int) -> bool:
    """Whether the rows take up half or more of the combinations of a few values each."""
    columns = sorted((c for _, c in table.items()), key=lambda c: -c.nunique(dropna=False))
    group = np.zeros(len(table), dtype=int)
    combinations = 1
    for column in columns:
        values = column.nunique(dropna=False)
        finer = equal_rows([group, column], len(table))
        if finer.max() == group.max() < FEW_WHOLE_NUMBERS:  # as a product's price follows its name
            continue
        if column.dtype != "category":
            is_whole = (column.dropna() % 1 == 0).all()
            if values > (FEW_WHOLE_NUMBERS if is_whole else FEW_VALUES):
                return False
        group = finer
        combinations = combinations * values
        if combinations > 2 * places:
            return False
    return True


def _repeat(outputs: np.ndarray, place: np.ndarray) -> bool:
    """Whether equal labels can be chance too: they have few values, or follow from the features."""
    labels = equal_rows(outputs.T, len(outputs)).max() + 1
    return outputs.shape[1] > 1 or labels <= FEW_VALUES or len(place) == place.max() + 1


def _capped(weight: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """However heavy, one row is one noisy label, and must not be trusted without limit.

    The heaviest 1% count as the next heaviest, or as ten typical rows. Each class keeps its total.
    """
    classes = outputs.argmax(axis=1)
    capped = weight.copy()
    for rows in (classes == k for k in np.unique(classes)):
        next_heaviest = np.quantile(weight[rows], 1 - HEAVIEST_SHARE, method="lower")
        limit = max(next_heaviest, HEAVY * np.median(weight[rows]))
        capped[rows] = np.minimum(weight[rows], limit)
        capped[rows] *= weight[rows].sum() / capped[rows].sum()
    return capped
