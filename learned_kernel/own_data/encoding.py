"""From raw columns of numbers, dates and text to the numbers that a model is fitted on."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from ..learning.columns import quantity_as_floats
from .files.cells import NO, YES, kind_of, matches

MAX_CATEGORIES = 20
AS_TYPED = str.maketrans("‘’“”–—", "''\"\"--")  # what a word processor replaces


def one_spelling(column: pd.Series, notes: list[str]) -> pd.Series:
    """Yes, YES and yes are one value. Short codes, such as Aa and AA, may not be."""
    if kind_of(column) != "text":
        return column
    counts = column.value_counts()
    written = counts[counts > 0].index.to_series().astype(object)
    commonest = written.groupby(written.map(_spelling_key)).transform("first")
    others = commonest[commonest != written].to_dict()
    if not others:
        return column
    longest = max(others, key=lambda value: len(str(value)))
    found = f"{column.name!r} has values such as {longest!r} and {others[longest]!r}"
    are_slips = all(20 * counts[rare] <= counts[usual] for rare, usual in others.items())
    if written.astype(str).str.len().max() < 3 and not are_slips:
        notes.append(f"{found}. They are kept apart: if they mean the same, write them alike.")
        return column
    notes.append(f"{found}. Those that differ only in letter case or typography are taken as one.")
    return column.astype(object).map(lambda value: others.get(value, value))


def _spelling_key(value: object) -> str:
    text = unicodedata.normalize("NFKC", str(value)).translate(AS_TYPED).casefold()
    return " ".join(text.split()).removesuffix(".")


def in_past_words(new: pd.DataFrame, past: pd.DataFrame) -> pd.DataFrame:
    """Y, TRUE and 1 become yes, if that is the past cases' word for it."""
    new = new.copy()
    for name in (name for name in past if kind_of(past[name]) == "text"):
        known = past[name].dropna().drop_duplicates().astype(object)
        words = dict(zip(_answers(known), known, strict=True))
        if {"yes", "no"} <= set(words):
            meant = pd.Series(_answers(new[name]), new.index).map(words | {"": None})
            new[name] = new[name].mask(meant.notna() & ~new[name].isin(known), meant)
    return new


def _answers(values: pd.Series) -> np.ndarray:
    texts = pd.Series([str(value) for value in values], dtype=object)
    says = [matches(texts, rf"{YES}|1(\.0)?"), matches(texts, rf"{NO}|0(\.0)?")]
    return np.select(says, ["yes", "no"], "")


def make_encoder(kinds: dict[str, str]) -> ColumnTransformer:
    def numbers(convert: Any) -> Any:
        impute = SimpleImputer(strategy="median", add_indicator=True)
        return make_pipeline(FunctionTransformer(convert), impute, StandardScaler())

    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES, sparse_output=False
    )
    steps = {
        "number": numbers(_float_matrix),
        "date": numbers(_date_parts),
        "text": make_pipeline(FunctionTransformer(_as_categories), one_hot),
    }
    return ColumnTransformer(
        [(kind, steps[kind], [name for name in kinds if kinds[name] == kind]) for kind in steps]
    )


def _float_matrix(X: pd.DataFrame) -> np.ndarray:
    return np.column_stack([quantity_as_floats(column) for _, column in X.items()])


def _as_categories(X: pd.DataFrame) -> np.ndarray:
    return X.astype(object).where(X.notna(), "").astype(str).to_numpy(dtype=object)


def _date_parts(X: pd.DataFrame) -> np.ndarray:
    """The trend, the season and the weekday."""
    parts = []
    for _, column in X.items():
        parts += [quantity_as_floats(column), column.dt.month, column.dt.day_of_week]
    return np.column_stack(parts).astype(float)
