"""Text as numbers, under the decimal mark that the file shows."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .cells import Column, bytes_of, kind_of, matches, name_key

FEW_VALUES = 20
FLOAT_DIGITS = 15  # that a float is sure to keep


def decimal_marks(column: Column) -> set[str]:
    """Those under which every value is a number."""
    return {point for point, fits in column.fits.items() if (fits | column.absent).all()}


def holds_codes(column: Column) -> bool:
    """Digits with leading zeros, too many to be a number, or beside the likes of B/7 1021."""
    # A number with a power would have a point or a signed power. The other kind is a telephone's.
    if column.all_match(r"\d+E\d+|\+\d{10,}"):
        return True
    digits = column.bare.filter(column.numeric)
    if column.units or not np.all(np.asarray(pc.ascii_is_decimal(digits))):
        return False
    lengths = np.asarray(pc.binary_length(digits))
    if (stray := ~column.numeric & ~column.absent).any():
        has_letters = matches(column.plain[stray], r"[A-Z].*\d.*").any()
        return bool(has_letters and np.median(lengths) > 3)
    is_padded = np.asarray(pc.starts_with(digits, "0")) & (lengths > 2)
    return bool(is_padded.any() or lengths.max() > FLOAT_DIGITS)


def holds_phrases(column: Column) -> bool:
    """A few phrases, such as non-stop, 1 stop and 2 stops, that no one unit turns into numbers."""
    has_words = any(unit.isalpha() for unit in column.units - {"none"})
    mixed_and_repeated = len(column.units) > 1 and column.counts.mean() >= 2
    are_not_numbers = mixed_and_repeated or not column.all_are(column.numeric)
    return has_words and are_not_numbers and len(column.counts) <= FEW_VALUES


def hides_numbers(column: Column) -> bool:
    """Numbers among many more words, or with letters, as in 10kg, USD 12 and 3. Okt. 2024."""
    dressed = r"([A-Z]{3} |[A-Z]*\$ ?|[<>~] ?)?-?\d[\d., ]*\D{0,3}|\d+[:dh] ?\d.*"
    dressed += r"|\d\d?\D{3,18}(19|20)\d\d"
    return column.numeric.sum() >= 5 or column.mostly(matches(column.texts, dressed))


def parse_numbers(column: Column, decimal: str | None, point_is_usual: bool) -> pd.Series:
    if (stray := ~column.numeric & ~column.absent).any():
        column.fail(stray, "among numbers")
    if len(column.units) > 1:
        column.fail(~column.absent, f"and mixes the units {sorted(column.units)[:4]}")
    numbers = column.numbers(_decimal_mark(column, decimal, point_is_usual))
    whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**53
    return column.spread(numbers.astype("int64") if whole else numbers)


def require_same_units(earlier: pd.DataFrame, new: pd.DataFrame) -> None:
    """A unit may be left off, but a workbook stores 35% as 0.35, where text is read as 35."""
    names = {name_key(name): name for name in earlier}
    for name in (n for n in new if name_key(n) in names and kind_of(new[n]) == "number"):
        both = [(earlier, names[name_key(name)]), (new, name)]
        units = [table.attrs.get("units", {}).get(name_key(name)) for table, _ in both]
        if all(units) and len({unit.casefold().removesuffix("s") for unit in units}) > 1:
            raise ValueError(
                f"Column {name!r} is in {units[1]!r}, and in the first table in {units[0]!r}. "
                "Convert one of them."
            )
        if "%" in units and None in units:
            table, bare = both[units.index(None)]
            is_workbook = table.attrs.get("format", [""])[0] == ".xlsx"
            if 0 < pd.to_numeric(table[bare]).abs().max() <= (10 if is_workbook else 1):
                raise ValueError(
                    f"Column {name!r} has a % sign in one table, where 35% is read as 35, and "
                    "may hold fractions in the other. Save both tables in the same format."
                )


def _decimal_mark(column: Column, decimal: str | None, point_is_usual: bool) -> str:
    possible = decimal_marks(column)
    if not possible:
        column.fail(~column.fits["."] & ~column.absent, "but decimal points elsewhere")
    if len(possible) == 1:
        return possible.pop()
    unsure = b"," if point_is_usual else b",."
    if not decimal and any(mark in bytes_of(column.bare) for mark in unsure):
        doubtful = matches(column.bare, r".*\d[.,].*")
        if doubtful.any():
            ask = "Give decimal='.' or decimal=','."
            column.fail(doubtful, "which could be a decimal or thousands", ask)
    return decimal or "."
