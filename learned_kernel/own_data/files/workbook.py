"""A workbook's sheets, and which of them holds the table."""

import re
import zipfile
from contextlib import closing
from itertools import chain
from pathlib import Path

import pandas as pd

from .cells import MAX_CELLS, TEXT, as_cell, name_key, require_at_most
from .layout import HEAD_ROWS

MAX_UNPACKED_BYTES = 400_000_000
# A formula with no stored value. One that gives an empty text is marked t="str".
NEVER_CALCULATED = re.compile(rb'<c (?![^>]*"str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
# Or one with a stand-in of 0, where the workbook asks to be calculated when it is opened.
CALCULATED_LATER = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
STAND_IN = re.compile(rb"<f[^<]*(?:</f>)?<v>0</v>")


def read_sheet(
    path: Path, sheet: str | None, like: pd.DataFrame | None, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The sheet's cells as text, and its name."""
    with zipfile.ZipFile(path) as archive:
        _require_small(archive)
        styles = [archive.read(part) for part in archive.namelist() if part.endswith("styles.xml")]
        lacks_values = _lacks_values(archive)
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    sheet = _pick_sheet(sheets, sheet, path, like, notes)
    cells = sheets[sheet].map(as_cell)
    if lacks_values:
        _refuse_formulas(path, sheet)
    if re.search(rb'formatCode="00+"', b"".join(styles)):
        cells = _with_shown_zeros(cells, path, sheet)
    return cells.astype(TEXT), sheet


def _require_small(archive: zipfile.ZipFile) -> None:
    unpacked = sum(part.file_size for part in archive.infolist())
    require_at_most(unpacked, MAX_UNPACKED_BYTES, "bytes unpacked")
    heads = b"".join(archive.open(part).read(4096) for part in archive.namelist())
    for letters, row in re.findall(r'dimension ref="\w+:([A-Z]+)(\d+)', heads.decode("latin-1")):
        columns = sum((ord(c) - 64) * 26**place for place, c in enumerate(letters[::-1]))
        require_at_most(
            columns * int(row), MAX_CELLS, f"cells, up to {letters}{row}, which may be a stray one"
        )


def _lacks_values(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    settings = b"".join(archive.read(name) for name in names if name.endswith("workbook.xml"))
    signs = (
        [NEVER_CALCULATED, STAND_IN] if CALCULATED_LATER.search(settings) else [NEVER_CALCULATED]
    )
    parts = (archive.read(name) for name in names if "worksheets/" in name)
    return any(b"<f" in part and sign.search(part) for part in parts for sign in signs)


def _refuse_formulas(path: Path, sheet: str) -> None:
    """A program that writes a workbook stores no values for them, so they would read as blank."""
    import openpyxl  # calamine does not give the formulas

    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        for cell in chain.from_iterable(book[sheet].iter_rows()):
            if cell.data_type == "f":
                raise ValueError(
                    f"Cell {cell.coordinate} has a formula that was never calculated. "
                    "Open the workbook in a spreadsheet program, and save it again."
                )


def _with_shown_zeros(cells: pd.DataFrame, path: Path, sheet: str) -> pd.DataFrame:
    """An id that is stored as 903, under the format 00000, is 00903 to whoever sees it."""
    import openpyxl  # calamine is far quicker, but does not give the formats

    texts = cells.to_numpy(object, copy=True)
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        for row in book[sheet].iter_rows(max_row=len(cells), max_col=cells.shape[1]):
            for cell in row:
                if cell.value is not None and re.fullmatch("00+", cell.number_format):
                    place = (cell.row - 1, cell.column - 1)
                    if cell.data_type == "n" and texts[place].isdecimal():
                        texts[place] = texts[place].zfill(len(cell.number_format))
    return pd.DataFrame(texts)


def _pick_sheet(
    sheets: dict[str, pd.DataFrame],
    sheet: str | None,
    path: Path,
    like: pd.DataFrame | None,
    notes: list[str],
) -> str:
    tables = [sheet] if sheet else _sheets_like(like, sheets, path) or _sheets_with_tables(sheets)
    if len(tables) > 1:
        option = (
            "sheet=" if like is None else "sheet=, which for a report's new cases is new_sheet="
        )
        raise ValueError(f"There are tables on the sheets {tables}. Pick one with {option}.")
    if tables[0] not in sheets:
        raise ValueError(f"There is no sheet {sheet!r}. The sheets are {list(sheets)}.")
    if len(sheets) > 1:
        notes.append(f"Read the sheet {tables[0]!r}, of {list(sheets)}.")
    return tables[0]


def _sheets_with_tables(sheets: dict[str, pd.DataFrame]) -> list[str]:
    """A sheet of notes has few rows with more than one cell."""
    rows = {name: ((grid != "").sum(axis=1) > 1).sum() for name, grid in sheets.items()}
    longest = max(rows, key=lambda name: rows[name])
    return [name for name in rows if name == longest or rows[name] > max(2, rows[longest] / 10)]


def _sheets_like(like: pd.DataFrame | None, sheets: dict, path: Path) -> list[str]:
    """Those with a row that names half of the earlier table's columns, other than its own sheet."""
    if like is None:
        return []
    own = like.attrs.get("sheet") if like.attrs.get("source") == str(path) else None
    names = set(map(name_key, like.columns))
    heads = {name: grid.head(HEAD_ROWS).map(name_key) for name, grid in sheets.items()}
    shared = {name: head.isin(names).sum(axis=1).max() for name, head in heads.items()}
    return [name for name in sheets if name != own and shared[name] >= len(names) / 2]
