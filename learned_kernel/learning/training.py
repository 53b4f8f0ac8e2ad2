"""The training rows, how much evidence they are, and the part that is held out.

The geometry is fitted to the left-out misses, which flatters them. So up to a quarter of the rows
is kept from it at first. A rehearsal of the whole fit without them then answers them honestly.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

SAMPLE_ROWS = 40_000  # that the geometry is learned on, and the fit rehearsed on
# Each row that is held out costs the geometry something, so no more are than the shares need.
HELD_SHARES = (0.05, 0.25)  # the least and the most
ENOUGH_ROWS = 500
ENOUGH_OF_A_CLASS = 200
FEWEST_ROWS = 12  # observations; fewer can spare none


@dataclass(frozen=True)
class Training:
    table: pd.DataFrame
    y: np.ndarray  # rows × outputs
    weight: np.ndarray  # in the solve
    evidence: np.ndarray  # the same, scaled to add up to the number of independent observations
    count: np.ndarray  # of the observations that each row stands for
    held: np.ndarray  # the share of each row's observations that is held out
    groups: np.ndarray | None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        y: np.ndarray,
        weight: np.ndarray,
        count: np.ndarray,
        groups: np.ndarray | None,
    ) -> Self:
        evidence = weight * weight.sum() / np.sum(weight**2 / count)  # as by Kish
        if groups is None:
            held = _held_observations(y, count)
        else:
            evidence /= design_effect(y, count, groups)
            held = _held_groups(count, groups)
        can_spare = count.sum() >= FEWEST_ROWS
        return cls(table, y, weight, evidence, count, held * can_spare, groups)

    def sample(self, most: float) -> tuple[np.ndarray, np.ndarray]:
        """About this many rows at most, and a factor on the weight of each.

        The commonest classes are thinned first, and count for as much more.
        """
        chance = np.full(len(self.y), min(most / len(self.y), 1))
        if self.y.shape[1] > 1 and len(self.y) > most:
            counts = np.maximum(self.y.sum(axis=0), 1)
            caps = np.geomspace(1, len(self.y), 200)
            cap = np.interp(most, np.minimum(counts, caps[:, None]).sum(axis=1), caps)
            chance = self.y @ np.minimum(cap / counts, 1)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
        return rows, chance.max() / chance[rows]

    def take(self, rows: np.ndarray, factor: np.ndarray) -> Self:
        """Some rows, with their weights multiplied. Those that are left with none are dropped."""
        rows = rows[factor > 0]
        factor = factor[factor > 0]
        return replace(
            self,
            table=self.table.iloc[rows],
            y=self.y[rows],
            weight=self.weight[rows] * factor,
            evidence=self.evidence[rows] * factor,
            count=self.count[rows],
            held=self.held[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


def design_effect(y: np.ndarray, count: np.ndarray, groups: np.ndarray) -> float:
    """How many rows are worth one independent row, as labels within a group are alike.

    It is 1 + (m − 1)ρ for groups of m rows, with ρ from a one-way analysis of variance.
    """
    centred = (y - np.average(y, axis=0, weights=count)) / (np.ptp(y) or 1)
    sizes = np.bincount(groups, count)
    means = np.column_stack([np.bincount(groups, count * each) / sizes for each in centred.T])
    within = count @ np.sum((centred - means[groups]) ** 2, axis=1) / (count.sum() - len(sizes))
    overall = count @ np.sum(centred**2, axis=1) / (count.sum() - 1)
    correlation = max(1 - within / overall, 0) if overall else 0
    return 1 + (np.average(sizes, weights=sizes) - 1) * correlation


def _held_observations(y: np.ndarray, count: np.ndarray) -> np.ndarray:
    """One share of each class, at random. A row that stands for several gives that share."""
    shuffled = pd.Series(np.random.default_rng(0).permutation(len(y)))
    by_class = shuffled.groupby(y.argmax(axis=1))
    chance = ((by_class.rank() - 0.5) / by_class.transform("size")).to_numpy()
    rarest = by_class.size().min()
    enough = max(ENOUGH_ROWS / len(y), ENOUGH_OF_A_CLASS / rarest)
    share = np.clip(enough, *HELD_SHARES)
    return np.where(count > 1, share, chance > 1 - share)


def _held_groups(count: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Every fourth group in order of size, so that the largest is never among them."""
    sizes = np.bincount(groups, count)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    return 1.0 * np.isin(groups, largest_first[1 :: round(1 / HELD_SHARES[1])])
