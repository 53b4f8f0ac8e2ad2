"""Find the kernel's parameters from small batches of rows.

Most batches are neighbourhoods. They are as dense as the full data, so they show the short range
that the final solve works at, which a random sample does not.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._support.progress import progress
from .._support.threads import workers
from ..evidence import maximize_evidence
from ..kernels.neighbourhoods import neighbourhoods
from .features import Features
from .geometry import PER_FEATURE, Geometry, prior
from .objectives import Objective
from .ramps import Positions
from .start import boldness, starting_point
from .variational import MeanField, Whitened

STEPS = 300
SHORTEST_RUN = 0.7  # of those steps; few rows gain next to nothing from the rest
RATE = 0.08  # of the full run; a shorter one takes longer steps, and so can go as far
WARMING_STEPS = 5
BATCH_ROWS = (250, 400)  # the least and the most; between them, half the table
THREADED_ROWS = 150  # a smaller batch is done before a thread would wake
NEIGHBOURHOOD_SHARE = 0.8
STEPS_PER_SURVEY = 25
SETTLING_SHARE = 1 / 15  # of the steps, at most, for which each feature keeps the booster's scale
BLIND_SHARE = 0.5  # of the steps, which do not see the held-out rows
AVERAGED_SHARES = (0.4, 0.9)  # of each stage's last steps, whose mean is its answer

PLAIN_ROWS = 500
FIRST_PASS_GROUPS = 4
SECOND_PASS_GROUPS = 36
PLAIN_PRIOR = 0.25  # length scales differ by about e² either way, until the labels say more


class Learned(NamedTuple):
    geometry: Geometry
    blind: Geometry | None = None  # as it was before it saw the held-out rows


class Batches:
    """Draws from some rows, with neighbourhoods taken in the geometry as it was last surveyed."""

    def __init__(self, positions: Positions, rows: np.ndarray, rng: np.random.Generator) -> None:
        self.positions = positions.of(rows)
        self.rows = rows
        self.rng = rng
        self.size = min(len(rows), int(np.clip(len(rows) // 2, *BATCH_ROWS)))
        self.z = np.empty(0)

    def survey(self, geometry: Geometry) -> None:
        if len(self.rows) > self.size:
            self.z = geometry.kernel.as_one_space(geometry.embed(self.positions)).astype(np.float32)
            # The jitter breaks ties between equal rows, which are sorted by their labels.
            jitter = 1e-4 * self.rng.random(len(self.rows))
            self.norms = np.einsum("ij,ij->i", self.z, self.z) + jitter

    def draw(self) -> np.ndarray:
        rng = self.rng
        if not self.z.size or rng.random() > NEIGHBOURHOOD_SHARE:
            return rng.choice(self.rows, self.size, replace=False)
        apart = self.norms - 2 * (self.z @ self.z[rng.integers(len(self.rows))])
        return self.rows[np.argpartition(apart, self.size)[: self.size]]


def learn_rulers(
    features: Features, X: np.ndarray, objective: Objective, is_held: np.ndarray, seed: int
) -> Learned:
    """Maximize the objective by variational Bayes. X holds the sample's features, as numbers.

    The held-out rows are kept from the first steps, and handed back for the rest.
    """
    rng = np.random.default_rng(seed)
    space = Whitened(prior(features.ramps) | objective.prior)
    seen = np.flatnonzero(~is_held)
    start = starting_point(space, X[seen], objective.y[seen], features.rows, rng)
    posterior = MeanField(start.vector, start.temperature)
    run = np.interp(boldness(len(X)), [0, 1], [SHORTEST_RUN, 1])
    steps = math.ceil(STEPS * run)

    # Until the noise and the overall scales settle, the feature that is easiest to fit would race
    # ahead, and leave too few neighbours to see the others by.
    settling_steps = int(boldness(features.rows) * SETTLING_SHARE * steps)
    is_shared = ~space.is_in(*PER_FEATURE)

    def gradient(job: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        vector, batch = job
        parameters = space.unpack(vector)
        geometry = features.geometry(parameters)
        on_batch = partial(objective.gradient, batch, parameters)
        found = geometry.gradient(features.positions.of(batch), on_batch)
        return space.pack_gradient(found) * features.rows / len(batch)

    def climb(among: np.ndarray, rates: np.ndarray, averaged: float) -> Geometry:
        batches = Batches(features.positions, among, rng)
        means = []
        for step, rate in enumerate(rates):
            if step % STEPS_PER_SURVEY == 0:
                batches.survey(features.geometry(space.unpack(posterior.mean)))
            change = posterior.perturbation(rng)
            jobs = [(posterior.mean + sign * change, batches.draw()) for sign in (1, -1)]
            above, below = (spread if batches.size > THREADED_ROWS else map)(gradient, jobs)
            may_move = is_shared | (posterior.steps >= settling_steps)
            posterior.update(change, above, below, may_move * rate / np.maximum(space.deviation, 1))
            means.append(posterior.mean)
            bar.update()
        last = means[int((1 - averaged) * len(means)) :]
        return features.geometry(space.unpack(np.mean(last, axis=0)))

    # The rate warms up, holds for half of the steps, and then falls to nothing.
    step = np.arange(steps)
    rates = RATE / run * np.minimum((step + 1) / WARMING_STEPS, 2 * (1 - step / steps)).clip(max=1)
    blind_steps = max(int(BLIND_SHARE * steps), 1)
    with workers() as spread, progress("Learning the kernel", "steps", steps) as bar:
        blind = climb(seen, rates[:blind_steps], AVERAGED_SHARES[0])
        geometry = climb(
            np.arange(len(X)), rates[-max(steps - blind_steps, 1) :], AVERAGED_SHARES[1]
        )
    return Learned(geometry, blind)


def learn_scales(features: Features, y: np.ndarray, kernel: str, seed: int) -> Geometry:
    """Chapter 3's machine: straight rulers and one kernel, by L-BFGS on the evidence.

    Random groups find a rough geometry, and then its neighbourhoods refine it.
    """
    rng = np.random.default_rng(seed)
    Z = features.rulers.read(features.positions, features.ramps.rises)

    def optimize(start: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
        return maximize_evidence(start, [(Z[g], y[g]) for g in groups], kernel, PLAIN_PRIOR)

    sample = rng.permutation(len(Z))[: FIRST_PASS_GROUPS * PLAIN_ROWS]
    start = np.log([2 * np.sqrt(Z.shape[1])] * Z.shape[1] + [0.1])
    best = optimize(start, np.array_split(sample, -(-len(sample) // PLAIN_ROWS)))
    if len(Z) > PLAIN_ROWS:
        groups = neighbourhoods(Z / np.exp(best[:-1]), PLAIN_ROWS)
        chosen = rng.permutation(len(groups))[:SECOND_PASS_GROUPS]
        best = optimize(best, [groups[i] for i in chosen])
    return features.straight(kernel, best)
