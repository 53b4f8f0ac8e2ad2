"""Fits on one feature, with a query's weights as stems beneath them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from .style import FAINT, INK, STAR, Picture, blank, colour

INCOME = "median income ($10k)"


def fit_and_stem_axes(columns: int, stems: bool) -> tuple[Picture, np.ndarray, np.ndarray]:
    figure = blank(4.0 if stems else 3.0, 9.0 if columns > 1 else 7.5)
    ratios = [3, 2] if stems else [1]
    axes = figure.subplots(
        len(ratios), columns, sharex=True, sharey="row", squeeze=False, height_ratios=ratios
    )
    for ax in axes.ravel():
        ax.spines[["top", "right"]].set_visible(False)
    for ax in axes[-1]:
        ax.set_xlabel(INCOME)
    axes[-1, 0].set_ylabel("weight")
    axes[0, 0].set_ylabel("house value ($k)")
    return figure, axes[0], axes[-1]


class Fit:
    """The cases, and a curve through them. Values come in $100k."""

    def __init__(self, ax: Axes, name: str, x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> None:
        self.ax, self.grid = ax, np.ravel(grid)
        ax.set(xlim=(grid.min(), grid.max()), ylim=(-20, 125 * y.max()))
        ax.set_title(name, fontsize=11)
        self.band = Polygon(np.zeros((1, 2)), color=colour("GP"), alpha=0.15, lw=0)
        ax.add_artist(self.band)
        ax.plot(np.ravel(x), 100 * y, "o", color=INK, ms=3.5)
        (self.curve,) = ax.plot([], [], color=colour(name), lw=2)
        (self.star,) = ax.plot([], [], **STAR)
        self.moving: list[Artist] = [self.band, self.curve, self.star]

    def show(
        self, curve: np.ndarray, margin: np.ndarray | None, at: tuple[float, float] | None
    ) -> None:
        self.curve.set_data(self.grid, 100 * curve)
        if margin is not None:
            edges = np.append(curve - margin, (curve + margin)[::-1]).clip(-100, 100)
            self.band.set_xy(np.column_stack([np.append(self.grid, self.grid[::-1]), 100 * edges]))
        if at is not None:
            self.star.set_data([at[0]], [100 * at[1]])


class Stems:
    """A weight past `reach` ends in an arrowhead."""

    def __init__(self, ax: Axes, name: str, x: np.ndarray, reach: float) -> None:
        self.ax, self.x, self.reach = ax, np.ravel(x), reach
        ax.set_ylim(-0.66 * reach, 1.1 * reach)
        ax.axhline(0, color=FAINT, lw=0.8)
        self.query = ax.axvline(0, color=INK, lw=0.8, ls=":")
        styles = {"-": 0, "o": 3.5, "^": 6, "v": 6}
        self.lines = [ax.plot([], [], s, color=colour(name), ms=ms)[0] for s, ms in styles.items()]
        self.moving: list[Artist] = [self.query, *self.lines]

    def show(self, weights: np.ndarray, at: float) -> None:
        shown = weights.clip(-0.6 * self.reach, self.reach)
        stalks, *heads = self.lines
        stalks.set_data(self.x.repeat(3), np.outer(shown, [0, 1, np.nan]).ravel())
        for head, which in zip(
            heads, (weights == shown, weights > shown, weights < shown), strict=True
        ):
            head.set_data(self.x[which], shown[which])
        self.query.set_xdata([at, at])


def fits(
    x: np.ndarray,
    y: np.ndarray,
    grid: np.ndarray,
    curves: Mapping[str, np.ndarray],
    weights: Mapping[str, np.ndarray] | None = None,
    at: float = 0.0,
    margin: np.ndarray | None = None,
) -> Picture:
    """A column for each fit of value against income, with its weights for the query `at`."""
    figure, tops, bottoms = fit_and_stem_axes(len(curves), stems=weights is not None)
    for top, bottom, (name, curve) in zip(tops, bottoms, curves.items(), strict=True):
        Fit(top, name, x, y, grid).show(curve, margin, (at, weights[name] @ y) if weights else None)
        if weights:
            reach = max(max(w.max(), -w.min() / 0.6) for w in weights.values())
            Stems(bottom, name, x, 1.001 * reach).show(weights[name], at)
    return figure
