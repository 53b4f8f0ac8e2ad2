"""Hold out a fifth of the cases, so that none of them has a row left in training."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_matrix, csgraph
from sklearn.model_selection import train_test_split

MIN_GROUPS = 30  # a column or a table with fewer distinct values holds categories, not cases
COPIES_DISAGREE = 0.1  # at most, as a share of how often unrelated rows do


def split(
    X: pd.DataFrame, y: pd.Series, classify: bool, first: list[int], notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the training and the held-out rows. `y` is indexed by identifier."""
    group = _groups(X, y, notes)
    named = np.isin(group, group[first])
    leaders = np.sort(np.unique(group, return_index=True)[1])
    leaders = leaders[~named[leaders]]
    can_stratify = classify and y.iloc[leaders].value_counts().min() >= 5
    strata = y.iloc[leaders] if can_stratify else None
    train, test = train_test_split(leaders, test_size=0.2, random_state=0, stratify=strata)
    if len(leaders) + len(first) < len(y):
        held = named | np.isin(group, group[test])
        shuffle = np.random.RandomState(0).permutation
        train = shuffle(np.flatnonzero(~held))
        test = shuffle(np.setdiff1d(np.flatnonzero(held), first))
    if y.iloc[train].nunique() == 1:
        raise ValueError(
            f"Too few different cases: once some are held out, {y.name!r} never varies in the rest."
        )
    return train, np.array([*first, *test])


def _groups(X: pd.DataFrame, y: pd.Series, notes: list[str]) -> np.ndarray:
    """One number for all the rows that are linked by an identifier or by being copies."""
    rows = np.arange(len(y))
    links = [rows]
    owner = _first_alike(y.index)
    if MIN_GROUPS <= len(np.unique(owner)) < len(y):
        notes.append(f"Rows that share a value of {y.index.name!r} are held out together.")
        links.append(owner)
    original = _first_alike(pd.util.hash_pandas_object(X, index=False))
    if MIN_GROUPS <= (distinct := len(np.unique(original))) < len(y) and _are_copies(original, y):
        notes.append(
            f"Rows that repeat an earlier row's values: {len(y) - distinct:,}. "
            "A row and its copies are held out together."
        )
        links.append(original)
    edges = (np.tile(rows, len(links)), np.concatenate(links))
    graph = coo_matrix((np.ones(len(edges[0])), edges))
    return csgraph.connected_components(graph, directed=False)[1]


def _first_alike(values: pd.Index | pd.Series) -> np.ndarray:
    """For each value, where it first occurs. A missing one stands alone."""
    rows, codes = np.arange(len(values)), pd.factorize(values)[0]
    return np.where(codes < 0, rows, pd.Series(rows).groupby(codes).transform("first"))


def _are_copies(original: np.ndarray, y: pd.Series) -> bool:
    """Separate cases that are alike by chance, as in a table of a few categories, differ in y."""
    label = pd.factorize(y)[0]
    repeats = original != np.arange(len(y))
    expected = label[original[repeats]]
    by_chance = 1 - np.bincount(label)[expected] / len(y)
    return bool((label[repeats] != expected).sum() <= COPIES_DISAGREE * by_chance.sum())
