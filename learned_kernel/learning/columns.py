"""A raw table as floats and categories, such that a value always means what it meant in `fit`."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import UTC
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

MISSING = ["", "?", "-", ".", "na", "n/a", "nan", "null", "none", "#n/a"]  # among numbers or dates
TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# How each quantity is written as text, in the one way that needs no guess.
PATTERNS = {
    "numbers": r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?",
    "dates": r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?",
    "durations": r"(\d+ days? )?\d?\d:\d\d(:\d\d(\.\d+)?)?",
}
YEAR = r"19\d\d|20[0-3]\d"
OFFSET = r":\d\d(?:\.\d+)? ?[Z+-]"  # from UTC, after a time
FORMATTED = r"[-+$€£ ]*\d[\d ]*([,.]\d+)* ?[%$€£]?|\d{1,4}[/.-]\d\d?[/.-]\d{2,4}( .*)?"
WITH_MONTH = r"[\d ./-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d ,.:/-]*\d\d"
KINDS = {"M": "dates", "m": "durations"} | dict.fromkeys("biuf", "numbers")
FEW_LEVELS = 20
MOSTLY = 0.8  # of the distinct values, for a column to be of their kind
MOST_UNITS = 3  # more endings than this are words
SHORTEST_CODE = 3  # in digits
VARIED_SHARE = 0.1  # of the rows; sentences that repeat more are a category's names
SECONDS_A_DAY = 86_400
SENTENCE_WORDS = 4


def with_plain_type(column: pd.Series) -> pd.Series:
    """Numbers, booleans and dates that arrived as Python objects, in a column of their own kind."""
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "mM":
        column = column.astype(object).where(column.notna(), None)
    column = column.infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    kind = pd.api.types.infer_dtype(column.dropna()) if column.dtype == "object" else None
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean"):
        return column.where(column.notna(), np.nan).astype(float)
    if kind in ("date", "datetime"):
        has_zone = getattr(column.dropna().iloc[0], "tzinfo", None) is not None
        return pd.to_datetime(column, utc=has_zone)
    return column


def quantity_as_floats(column: pd.Series) -> np.ndarray:
    """Numbers as they are, and dates and durations in days."""
    if column.dtype.kind == "M":
        column = column.dt.as_unit("us") - pd.Timestamp(0, tz=column.dt.tz).as_unit("s")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / SECONDS_A_DAY
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} contains infinity. Use NaN for a missing value.")
    return numbers


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each row's code, or −1 if it is missing, and the values as text, in which 1.0 is 1."""
    if pd.api.types.infer_dtype(column).startswith("mixed"):  # a cell may hold a list
        column = column.map(lambda value: value if isinstance(value, Hashable) else str(value))
    codes, values = pd.factorize(column)
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values.tolist())
    return codes, pd.Series([str(value) for value in whole], dtype=object)


def _key(text: str) -> str:
    """What "Yes", "yes " and True have in common, or "01" and 1."""
    text = text.strip().casefold()
    return TRUTHS.get(text, text.lstrip("0") or "0" if text.isdecimal() else text)


@dataclass(frozen=True)
class Quantity:
    """Numbers, or dates or durations in days."""

    name: Any
    kind: str
    zone: Any = None

    def read(self, column: pd.Series) -> np.ndarray:
        column = with_plain_type(column)
        if column.dtype.kind in KINDS:
            if KINDS[column.dtype.kind] != self.kind and column.notna().any():
                self._refuse(column.dropna().tolist()[0])
            return self._as_floats(column)
        codes, text = _distinct(column)
        text = text.str.strip()
        is_missing = text.str.casefold().isin(MISSING)
        numbers = np.full(len(text) + 1, np.nan)
        numbers[np.flatnonzero(~is_missing)] = self._as_floats(self._parse(text[~is_missing]))
        if (unread := np.isnan(numbers[:-1]) & ~is_missing).any():
            self._refuse(text[unread].iloc[0])
        return numbers[codes]

    def _parse(self, text: pd.Series) -> pd.Series:
        if self.kind == "dates":
            is_zoned = bool(text.str.contains(OFFSET).any())
            return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=is_zoned)
        if self.kind == "durations":
            clock = text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
            return pd.to_timedelta(clock.where(clock.str.contains("[:a-z]")), errors="coerce")
        return pd.to_numeric(text.str.casefold().replace(TRUTHS), errors="coerce")

    def _as_floats(self, column: pd.Series) -> np.ndarray:
        """Where only one of the fit and the query has a time zone, both go by the clock."""
        if column.dtype.kind == "M" and (column.dt.tz is None) != (self.zone is None):
            is_summer = np.ones(len(column), dtype=bool)
            column = column.dt.tz_localize(self.zone, is_summer, nonexistent="shift_forward")
        return quantity_as_floats(column.rename(self.name))

    def _refuse(self, value: Any) -> NoReturn:
        example = {"dates": " such as 2021-04-30", "durations": " such as 09:30"}.get(self.kind, "")
        raise ValueError(
            f"Column {self.name!r} held {self.kind} in fit, and {value!r} is not one. Give "
            f"{self.kind}{example}, with NaN for a missing value, or fit on it as a category."
        )


@dataclass(frozen=True)
class Category:
    name: Any
    levels: pd.Index  # as text, sorted
    declared: tuple[str, ...] = ()  # by its dtype, though no row need have them

    @classmethod
    def of(cls, name: Any, column: pd.Series) -> Self:
        _, text = _distinct(column)
        _, declared = _distinct(pd.Series(getattr(column.dtype, "categories", [])))
        return cls(name, pd.Index(sorted(set(text)), dtype=object), tuple(declared))

    def read(self, column: pd.Series) -> pd.Categorical:
        """A new level is read as missing."""
        codes, text = _distinct(column)
        found = np.append(self.levels.get_indexer(text), -1)
        if len(new := np.flatnonzero(found[:-1] < 0)):
            alike = self.levels.groupby(self.levels.map(_key))
            for i in new:
                matches = list(alike.get(_key(text[i]), []))
                if len(matches) > 1:
                    raise ValueError(
                        f"Column {self.name!r} has {text[i]!r}, which could be any of {matches} "
                        "in fit. Spell it as one of those."
                    )
                found[i] = self.levels.get_loc(matches[0]) if matches else -1
            self._refuse_codes_for_words(text[(found[:-1] < 0) & ~text.isin(self.declared)])
        return pd.Categorical.from_codes(found[codes], self.levels)

    def _refuse_codes_for_words(self, new: pd.Series) -> None:
        if not len(new) or not len(self.levels):
            return
        numbers = new[new.map(_key).str.fullmatch(PATTERNS["numbers"]).astype(bool)]
        if len(numbers) and not self.levels.map(_key).str.contains(r"\d").any():
            raise ValueError(
                f"Column {self.name!r} held words such as {self.levels[0]!r} in fit, and "
                f"{numbers.iloc[0]!r} is not one. Give the same words."
            )


def reader_for(name: Any, column: pd.Series) -> Quantity | Category:
    """Text that spells numbers, dates or times is read as those. A declared category stays one."""
    column = with_plain_type(column)
    if column.dtype.kind in KINDS:
        zone = column.dt.tz if column.dtype.kind == "M" else None
        return Quantity(name, KINDS[column.dtype.kind], zone)
    category = Category.of(name, column)
    text = category.levels.str.strip()
    text = text[~text.str.casefold().isin(MISSING)]
    if column.dtype == "category" or not len(text) or _are_codes(text, len(column)):
        return category
    for kind, pattern in PATTERNS.items():
        share = np.mean(text.str.fullmatch(pattern))
        if share == 1 or (share > MOSTLY and len(text) > FEW_LEVELS):  # a stray is then refused
            return Quantity(name, kind, UTC if text.str.contains(OFFSET).any() else None)
    if len(text) > FEW_LEVELS and _is_formatted(text):
        raise ValueError(
            f"Column {name!r} holds numbers or dates as text, such as {text[len(text) // 2]!r}. "
            "Convert it with read_table, pd.to_numeric or pd.to_datetime, or make it a category."
        )
    if _are_sentences(text, len(column)):
        warnings.warn(
            f"Column {name!r} holds free text, such as {text[len(text) // 2][:60]!r}. Each value "
            "counts only as a whole, so its words are ignored. To use them, turn it into numbers "
            "first, in a pipeline with TfidfVectorizer and TruncatedSVD. Or else drop it.",
            stacklevel=4,
        )
    return category


def _are_sentences(text: pd.Index, rows: int) -> bool:
    """Several words each, and too seldom repeated to be levels."""
    is_varied = len(text) > max(FEW_LEVELS, VARIED_SHARE * rows)
    return is_varied and np.median(text.str.split().str.len()) >= SENTENCE_WORDS


def _is_formatted(text: pd.Index) -> bool:
    """Numbers or dates in a local format, or numbers that are followed by one of a few units."""
    text = text.str.casefold()
    units = text.str.extract(r"^[-+]?\d[\d.,:]* ?([^\d ]{1,8})$", expand=False)
    has_unit = units.notna() & (units.nunique() <= MOST_UNITS)
    is_formatted = text.str.fullmatch(FORMATTED) | text.str.fullmatch(WITH_MONTH)
    return np.mean(has_unit | is_formatted) > MOSTLY


def _are_codes(text: pd.Index, rows: int) -> bool:
    """Digits with leading zeros, or that all have one length and repeat, as postcodes do."""
    is_dated = text.str.fullmatch(f"{PATTERNS['dates']}|{YEAR}")
    digits = text[text.str.fullmatch(r"\d[\d-]*\d") & ~is_dated]
    if len(digits) < MOSTLY * len(text) or digits.str.fullmatch(r"\d\d?-\d\d?-\d{4}").all():
        return False
    lengths = digits.str.len()
    is_fixed = SHORTEST_CODE <= lengths.min() == lengths.max() and len(text) <= rows / 2
    return is_fixed or digits.str.startswith("0").any()


def as_matrix(table: pd.DataFrame) -> np.ndarray:
    """A table that has been read, with each level as its number."""
    numbered = [c.cat.codes if c.dtype == "category" else c for _, c in table.items()]
    return np.column_stack(numbered).astype(float)
