"""Choose the rows that a cell is solved on."""

import numpy as np
import pandas as pd

from .._support.progress import with_progress
from ..kernels.tiles import squared_distances

SEARCHED_CELLS, PROBES, LANDMARK_SHARE = 24, 150, 1 / 12
# A probe's unit of distance is that to its eighth nearest, among every fourth row around the cell.
UNIT_RANK, UNIT_STRIDE = 8, 4


def choose_voters(Z: np.ndarray, members: list[np.ndarray], count: int) -> list[np.ndarray]:
    """For each cell: the table's landmarks, the rows around it, and last its own rows."""
    centres = np.array([Z[own].mean(axis=0) for own in members])
    shared = landmarks(Z, int(LANDMARK_SHARE * count))

    def choose(cell: int) -> np.ndarray:
        own, centre = members[cell], centres[cell]
        nearest = np.argsort(squared_distances(centre[None], centres)[0])[:SEARCHED_CELLS]
        if len(nearest) == 1:
            return own
        others = np.concatenate([members[other] for other in nearest if other != cell])
        probes = own[:: max(1, len(own) // PROBES)]
        apart = squared_distances(*((Z[r] - centre).astype(np.float32) for r in (probes, others)))
        # Without a unit for each probe, a cell's crowded side would get all the voters.
        thinned = apart[:, ::UNIT_STRIDE]
        rank = min(UNIT_RANK, thinned.shape[1] - 1)
        apart /= np.maximum(np.partition(thinned, rank)[:, [rank]], 1e-12)
        around = others[np.argsort(apart.min(axis=0))[:count]]
        chosen = pd.unique(np.concatenate([own, shared, around]))[:count]
        return np.roll(chosen, -len(own)).astype(np.int32)

    return list(with_progress(choose, range(len(members)), "Choosing voters", "cells"))


def landmarks(Z: np.ndarray, count: int) -> np.ndarray:
    """Each is the row farthest from those before it (farthest-point sampling).

    Splits scatter a few outlying rows over many cells. As landmarks, they still vote on their like.
    """
    Z = Z.astype(np.float32)
    norms = np.einsum("ij,ij->i", Z, Z)
    apart, chosen = norms.copy(), []
    for _ in range(count):
        chosen.append(row := apart.argmax())
        np.minimum(apart, norms + norms[row] - Z @ (2 * Z[row]), out=apart)
    return np.array(chosen, dtype=int)
