"""Delimited text as a grid of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import batched, islice

import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._support.threads import in_parallel
from .cells import MAX_CELLS, TEXT, bytes_of, require_at_most
from .layout import DIGITS, HEAD_ROWS, are_words, starts_with_names

OTHER_SEPARATORS = ";\t|"
ROWS_AT_ONCE = 500  # as Python strings, which take ten times the memory


def split_cells(content: str) -> tuple[pd.DataFrame, str, pd.Series]:
    """The cells, the separator, and how many cells each row has."""
    top = islice(re.finditer(".*\n?", content[:1_000_000].lstrip("\n")), HEAD_ROWS)
    head = "".join(line[0] for line in top)
    separator = _separator(head)
    require_at_most(content.count(separator), 2 * MAX_CELLS, "separators")
    lines = pc.split_pattern(pa.array([content, ""], pa.large_string()), "\n").values
    lines = lines[: len(np.trim_zeros(np.asarray(pc.binary_length(lines)), "b")) + 1]
    cells, starts, widths, ends = _rows(lines, separator)
    if not widths.any():
        raise ValueError("The file is empty.")
    spaced = re.findall(r"(?m)^.*(\S +-?\d|\d +\S)", head)
    if widths.max() < 2 and " " in head.partition("\n")[0] and len(spaced) >= head.count("\n") / 2:
        raise ValueError("The columns are set apart by spaces. Save the file with commas or tabs.")
    require_at_most(widths.max() * len(widths), MAX_CELLS, "cells")

    def column(j: int) -> pd.api.extensions.ExtensionArray:
        return pd.arrays.ArrowStringArray(cells.take(pa.array(starts + j, mask=widths <= j)))

    grid = pd.DataFrame(dict(enumerate(in_parallel(column, range(widths.max())))), copy=False)
    _refuse_joined_rows(lines, ends, separator, grid, widths)
    first_lines = lines.take([0, *ends[:-1][:HEAD_ROWS]]).to_pylist()
    if titles := _title_rows(first_lines, separator, grid):
        grid.iloc[:titles, 1:] = pd.NA
    return grid, separator, pd.Series(widths, range(1, len(widths) + 1))


def _separator(head: str) -> str:
    """The comma, unless another is there and fits better."""
    if not any(other in head for other in OTHER_SEPARATORS):
        return ","
    sample = head.replace("'", "").replace("\\", "")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=f",{OTHER_SEPARATORS}")
    return (dialect and dialect.delimiter) or ","


def _title_rows(lines: list[str], separator: str, grid: pd.DataFrame) -> int:
    """How many rows are sentences, whose commas are followed by spaces and set no cells apart."""
    is_tight = np.array([bool(re.search(rf"{re.escape(separator)}\S", line)) for line in lines])
    count = int(is_tight.argmax())
    if not count or is_tight[count:].mean() <= 0.5:
        return 0
    below = grid[count : count + HEAD_ROWS].apply(lambda cells: cells.str.lstrip(" "))
    return count if starts_with_names(below) else 0


def _rows(lines: pa.Array, separator: str) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """All the cells, and for each row its first cell, its width, and the line that it ends on."""
    # Arrow splits a line at its separators. That is wrong only where a quote may hide one.
    cell = rf'(?:[^"{separator}]*|"[^" {separator}][^"{separator}]*"|"")'
    has_quotes = b'"' in bytes_of(lines)
    quoted = np.flatnonzero(pc.match_substring(lines, '"') if has_quotes else [])
    is_simple = pc.match_substring_regex(lines.take(quoted), rf"^{cell}(?:[{separator}]{cell})*$")
    unquoted = pc.replace_substring(lines, '"', "") if has_quotes else lines
    split = pc.split_pattern(unquoted, separator)
    starts = np.array(split.offsets[:-1], dtype=np.int64)
    widths = np.diff(split.offsets) * (np.asarray(pc.binary_length(lines)) > 0)
    parts = [split.values]
    count = len(split.values)

    # The csv module reads those rows again, and each may take up several lines.
    ends = np.arange(1, len(lines) + 1)
    is_row = np.ones(len(lines), bool)
    rows = _quoted_rows(lines, quoted[~np.asarray(is_simple)].tolist(), separator)
    for batch in batched(rows, ROWS_AT_ONCE, strict=False):
        parts.append(pa.array([cell for *_, row in batch for cell in row], pa.large_string()))
        for first, end, row in batch:
            starts[first] = count
            widths[first] = len(row)
            ends[first] = end
            is_row[first + 1 : end] = False
            count += len(row)
    if not is_row[-1]:  # the blank line that was added has become part of a cell
        raise ValueError(f"A quote in row {is_row.sum()} is never closed. Close it, or remove it.")
    cells = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
    is_row[-1] = False
    return cells, starts[is_row], widths[is_row], ends[is_row]


def _quoted_rows(
    lines: pa.Array, firsts: list[int], separator: str
) -> Iterator[tuple[int, int, list[str]]]:
    """For each of these lines that begins a row: itself, the line after the row, and the cells."""
    texts = lines.to_numpy(zero_copy_only=False) if firsts else []
    end = 0
    for first in firsts:
        if first >= end:
            onward = (f"{texts[i]}\n" for i in range(first, len(texts)))
            reader = csv.reader(onward, delimiter=separator, skipinitialspace=True)
            row = next(reader)
            end = first + reader.line_num
            yield first, end, row


def _refuse_joined_rows(
    lines: pa.Array, ends: np.ndarray, separator: str, grid: pd.DataFrame, widths: np.ndarray
) -> None:
    """Two stray quotes make one cell of the rows between them, and that still parses.

    A cell's own lines may have as many separators as a row. But they put words in the columns
    where every row of the file has a number.
    """
    usual = np.bincount(widths[widths > 0]).argmax()
    suspects = {}
    for row in np.flatnonzero(np.diff(ends, prepend=0) > 1):
        joined = filter(None, lines[ends[row - 1] if row else 0 : ends[row]].to_pylist())
        cells = [re.sub('"[^"]*"', "", line).split(separator) for line in joined]
        if set(map(len, cells)) == {usual}:
            suspects[row] = cells
    if not suspects:
        return
    body = grid[widths == usual].iloc[1:, :usual]
    numeric = [j for j, column in body.items() if not are_words(column).any()]
    for row, (first, *later) in suspects.items():
        places = [j for j in numeric if re.fullmatch(DIGITS, first[j].strip())]
        below = [line[j].strip('"') for line in later for j in places]
        if not below or not are_words(pd.Series(below, dtype=TEXT)).all():
            raise ValueError(
                f"A quote in row {row + 1} joins the rows below it into one cell. Remove the quote "
                "or, if that cell does have several lines, save the file as xlsx."
            )
