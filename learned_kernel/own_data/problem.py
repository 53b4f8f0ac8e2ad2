"""From a table to a prediction problem: the target, the features, and what was left out and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from .._support.html import for_notebook, render
from ..datasets import Dataset
from .doubts import Cases, Doubt, settle_groups, settle_time
from .encoding import MAX_CATEGORIES, in_past_words, make_encoder, one_spelling
from .files.cells import kind_of, name_key
from .names import names_of, new_as_given, positions
from .roles import MOSTLY_DISTINCT, Roles, find_column, find_roles, is_set, without_familiar
from .split import known_groups, split, with_near_copies
from .table import require_columns, tidy, with_dates, with_groups_filled, with_second_table
from .target import read_target, without_code

MIN_ROWS = 30
MAX_FEATURES = 200
MARKS = "it marks single cases or groups"


@dataclass(frozen=True, repr=False)
class Problem:
    """`data` and `new` hold the raw values, indexed by each case's identifier."""

    data: Dataset
    new: pd.DataFrame  # cases whose outcome is not known
    typed: pd.DataFrame  # every column of those, as the user gave it and in the user's order
    new_order: list[int]  # where each of `new` is in `typed`
    classify: bool
    kinds: dict[str, str]  # "number", "date" or "text", for each feature
    left_out: dict[str, str]  # column: reason
    notes: list[str]
    how_split: str
    scored: np.ndarray  # which held-out rows count in the scores
    named: int  # how many of the first held-out rows were asked for by identifier
    named_new: int  # and how many of the first new ones
    groups: np.ndarray  # for each scored row, a number that rows which belong together share
    training_groups: np.ndarray  # and for each training row
    roles: Roles
    doubts: list[Doubt]  # the columns that were scored both ways
    unread: list[str]  # columns that were taken as text, though they hold numbers or dates
    source: str | None  # the file that the table was read from, if it is known

    def encoder(self) -> ColumnTransformer:
        """Unfitted steps that turn the raw columns into standardized numbers."""
        return make_encoder(self.kinds)

    def held_out(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows that count in the scores, and their outcomes."""
        return self.data.X_test[self.scored], self.data.y_test.to_numpy()[self.scored]

    def html(self) -> str:
        data = self.data
        y = self.data.y_train
        task = f"classification into {sorted(set(y.tolist()))}" if self.classify else "regression"
        gaps = data.X_train.isna().sum() + data.X_test.isna().sum()
        by_kind = gaps.groupby(pd.Series(self.kinds, name="read as"), sort=False)
        columns = {kind: ", ".join(names) for kind, names in by_kind.groups.items()}
        points = [
            f"The target is {y.name!r}: {task}.",
            f"{len(y):,} rows to train on, {len(data.y_test):,} held out, "
            f"and {len(self.new):,} new.",
            self.how_split,
            f"Cases are named by {y.index.name!r}.",
            *self.notes,
            *(f"Left out {name!r}: {reason}." for name, reason in self.left_out.items()),
        ]
        table = pd.DataFrame({"columns": columns, "missing values": by_kind.sum()})
        return render("problem", points=points, columns=table.rename_axis("read as"))

    def _repr_html_(self) -> str:
        return for_notebook(self.html())

    def __repr__(self) -> str:
        return f"Problem({self.data!r})"


def understand(
    table: pd.DataFrame,
    target: str,
    id_column: str | None = None,
    drop: Iterable[str] | str | None = (),
    task: str | None = None,
    hold_out: Iterable[Any] | str | None = (),
    *,
    new: pd.DataFrame | None = None,
    time_column: str | None = None,
    group_column: str | None = None,
    missing_code: Any = None,
) -> Problem:
    """Find what to predict from what, and hold out about a fifth of the rows to score on.

    A column that may be a group or a date is scored both ways by a quick model. If the two differ
    by more than chance, the rows are split in the way that scores worse.

    Parameters
    ----------
    table : DataFrame
        Past cases. Rows with no target are new cases.
    target : str
        The column to predict. Letter case and spaces do not matter in a column's name.
    id_column : str, optional
        The column that names each case. By default one is looked for; "none" does without.
    drop : list of str
        Columns to leave out, such as any that are only known after the outcome.
    task : {"regression", "classification"}, optional
        By default text, two values, and up to ten whole numbers are classes.
    hold_out : list
        Identifiers of cases to keep out of training, and to explain first.
    new : DataFrame, optional
        More new cases.
    time_column : str, optional
        The column that dates each case, so that the latest are held out; or "none".
    group_column : str, optional
        The column that marks rows which must stay on one side of the split; or "none".
    missing_code : number or "none", optional
        A number in the target that means "not known".

    Returns
    -------
    Problem
        Shows what was understood. `data` has the split, `new` the new cases, `kinds` the
        features, and `left_out` the other columns with the reason for each.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"OBJECTID": range(50), "area": [i % 7 for i in range(50)]})
    >>> problem = understand(table.assign(price=table["area"] * 1.5), "price")
    >>> problem.kinds, problem.left_out
    ({'area': 'number'}, {'OBJECTID': 'it marks single cases or groups'})
    >>> len(problem.data.X_train), len(problem.data.X_test)
    (40, 10)
    """
    given = table
    attrs = table.attrs
    notes = list(table.attrs.get("notes", []))
    table = tidy(table, notes)
    target = find_column(table, target, "target")
    dropped = [find_column(table, name, "column to drop") for name in as_list(drop, table)]
    free = [name for name in table if name != target and name not in dropped]
    marks = {name_key(id_column), name_key(group_column)}
    table = with_dates(table, [name for name in free if name_key(name) not in marks], attrs, notes)
    table = with_groups_filled(table, free, group_column, notes)
    if str(missing_code) == "-":
        missing_code = None
    elif target in attrs.get("dashed", []):
        raise ValueError(
            f"The target {target!r} has dashes, which may mean zero or not known. Write 0 for "
            "them, or give missing_code='-'."
        )
    table[target] = one_spelling(without_code(table[target], missing_code, task), notes)
    known = table[table[target].notna()]
    unknown = table[table[target].isna()]
    if len(known) < MIN_ROWS:
        raise ValueError(f"Too few rows: {len(known)} have a target, and {MIN_ROWS} are needed.")
    if len(unknown):
        notes.append(f"Rows with no target: {len(unknown):,}. They are new cases.")

    y, classify = read_target(known[target], task, notes)
    roles = find_roles(table, id_column, group_column, time_column, free)
    if not is_set(group_column):
        roles = without_familiar(roles, known, [unknown] if new is None else [unknown, new])
    if target in (*dropped, *roles.identifiers, roles.time):
        raise ValueError(
            f"The target {target!r} cannot also be dropped, or name, group or date rows."
        )
    left_out = dict.fromkeys(roles.identifiers, MARKS) | dict.fromkeys(dropped, "you asked")
    features = [name for name in free if name not in left_out]
    _require_features(features, left_out)
    X, X_new = _spelled_alike(
        known[features], with_second_table(unknown[features], new, attrs, notes), notes
    )

    # Split by what is known, and by whatever else proves to matter.
    group, roles = known_groups(X, y, known, roles, notes)
    doubts: list[Doubt] = []
    if not is_set(group_column):
        roles, group, doubts = settle_groups(Cases(X, y, classify, X_new), roles, group)
        left_out = dict.fromkeys(roles.identifiers, MARKS) | left_out
        X = X.drop(columns=roles.identifiers, errors="ignore")
    group = with_near_copies(group, X, y, notes)
    if not is_set(time_column):
        roles, on_time = settle_time(Cases(X, y, classify, X_new), roles, group)
        doubts += on_time
    parts = split(y, classify, known, roles, group)
    left_out |= _useless(X.iloc[parts.train])
    features = [name for name in features if name not in left_out]
    _require_features(features, left_out)
    if new is not None:
        require_columns(new, features)

    # Name the cases, and put first those that were asked for.
    index = names_of(known, roles.name, notes)
    naming = None if is_set(id_column) and roles.name is None else roles
    typed = new_as_given(new, given.iloc[unknown.index - 1], unknown, naming)
    first, first_new = positions(as_list(hold_out), index, typed.index)
    new_order = list(dict.fromkeys([*first_new, *range(len(typed))]))
    train, test, scored = parts.with_named(first)
    X = X[features].set_axis(index)
    y = y.set_axis(index)
    if y.iloc[train].nunique() < 2:
        raise ValueError(
            f"Too few different cases: once some are held out, {y.name!r} never varies in the rest."
        )
    if classify and (unlearned := sorted(set(y) - set(y.iloc[train]))):
        notes.append(f"No case that the models learn from is {unlearned}, so none predicts that.")
    return Problem(
        data=Dataset(X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]),
        new=in_past_words(X_new[features], X).set_axis(typed.index).iloc[new_order],
        typed=typed,
        new_order=new_order,
        classify=classify,
        kinds={name: kind_of(X[name]) for name in features},
        left_out=left_out,
        notes=notes,
        how_split=parts.description,
        scored=scored,
        named=len(first),
        named_new=len(first_new),
        groups=group[test[scored]],
        training_groups=group[train],
        roles=roles,
        doubts=doubts,
        unread=[name for name in free if name in attrs.get("doubtful", [])],
        source=attrs.get("source") and str(attrs["source"]),
    )


def _spelled_alike(
    past: pd.DataFrame, new: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each value has one spelling in both tables, and a category stays one."""
    categories = past.select_dtypes("category").columns
    both = pd.concat([past, new], ignore_index=True) if len(new) else past
    X = pd.DataFrame({name: one_spelling(both[name], notes) for name in past})
    X = X.astype(dict.fromkeys(categories, "category"))
    return X.iloc[: len(past)].set_axis(past.index), X.iloc[len(past) :]


def as_list(values: Any, names: Iterable[str] = ()) -> list:
    """Read a parameter that may be a list, one value, or text with commas.

    Parameters
    ----------
    values : list, scalar, str or None
    names : list of str
        Text that is one of these stays whole, even if it has a comma.

    Returns
    -------
    list

    Examples
    --------
    >>> as_list("age, town"), as_list(3), as_list(None)
    (['age', 'town'], [3], [])
    """
    if isinstance(values, str) and values not in names:
        return [part.strip() for part in values.split(",") if part.strip()]
    if values is None:
        return []
    return [values] if np.isscalar(values) else list(values)


def _require_features(features: list[str], left_out: dict[str, str]) -> None:
    if not 1 <= len(features) <= MAX_FEATURES:
        raise ValueError(
            f"{len(features)} columns are left to predict from; 1 to {MAX_FEATURES} are needed. "
            f"Left out: {left_out or 'none'}."
        )


def _useless(training: pd.DataFrame) -> dict[str, str]:
    reasons = {}
    for name, column in training.items():
        if column.isna().all():
            reasons[name] = "it is empty in training"
        elif column.nunique(dropna=False) == 1:
            reasons[name] = "it never varies in training"
        elif kind_of(column) == "text" and column.nunique() > max(
            MOSTLY_DISTINCT * column.count(), MAX_CATEGORIES
        ):
            reasons[name] = "it is free text, with few values that repeat"
    return reasons
