"""Rows of totals and averages. The arithmetic shows them; a word only says where to look."""

import re

import numpy as np
import pandas as pd

from .cells import Column

SUM = r"(?i).*\b((sub-?)?total[es]?|totaal|sum|summe|gesamt|somme)\b.*"
MEAN = r"(?i).*\b(average|avg|mean)\b.*"
EXTREMES = {"min(imum)?": np.fmin, "max(imum)?": np.fmax}
EXTREME = rf"(?i)({'|'.join(EXTREMES)})\W*"
MOST_CHECKED = 1000
KEPT = "does not sum up the others, so it is kept."


def find_totals(table: pd.DataFrame, columns: dict[str, Column], notes: list[str]) -> list[int]:
    """The rows that sum up those above them, since the last such row or from the top."""
    values = _numbers(table, columns)
    label, leads = _labels(columns, len(table))
    found = _extremes(values, label, leads)
    values[found] = np.nan
    since = _tally(values[:0])
    whole = _tally(values[:0])
    start = 0
    for row in sorted({*np.flatnonzero(label != "")[-MOST_CHECKED:], len(table) - 1} - {*found}):
        passed = _tally(values[start:row])
        start = row
        since = since + passed
        whole = whole + passed
        blocks = (since, whole)
        is_bare = np.mean([str(cell) == "" for cell in table.iloc[row]]) >= 0.5
        if any(_sums_up(values[row], above, label[row], leads[row], is_bare) for above in blocks):
            found.append(row)
            since = _tally(values[:0])
            start = row + 1
    if label[0]:  # a total may also stand on top
        below = _tally(np.delete(values, [0, *found], axis=0))
        if _sums_up(values[0], below, label[0], leads[0], is_bare=False):
            found.append(0)
    # A word that also stands in rows which do not add up is an ordinary value, such as a rating.
    ordinary = set(np.delete(label, found)) - {""}
    found = [row for row in sorted(found) if label[row] not in ordinary]
    if leads[-1] and (label == label[-1]).sum() == 1 and len(table) - 1 not in found:
        notes.append(f"The last row, {label[-1]!r}, {KEPT}")
    return list(table.index[found])


def _numbers(table: pd.DataFrame, columns: dict[str, Column]) -> np.ndarray:
    """Whatever reads as a number. A word such as Total may yet keep its column from being read."""
    typed = table.select_dtypes("number", exclude="timedelta")
    read = list(typed.to_numpy(float, na_value=np.nan).T)
    only = {
        p: sum((c.fits[p] & ~c.fits[q]).sum() for c in columns.values()) for p, q in (".,", ",.")
    }
    for column in columns.values():
        if column.mostly(column.numeric):
            read.append(column.numbers(max(only, key=only.__getitem__))[column.codes])
    values = np.array(read).reshape(-1, len(table)).T
    values[np.isinf(values)] = np.nan
    return values


def _labels(columns: dict[str, Column], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cell that speaks of a total or the like, and whether it is the row's first."""
    label = np.full(rows, "", dtype=object)
    leads = np.zeros(rows, bool)
    for column in reversed(columns.values()):
        if not column.is_word.any():
            leads[:] = False
            continue
        speaks = np.any([column.words_like(word) for word in (SUM, MEAN, EXTREME)], axis=0)
        speaks = speaks[column.codes]
        label[speaks] = column.cells[speaks].to_numpy(object)
        leads = speaks | (leads & column.blank[column.codes])
    return label, leads


def _extremes(values: np.ndarray, label: np.ndarray, leads: np.ndarray) -> list[int]:
    """The rows that are called the least or the greatest of the others, and are so."""
    found = []
    for word, extreme in EXTREMES.items():
        called = [row for row in np.flatnonzero(leads) if re.match(f"(?i){word}", label[row])]
        if len(called) == 1 and values.shape[1] and not (label[called[0] :] == "").any():
            own = values[called[0]]
            agree = own == extreme.reduce(values[label == ""], initial=np.nan)
            found += called * bool(agree.sum() > (~np.isnan(own)).sum() / 2)
    return found


def _tally(values: np.ndarray) -> np.ndarray:
    """For each column: the sum, how many numbers there are, and how many are not zero."""
    filled = ~np.isnan(values)
    return np.array([values.sum(0, where=filled), filled.sum(0), (filled & (values != 0)).sum(0)])


def _sums_up(own: np.ndarray, above: np.ndarray, label: str, leads: bool, is_bare: bool) -> bool:
    filled = (~np.isnan(own)).sum()
    totals, counts, terms = above
    sums = np.isclose(totals, own, 1e-4, 0) & (own != 0)
    if not label:
        sums &= terms > 2
        return bool(sums.any() and (is_bare or sums.sum() == filled))
    if re.fullmatch(SUM, label):
        # The total of a single row only repeats it, so it must do that in every column.
        repeats = leads and sums.sum() == np.count_nonzero(np.nan_to_num(own)) > 0
        sums &= terms > 1
        return bool(repeats or (sums.any() and (leads or sums.sum() > filled / 2)))
    if not re.fullmatch(MEAN, label):
        return False
    # A case can well be average, so a mean needs more to speak for it than a sum does.
    means = totals / np.maximum(counts, 1)
    agree = np.isclose(means, own, 1e-3, 0.005) & (terms > 2)
    return bool(leads and agree.sum() > filled / 2)
