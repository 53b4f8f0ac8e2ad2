"""How a vote is spread over the cases."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from .._support.html import number, shortened, signed
from .style import FAINT, INK, LOWERS, RAISES, Picture, colour, count_cases, row_of_axes


def concentration(votes: Mapping[str, np.ndarray]) -> Picture:
    """The weights from heaviest to lightest, and the share of Σ|w| that the heaviest carry."""
    figure, (left, right) = row_of_axes(2, 3.2, sharex=True)
    for (name, weights), stroke in zip(votes.items(), cycle(["-", "--", "-.", ":"])):
        weights = weights[np.argsort(-np.abs(weights), kind="stable")]
        rank, size = np.arange(1, len(weights) + 1), np.abs(weights)
        carried = np.cumsum(size) / (size.sum() or 1)
        half = np.searchsorted(carried, 0.5 - 1e-12) + 1 if size.any() else 0
        left.plot(rank[size > 0], weights[size > 0], ".", color=colour(name), ms=4)
        label = f"{name}: half in {count_cases(half)}"
        right.plot(rank, 100 * carried, stroke, color=colour(name), label=label)
    left.axhline(0, color=FAINT, lw=0.8, zorder=0)
    left.set(xscale="log", xlabel="cases, heaviest first", ylabel="weight")
    right.set(xlabel="cases, heaviest first", ylabel="share of all |weight| (%)", ylim=(0, 103))
    right.xaxis.set_major_formatter("{x:,.0f}")
    legend = figure.legend(loc="outside upper center", ncols=min(len(votes), 3), frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, fontsize=9)
    return figure


def weight_by_distance(distance: np.ndarray, votes: Mapping[str, np.ndarray]) -> Picture:
    """Each case's weight against its distance from the query in standardized features."""
    figure, axes = row_of_axes(len(votes), 3.1, sharex=True)
    for ax, (name, weights) in zip(axes, votes.items(), strict=True):
        ax.plot(distance, weights * len(weights), ".", color=colour(name), ms=3)
        ax.axhline(0, color=FAINT, lw=0.8, zorder=0)
        ax.set(xscale="log", xlabel="distance from the query (standard deviations)")
        ax.set_ylabel("weight ÷ equal share (1/n)")
        ax.set_title(name, fontsize=11)
        ax.xaxis.set_major_formatter("{x:g}")
    return figure


def waterfall_axes(lines: int) -> tuple[Picture, Axes]:
    figure, (ax,) = row_of_axes(1, 0.6 + 0.25 * lines)
    return figure, ax


class Waterfall:
    """Every value is printed, so it needs no axis. The names stand to the left of zero."""

    def __init__(self, ax: Axes, lines: int) -> None:
        self.ax = ax
        ax.set(xlim=(-0.8, 1.2), ylim=(lines - 0.4, -0.6), xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        (self.links,) = ax.plot([], [], color=FAINT, lw=0.8)
        (self.ends,) = ax.plot([], [], "D", color=INK, ms=6)
        self.bars = [
            ax.add_patch(Rectangle((0, row - 0.35), 0, 0.7, lw=0.8)) for row in range(lines)
        ]
        looks: dict[str, Any] = {"va": "center", "fontsize": 9, "parse_math": False}
        self.names = [ax.text(-0.05, row, "", ha="right", **looks) for row in range(lines)]
        self.values = [ax.text(0, row, "", **looks) for row in range(lines)]
        self.moving: list[Artist] = [self.links, self.ends, *self.bars, *self.names, *self.values]

    def show(self, steps: pd.Series) -> None:
        """From the baseline, which is the first of `steps`, by each push to the prediction."""
        totals = steps.to_numpy().cumsum()
        along = (totals - totals.min()) / (np.ptp(totals) or 1)
        starts, ends = np.append(along[0], along), np.append(along, along[-1])
        names = [*steps.index, "prediction"]
        values = [number(totals[0]), *map(signed, steps.iloc[1:]), number(totals[-1])]
        for row, (bar, name, value) in enumerate(
            zip(self.bars, self.names, self.values, strict=True)
        ):
            is_used = row < len(names)
            name.set_text(shortened(names[row], 42) if is_used else "")
            value.set_text(values[row] if is_used else "")
            bar.set_visible(0 < row < len(steps))
            if is_used:
                value.set_x(max(starts[row], ends[row]) + 0.03)
                shade = RAISES if ends[row] > starts[row] else LOWERS
                bar.set(x=starts[row], width=ends[row] - starts[row], color=shade)
        rows = np.arange(len(steps))[:, None] + [0, 1, np.nan]
        self.links.set_data(along.repeat(3), rows.ravel())
        self.ends.set_data(along[[0, -1]], [0, len(steps)])


def waterfall(steps: pd.Series, output: str) -> Picture:
    figure, ax = waterfall_axes(len(steps) + 1)
    Waterfall(ax, len(steps) + 1).show(steps)
    ax.set_title(shortened(f"From the baseline to the {output}", 75), fontsize=11, parse_math=False)
    return figure
