"""How a vote is spread over the cases."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from .style import FAINT, Picture, colour, count_cases, row_of_axes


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
