"""Give back to the additive part's terms what an average with the kernel takes from them.

A kernel can miss a small segment altogether, and an average would dilute it. So where the left-out
misses still follow a term, that term gets a larger share, up to the whole.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from .additive import Additive

TOLL = 1.0  # in log likelihood, for a whole term, beyond what fitting its own labels would gain
ITERATIONS = 60

# From the additive part's margins and some parameters of its own: a loss, and its two gradients.
type Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]


def term_shares(
    additive: Additive,
    hats: sparse.csr_array,
    count: np.ndarray,
    least: float,
    loss: Loss,
    own_count: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each coefficient's share, from `least` to 1, and the loss's own parameters.

    `count` is that of the observations in each row of `hats`.
    """
    term_of = additive.terms.term_of
    tolls = np.column_stack([prior.freedom + TOLL for prior in additive.priors])
    by_term = sparse.csr_array((np.ones(len(term_of)), (term_of, 1 + np.arange(len(term_of)))))

    def unpacked(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        extra = vector[own_count:].reshape(tolls.shape)
        return least + by_term.T @ extra, vector[:own_count]

    def cost(vector: np.ndarray) -> tuple[float, np.ndarray]:
        shares, own = unpacked(vector)
        value, d_margin, d_own = loss(additive.margins(hats, shares), own)
        d_share = additive.coefficients * (additive.basis.T @ (hats.T @ d_margin))
        d_extra = by_term @ d_share + tolls
        return value + tolls.ravel() @ vector[own_count:], np.append(d_own, d_extra)

    # Without a term's only row the kernel misses it, though with that row it may not.
    room = max(1 - least, 0) * (1 - 1 / _rows_behind(additive, hats, count, by_term))
    bounds = [(None, None)] * own_count + [(0, most) for most in room.ravel()]
    options = {"maxiter": ITERATIONS}
    best = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options)
    return unpacked(best.x)


def _rows_behind(
    additive: Additive, hats: sparse.csr_array, count: np.ndarray, by_term: sparse.csr_array
) -> np.ndarray:
    """The effective number of observations that each term moves, as terms × outputs."""
    uncentred = hats[:, 1:]
    found = []
    for coefficients in additive.coefficients.T:
        squares = (uncentred @ (additive.basis[1:] @ (by_term * coefficients).T)).power(2)
        fourths = count @ squares.power(2)
        found.append((count @ squares) ** 2 / np.maximum(fourths, np.finfo(float).tiny))
    return np.maximum(np.column_stack(found), 1)
