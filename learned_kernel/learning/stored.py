"""Open a learned kernel that an earlier release pickled. tests/test_stored.py holds this to it."""

from typing import Any

import numpy as np
import pandas as pd

from ..solvers.exact import Exact
from .columns import Category, reader_for
from .terms import Terms


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    if "copies_" in state:
        state = from_format_1(state)
    if "_bookkeeping" in state:
        state = from_format_2(state)
    if (blend := state.get("_blend")) and not hasattr(blend.additive.terms, "paces"):
        from_format_3(blend.additive.terms)
    return state


def from_format_3(terms: Terms) -> None:
    """In format 3, the knots of a walk were evenly spaced."""
    numeric = terms.ramps.numeric
    terms.paces = {j: np.linspace(0, 1, len(numeric[j].knots)) for j in terms.walks}


def from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had the kernel alone. It did not say which of its merged copies was kept."""
    del state["_bookkeeping"]
    copies = state["_copies"]
    is_alone = (copies == 1).sum(axis=0) > 0
    return state | {
        "_blend": None,
        "_cycles": [],
        "_source": np.arange(copies.shape[0]),
        "_rows_as_given": np.flatnonzero(is_alone),
    }


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the table as it came, and had one exact solve, whose answers are kept."""
    machine = state["machine_"]
    copies = state.pop("copies_")
    names = state.pop("_columns")
    ramps = machine.geometry.ramps
    columns = [column for _, column in machine.table.items()]
    readers = [
        (reader_for if is_number else Category.of)(name, column)
        for name, column, is_number in zip(names, columns, ramps.holds_numbers, strict=True)
    ]
    read = {j: readers[j].read(column) for j, column in enumerate(columns)}
    machine.table = pd.DataFrame(read).set_axis(names, axis=1)
    machine.site = np.arange(len(machine.y))
    del machine.size, machine.ridges, machine.intercept_weights
    machine.solution = Exact(vars(machine).pop("alpha"), vars(machine).pop("intercept"))
    return state | {
        "_readers": readers,
        "_effects": [],
        "_bookkeeping": [],
        "_copies": copies,
        "_row_shares": machine.weight @ copies / machine.weight.sum(),
    }
