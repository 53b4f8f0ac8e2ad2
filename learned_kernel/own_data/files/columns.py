"""Decide what each column of text holds, and stop where reading it would be a guess."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._support.threads import in_parallel
from . import dates, numbers
from .cells import DASHES, NO, TEXT, YES, Column, matches, name_key

NOTES = {
    "codes": "has leading zeros, letters or 16 digits: read as codes.",
    "doubtful": "is read as text, though it holds numbers or dates. Is that right?",
    "hours": "is read as a number of hours, so that 2:30 or 2h 30m is 2.5.",
}


@dataclass(frozen=True)
class Spelling:
    decimal: str | None
    dayfirst: bool | None
    point_is_usual: bool  # only where fields are separated by commas
    shown: dict  # the decimal mark and day order of an earlier file, for where this one is silent
    with_na: set[str]  # the columns in which an earlier file had NA as a value


def text_columns(table: pd.DataFrame) -> dict[str, Column]:
    texts = [cells for _, cells in table.items() if cells.dtype == TEXT]
    return {column.name: column for column in in_parallel(Column, texts)}


def read_columns(
    table: pd.DataFrame, columns: dict[str, Column], spelling: Spelling, given: dict[str, str]
) -> pd.DataFrame:
    """A column that is clear about its decimal mark or day order settles those that are not."""
    kinds = {name: _kind(column, given.get(name_key(name))) for name, column in columns.items()}

    def of_kind(kind: str) -> list[Column]:
        return [columns[name] for name in kinds if kinds[name] == kind]

    decimal = spelling.decimal or _agreed([numbers.decimal_marks(c) for c in of_kind("number")])
    decimal = decimal or spelling.shown.get("decimal")
    dayfirst = _agreed([dates.day_orders(column)[1] for column in of_kind("date")])
    dayfirst = spelling.shown.get("dayfirst") if dayfirst is None else dayfirst
    readers = {
        "number": lambda column: numbers.parse_numbers(column, decimal, spelling.point_is_usual),
        "date": lambda column: dates.as_dates(column, spelling.dayfirst, dayfirst),
        "hours": dates.as_hours,
        "boolean": Column.as_booleans,
        "empty": lambda column: pd.Series(np.nan, table.index),
    }

    def as_text(column: Column) -> pd.Series:
        return column.as_text(has_na=name_key(column.name) in spelling.with_na)

    read = {name: readers.get(kinds[name], as_text)(columns[name]) for name in columns}
    parts = [read[name] if name in read else table[name] for name in table]
    typed = pd.concat(parts, axis=1, keys=table.columns)
    notes = [f"{name!r} {NOTES[kind]}" for name, kind in kinds.items() if kind in NOTES]
    like_numbers = [column.name for column in of_kind("date") if column.all_are(column.numeric)]
    notes += [f"{name!r} is read as dates. If it holds codes, give text=." for name in like_numbers]
    with_units = [column for column in of_kind("number") if column.units]
    notes += [f"{c.name!r} is read as numbers, without its {min(c.units)!r}." for c in with_units]
    dashed = [c.name for c in of_kind("number") if c.words_like(DASHES).any()]
    notes += [f"{name!r} has dashes, which are read as missing and not as zero." for name in dashed]
    if decimal == "," and not spelling.decimal:
        notes += [
            f"{column.name!r} has its points read as thousands, as decimals have commas."
            for column in of_kind("number")
            if len(numbers.decimal_marks(column)) == 2 and matches(column.bare, r".*\..*").any()
        ]
    typed.attrs = {
        "units": {name_key(column.name): min(column.units) for column in with_units},
        "dashed": dashed,
        "doubtful": [column.name for column in of_kind("doubtful")],
        "decimal": decimal,
        "dayfirst": dayfirst if spelling.dayfirst is None else spelling.dayfirst,
        "hours": [column.name for column in of_kind("hours")],
        "notes": notes,
    }
    return typed


def _kind(column: Column, given: str | None) -> str:
    if column.blank.all():
        return "date" if given == "date" else "empty"
    if given != "text" and (column.words_like("(?i)true|false") | column.blank).all():
        return "boolean"
    if given == "yes or no":
        return "boolean" if column.words_like(f"{YES}|{NO}").any() else "number"
    if given == "key":  # new ids need not be numbers because the old ones were
        is_number = column.all_are(column.numeric) and not numbers.holds_codes(column)
        return "codes" if not is_number and column.all_match(r".*\d.*") else "number"
    if given:
        return given
    if dates.holds_dates(column):
        return "date"
    if dates.holds_hours(column):
        return "hours"
    if not column.mostly(column.numeric):
        return "doubtful" if numbers.hides_numbers(column) else "text"
    if numbers.holds_phrases(column):
        return "doubtful"
    return "codes" if numbers.holds_codes(column) else "number"


def _agreed(possibilities: list[set]) -> Any:
    certain = {next(iter(possible)) for possible in possibilities if len(possible) == 1}
    return certain.pop() if len(certain) == 1 else None
