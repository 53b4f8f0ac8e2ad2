"""For classes: the kernel's logits and the additive part's, each with its share.

    logitₖ(x) = log p₀ₖ + bₖ + linkₖ(sₖ(x)) + Sₖ(x)·Σⱼ tⱼₖ·termⱼₖ(x)

Each class has a logistic model of its own, and Sₖ takes its margin to the log of its probability
over the base rate. Of two classes only the second has one, whose margin is already the difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, logit

from .additive import Additive
from .curves import Curve, Logit
from .geometry import Geometry
from .likelihoods import Link
from .machine import Machine
from .rehearsal import Rehearsal
from .shares import term_shares
from .training import Training

# The prior of the change in log τ, the kernel's share and the additive part's. The shares' sum is
# known better than their difference.
PRIOR_MEAN = np.array([0, 0.6, 0.4])
PRIOR_PRECISION = np.array([[0.5, 0, 0], [0, 140, 120], [0, 120, 140]])
BOUNDS = [(-5, 2), (0, 3), (0, 3)]
INTERCEPT_PRECISION = 4
RESTORING_ROWS = 100_000
RESTORING_SCORES = 2_000_000


@dataclass(frozen=True)
class ClassBlend:
    additive: Additive
    classes: list[int]  # that have an additive model
    base_rate: np.ndarray
    kernel_share: float
    term_shares: np.ndarray

    @classmethod
    def fit(
        cls, blind: Geometry, training: Training, machine: Machine, base_rate: np.ndarray
    ) -> tuple[Self, Link]:
        """Also gives the kernel's link, which has its share in its sharpness."""
        classes = [1] if len(base_rate) == 2 else list(range(len(base_rate)))
        rehearsal = Rehearsal(blind, training, classes)
        rates = np.average(training.y, axis=0, weights=training.weight).clip(1e-12, 1 - 1e-12)
        curves: list[Curve] = [Logit(rate) for rate in rates[classes]]
        margins = rehearsal.of_held(rehearsal.margins(curves))
        lifts = np.zeros_like(rehearsal.held.y)
        lifts[:, classes] = _slopes(base_rate, margins) * margins
        link = Link.of(base_rate, blind.parameters)
        link, kernel_share, share = _shares(link, rehearsal.kernel_answers, lifts, rehearsal.held)

        additive = rehearsal.additive(curves)
        even = np.full_like(additive.coefficients, share)
        blend = cls(additive, classes, base_rate, kernel_share / (kernel_share + share or 1), even)
        return blend._restored(link, training, machine)

    def lifts(self, table: pd.DataFrame) -> np.ndarray:
        """What the additive part adds to each class's logit."""
        hats, slopes = self._hats_and_slopes(table)
        lifts = np.zeros((len(table), len(self.base_rate)))
        lifts[:, self.classes] = slopes * self.additive.margins(hats, self.term_shares)
        return lifts

    def weights(
        self, table: pd.DataFrame, mixes: list[sparse.csr_array]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each class, with the weights on its labels that make its mix of the lifts."""
        hats, slopes = self._hats_and_slopes(table)
        for output, k in enumerate(self.classes):
            mixed = mixes[k] @ sparse.diags_array(slopes[:, output]) @ hats
            yield k, self.additive.weights(mixed, output, self.term_shares[:, output])

    def _hats_and_slopes(self, table: pd.DataFrame) -> tuple[sparse.csr_array, np.ndarray]:
        hats = self.additive.terms.hats(table)
        return hats, _slopes(self.base_rate, self.additive.margins(hats))

    def _restored(self, link: Link, training: Training, machine: Machine) -> tuple[Self, Link]:
        """With the terms' shares come the intercepts, which make each class's count right."""
        count = len(self.base_rate)
        rows, factor = training.sample(min(RESTORING_ROWS, RESTORING_SCORES / count))
        sample = training.take(rows, factor)
        hats, slopes = self._hats_and_slopes(sample.table)
        from_kernel = link.at(machine.left_out_answers(rows, sample.count)).values

        def loss(margins: np.ndarray, b: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            logits = from_kernel + b
            logits[:, self.classes] += slopes * margins
            value, d_logit = _log_loss(logits, sample)
            d_b = d_logit.sum(axis=0) + INTERCEPT_PRECISION * b
            return value + INTERCEPT_PRECISION * b @ b / 2, slopes * d_logit[:, self.classes], d_b

        least = self.term_shares.min()
        shares, b = term_shares(self.additive, hats, sample.count, least, loss, count)
        return replace(self, term_shares=shares), replace(link, intercept=b)


def _slopes(base_rate: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """S."""
    if len(base_rate) == 2:
        return np.ones_like(margins)
    rise = log_expit(logit(base_rate) + margins) - np.log(base_rate)
    tangent = np.tile(1 - base_rate, (len(margins), 1))
    return np.divide(rise, margins, tangent, where=np.abs(margins) > 1e-6)


def _shares(
    link: Link, scores: np.ndarray, lifts: np.ndarray, held: Training
) -> tuple[Link, float, float]:
    """By the log loss on the held-out rows: the link, then the kernel's share and the other."""

    def with_foot(vector: np.ndarray) -> Link:
        return replace(link, softness=link.softness * np.exp(vector[0]))

    def cost(vector: np.ndarray) -> tuple[float, np.ndarray]:
        _, kernel_share, share = vector
        logits = with_foot(vector).at(scores)
        blended = np.log(link.base_rate) + kernel_share * logits.shift + share * lifts
        value, d_logit = _log_loss(blended, held)
        d_softness = kernel_share * logits.d_softness(d_logit)
        gradient = np.array([d_softness, np.sum(d_logit * logits.shift), np.sum(d_logit * lifts)])
        d_prior = PRIOR_PRECISION @ (vector - PRIOR_MEAN)
        return value + d_prior @ (vector - PRIOR_MEAN) / 2, gradient + d_prior

    best = minimize(cost, PRIOR_MEAN, jac=True, bounds=BOUNDS).x
    _, kernel_share, share = best
    return replace(with_foot(best), sharpness=kernel_share * link.sharpness), kernel_share, share


def _log_loss(logits: np.ndarray, rows: Training) -> tuple[float, np.ndarray]:
    """And its gradient in the logits."""
    log_p = log_softmax(logits, axis=1)
    weight = rows.evidence[:, None]
    return -np.sum(weight * rows.y * log_p), weight * (np.exp(log_p) - rows.y)
