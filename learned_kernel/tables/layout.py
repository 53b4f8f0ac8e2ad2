"""Find the table in a grid of text cells: below any title, above any footer."""

import re
import unicodedata
from typing import Any

import pandas as pd

HEAD_ROWS = 100  # the header and the separator must show within this many rows
TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|somme)\W*", re.IGNORECASE)


def clean_name(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def find_table(grid: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The rows under the header, indexed by their row number in the file."""
    grid = pd.DataFrame({j: cells.fillna("").str.strip() for j, cells in grid.items()})
    grid.index = pd.RangeIndex(1, len(grid) + 1)
    filled = (grid != "").astype(bool)
    only_dashes = grid.apply(lambda cells: cells.str.strip("-") == "").all(axis=1)
    filled = filled[~only_dashes]  # empty rows too
    if filled.empty:
        raise ValueError("The file is empty.")

    # The header is the first row that names every well-filled column, bar a leading index.
    head = filled.iloc[:HEAD_ROWS]
    wide = head[head.sum(axis=1) > head.sum(axis=1).max() / 2]
    used = head.columns[wide.mean() > 0.5]
    named = head[used[1:] if len(used) > 2 else used].all(axis=1)
    header = named.idxmax()
    if header != filled.index[0]:
        notes.append(f"Skipped what stands above the header in row {header}.")
    filled = filled.loc[header:]

    # A footer is a few last rows with words in the first column, and nothing in the others.
    tail = filled.iloc[2:].tail(5)
    words = grid.loc[tail.index, used[0]].str.contains(r"\D[ :]|```").astype(bool)
    footer = (words & (tail.sum(axis=1) == 1))[::-1].cummin()
    if len(used) > 2 and footer.any():
        notes.append(f"Skipped a footer from row {footer.index[footer].min()} on.")
        filled = filled.drop(footer.index[footer])

    columns = filled.columns[filled.any()]
    names, body = grid.loc[header, columns], grid.loc[filled.index[1:], columns]
    for j in columns[1:][(names.iloc[1:] == "").to_numpy(bool)]:
        row = filled[j].idxmax()
        raise ValueError(
            f"Row {row} has {grid.at[row, j]!r} in column {j + 1}, which has no name in the header "
            f"(row {header}). Name the column, or look for a stray separator in that row."
        )
    _require_names(names, body, header)
    body = _without_totals(body, notes)
    return body.set_axis([clean_name(name) or "(unnamed)" for name in names], axis=1)


def _require_names(names: pd.Series, body: pd.DataFrame, header: int) -> None:
    """Numbers atop all the numeric columns are data, unless they count up as years do."""
    number = r"[-+]?\d[\d.,]*"
    numeric = [
        j
        for j in body
        if body[j].head(HEAD_ROWS).str.fullmatch(number).sum() > min(len(body), HEAD_ROWS) / 2
    ]
    tops = list(names[numeric])
    if tops and all(re.fullmatch(number, top) for top in tops):
        counts_up = (
            len(tops) > 2
            and all(top.isdigit() for top in tops)
            and (pd.Series(map(int, tops)).diff()[1:] == 1).all()
        )
        if not counts_up:
            raise ValueError(
                f"Row {header} holds numbers such as {tops[0]} where the column names should be. "
                "Give every column a name, in one row above the data."
            )


def _without_totals(body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop a last row that starts with Total, unless other rows do too."""
    if len(body) > 1:
        column, label = next((j, cell) for j, cell in body.iloc[-1].items() if cell)
        if TOTAL.fullmatch(label) and (body[column] == label).sum() == 1:
            notes.append(f"Skipped row {body.index[-1]}, which is labelled {label!r}.")
            return body.iloc[:-1]
    return body
