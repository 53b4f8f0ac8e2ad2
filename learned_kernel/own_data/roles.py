"""Which columns name a case, and those that are known to group the rows or to date them."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from .files.cells import kind_of, name_key
from .groups import MANY_VALUES
from .target import are_whole
from .times import may_be_dates

SAVED_INDEX = re.compile(r"(?i:^(index|unnamed\W*\d*|\(unnamed\))$)")  # as pandas and R leave it
ID_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|key|pid|uid|sku|ssn|iban)\W*$)|[a-z]I[dD]$|{SAVED_INDEX.pattern}"
)
NUMBER_NAME = re.compile(r"(?i)(^|[\W_])(no|number)\W*$")  # also ends the names of counts
MOSTLY_DISTINCT = 0.9
ALL_BUT_SLIPS = 0.99  # of its values are distinct, for an identifier to be preferred as the name
LONGEST_NAME = 40


@dataclass(frozen=True)
class Roles:
    name: str | None
    time: str | None
    groups: list[str]  # rows that share a value of one of these stay on one side
    identifiers: list[str]  # none of these is a feature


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


def find_roles(
    table: pd.DataFrame, id_column: Any, group_column: Any, time_column: Any, free: list[str]
) -> Roles:
    """Each role is as given, or off for "none". Identifiers are looked for among the `free`."""
    once = table.drop_duplicates()  # a row pasted twice repeats its identifier
    once = (once if len(once) >= MANY_VALUES else table)[free]
    identifiers = [name for name, column in once.items() if _is_identifier(column)]
    unique = [name for name in identifiers if names_cases(once[name])]
    repeats = {name: once[name].nunique() < ALL_BUT_SLIPS * len(once) for name in unique}
    unique.sort(key=lambda name: (*as_a_name(name), repeats[name]))
    name = _given(table, id_column, "id_column") if is_set(id_column) else next(iter(unique), None)

    time = _given(table, time_column, "time_column") if is_set(time_column) else None
    if time and kind_of(table[time]) == "text":
        raise ValueError(f"The time_column {time!r} holds text. It needs dates or numbers.")

    group = _given(table, group_column, "group_column") if is_set(group_column) else None
    found = [one for one in (unique if is_set(group_column) else identifiers) if one != time]
    identifiers = list(dict.fromkeys(filter(None, [group, name, *found])))
    return Roles(name, time, identifiers, identifiers)


def without_familiar(roles: Roles, known: pd.DataFrame, new: list[pd.DataFrame]) -> Roles:
    """An id that repeats, and whose values most new cases bring again, is left to be tried."""

    def is_familiar(name: str) -> bool:
        later = [
            c for rows in new for other, c in rows.items() if name_key(other) == name_key(name)
        ]
        values = pd.Series([value for column in later for value in column], dtype=object)
        return not names_cases(known[name]) and values.isin(known[name].dropna()).mean() > 1 / 2

    kept = [name for name in roles.identifiers if name == roles.name or not is_familiar(name)]
    return replace(roles, groups=kept, identifiers=kept)


def as_a_name(column: str) -> tuple[bool, bool]:
    """Sorts a column that is called an id first, and a saved index last."""
    return bool(SAVED_INDEX.search(column)), not _is_called_an_id(column)


def is_set(option: Any) -> bool:
    return option is not None and option != ""


def _given(table: pd.DataFrame, option: Any, role: str) -> str | None:
    is_off = option is False or (str(option).lower() == "none" and str(option) not in table)
    return None if is_off else find_column(table, option, role)


def _is_called_an_id(name: str) -> bool:
    return bool(ID_NAME.search(name) or NUMBER_NAME.search(name))


def is_code(column: pd.Series) -> bool:
    """Text, or whole numbers that were handed out one after another rather than measured."""
    values = column.dropna()
    if not are_whole(values):
        return kind_of(values) == "text"
    ordered = np.unique(values.to_numpy(float))
    span = ordered[-1] - ordered[0] + 1
    # So many measurements in so short a span would have a tie, all but once in a thousand.
    are_too_distinct = values.is_unique and len(values) ** 2 > 14 * span
    return span == len(ordered) or (are_too_distinct and np.diff(ordered).min() == 1)


def _is_identifier(column: pd.Series) -> bool:
    """Codes that seldom repeat, or many that are called an id."""
    values = column.dropna()
    name = str(column.name)
    if len(values) < len(column) / 2 or not (kind_of(values) == "text" or are_whole(values)):
        return False
    distinct = values.nunique()
    is_mostly_distinct = distinct > MOSTLY_DISTINCT * len(values)
    if _is_called_an_id(name) and is_mostly_distinct:
        return True
    if distinct < MANY_VALUES:
        return False
    if ID_NAME.search(name):
        return True
    # Years, days and ages also run one after another.
    if may_be_dates(values) or (are_whole(values) and re.search(r"(?i)year|\bage\b", name)):
        return False
    return is_mostly_distinct and is_code(values)


def names_cases(column: pd.Series) -> bool:
    values = column.dropna()
    if not (kind_of(values) == "text" or are_whole(values)):
        return False
    is_distinct = values.nunique() > MOSTLY_DISTINCT * len(values)
    return is_distinct and values.astype(str).str.len().max() <= LONGEST_NAME
