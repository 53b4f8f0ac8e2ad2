"""Which rows are copies of one another, though rounded, jittered or numbered anew.

There is one rule. Twins are a few rows that lie far nearer to one another than to any other row.
They are copies if many rows have twins, and their labels are far more alike than those of the
next nearest rows.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

# Distances are the largest difference in any column, in standard deviations.
SAME = 0.02  # two values agree
NEAR = 0.1  # twins are no further apart
GAP = 8  # and every other row is this many times as far
MOST_TWINS = 16
TWIN_SHARE = 0.1  # of the rows, at least
CLOSER = 4  # twins' labels are this many times closer than those of the next nearest rows
FEWEST_DIFFERENCES = 10  # from those rows' labels, that can show it
AGREEING_SHARE = 0.8  # of the best matched pairs, for a column to be more than bookkeeping
OVER_CHANCE = 3  # times as many rows must have twins as would by chance
PROBES = 2000
MATCHED_PROBES = (10, 100)  # the fewest and the most, within MATCHED_CELLS comparisons
MATCHED_CELLS = 1e8


class Copies(NamedTuple):
    """Two numbers for each row."""

    same: np.ndarray  # shared by its copies that have its label, which can be merged
    alike: np.ndarray  # and by those whose label was blurred too, which are left out together


def equal_rows(columns: Iterable[Any], count: int) -> np.ndarray:
    """A number for each row, which equal rows share, in their sorted order."""
    group = np.zeros(count, dtype=np.int64)
    for column in columns:
        if group.max() == count - 1:
            break
        codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        group = np.unique(group * len(values) + codes, return_inverse=True)[1]
    return group


def weighted_means(group: np.ndarray, weight: np.ndarray) -> sparse.csr_array:
    """Groups × rows."""
    shares = weight / np.bincount(group, weight)[group]
    return sparse.csr_array((shares, (group, np.arange(len(group)))))


def near_copies(table: pd.DataFrame, labels: Any) -> Copies:
    """Columns and labels that are not numbers must be equal to agree.

    The numbers follow the rows' sorted order, and so do not depend on the order in which they came.
    """
    labels = pd.Series(labels)
    columns = [column for _, column in table.items()]
    equal = equal_rows([*columns, labels], len(table))
    _, distinct = np.unique(equal, return_index=True)
    points = np.column_stack([_on_a_line(column.iloc[distinct]) for column in columns])
    labels = labels.iloc[distinct]
    # By their ranks, a long tail cannot make all the other labels look alike.
    label = _on_a_line(labels.rank() if labels.dtype.kind in "iuf" else labels)

    telling = _telling_columns(points, label)
    has_bookkeeping = telling.any() and not telling.all()
    for compared in [points[:, telling]] * bool(has_bookkeeping) + [points]:
        tree = KDTree(compared, balanced_tree=False)
        if _are_copies(tree, label):
            row, twin = _twins(tree, np.arange(tree.n))
            is_same = _differences(label[row], label[twin]) <= SAME
            same = _clusters(row[is_same], twin[is_same], tree.n)
            return Copies(same[equal], _clusters(row, twin, tree.n)[equal])
    return Copies(equal, equal)


def _clusters(row: np.ndarray, twin: np.ndarray, count: int) -> np.ndarray:
    links = sparse.coo_array((np.ones(len(row)), (row, twin)), (count, count))
    return connected_components(links, directed=False)[1]


def _on_a_line(column: pd.Series) -> np.ndarray:
    """Numbers in standard deviations. Levels, and missing values, lie far from all others."""
    if column.dtype.kind not in "iuf":
        codes, _ = pd.factorize(column, sort=True)
        return codes.astype(np.float32)
    values = column.to_numpy(float, na_value=np.nan)
    is_known = np.isfinite(values)
    known = values[is_known]
    line = np.full(len(values), 1e4, dtype=np.float32)
    line[is_known] = 0
    if len(known) and (width := np.ptp(known)):
        known = (known - np.median(known)) / width  # first, so that no square can overflow
        line[is_known] = known / known.std()
    return line


def _telling_columns(points: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Those in which the best matched pairs agree. The rest may be bookkeeping, as a row number is.

    A match counts each agreeing value by its rarity, as in record linkage.
    """
    records = np.vstack([points.T, label])
    count = int(np.clip(MATCHED_CELLS / records.size, *MATCHED_PROBES))
    strengths = []
    agreements = []
    for probe in _probes(len(points), count):
        agrees = np.abs(records - records[:, [probe]]) <= SAME
        strength = -np.log(agrees.mean(axis=1), dtype=np.float32) @ agrees
        strength[probe] = -1
        strengths.append(strength.max())
        agreements.append(agrees[:-1, strength.argmax()])
    best = np.argsort(strengths)[-max(int(TWIN_SHARE * count), 3) :]
    return np.mean(np.array(agreements)[best], axis=0) > AGREEING_SHARE


def _are_copies(tree: KDTree, label: np.ndarray) -> bool:
    probes = _probes(tree.n, PROBES)
    row, twin = _twins(tree, probes)
    rows, twin_counts = np.unique(row, return_counts=True)
    # In few columns, many rows have a twin by chance.
    if len(rows) < len(probes) * max(TWIN_SHARE, OVER_CHANCE * GAP ** -float(tree.m)):
        return False
    _, nearest = tree.query(tree.data[rows], MOST_TWINS + 1, p=np.inf)
    following = nearest[np.arange(len(rows)), twin_counts + 1].clip(max=tree.n - 1)
    usual = _differences(label[rows], label[following])
    among_twins = _differences(label[row], label[twin]).mean()
    return np.sum(usual > SAME) >= FEWEST_DIFFERENCES and usual.mean() > CLOSER * among_twins


def _differences(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """At most 1, so that any two classes are equally far apart."""
    return np.minimum(np.abs(labels - others), 1)


def _twins(tree: KDTree, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of one of these rows and a twin of it."""
    apart, nearest = tree.query(
        tree.data[rows], MOST_TWINS + 1, p=np.inf, distance_upper_bound=GAP * NEAR
    )
    # A row's twins end at the last gap that follows a near row.
    is_gap = (apart[:, :-1] <= NEAR) & (apart[:, 1:] > GAP * apart[:, :-1])
    is_twin = np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
    query, rank = np.nonzero(is_twin & (nearest[:, :-1] != rows[:, None]))
    return rows[query], nearest[query, rank]


def _probes(rows: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(rows, count), replace=False)
