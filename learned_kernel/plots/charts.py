"""Plain charts: curves, bars, and predictions on a number line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .style import INK, Picture, colour, row_of_axes


@dataclass
class Curves:
    """Each column of `table` against its index, whose name labels the logarithmic x axis."""

    table: pd.DataFrame
    ylabel: str
    level: tuple[str, float] | None = None  # a labelled horizontal line
    model: str = ""  # whose colour to use for columns that are not named after a model


def curves(*charts: Curves) -> Picture:
    figure, axes = row_of_axes(len(charts), 3.3)
    for ax, chart in zip(axes, charts, strict=True):
        strokes = cycle(["o-", "s--", "^:"])
        for name, values in chart.table.items():
            ax.plot(values, next(strokes), color=colour(chart.model or name), ms=4, label=name)
        if chart.level:
            ax.axhline(chart.level[1], color=INK, lw=1, ls="-.", label=chart.level[0])
        ax.set(xlabel=chart.table.index.name, ylabel=chart.ylabel, xscale="log")
        ax.xaxis.set_major_formatter("{x:,.10g}")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, fontsize=9, frameon=False)
    return figure


def bars(values: pd.Series, xlabel: str, digits: int = 1, model: str = "") -> Picture:
    figure, (ax,) = row_of_axes(1, 0.9 + 0.33 * len(values))
    drawn = ax.barh(values.index, values, color=[colour(model or name) for name in values.index])
    ax.bar_label(drawn, fmt=f"%.{digits}f", padding=3)
    ax.set(xlabel=xlabel, xlim=(0, 1.1 * values.max()))
    ax.invert_yaxis()
    return figure


def scores_by_class(scores: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> Picture:
    """Histograms of a score on 0/1 labels, with the range of a probability left white."""
    figure, (ax,) = row_of_axes(1, 3)
    low, high = -0.6, 1.6
    edges = np.linspace(low, high, 45)
    for label, (name, style) in enumerate(zip(names, ("stepfilled", "step"), strict=True)):
        shade = INK if label else colour("KRR")
        inside = np.clip(scores[labels == label], low, high)
        ax.hist(inside, edges, histtype=style, color=shade, label=name, lw=1.5)
    ax.axvspan(low, 0, color="0.9", zorder=0, label="not a probability")
    ax.axvspan(1, high, color="0.9", zorder=0)
    ax.set(xlim=(low, high), xlabel="KRR score (end bars hold the rest)", ylabel="applicants")
    ax.legend(fontsize=9, edgecolor="none")
    return figure


class NumberLine:
    """Each model's prediction beside the true value, in $k, on an axis that holds still."""

    LOW, HIGH = -100, 700

    def __init__(self, ax: Axes, names: Sequence[str]) -> None:
        self.ax = ax
        ax.set(xlim=(self.LOW, self.HIGH), ylim=(len(names) - 0.4, -1.5))
        ax.set_yticks(range(len(names)), names)
        ax.set_xlabel("house value ($k)")
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
        (self.truth,) = ax.plot([0, 0], [-0.5, len(names)], color=INK, lw=1, ls="--")
        self.truth_label = ax.text(0, -0.6, "", ha="center", va="bottom", fontsize=9, clip_on=True)
        (self.interval,) = ax.plot(
            [], [], color=colour("GP"), lw=6, alpha=0.3, solid_capstyle="butt"
        )
        self.dots = {name: ax.plot([], [], "o", color=colour(name), ms=9)[0] for name in names}
        self.moving: list[Artist] = [
            self.truth,
            self.truth_label,
            self.interval,
            *self.dots.values(),
        ]

    def show(
        self,
        predictions: Mapping[str, float],
        truth: float,
        gp_margin: float = 0.0,
        stale: Sequence[str] = (),
    ) -> None:
        """Values are in $100k. One past the axis becomes an arrow, and a stale one is hollow."""
        self.truth.set_xdata([100 * truth] * 2)
        self.truth_label.set(x=100 * truth, text=f"true ${100 * truth:.0f}k")
        self.interval.set_data([], [])
        for row, (name, dot) in enumerate(self.dots.items()):
            value = 100 * predictions.get(name, np.nan)
            dot.set_data([np.clip(value, self.LOW + 15, self.HIGH - 15)], [row])
            dot.set_marker("<" if value < self.LOW + 15 else ">" if value > self.HIGH - 15 else "o")
            dot.set_markerfacecolor("none" if name in stale else colour(name))
            if name == "GP" and name not in stale:
                self.interval.set_data(
                    [value - 100 * gp_margin, value + 100 * gp_margin], [row] * 2
                )


def answers(predictions: Mapping[str, float], truth: float) -> Picture:
    """Predictions of one block's value, in $100k."""
    figure, (ax,) = row_of_axes(1, 1.1 + 0.27 * len(predictions))
    NumberLine(ax, list(predictions)).show(predictions, truth)
    return figure


def intervals(mean: np.ndarray, margins: Mapping[str, ArrayLike], truth: np.ndarray) -> Picture:
    """The GP's intervals for some blocks, in $100k, with a cross for each true value they miss."""
    figure, axes = row_of_axes(len(margins), 3.3, sharey=True)
    order = np.argsort(mean)
    x, mean, truth = np.arange(len(mean)), 100 * mean[order], 100 * truth[order]
    for ax, (title, margin) in zip(axes, margins.items(), strict=True):
        half = 100 * np.asarray(margin)[order]
        missed = np.abs(truth - mean) > half
        ax.vlines(x, mean - half, mean + half, colour("GP"), lw=4, alpha=0.35, label="95% interval")
        ax.plot(x[~missed], truth[~missed], "o", color=INK, ms=3, label="true value, inside")
        ax.plot(x[missed], truth[missed], "x", color="black", ms=5, label="true value, missed")
        ax.set(xlabel=f"{len(x)} held-out blocks, in order of prediction", xticks=[])
        ax.set_title(title, fontsize=11)
    axes[0].set_ylabel("house value ($k)")
    axes[0].legend(fontsize=9, frameon=False, loc="upper left")
    return figure
