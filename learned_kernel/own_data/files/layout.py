"""Find the table in a grid of text cells: below any title, above any footer."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .cells import MISSING, MISSING_NUMBER, matches, stripped

HEAD_ROWS = 100  # the header and the separator must show within this many rows
FOOTER_ROWS = 10
DIGITS = r"[-+]?\d[\d.,]*"


def clean_name(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def unique_names(names: Iterable[str], notes: list[str]) -> list[str]:
    """A name that comes again gets a number."""
    names = list(names)
    unique = []
    for name in names:
        free = name
        count = 1
        while free in unique or (count > 1 and free in names):
            count += 1
            free = f"{name} ({count})"
        if free != name:
            notes.append(f"Another column is also named {name!r}. It is now {free!r}.")
        unique.append(free)
    return unique


def find_table(
    grid: pd.DataFrame, notes: list[str], widths: pd.Series | None = None
) -> pd.DataFrame:
    """The rows under the header, indexed by their row number in the file."""
    rows = pd.RangeIndex(1, len(grid) + 1)
    grid = pd.DataFrame({j: stripped(cells) for j, cells in grid.items()}, rows, copy=False)
    if len(empty := _empty_rows(grid)):
        grid = grid.drop(empty)
    if grid.empty:
        raise ValueError("The file is empty.")
    if widths is not None and _has_row_names(grid, widths):
        grid.iloc[0] = ["", *grid.iloc[0, :-1]]

    # The header is the first row that names every well-filled column, bar a leading index.
    top = _in_one_block(grid.head(HEAD_ROWS + 1))
    is_filled = top.to_numpy()[:HEAD_ROWS] != ""
    counts = is_filled.sum(axis=1)
    used = np.flatnonzero(is_filled[counts > counts.max() / 2].mean(axis=0) > 0.5)
    header = grid.index[is_filled[:, used[1:] if len(used) > 2 else used].all(axis=1).argmax()]
    first, names, body = _header_and_body(grid, top, header, notes)
    if first != grid.index[0]:
        notes.append(f"Skipped what stands above the header in row {first}.")
    if len(used) > 2:
        body = _without_footer(body, grid.columns[used[0]], notes)

    columns = [j for j, name in names.items() if name or (body[j] != "").any()]
    names = names[columns]
    body = body[columns]
    _require_a_name_for_each(names, body, header)
    _require_names(names, body, header)
    if widths is not None and (short := widths[body.index] <= columns[-1]).any():
        raise ValueError(
            f"Row {short.idxmax()} has fewer cells than the header, so some may be in the wrong "
            "column. Fix it or, if it is the last cells that are missing, give pad=True."
        )
    written = [clean_name(name) or "(unnamed)" for name in names]
    return body.set_axis(unique_names(written, notes), axis=1)


def _in_one_block(rows: pd.DataFrame) -> pd.DataFrame:
    """A few rows, in a form that is quick to read across."""
    return pd.DataFrame(rows.to_numpy(object), rows.index, rows.columns, object)


def _empty_rows(grid: pd.DataFrame) -> pd.Index:
    """Those with nothing but dashes. Each column has to look only at the rows that are left."""
    rows = np.arange(len(grid))
    for j in grid:
        if len(rows):
            rows = rows[(grid[j].iloc[rows].str.strip("-") == "").to_numpy(bool)]
    return grid.index[rows]


def _has_row_names(grid: pd.DataFrame, widths: pd.Series) -> bool:
    """R leaves out the name of its first column, which holds the rows' names."""
    if not max(widths[grid.index[0]], 2) < grid.shape[1]:
        return False
    top = grid.iloc[0]
    below = grid.iloc[1:HEAD_ROWS]
    if (top.iloc[:-1] == "").any() or below.empty or not matches(below.iloc[0], DIGITS).any():
        return False
    return below.iloc[:, 0].is_unique and (below.iloc[:, -1] != "").all()


def _header_and_body(
    grid: pd.DataFrame, top: pd.DataFrame, header: int, notes: list[str]
) -> tuple[int, pd.Series, pd.DataFrame]:
    """The header's first row, the names, and the rows below. A header may take two rows."""
    for first in (header, header - 1):
        if not {first, first + 1} <= set(top.index):
            continue
        upper = top.loc[first]
        lower = top.loc[first + 1]
        body = grid.loc[first + 2 :]
        is_under_spans = first == header and _names_under_spans(upper, lower, body)
        if is_under_spans or _continues_header(upper, lower, body):
            notes.append(f"Rows {first} and {first + 1} are both headers, and were joined.")
            question = upper.mask(upper == "").ffill().fillna("").where(lower != "", upper)
            return first, (question + " " + lower).str.strip(), body
    return header, top.loc[header], grid.loc[header + 1 :]


def _names_under_spans(upper: pd.Series, lower: pd.Series, body: pd.DataFrame) -> bool:
    """The upper row has a name twice, and the lower has a word atop every column of numbers."""
    if upper[upper != ""].is_unique:
        return False
    head = body.head(HEAD_ROWS)
    numeric = [j for j in head if matches(head[j], DIGITS).sum() > len(head) / 2]
    return bool(numeric) and all(are_words(lower[numeric]))


def _continues_header(upper: pd.Series, lower: pd.Series, body: pd.DataFrame) -> bool:
    """As in surveys: it leaves the first column blank, and its words could not be a case's."""
    named = upper.index[upper != ""]
    said = lower[lower != ""]
    if len(named) < 2 or named[0] in said.index or body.empty or matches(said, DIGITS).all():
        return False
    unnamed = said.index.difference(named)
    spanned = {*unnamed, *(unnamed - 1)}  # one question over the columns of its choices
    unlike_a_case = 0
    for j, word in said.items():
        below = body[j][body[j] != ""]
        if j not in spanned and ((below == word).any() or matches(said[[j]], r"\W*\d.*").any()):
            return False
        unlike_a_case += bool(j in spanned or _is_regular(below) or (said == word).sum() > 1)
    return unlike_a_case > len(said) / 2


def _is_regular(column: pd.Series) -> bool:
    """Whether a new word would stand out in it."""
    return column.nunique() <= len(column) / 2 or all(matches(column, DIGITS))


def starts_with_names(grid: pd.DataFrame) -> bool:
    """Whether the first row holds words that could not be a case's."""
    top = grid.iloc[0].dropna()
    below = grid.iloc[1:HEAD_ROWS]
    regular = [j for j in top.index if _is_regular(below[j][below[j].fillna("") != ""])]
    is_new = not any((below[j] == top[j]).any() for j in regular)
    return len(below) > 1 and bool(regular) and is_new and all(are_words(top[regular]))


def are_words(cells: pd.Series) -> np.ndarray:
    cells = cells.str.strip()
    return ~(matches(cells, DIGITS) | matches(cells, MISSING) | matches(cells, MISSING_NUMBER))


def _without_footer(body: pd.DataFrame, first_column: int, notes: list[str]) -> pd.DataFrame:
    """A footer is a few last rows with words in the first column, and nothing in the others.

    Or it is a block of notes: a heading after an empty row, and then rows that are mostly empty.
    """
    tail = _in_one_block(body.iloc[max(len(body) - FOOTER_ROWS, 1) :])
    filled = (tail.to_numpy() != "").sum(axis=1)
    is_note = matches(tail[first_column], r"(?s).*(\D[ :]|[ :]\D|```).*") & (filled == 1)
    is_heading = matches(tail[first_column], r"\D+") & (filled == 1)
    is_heading &= ~np.isin(tail.index - 1, body.index[-FOOTER_ROWS - 1 :])
    starts_block = (
        is_heading & _to_the_end(filled <= tail.shape[1] / 2) & (tail.index < body.index.max())
    )
    footer = tail.index[_to_the_end(is_note) | np.logical_or.accumulate(starts_block)]
    if footer.empty:
        return body
    notes.append(f"Skipped a footer from row {footer[0]} on.")
    return body.drop(footer)


def _to_the_end(is_so: np.ndarray) -> np.ndarray:
    """Whether it holds for each row and all those after it."""
    return np.logical_and.accumulate(is_so[::-1])[::-1]


def _require_a_name_for_each(names: pd.Series, body: pd.DataFrame, header: int) -> None:
    for j in names.index[1:][(names.iloc[1:] == "").to_numpy(bool)]:
        row = (body[j] != "").idxmax()
        raise ValueError(
            f"Row {row} has {body.at[row, j]!r} in column {j + 1}, which has no name in the header "
            f"(row {header}). Name the column, or look for a stray separator in that row."
        )


def _require_names(names: pd.Series, body: pd.DataFrame, header: int) -> None:
    """Numbers atop all the numeric columns are data, unless they count up as years do."""
    if body.empty or not matches(names, DIGITS).any():
        return
    head = body.head(HEAD_ROWS)
    tops = names[[j for j in body if matches(head[j], DIGITS).mean() > 0.5]]
    tops = tops[~(matches(tops, MISSING) | matches(tops, MISSING_NUMBER))]
    if len(tops) and matches(tops, DIGITS).all():
        counts_up = (
            len(tops) > 2 and (pd.to_numeric(tops, errors="coerce").diff().iloc[1:] == 1).all()
        )
        if not counts_up:
            raise ValueError(
                f"Row {header} holds numbers such as {tops.iloc[0]} where the column names "
                "should be. Give every column a name, in one row above the data."
            )
