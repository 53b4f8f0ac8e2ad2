"""Where each value lies along its feature: on which ramp, and how far up.

A numeric column is cut at its quantiles into ramps. Each level of a category, and being
missing, is an axis of its own with a single ramp from no to yes.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

RAMPS = 32
TAIL = 2.0  # a feature is close to linear within this many interquartile ranges of its median
MAX_LEVELS = 100  # for one column
MIN_LEVELS = 20  # that a column may have axes for, however many such columns there are
LEVEL_BUDGET = 400  # roughly, for the whole table
COMMON = 0.01  # where there are more, a level needs this share of the rows to have an axis
LEVEL_LENGTH = 1.2  # so that a change of level is a typical step along a number
MISSING_LENGTH = 1.5


class Positions(NamedTuple):
    ramp: np.ndarray  # rows × numeric axes, numbered across all the axes
    height: np.ndarray  # rows × all axes: from 0 to 1 up the ramp

    def of(self, rows: np.ndarray) -> "Positions":
        return Positions(self.ramp[rows], self.height[rows])


@dataclass(frozen=True)
class NumericAxis:
    """Straight means unit variance after asinh: linear in the bulk, logarithmic in the tails."""

    feature: int
    centre: float
    width: float
    spread: float
    knots: np.ndarray  # in the feature's own units

    @classmethod
    def of(cls, feature: int, values: np.ndarray) -> Self:
        low, centre, high = np.percentile(values, [25, 50, 75])
        off_centre = np.abs(values - centre)
        # Indicators and mostly-zero columns have no interquartile range.
        width = TAIL * (high - low if high > low else np.median(off_centre[off_centre > 0]))
        knots = distinct = np.unique(values)
        if len(distinct) > RAMPS + 1:
            knots = np.unique(np.quantile(values, np.linspace(0, 1, RAMPS + 1), method="nearest"))
            spare = np.linspace(0, 1, RAMPS + 3 - len(knots))  # what a much repeated value saved
            knots = np.union1d(knots, np.quantile(distinct, spare, method="nearest"))
        return cls(feature, centre, width, np.arcsinh((values - centre) / width).std(), knots)

    def values_in(self, table: pd.DataFrame) -> np.ndarray:
        return table.iloc[:, self.feature].to_numpy()

    def length_scale(self, rises: np.ndarray) -> float:
        """The run in which a ruler with these rises climbs by one, at its slope at the median."""
        ramp = self.place(np.array([self.centre]))[0][0]
        straight = np.diff(self.straight(self.knots))[ramp]
        return self.width * self.spread * straight / rises[ramp]

    def straight(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.centre) / self.width) / self.spread

    def place(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Beyond the data, the edge is held. A missing value is put at the median."""
        at = np.nan_to_num(self.straight(values))
        knots = self.straight(self.knots)
        ramp = np.clip(np.searchsorted(knots, at) - 1, 0, len(knots) - 2)
        height = (at - knots[ramp]) / np.maximum(np.diff(knots), 1e-12)[ramp]
        return ramp, height.clip(0, 1)


class Ramps:
    """The axes are the numeric ones first, then the yes-or-no ones."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.numeric: list[NumericAxis] = []
        self.flags: list[tuple[int, str | None]] = []  # a feature and its level; None for missing
        self.crowded: list[int] = []  # categories with more levels than can have an axis
        self.holds_numbers = list(table.dtypes != "category")
        categories = max(self.holds_numbers.count(False), 1)
        most = int(np.clip(LEVEL_BUDGET // categories, MIN_LEVELS, MAX_LEVELS))
        flag_lengths = []
        for feature, (_, column) in enumerate(table.items()):
            levels: list[Any] = [None] if 0 < column.isna().sum() < len(column) else []
            if self.holds_numbers[feature]:
                values = column.dropna().to_numpy()
                if len(values) and np.ptp(values) > 1e-14 * np.abs(values).max():
                    self.numeric.append(NumericAxis.of(feature, values))
            else:
                counts = column.value_counts(sort=False).sort_values(kind="stable")
                counts = counts[(counts > 1) & (counts < len(column))]  # others tell nothing
                if len(counts) > most:
                    self.crowded.append(feature)
                    counts = counts[counts >= COMMON * len(column)]
                levels += list(counts.index[-most:])
            self.flags += [(feature, level) for level in levels]
            length = MISSING_LENGTH if self.holds_numbers[feature] else LEVEL_LENGTH
            flag_lengths += [length] * len(levels)

        owners = [axis.feature for axis in self.numeric] + [feature for feature, _ in self.flags]
        self.used, self.owner = np.unique(np.array(owners, dtype=int), return_inverse=True)
        rises = np.zeros((len(self.numeric), RAMPS))
        for rise, axis in zip(rises, self.numeric, strict=True):
            rise[: len(axis.knots) - 1] = np.diff(axis.straight(axis.knots))
        self.rises = np.append(rises, flag_lengths)  # of every ramp on a straight ruler
        ramps_of = [RAMPS] * len(self.numeric) + [1] * len(self.flags)
        self.axis_of = np.repeat(np.arange(len(owners)), ramps_of)

    def positions(self, table: pd.DataFrame) -> Positions:
        ramp = np.empty((len(table), len(self.numeric)), dtype=np.int32)
        height = np.empty((len(table), len(self.owner)))
        for j, axis in enumerate(self.numeric):
            ramp[:, j], height[:, j] = axis.place(axis.values_in(table))
        columns = {feature: table.iloc[:, feature].array for feature in dict(self.flags)}
        for j, (feature, level) in enumerate(self.flags, len(self.numeric)):
            height[:, j] = columns[feature].isna() if level is None else columns[feature] == level
        return Positions(ramp + RAMPS * np.arange(len(self.numeric), dtype=np.int32), height)
