"""What a date says besides its place in time: its hour, its weekday and its season."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .columns import SECONDS_A_DAY, Category, Quantity

DAYS = {"hour": 1, "weekday": 7, "season": 365}
FEWEST_CYCLES = 2  # with fewer, a cycle cannot be told from a level that wanders
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class Cycle(NamedTuple):
    feature: int
    name: str
    zone: Any

    def read(self, table: pd.DataFrame) -> pd.Series:
        """By the clock on the wall, where the dates have a time zone."""
        seconds = (table.iloc[:, self.feature] * SECONDS_A_DAY).round()
        is_known = seconds.notna()
        instants = seconds.fillna(0).to_numpy(np.int64).astype("datetime64[s]")
        clock = pd.DatetimeIndex(instants, tz="UTC").tz_convert(self.zone)
        if self.name == "weekday":
            values = pd.Categorical.from_codes(clock.day_of_week, WEEKDAYS)
        elif self.name == "hour":
            values = clock.hour + clock.minute / 60
        else:
            values = clock.day_of_year.astype(float)
        # The date's own column already says that it is missing.
        return pd.Series(values, table.index).where(is_known.to_numpy())


def cycles_in(table: pd.DataFrame, readers: list[Quantity | Category]) -> list[Cycle]:
    """Those that the dates go round, and on which they vary."""
    found = []
    for feature, reader in enumerate(readers):
        if not isinstance(reader, Quantity) or reader.kind != "dates":
            continue
        days = table.iloc[:, feature]
        span = days.max() - days.min() + 1
        for name, length in DAYS.items():
            cycle = Cycle(feature, name, reader.zone)
            if span >= FEWEST_CYCLES * length and cycle.read(table).nunique() > 1:
                found.append(cycle)
    return found
