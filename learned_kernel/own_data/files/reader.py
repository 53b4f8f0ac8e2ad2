"""Read a table as people save it, or say what is ambiguous about it."""

import codecs
import csv
import zipfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow.parquet
from bs4 import UnicodeDammit
from python_calamine import CalamineError

from .cells import (
    MAX_CELLS,
    Column,
    as_cells,
    as_levels,
    kind_of,
    name_key,
    require_at_most,
)
from .columns import Spelling, read_columns, text_columns
from .dates import holds_dates
from .delimited import split_cells
from .layout import clean_name, find_table, unique_names
from .numbers import require_same_units
from .source import Source
from .totals import find_totals
from .workbook import read_sheet

MAX_BYTES = 200_000_000
TEXT_FILES = (".csv", ".tsv", ".txt", ".data")
UNREADABLE = (zipfile.BadZipFile, CalamineError, pyarrow.ArrowInvalid, csv.Error)
SIGNATURES = {
    b"PK\x03\x04": "a workbook or a zip archive. If it is a workbook, end its name in .xlsx",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook. Save it as .xlsx",
    b"PAR1\x15": "a Parquet file. End its name in .parquet",
}


def read_table(
    path: str | PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    text: Iterable[str] = (),
    pad: bool = False,
    like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, xlsx or Parquet file as numbers, dates, booleans and text.

    Parameters
    ----------
    path : str or path
        The file. Its ending says what kind it is.
    sheet : str, optional
        The sheet to read, where a workbook holds several tables.
    encoding : str, optional
        Needed for text other than UTF-8, UTF-16 and Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark, where a value such as 1.234 could be read both ways.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February, where the file does not show it.
    text : list of str
        Columns to leave as they are written.
    pad : bool
        Whether to allow rows that end early.
    like : DataFrame, optional
        A table read before, for which this file holds new cases. The columns take its types, no
        row is skipped as a total, and in a workbook the sheet with its columns is looked for.

    Returns
    -------
    DataFrame
        Text has the ``category`` dtype. ``attrs["notes"]`` lists what was skipped or converted.

    Raises
    ------
    ValueError
        If the file is broken or ambiguous. The message names the option that settles it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("town;price\nUlm;1.234,5\nBonn;980\nTotal;2.214,5\n")
    ...     table = read_table(path)
    >>> table["price"].tolist()
    [1234.5, 980.0]
    >>> table.attrs["notes"]
    ['Skipped totals and averages, in rows: 4.']
    """
    path = Path(path).expanduser().absolute()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    as_written = [name_key(name) for name in ([text] if isinstance(text, str) else text)]
    kinds = _kinds_of(like) | dict.fromkeys(as_written, "text")
    notes: list[str] = []
    try:
        table, origin = _cells(path, sheet, encoding, pad, like, notes)
        # What the first file showed of its spelling only holds for one that was saved the same way.
        earlier = pd.DataFrame() if like is None else like
        shown = earlier.attrs if earlier.attrs.get("format") == origin["format"] else {}
        with_na = {name_key(name) for name, column in earlier.items() if _has_na(column)}
        spelling = Spelling(decimal, dayfirst, origin["format"][1] == ",", shown, with_na)
        typed = _typed(table, spelling, kinds, like is not None, notes)
        typed.attrs |= origin
        require_same_units(earlier, typed)
    except UNREADABLE as error:
        raise ValueError(f"{path.name} is not a readable {path.suffix} file: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    cells = table if len(table) == len(typed) else table.loc[typed.index]
    typed.index = cells.index = pd.RangeIndex(len(typed))
    source = Source.of(path, cells, typed, is_text=path.suffix.lower() in TEXT_FILES)
    typed.attrs |= {"notes": notes + typed.attrs["notes"], "source": source}
    return typed


def _kinds_of(like: pd.DataFrame | None) -> dict[str, str]:
    if like is None:
        return {}
    kinds = {name: kind_of(column) for name, column in like.dropna(axis=1, how="all").items()}
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    kinds |= {name: "yes or no" for name in numbers if like[name].dropna().isin([0, 1]).all()}
    kinds |= {
        name: "key" for name in kinds if like[name].dtype.kind == "i" and like[name].is_unique
    }
    kinds |= dict.fromkeys(like.attrs.get("hours", []), "hours")
    return {name_key(name): kind for name, kind in kinds.items()}


def _has_na(column: pd.Series) -> bool:
    return kind_of(column) == "text" and column.isin(["NA"]).any()


def _cells(
    path: Path,
    sheet: str | None,
    encoding: str | None,
    pad: bool,
    like: pd.DataFrame | None,
    notes: list[str],
) -> tuple[pd.DataFrame, dict]:
    """The table, with text where the file declares no type, and where it came from."""
    require_at_most(path.stat().st_size, MAX_BYTES, "bytes")
    kind = path.suffix.lower()
    separator = ","
    if kind in TEXT_FILES:
        grid, separator, widths = split_cells(_decode(path, encoding, notes))
        table = find_table(grid, notes, None if pad else widths)
    elif kind == ".xlsx":
        grid, sheet = read_sheet(path, sheet, like, notes)
        table = find_table(grid, notes)
    elif kind in (".parquet", ".pq"):
        table = _parquet(path, _kinds_of(like), notes)
    else:
        raise ValueError("This kind of file is not read. Save it as .csv, .xlsx or .parquet.")
    if table.empty:
        raise ValueError("The file has a header but no rows.")
    return table, {"sheet": sheet, "format": [kind, separator]}


def _typed(
    table: pd.DataFrame, spelling: Spelling, kinds: dict[str, str], is_new: bool, notes: list[str]
) -> pd.DataFrame:
    columns = text_columns(table)
    totals = find_totals(table, columns, notes)
    rows = ", ".join(map(str, totals[:20]))
    if totals and is_new:
        notes.append(f"These rows may be totals, but a new case is never skipped: {rows}.")
    elif totals:
        notes.append(f"Skipped totals and averages, in rows: {rows}.")
        table = table.drop(totals)
        columns = text_columns(table)
    return read_columns(table, columns, spelling, kinds)


def _decode(path: Path, encoding: str | None, notes: list[str]) -> str:
    content = path.read_bytes() or b"\n"
    for signature, what in SIGNATURES.items():
        if content.startswith(signature):
            raise ValueError(f"Despite its name, this is {what}.")
    # Guesses among all the single-byte encodings are wrong too often, so those must be named.
    tried = [codecs.lookup(encoding).name] if encoding else ["utf-8", "cp1252"]
    text = UnicodeDammit(content, user_encodings=tried)
    found = codecs.lookup(text.original_encoding or "utf-8").name
    if text.contains_replacement_characters or not (found in tried or found.startswith("utf")):
        raise ValueError(f"The text is not {' or '.join(tried)}. Give encoding='cp1251' or such.")
    if found == "cp1252" and not encoding:
        notes.append("The file is not UTF-8, and was read as Western European (Windows-1252).")
    return (text.unicode_markup or "").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _parquet(path: Path, kinds: dict[str, str], notes: list[str]) -> pd.DataFrame:
    metadata = pyarrow.parquet.read_metadata(path)
    require_at_most(metadata.num_rows * metadata.num_columns, MAX_CELLS, "cells")
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    table.columns = unique_names(map(clean_name, table.columns), notes)
    for name, column in table.items():
        kind = kinds.get(name_key(name))
        is_text = pd.api.types.infer_dtype(column) == "string"
        if is_text and (
            kind == "text" or (kind is None and not holds_dates(Column(as_cells(column))))
        ):
            table[name] = as_levels(column.where(column.fillna("") != "").to_numpy(object))
        elif pd.api.types.is_string_dtype(column.dtype):  # decimals, dates and lists
            table[name] = as_cells(column)
    return table.set_axis(table.index + 1)
