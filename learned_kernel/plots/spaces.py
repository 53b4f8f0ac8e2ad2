"""A kernel's matrix, and the functions of its space."""

from collections.abc import Mapping

import numpy as np

from .style import FAINT, INK, Picture, colour, row_of_axes


def gram_and_spectrum(K: np.ndarray, eigenvalues: np.ndarray, ridge: float, order: str) -> Picture:
    figure, (left, right) = row_of_axes(2, 3.6)
    figure.colorbar(left.imshow(K, vmin=0, vmax=1, cmap="viridis"), label="similarity κ")
    left.set(xlabel=f"block, {order}", ylabel="block")
    left.set_title("The Gram matrix K", fontsize=11)
    rank, values = np.arange(1, len(K) + 1), np.sort(eigenvalues)[::-1]
    right.semilogy(rank, np.maximum(values, 1e-16), color=INK, label="K")
    right.semilogy(rank, values + ridge, "--", color=colour("KRR"), label="K + λI")
    right.set(xlabel="rank", ylabel="eigenvalue")
    right.set_title("Its spectrum", fontsize=11)
    right.legend(frameon=False)
    return figure


def projection(
    grid: np.ndarray, f: np.ndarray, bump: np.ndarray, x: float, value: float, norm: float
) -> Picture:
    """f(x) read off a graph, and the same number as f's shadow on the unit vector κ(x, ·)."""
    figure, (left, right) = row_of_axes(2, 3.3)
    shade = colour("KRR")
    left.plot(grid, f, color=shade, label="f")
    left.plot(grid, bump, "--", color=INK, label="κ(x, ·)")
    left.plot([x, x], [0, value], "o-", color=FAINT, markevery=[1], label=f"f(x) = {value:.2f}")
    left.set(xlabel="median income ($10k)", ylabel="value ($100k)")
    left.set_title("As graphs", fontsize=11)
    left.set_ylim(top=1.25 * f.max())
    left.legend(frameon=False, fontsize=9, ncols=3, loc="upper center")

    height = np.sqrt(max(norm**2 - value**2, 0))
    right.plot([0, value], [0, 0], color=FAINT, lw=7, alpha=0.6, solid_capstyle="butt")
    right.plot([value, value], [0, height], ":", color=INK)
    for tip, ink in (((value, height), shade), ((1, 0), INK)):
        right.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "-|>", "color": ink, "lw": 2})
    right.annotate(f"f, of length {norm:.2f}", (value, height), (6, -4), textcoords="offset points")
    right.annotate("κ(x, ·)", (0.5, 0), (0, -17), textcoords="offset points", ha="center")
    right.annotate(f"⟨f, κ(x, ·)⟩ = {value:.2f}", (value, 0), (6, 4), textcoords="offset points")
    right.set(xlim=(min(value, 0) - 0.3, max(value, 1) + 0.8 * norm), aspect="equal")
    right.set_ylim(-0.15 * norm, height + 0.1 * norm)
    right.set_title("As vectors, in the plane they span", fontsize=11)
    right.axis("off")
    return figure


def functions_through(
    x: np.ndarray, y: np.ndarray, grid: np.ndarray, functions: Mapping[str, np.ndarray]
) -> Picture:
    """Two functions through the same points."""
    figure, (ax,) = row_of_axes(1, 3.2)
    strokes = [{"color": colour("KRR"), "lw": 2.5}, {"color": INK, "ls": "--", "lw": 1.2}]
    for (name, values), stroke in zip(functions.items(), strokes, strict=True):
        ax.plot(grid, values, label=name, **stroke)
    ax.plot(x, y, "o", color="black", label="blocks")
    ax.set(xlabel="median income ($10k)", ylabel="value ($100k)")
    ax.legend(frameon=False, fontsize=9)
    return figure
