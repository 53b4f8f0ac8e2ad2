"""Read a table as people save it, or say what is ambiguous about it."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable
from itertools import islice
from os import PathLike
from pathlib import Path

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow.parquet
from python_calamine import CalamineError

from .cells import TEXT, Spelling, as_cell, name_key, read_columns
from .layout import HEAD_ROWS, clean_name, find_table

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000


def read_table(
    path: str | PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    text: Iterable[str] = (),
) -> pd.DataFrame:
    """A CSV, TSV, xlsx or Parquet file as a DataFrame of numbers, dates, booleans and text.

    What the file leaves ambiguous raises a ValueError that names the option which settles it.
    `text` lists columns to leave as they are written. `attrs["notes"]` says what was skipped.
    """
    path = Path(path).expanduser()
    notes: list[str] = []
    if not path.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    if path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty.")
    _limit(path.stat().st_size, MAX_BYTES, "bytes")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    kind, separator = path.suffix.lower(), ","
    try:
        if kind in (".csv", ".tsv", ".txt"):
            grid, separator = _delimited(path, encoding, notes)
            table = find_table(grid, notes)
        elif kind == ".xlsx":
            table = find_table(_workbook(path, sheet, notes), notes)
        elif kind in (".parquet", ".pq"):
            table = _parquet(path)
        else:
            raise ValueError(f"Cannot read {path.name}. Save it as .csv, .tsv, .xlsx or .parquet.")
    except (zipfile.BadZipFile, CalamineError, pyarrow.ArrowInvalid, csv.Error) as error:
        raise ValueError(f"{path.name} is not a readable {kind} file: {error}") from None
    if table.empty:
        raise ValueError(f"{path.name} has a header but no rows.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"Two columns are named {twice!r}. Rename one.")

    keep = {name_key(name) for name in ([text] if isinstance(text, str) else text)}
    spelling = Spelling(decimal, dayfirst, point_is_usual=separator != ";")
    table = read_columns(table, spelling, keep, notes).reset_index(drop=True)
    table.attrs["notes"] = notes
    return table


def _limit(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(
            f"The file has {size:,} {unit}; the limit is {limit:,}. Save a sample of it."
        )


def _delimited(path: Path, encoding: str | None, notes: list[str]) -> tuple[pd.DataFrame, str]:
    # Guesses among all the single-byte encodings are wrong too often, so those must be named.
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    decoded = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=10).best()
    if decoded is None:
        raise ValueError(
            f"{path.name} is not text in {' or '.join(encodings)}. Save it as CSV UTF-8, or name "
            "its encoding, as in encoding='cp1251'."
        )
    if decoded.encoding == "cp1252" and not encoding:
        notes.append("The file is not UTF-8, and was read as Western European (Windows-1252).")
    content = re.sub(r"\r\n?", "\n", str(decoded).replace("\0", ""))
    head = "".join(islice(io.StringIO(content[:1_000_000].lstrip("\n")), HEAD_ROWS))
    dialect = clevercsv.Sniffer().sniff(head.replace("'", "").replace("\\", ""), delimiters=",;\t|")
    separator = (dialect and dialect.delimiter) or ","
    rows = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    width = max(map(len, rows), default=1)
    _limit(width * content.count("\n"), MAX_CELLS, "cells")
    try:
        grid = pd.read_csv(
            io.BytesIO(content.encode()),
            sep=separator,
            names=range(width),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).split("C error: ")[-1].strip()
        raise ValueError(f"{path.name} has a stray separator or quote: {cause}.") from None
    _require_separate_rows(grid, separator)
    return grid, separator


def _require_separate_rows(grid: pd.DataFrame, separator: str) -> None:
    """Two stray quotes make one cell of all the rows between them, and that still parses.

    Real text with line breaks does not hold a row's worth of separators on every line.
    """
    cells = pd.concat([column[column.str.contains("\n")] for _, column in grid.items()])
    whole_rows = (cells.str.count("\n") - 1).clip(lower=1)
    separators = cells.str.count(re.escape(separator))
    if len(cells) and (separators >= whole_rows * max(1, grid.shape[1] - 1)).all():
        raise ValueError(
            f"A quote in row {cells.index.min() + 1} joins the rows below it into one cell. "
            "Remove the quote or, if that cell does have several lines, save the file as xlsx."
        )


def _workbook(path: Path, sheet: str | None, notes: list[str]) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        _limit(sum(part.file_size for part in archive.infolist()), 2 * MAX_BYTES, "bytes unpacked")
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    if sheet is None:
        # A sheet of notes has few rows with more than one cell.
        rows = {name: ((grid != "").sum(axis=1) > 1).sum() for name, grid in sheets.items()}
        sheet = max(rows, key=lambda name: rows[name])
        tables = [name for name in rows if rows[name] > max(2, rows[sheet] / 10)]
        if len(tables) > 1:
            raise ValueError(f"{path.name} has tables on sheets {tables}. Pick one with sheet=.")
    if sheet not in sheets:
        raise ValueError(f"{path.name} has no sheet {sheet!r}. Its sheets are {list(sheets)}.")
    if len(sheets) > 1:
        notes.append(f"Read the sheet {sheet!r}.")
    return sheets[sheet].map(as_cell).astype(TEXT)


def _parquet(path: Path) -> pd.DataFrame:
    metadata = pyarrow.parquet.read_metadata(path)
    _limit(metadata.num_rows * metadata.num_columns, MAX_CELLS, "cells")
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=clean_name)
    for name, column in table.items():
        if pd.api.types.is_string_dtype(column.dtype):  # text, decimals, dates and lists
            table[name] = column.map(as_cell).astype(TEXT).str.strip()
    return table.set_axis(table.index + 1)
