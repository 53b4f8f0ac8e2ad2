"""A user's own file: from bytes to a grid of cells, then a table, then typed columns."""

from .reader import read_table

__all__ = ["read_table"]
