"""A column of text cells: its distinct values, and which of them are numbers or missing."""

import re
import unicodedata
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = "string[pyarrow]"
MAX_CELLS = 20_000_000
FEW_CELLS = 1000  # Arrow compiles a pattern on every call, which takes as long as matching these
MISSING = r"(?i)|\?|n/a|nan|null|#n/a|#(div/0|value|ref|num|null)!|#name\?"
DASHES = "[$€£¥]? *(-+|—|–) *€?"
# Among text these can be real values. The dates stand for "never".
MISSING_NUMBER = rf"(?i)na|none|nat|{DASHES}|\*+|\.|9999-12-31.*|(12/31|31[./]12)[./]9999"
YES = r"(?i:true|yes|y)"
NO = r"(?i:false|no|n)"
REGIONS = "[A-Z]{2}|EMEA|APAC|APJ|LATAM|ANZ"  # beside which NA is one too
UNIT = r"[$€£¥%]| [A-Za-z°μ/]{1,7}[23]?"
IN_BRACKETS = r"^([$€£¥]?) *\((.*\d.*)\)$"  # an accountant's minus
TRAILING_MINUS = (
    rf"^((?:[$€£¥] ?)?[\d.,'’ ]*\d(?: ?[€%])?) ?-( ?(?:{UNIT}))?$"  # as ledgers print it
)


def _number(point: str, group: str) -> str:
    whole = rf"([1-9]\d{{0,2}}([{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}|\d+)"
    return rf"(?i)[-+]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf(inity)?)"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}


def require_at_most(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(
            f"The file has {size:,} {unit}; the limit is {limit:,}. Save a sample of it."
        )


def name_key(name: Any) -> str:
    """A column's name without its letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def kind_of(column: pd.Series) -> str:
    kind = column.dtype.kind
    is_number = kind in "biuf" or (kind == "O" and pd.api.types.infer_dtype(column) == "boolean")
    return "number" if is_number else "date" if kind == "M" else "text"


def as_levels(values: np.ndarray) -> pd.Categorical:
    """Text as a category, which says to every later step that it is not to be read as more."""
    codes, levels = pd.factorize(values, sort=True)
    return pd.Categorical.from_codes(codes, pd.Index(levels), validate=False)


def as_cell(value: Any) -> str:
    """A typed cell as text that can be read back in one way only."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    text = str(value)
    like_thousands = not isinstance(value, str) and text[-4:-3] == "." and text[-3:].isdigit()
    return text + "0" * like_thousands


def as_cells(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), None).map(as_cell).astype(TEXT)


def in_arrow(texts: pd.Series) -> pa.Array:
    """A step on this costs far less than one on the Series, and a wide table takes thousands."""
    found = pa.array(texts.array, pa.large_string())
    return found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found


def matches(values: pd.Series | np.ndarray | pa.Array, pattern: str) -> np.ndarray:
    if len(values) <= FEW_CELLS:
        fits = re.compile(pattern, re.ASCII).fullmatch
        return np.array([fits(value) is not None for value in values.tolist()], bool)
    found = pc.match_substring_regex(pa.array(values, pa.large_string()), f"^(?:{pattern})$")
    return np.array(found, dtype=bool)


def bytes_of(texts: pa.Array) -> bytes:
    """The texts end to end, and perhaps more. One look at them can spare a pass over each."""
    return bytes(texts.buffers()[2] or b"")


def stripped(cells: pd.Series) -> pd.api.extensions.ExtensionArray:
    texts = in_arrow(cells)
    # As signed bytes, those of every kind of space come before "!".
    may_have_spaces = np.frombuffer(bytes_of(texts), np.int8).min(initial=127) < ord("!")
    return (cells.fillna("").str.strip() if texts.null_count or may_have_spaces else cells).array


def plain_numbers(texts: pa.Array) -> np.ndarray:
    """The values that end in a digit, if Arrow can convert them all. The rest are NaN."""
    is_tried = pc.ascii_is_decimal(pc.utf8_slice_codeunits(texts, -1))
    numbers = np.full(len(texts), np.nan)
    with suppress(pa.ArrowInvalid):
        tried = texts.filter(is_tried)
        pc.cast(tried[:FEW_CELLS], pa.float64())  # as Arrow is slow to give up on a long column
        numbers[np.asarray(is_tried)] = pc.cast(tried, pa.float64())
    return numbers


class Column:
    """The distinct values of one column of text. Each is parsed once."""

    def __init__(self, cells: pd.Series) -> None:
        self.cells = cells
        self.name = cells.name
        encoded = in_arrow(cells).dictionary_encode()
        self.codes = np.asarray(encoded.indices, np.intp)
        self.counts = np.bincount(self.codes)
        self.written = pd.Series(pd.arrays.ArrowStringArray(encoded.dictionary), copy=False)
        self.plain = self.written
        if not pc.all(pc.ascii_is_printable(encoded.dictionary), min_count=0).as_py():
            self.written = self.written.str.normalize("NFC")
            self.plain = self.written.str.normalize("NFKC").str.replace("−", "-")
            # Digits of other scripts, such as Arabic.
            plain = self.plain.astype(object)  # as Arrow cannot call a function for each match
            plain = plain.str.replace(r"[^\D0-9]", lambda digit: str(int(digit[0])), regex=True)
            self.plain = plain.astype(TEXT)
        self.texts = in_arrow(self.plain)
        self._first = np.asarray(self.texts[:20])
        self.units: set[str] = set()
        self._find_numbers(self.texts)
        self.is_word = ~self.fits["."]
        self._words = self.texts.filter(self.is_word)
        self.blank = self.words_like(MISSING)
        self.absent = self.blank | self.words_like(MISSING_NUMBER)
        has_digits = re.search(rb"\d", bytes_of(self.texts))
        if has_digits and not self.all_are(self.fits["."] | self.fits[","]):
            self._strip_units()
        self.numeric = self.fits["."] | self.fits[","]
        self._numbers: dict[str, np.ndarray] = {}

    def _find_numbers(self, bare: pa.Array) -> None:
        """Which values are numbers under each decimal mark. Patterns judge what Arrow has not."""
        self.bare = bare
        self._converted = plain_numbers(bare)
        is_plain = ~np.isnan(self._converted)
        # Where decimals have commas, a point has three digits after it, and perhaps a power.
        point_at = np.asarray(pc.find_substring(bare, "."))
        after_point = np.asarray(pc.binary_length(bare)) - point_at - 1
        has_power = b"e" in bytes_of(bare).lower()
        may_group = (point_at >= 0) & ((after_point == 3) | has_power)
        self.fits = {".": is_plain.copy(), ",": is_plain & (point_at < 0)}
        for point, rest in {".": ~is_plain, ",": ~is_plain | may_group}.items():
            self.fits[point][rest] = matches(bare.filter(rest), NUMBER[point])

    def words_like(self, pattern: str) -> np.ndarray:
        """For a pattern that no number fits, which spares most of a large file the search."""
        found = self.is_word.copy()
        found[self.is_word] = matches(self._words, pattern)
        return found

    def _strip_units(self) -> None:
        signed = self.plain.str.replace(IN_BRACKETS, r"-\1\2", regex=True)
        signed = signed.str.replace(TRAILING_MINUS, r"-\1\2", regex=True)
        unit = rf"[$€£¥] *| ?(?:{UNIT})$"
        self._find_numbers(in_arrow(signed.str.replace(unit, "", regex=True)))
        found = signed[self.fits["."] | self.fits[","]].str.extract(f"({unit})")[0]
        units = set(found.dropna().str.strip())
        self.units = units - {f"{unit}s" for unit in units if len(unit) > 1}  # 1 year, 2 years
        # A currency sign is often left off. A missing % or M changes what the number means.
        if units - set("$€£¥") and signed[found.index[found.isna()]].str.contains("[1-9]").any():
            self.units.add("none")

    def all_are(self, which: np.ndarray) -> bool:
        return bool(which.any() and (which | self.absent).all())

    def all_match(self, pattern: str) -> bool:
        """The first few values spare most columns the search."""
        first = matches(self._first, pattern) | self.absent[: len(self._first)]
        return bool(first.all()) and self.all_are(matches(self.texts, pattern))

    def mostly(self, which: np.ndarray) -> bool:
        return 0 < self.counts[which].sum() >= self.counts[~self.absent].sum() / 2

    def numbers(self, point: str) -> np.ndarray:
        """The values that are numbers under this decimal mark. The others are missing."""
        if point not in self._numbers:
            numbers = self._converted.copy() if point == "." else np.full(len(self.bare), np.nan)
            if (rest := self.fits[point] & np.isnan(numbers)).any():
                needless = r"^\+|[ '’,]" if point == "." else r"^\+|[ '’.]"
                digits = pc.replace_substring_regex(self.bare.filter(rest), needless, "")
                numbers[rest] = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())
            self._numbers[point] = numbers
        return self._numbers[point]

    def fail(self, which: np.ndarray, problem: str, fix: str | None = None) -> NoReturn:
        row = self.cells.index[which[self.codes].argmax()]
        fix = fix or f"Fix it, or read the column as text: text=[{self.name!r}]."
        if problem.startswith("among") and row == self.cells.index[0]:
            fix += " If that row belongs to the header, make the header one row."
        raise ValueError(
            f"Column {self.name!r} has {self.cells[row]!r} in row {row}, {problem}. {fix}"
        )

    def spread(self, values: pd.Series | pd.Categorical | np.ndarray) -> pd.Series:
        """From one value for each distinct cell to one for each row."""
        taken = getattr(values, "array", values).take(self.codes)
        return pd.Series(taken, self.cells.index, copy=False)

    def as_text(self, has_na: bool = False) -> pd.Series:
        """NA is a value, such as Namibia, if that is known or there are other such codes."""
        other_codes = self.words_like(REGIONS) & ~self.words_like("NA|NO|OK")
        missing = self.blank | (self.words_like("NA") & ~(has_na | other_codes.any()))
        return self.spread(as_levels(np.where(missing, None, self.written.to_numpy(object))))

    def as_booleans(self) -> pd.Series:
        if (stray := ~self.words_like(f"{YES}|{NO}") & ~self.blank).any():
            self.fail(stray, "which is neither yes nor no")
        truth = pd.Series(self.words_like(YES))
        return self.spread(truth.astype(object).mask(self.blank).infer_objects())
