"""The classifier's likelihood: from a vote on 0/1 labels to probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from .geometry import Parameters

STRAIGHT_BELOW = -30  # here the log of a softplus is its argument, and the softplus would underflow
COUNT_PENALTY = 5  # on a chi-squared between each class's expected and observed counts
TILT_PENALTY = 100  # the kernel was fitted to the same events, so a few must not tilt the link


@dataclass(frozen=True)
class Link:
    """From a machine's scores s, which aim at 0 or 1, to probabilities p ∝ p₀·(S(s)/S(p₀))^γ.

    S is a softplus, a ramp with a soft foot. So a score near the base rate p₀ is taken as a
    probability, and one at or below zero as a logit.

    A class's γ is e^tilt times larger above its base rate, and as much smaller below. That does the
    work of an intercept, which would not be a vote.
    """

    base_rate: np.ndarray
    softness: np.ndarray  # τ, for each class
    sharpness: float  # γ
    tilt: np.ndarray | float = 0.0

    @classmethod
    def of(cls, base_rate: np.ndarray, parameters: Parameters) -> "Link":
        """A rare class has small scores, so its foot is as much narrower."""
        softness = np.exp(parameters["softness"]) * np.minimum(len(base_rate) * base_rate, 1)
        return cls(base_rate, softness, float(np.exp(parameters["sharpness"])))

    def _log_ramp(self, scores: np.ndarray) -> np.ndarray:
        held = np.maximum(scores / self.softness, STRAIGHT_BELOW)
        return np.log(np.logaddexp(0, held)) + (scores / self.softness - held)

    def _log_ramp_slope(self, scores: np.ndarray) -> np.ndarray:
        held = np.maximum(scores / self.softness, STRAIGHT_BELOW)
        return expit(held) / np.logaddexp(0, held) / self.softness

    def _power(self, scores: np.ndarray) -> np.ndarray:
        return self.sharpness * np.exp(self.tilt * np.sign(scores - self.base_rate))

    def slope(self, scores: np.ndarray) -> np.ndarray:
        """Of the logits."""
        return self._power(scores) * self._log_ramp_slope(scores)

    def shift(self, scores: np.ndarray) -> np.ndarray:
        """The logits, less those of the base rate."""
        return self._power(scores) * (self._log_ramp(scores) - self._log_ramp(self.base_rate))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(np.log(self.base_rate) + self.shift(scores), axis=1)

    def gradient(self, scores: np.ndarray, d_logit: np.ndarray) -> np.ndarray:
        """In log τ, in log γ, and then in each class's tilt."""
        at_base_rate, at_scores = (s * self._log_ramp_slope(s) for s in (self.base_rate, scores))
        d_softness = np.sum(d_logit * self._power(scores) * (at_base_rate - at_scores))
        d_power = d_logit * self.shift(scores)
        d_tilt = np.sum(d_power * np.sign(scores - self.base_rate), axis=0)
        return np.array([d_softness, d_power.sum(), *d_tilt])

    def refitted(self, scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> "Link":
        """To left-out scores, with a normal prior on the change in each log.

        Unlike an intercept, a tilt needs a penalty to make the expected counts right.
        """
        observed, weight = weight @ y, weight[:, None]
        penalty = np.array([1, 1, *[TILT_PENALTY] * y.shape[1]])

        def changed(logs: np.ndarray) -> "Link":
            softness, sharpness = self.softness * np.exp(logs[0]), self.sharpness * np.exp(logs[1])
            return Link(self.base_rate, softness, sharpness, logs[2:])

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            link = changed(logs)
            log_p = log_softmax(np.log(self.base_rate) + link.shift(scores), axis=1)
            p = np.exp(log_p)
            excess = (weight * p).sum(axis=0) - observed
            cost = COUNT_PENALTY * excess / np.maximum(observed, 1)
            d_logit = weight * (p - y + 2 * p * (cost - (p @ cost)[:, None]))
            total = penalty @ logs**2 - np.sum(weight * y * log_p) + cost @ excess
            return total, 2 * penalty * logs + link.gradient(scores, d_logit)

        bounds = [(-2, 2)] * len(penalty)
        return changed(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-6).x)
