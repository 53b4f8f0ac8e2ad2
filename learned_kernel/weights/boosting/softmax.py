"""The backward pass for many classes, whose scores feed back on one another through the softmax.

A round's residuals are Y − p = (Y − p₀) − M(f − f₀), with M = diag L − LLᵀ/ΣL. In a leaf that is
all but certain, M dwarfs the curvature and the weights would grow without bound. There the residual
is held fixed as it stands, which is just as exact.
"""

import numpy as np
from scipy import sparse

from ..rule import sparse_rows
from ..tally import Tally
from .ensemble import Ensemble, Step

MAX_FEEDBACK = 1.0


class SoftmaxBackward:
    def __init__(
        self, ensemble: Ensemble, steps: list[Step], leaves: np.ndarray, labels: np.ndarray
    ) -> None:
        self.ensemble, self.steps, self.leaves, self.labels = ensemble, steps, leaves, labels
        self.final = np.repeat(ensemble.start, labels.shape[1], axis=1)
        for number, (tree, leaf) in enumerate(zip(ensemble.trees, leaves, strict=True)):
            self.final[number % len(labels)] += tree.values[leaf]

    def __call__(self, mixes: list[sparse.csr_array], query_leaves: np.ndarray) -> Tally:
        """Each case's push on sums of the queries' scores: its weight times its own Y − p₀."""
        ensemble, (classes, n), sums = self.ensemble, self.labels.shape, mixes[0].shape[0]
        pushes, undone = np.zeros((n, sums)), np.zeros((classes * n, sums))
        tally, margin, mix = Tally(pushes.T), self.final.copy(), sparse.hstack(mixes, format="csr")
        for first in range(len(self.steps) - classes, -1, -classes):
            trees, steps = (
                ensemble.trees[first : first + classes],
                self.steps[first : first + classes],
            )
            # The round's trees stand side by side, as one long list of nodes.
            firsts = np.cumsum([0] + [len(tree.values) for tree in trees], dtype=np.int32)[:, None]
            node, nodes = self.leaves[first : first + classes] + firsts[:-1], firsts[-1, 0]
            margin -= np.concatenate([tree.values for tree in trees])[node]
            asked = (query_leaves[first : first + classes] + firsts[:-1]).reshape(-1, 1)
            falls_in = sparse_rows(np.ones(asked.shape), asked, nodes)
            members = sparse_rows(np.ones(node.size), node.reshape(-1, 1), nodes)
            share = (mix @ falls_in).toarray().T - members.T @ undone
            for step, (low,), (high,) in zip(steps, firsts[:-1], firsts[1:], strict=True):
                for setting, moved in step.clamped.items():
                    tally.add_offset(setting, moved @ share[low:high])

            change, own_gain = _apply_gains(steps, share)
            on_label, on_score, L = self._linearize(margin, node, steps, own_gain)
            pushes += sparse_rows(on_label.T, node.T, nodes) @ change
            if on_score.any():
                own = sparse_rows(on_score, node.reshape(-1, 1), nodes) @ change
                together = sparse_rows(on_score.T, node.T, nodes) @ change
                undone += own
                for k, part in enumerate(L / L.sum(axis=0)):
                    undone[k * n : (k + 1) * n] -= part[:, None] * together
        return tally

    def _linearize(
        self, margin: np.ndarray, node: np.ndarray, steps: list[Step], own_gain: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        loss, start = self.ensemble.loss, self.ensemble.start
        weight = np.array([step.case_weights(self.ensemble) for step in steps])
        L = loss.secant(margin, start)
        slopes = np.bincount(
            node.ravel(), (weight * L * (1 - L / L.sum(axis=0))).ravel(), len(own_gain)
        )
        feeds_back = (own_gain * slopes <= MAX_FEEDBACK)[node]
        residual = self.labels - np.where(feeds_back, loss.mean(start), loss.mean(margin))
        return weight * residual, weight * L * feeds_back, L


def _apply_gains(steps: list[Step], share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each node's sum of residuals is worth, and each node's gain on its own class."""
    gains = [step.gain for step in steps]
    if gains[0].ndim == 1:
        gain = np.concatenate(gains)
        return gain[:, None] * share, gain
    # The classes share one tree, and each leaf has a matrix of gains.
    matrix = np.array(gains)
    change = np.einsum("kjl,kls->jls", matrix, share.reshape(len(steps), -1, share.shape[1]))
    centred = np.einsum("kkl->kl", matrix) - matrix.mean(axis=1)  # a shift of all scores is idle
    return change.reshape(share.shape), centred.ravel()
