"""Runs of boosted trees that the backward pass can take in one step.

A few shallow trees together cut the rows into few cells. Working on the cells saves a pass over
the rows for each tree, and those passes are nearly all of the cost.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

MAX_NODES, MAX_CELLS = 96, 512


class Stage:
    """One tree, whose cells are its nodes."""

    def __init__(self, tree: int, leaf: np.ndarray, step: np.ndarray) -> None:
        self.tree, self.cell, self.cells, self.step = tree, leaf, len(step), step

    def change(self, undone: np.ndarray, query_leaves: np.ndarray) -> np.ndarray:
        """The weight added in each cell: step × (the query falls here − what later trees gave)."""
        share = -undone
        share[query_leaves[self.tree], np.arange(share.shape[1])] += 1
        return share * self.step[:, None]


class Run(Stage):
    """Consecutive trees under squared loss, all with the same case weights."""

    def __init__(
        self, tree: int, cell: np.ndarray, leaves: Sequence, steps: Sequence, weight: np.ndarray
    ) -> None:
        sizes, step = np.bincount(cell, weight), np.concatenate(steps)
        self.tree, self.cell, self.cells, self.step = tree, cell, len(sizes), step[step > 0]
        tree_of = np.repeat(np.arange(len(steps)), [len(one) for one in steps])
        self.first_node = np.searchsorted(tree_of, np.arange(len(steps)))[:, None]
        self.moves = step > 0  # true of leaves alone
        a_row_of = np.empty(self.cells, dtype=int)
        a_row_of[cell] = np.arange(len(cell))
        self.lies_in = self._leaves([leaf[a_row_of] for leaf in leaves])
        tree_of = tree_of[step > 0]
        later = (self.lies_in.T * sizes @ self.lies_in) * (tree_of > tree_of[:, None])
        # Each leaf's change depends on those of later trees: a triangular system.
        system = np.eye(len(self.step)) + self.step[:, None] * later
        self.response = linalg.lapack.dtrtri(system, unitdiag=True)[0] * self.step

    def _leaves(self, nodes: Sequence | np.ndarray) -> np.ndarray:
        """1 where a cell or a query lies in a leaf."""
        table = np.zeros((len(nodes[0]), len(self.moves)))
        table[np.arange(len(table)), self.first_node + nodes] = 1
        return table[:, self.moves]

    def change(self, undone: np.ndarray, query_leaves: np.ndarray) -> np.ndarray:
        falls_in = self._leaves(query_leaves[self.tree : self.tree + len(self.first_node)])
        return self.lies_in @ (self.response @ (falls_in.T - self.lies_in.T @ undone))


def runs(leaves: Sequence, steps: Sequence, weight: np.ndarray) -> Iterator[Stage]:
    first = 0
    while first < len(steps):
        cell, cells, nodes, stop = leaves[first], len(steps[first]), len(steps[first]), first + 1
        while (
            stop < len(steps)
            and cells <= MAX_CELLS
            and (nodes := nodes + len(steps[stop])) <= MAX_NODES
        ):
            pair = (cell * len(steps[stop]) + leaves[stop]).astype(np.intp)
            number = np.cumsum(np.bincount(pair) > 0, dtype=np.int32)
            cell, cells, stop = number[pair] - 1, number[-1], stop + 1
        if stop == first + 1:
            yield Stage(first, leaves[first], steps[first])
        elif any(step.any() for step in steps[first:stop]):
            yield Run(first, cell, leaves[first:stop], steps[first:stop], weight)
        first = stop
