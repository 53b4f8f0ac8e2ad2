"""For numbers: the kernel's answer and the additive part's, each with its share.

    ŷ(x) = ȳ + s·(k(x) − ȳ) + S(x)·Σⱼ tⱼ·termⱼ(x)

S is the secant slope of the additive part's link, so with every tⱼ = 1 − s this is an average.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from .additive import Additive
from .curves import Curve, Log
from .machine import Machine
from .rehearsal import Rehearsal
from .shares import term_shares
from .training import Training

KERNEL_SHARE = (0.35, 0.3)  # the prior's mean and deviation; in doubt, the steadier part leads
RESTORING_ROWS = 100_000
LEAST_GAIN = 0.5  # so that answers beyond the mean keep their order and most of their reach


class Honest(NamedTuple):
    """The rehearsal's answers for the held-out rows."""

    rows: np.ndarray
    answers: np.ndarray
    sample: np.ndarray  # all the rows that it had, seen or held out
    groups: np.ndarray | None


class Parts(NamedTuple):
    answers: np.ndarray
    kernel_slope: np.ndarray  # of the answer's distance from the mean label, in the kernel's
    additive_slope: np.ndarray  # likewise, in the additive part's margin
    margin: np.ndarray
    rise: np.ndarray  # from the mean label, before the floor
    hats: sparse.csr_array


@dataclass(frozen=True)
class NumberBlend:
    additive: Additive
    kernel_share: float
    term_shares: np.ndarray
    ends: tuple[float, float]  # of the labels
    honest: Honest | None
    gain: float = 1.0  # on answers beyond the mean, which pay for what the floor adds to the total

    @classmethod
    def fit(cls, rehearsal: Rehearsal, machine: Machine) -> Self:
        training = rehearsal.training
        ends = (training.y.min(), training.y.max())
        curve, additive_answers = _better_curve(rehearsal, ends)
        kernel_answers = rehearsal.kernel_answers[:, 0]
        gap = kernel_answers - additive_answers
        misses = rehearsal.held.y[:, 0] - additive_answers
        share = _kernel_share(gap / np.ptp(ends), misses / np.ptp(ends), rehearsal.held.evidence)
        honest = _honest(rehearsal, additive_answers + share * gap)

        additive = rehearsal.additive([curve])
        even = np.full_like(additive.coefficients, 1 - share)
        return cls(additive, share, even, ends, honest)._restored(training, machine)

    @property
    def curve(self) -> Curve:
        return self.additive.priors[0].curve

    def parts(self, table: pd.DataFrame, kernel_answers: np.ndarray) -> Parts:
        start = self.curve.start
        hats = self.additive.terms.hats(table)
        margin = self.additive.margins(hats)[:, 0]
        slope = _secant(self.curve, margin, self.ends)
        rise = self.kernel_share * (kernel_answers - start)
        rise += slope * self.additive.margins(hats, self.term_shares)[:, 0]

        answers = start + rise
        held_back = np.ones(len(rise))
        if _have_one_sign(self.ends):
            # Answers keep that sign. The less the kernel is trusted, the less far it may pull the
            # additive part's answer toward zero.
            floor = (1 - self.kernel_share**2) * np.clip(1 + slope * margin / start, 0, 1)
            relative = rise / start
            relative[relative > 0] *= self.gain
            answers = start * np.maximum(1 + relative, floor)
            is_moved = (1 + relative < floor) | (relative > 0)
            held_back[is_moved] = np.maximum(relative, floor - 1)[is_moved] * start / rise[is_moved]
        return Parts(answers, held_back * self.kernel_share, held_back * slope, margin, rise, hats)

    def weights(self, machine: Machine, table: pd.DataFrame, mix: sparse.csr_array) -> np.ndarray:
        parts = self.parts(table, machine.predict(table)[:, 0])
        on_kernel = mix @ sparse.diags_array(parts.kernel_slope)
        on_margin = mix @ sparse.diags_array(parts.additive_slope)
        weights = machine.weights(table, on_kernel)
        weights += self.additive.weights(on_margin @ parts.hats, 0, self.term_shares[:, 0])
        # What the kernel's share leaves goes to the mean label.
        left_over = mix.sum(axis=1) - on_kernel.sum(axis=1)
        weights += np.outer(left_over, machine.weight / machine.weight.sum())
        return weights

    def _restored(self, training: Training, machine: Machine) -> Self:
        rows, _ = training.sample(RESTORING_ROWS)
        left_out = machine.left_out_answers(rows, training.count[rows])
        parts = self.parts(training.table.iloc[rows], left_out[:, 0])
        even = (1 - self.kernel_share) * parts.margin

        # Large amounts are noisier, and their misses count for as much less.
        noise = np.ptp(self.ends) * np.maximum(self.curve.relative_noise(parts.margin), 1)
        misses = (training.y[rows, 0] - parts.answers) / noise
        slope = parts.additive_slope / noise
        evidence = training.evidence[rows]
        precision = evidence / (np.average(misses**2, weights=evidence) or 1)

        def loss(margins: np.ndarray, own: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            left = misses - slope * (margins[:, 0] - even)
            return precision @ left**2 / 2, -(precision * left * slope)[:, None], own

        count = training.count[rows]
        shares, _ = term_shares(self.additive, parts.hats, count, 1 - self.kernel_share, loss)
        return replace(self, term_shares=shares, gain=self._gain(parts, evidence))

    def _gain(self, parts: Parts, evidence: np.ndarray) -> float:
        """A kernel that is trusted was merely clipped at zero, and its other answers are right."""
        start = self.curve.start
        if not _have_one_sign(self.ends):
            return 1.0
        added = evidence @ (parts.answers - start - parts.rise) / start
        beyond = evidence @ np.maximum(parts.rise / start, 0)
        return max(1 - (1 - self.kernel_share) * added / beyond, LEAST_GAIN) if beyond else 1.0


def blended(
    blend: NumberBlend | None, table: pd.DataFrame, kernel_answers: np.ndarray
) -> np.ndarray:
    """The regressor's answers, from the kernel's one column of them."""
    if blend is None:
        return kernel_answers[:, 0]
    return blend.parts(table, kernel_answers[:, 0]).answers


def _better_curve(rehearsal: Rehearsal, ends: tuple[float, float]) -> tuple[Curve, np.ndarray]:
    """The identity or the log, and its answers for the held-out rows.

    The log needs labels of one sign. The identity must then keep that sign, and miss by less.
    """
    y = rehearsal.training.y[:, 0]
    weight = rehearsal.training.weight
    width = np.ptp(ends)
    start = np.average(y, weights=weight)
    spread = width * np.sqrt(np.average(((y - start) / width) ** 2, weights=weight))
    curves = [Curve(start, spread), *[Log(start)] * _have_one_sign(ends)]
    answers = []
    errors = []
    for curve in curves:
        margin = rehearsal.margins([curve])[:, 0]
        answer = start + _secant(curve, margin, ends) * margin
        answers.append(rehearsal.of_held(answer))
        misses = (rehearsal.held.y[:, 0] - answers[-1]) / width
        crosses_zero = len(curves) > 1 and (answer / start).min() < 0
        errors.append(np.inf if crosses_zero else rehearsal.held.evidence @ misses**2)
    best = np.argmin(errors)
    return curves[best], answers[best]


def _honest(rehearsal: Rehearsal, answers: np.ndarray) -> Honest | None:
    """None where the observations are so many that the left-out answers are not flattered."""
    has_every_row = len(rehearsal.rows) == len(rehearsal.training.y)
    is_whole = rehearsal.held.held == 1
    groups = rehearsal.training.groups
    if groups is None and not (has_every_row and is_whole.all()):
        return None
    return Honest(rehearsal.of_held(rehearsal.rows), answers, rehearsal.rows, groups)


def _have_one_sign(ends: tuple[float, float]) -> bool:
    lowest, highest = ends
    return bool(lowest >= 0 or highest <= 0)


def _secant(curve: Curve, margin: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """The log stops at the largest label, as factors that never met could multiply without end."""
    if curve.is_straight:
        return curve.secant(margin)
    ceiling = np.log(np.max(np.divide(ends, curve.start)))
    held = np.minimum(margin, ceiling)
    return curve.secant(held) * np.divide(held, margin, np.ones(len(held)), where=margin > held)


def _kernel_share(gap: np.ndarray, misses: np.ndarray, evidence: np.ndarray) -> float:
    """Least squares of the additive part's misses on the kernel's difference from it."""
    mean, deviation = KERNEL_SHARE
    if not gap.any():
        return mean
    # Where the two differ most, the labels tend to be noisiest. Those few rows must not settle it.
    usual = min(np.mean(misses**2), np.mean((misses - gap) ** 2))
    instrument = gap / (gap**2 + usual + np.finfo(float).tiny)
    squares = evidence @ (instrument * gap)
    best = evidence @ (instrument * misses) / squares
    variance = evidence @ (instrument * (misses - best * gap)) ** 2 / squares**2  # the sandwich
    trust = deviation**2 / (deviation**2 + variance)
    return float(np.clip(mean + trust * (best - mean), 0, 1))
