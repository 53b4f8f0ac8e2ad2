"""From a table to a prediction problem: the target, the features, and what was left out and why."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from ..datasets import Dataset
from ..tables.cells import name_key
from . import markup
from .encoding import MAX_CATEGORIES, kind_of, make_encoder, one_spelling
from .split import split

MIN_ROWS, MAX_ROWS, MAX_FEATURES = 30, 500_000, 200
MAX_CLASSES, MAX_CODED_CLASSES = 50, 10
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|no|number|unnamed\W*\d*)\W*$|^index$)|[a-z]I[dD]$")


@dataclass(frozen=True, repr=False)
class Problem:
    """`data` holds the raw values, indexed by each case's identifier."""

    data: Dataset
    classify: bool
    kinds: dict[str, str]  # "number", "date" or "text", for each feature
    left_out: dict[str, str]  # column: reason
    notes: list[str]
    named: int  # how many of the first held-out rows were asked for by identifier

    def encoder(self) -> ColumnTransformer:
        """Unfitted steps that turn the raw columns into standardized numbers."""
        return make_encoder(self.kinds)

    def _repr_html_(self) -> str:
        data, y = self.data, self.data.y_train
        task = f"classification into {sorted(set(y.tolist()))}" if self.classify else "regression"
        rows = pd.concat([data.X_train, data.X_test])
        columns = pd.DataFrame({"read as": self.kinds, "missing": rows.isna().sum()})
        by_kind = columns.groupby("read as", sort=False)
        table = pd.DataFrame(
            {
                "columns": by_kind["missing"].agg(lambda missing: ", ".join(missing.index)),
                "missing values": by_kind["missing"].sum(),
            }
        )
        points = [
            f"The target is {y.name!r}: {task}.",
            f"{len(rows):,} rows: {len(y):,} to train on, and {len(data.y_test):,} held out.",
            f"Cases are named by {rows.index.name!r}.",
            *self.notes,
            *(f"Left out {name!r}: {reason}." for name, reason in self.left_out.items()),
        ]
        return markup.block(markup.bullets(points), markup.table(table.reset_index(), index=False))

    def __repr__(self) -> str:
        return f"Problem({self.data!r})"


def understand(
    table: pd.DataFrame,
    target: str,
    id_column: str | None = None,
    drop: Iterable[str] | str = (),
    task: str | None = None,
    hold_out: Iterable[Any] | str = (),
) -> Problem:
    """Split off a fifth of the rows. Those named in `hold_out` come first among them."""
    notes = list(table.attrs.get("notes", []))
    table = table.rename(columns=str).set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))
    if len(table) > MAX_ROWS:
        raise ValueError(
            f"The table has {len(table):,} rows; the limit is {MAX_ROWS:,}. Use a sample."
        )
    target = find_column(table, target, "target")
    left_out = {
        find_column(table, name, "column to drop"): "you asked" for name in as_list(drop, table)
    }
    if id_column:
        id_column = find_column(table, id_column, "id_column")
    if target == id_column or target in left_out:
        raise ValueError(f"The target {target!r} cannot also be dropped or be the id_column.")
    if infinite := int(table.select_dtypes("number").isin([np.inf, -np.inf]).sum().sum()):
        notes.append(f"Took infinite values as missing: {infinite:,}.")
        table = table.apply(
            lambda c: c.mask(c.isin([np.inf, -np.inf])) if c.dtype.kind == "f" else c
        )
    if unlabelled := int(table[target].isna().sum()):
        notes.append(f"Left out rows with no target: {unlabelled:,}.")
        table = table[table[target].notna()]
    if len(table) < MIN_ROWS:
        raise ValueError(f"Too few rows: {len(table)} have a target, and {MIN_ROWS} are needed.")

    y, classify = _target(one_spelling(table[target], notes), task, notes)
    kept = table.drop(columns=list(left_out))
    once = kept.drop_duplicates()  # a row pasted twice repeats its identifier
    for name, column in (once if len(once) >= MIN_ROWS else kept).drop(columns=target).items():
        if name == id_column or _is_identifier(column):
            left_out[name] = "it is an identifier"
            if not id_column and column.is_unique and column.notna().all():
                id_column = name
    index = pd.Index(table[id_column]) if id_column else table.index
    named = _positions(index, as_list(hold_out))
    y, features = y.set_axis(index), table.drop(columns=[target, *left_out])
    if features.empty:
        raise _wrong_width(features, left_out)
    train, test = split(features, y, classify, named, notes)

    for name, column in features.iloc[train].items():
        if column.nunique(dropna=False) == 1:
            left_out[name] = (
                f"it {'is empty' if column.isna().all() else 'never varies'} in training"
            )
        elif kind_of(column) == "text" and column.nunique() > max(
            0.9 * column.count(), MAX_CATEGORIES
        ):
            left_out[name] = "it is free text, with few values that repeat"
    X = table.drop(columns=[target, *left_out])
    if not 1 <= X.shape[1] <= MAX_FEATURES:
        raise _wrong_width(X, left_out)
    X = pd.DataFrame({name: one_spelling(column, notes) for name, column in X.items()}).set_axis(
        index
    )
    data = Dataset(X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test])
    return Problem(
        data, classify, {name: kind_of(X[name]) for name in X}, left_out, notes, len(named)
    )


def as_list(values: Any, names: Iterable[str] = ()) -> list:
    """A parameter given as a list, as one value, or as text with commas."""
    if isinstance(values, str) and values not in names:
        return [part.strip() for part in values.split(",") if part.strip()]
    if values is None:
        return []
    return [values] if np.isscalar(values) else list(values)


def find_column(table: pd.DataFrame, name: Any, role: str) -> str:
    if str(name) in table:
        return str(name)
    same = [column for column in table if name_key(column) == name_key(name)]
    if len(same) == 1:
        return same[0]
    keys = {name_key(column): column for column in table}
    nearest = same or [keys[key] for key in get_close_matches(name_key(name), keys, 5, cutoff=0)]
    problem = (
        f"No {role} was given" if name in (None, "") else f"The {role} {name!r} is not a column"
    )
    raise ValueError(f"{problem}. The nearest names are {', '.join(map(repr, nearest))}.")


def _wrong_width(X: pd.DataFrame, left_out: dict[str, str]) -> ValueError:
    return ValueError(
        f"{X.shape[1]} columns are left to predict from; 1 to {MAX_FEATURES} are needed. "
        f"Left out: {left_out or 'none'}."
    )


def _target(y: pd.Series, task: str | None, notes: list[str]) -> tuple[pd.Series, bool]:
    if task not in (None, "regression", "classification"):
        raise ValueError(f"task must be 'regression' or 'classification', not {task!r}.")
    kind, distinct = kind_of(y), y.nunique()
    if distinct == 1:
        raise ValueError(f"The target {y.name!r} is constant: every row has {y.tolist()[0]!r}.")
    if kind == "date" or (kind == "text" and task == "regression"):
        raise ValueError(f"The target {y.name!r} holds {kind} values. Turn it into numbers first.")
    whole = kind == "number" and (y.astype(float) % 1 == 0).all()
    classify = kind == "text" or distinct == 2 or (whole and distinct <= MAX_CODED_CLASSES)
    if classify and not task and kind == "number" and distinct > 2:
        notes.append(
            "The target's few whole numbers are taken as classes; task='regression' overrides."
        )
    if not (task == "classification" if task else classify):
        return y.astype(float), False
    y = (
        y.astype(bool if y.dtype.kind == "b" else "int64")
        if whole
        else y.astype(str).astype(object)
    )
    if distinct > MAX_CLASSES:
        raise ValueError(
            f"The target {y.name!r} has {distinct:,} classes; the limit is {MAX_CLASSES}."
        )
    if (second := y.value_counts().iloc[1]) < 5:
        raise ValueError(
            f"Too few rows: two classes of {y.name!r} need 5 each, and the second has {second}."
        )
    return y, True


def _positions(index: pd.Index, chosen: list) -> list[int]:
    names = (
        index.astype(str).str.removesuffix(".0") if index.dtype.kind == "f" else index.astype(str)
    )
    first: list[int] = []
    for name in dict.fromkeys(map(str, chosen)):
        if not len(found := np.flatnonzero(names == name)):
            raise ValueError(f"No row with a target has {index.name!r} equal to {name!r}.")
        first += found.tolist()
    return first


def _is_identifier(column: pd.Series) -> bool:
    values, kind = column.dropna(), kind_of(column)
    if (
        kind == "date"
        or len(values) < len(column) / 2
        or (kind == "number" and (values.astype(float) % 1).any())
    ):
        return False
    if ID_NAME.search(str(column.name)):
        return values.nunique() > 0.9 * len(values)
    if kind == "text":
        return values.is_unique and values.astype(str).str.len().max() <= 40
    return values.is_unique and values.max() - values.min() == len(values) - 1  # a row counter
