"""Where the optimizer starts: from what a small booster knows.

From the prior's mean, which has long scales and calls the labels noise, the gradient sees nothing
in features that only matter together, and switches them off for good. So the start has less noise,
but only if the labels do. Otherwise the scales would shrink until the kernel itself was noise.
"""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from .geometry import PARTS
from .variational import FIRST_SPREAD, Whitened

TREES = 200
ROWS_A_TREE = 20  # a small table gets fewer trees
BOOSTER_ROWS = 20_000
BOOSTER_CELLS = 500_000
SHUFFLED_ROWS = 500
# The start's distance from the prior's mean, in the log.
LOWEST = -3.0
SHORTER = 1.0
LOUDER = 1.0
LESS_NOISE = -2.0
AMPLE_ROWS = 20_000
ROWS_PER_FEATURE = 10
SIGNALS = (0.2, 0.6)  # a faint and a clear one, as a booster's held-out R²
LOUD_ROWS = 5000  # fewer rows start less far from the prior's noise
COOLEST = 0.6  # on a faint signal, a cooled posterior would settle on what is only chance
COOLED_ROWS = 100  # for each feature; so would one on fewer rows, which cool it less


class Start(NamedTuple):
    vector: np.ndarray
    temperature: float  # of the posterior


def boldness(rows: float) -> float:
    """From 0 to 1. Few rows cannot undo a wrong start, so its bolder parts grow with the rows."""
    return min(1, rows / AMPLE_ROWS)


def starting_point(
    space: Whitened, X: np.ndarray, y: np.ndarray, rows: float, rng: np.random.Generator
) -> Start:
    is_number = y.shape[1] == 1
    # A class tells a booster less than a number does.
    trust = min(1, rows / (ROWS_PER_FEATURE * X.shape[1])) if is_number else boldness(rows)
    sample = rng.permutation(len(X))[: min(BOOSTER_ROWS, BOOSTER_CELLS // X.shape[1])]
    X = _ranks(X[sample])
    y = y[sample]
    start = np.zeros(len(space.mean))
    with threadpool_limits(1, "openmp"):  # on so little work, threads only wait for one another
        start[space.blocks["scale"]] = trust * log_scales(X, y)
        signal = held_out_r2(X, y[:, y.sum(axis=0).argmax()])  # of classes, the commonest
    clarity = float(np.interp(signal, SIGNALS, [0, 1]))
    loudness = is_number * min(1, rows / LOUD_ROWS) * clarity
    start[space.blocks["noise"]] = loudness * LESS_NOISE
    for part in PARTS:
        start[space.blocks[f"{part} overall"]] = trust * SHORTER
        start[space.blocks[f"{part} amplitude"]] = loudness * LOUDER
    start /= space.deviation
    for mixing in (space.blocks[f"{part} mixing"] for part in PARTS):  # no gradient at zero
        start[mixing] = FIRST_SPREAD * rng.normal(size=mixing.stop - mixing.start)
    cooling = min(1, rows / X.shape[1] / COOLED_ROWS) * clarity
    return Start(start, 1 - cooling * (1 - COOLEST))


def held_out_r2(X: np.ndarray, y: np.ndarray) -> float:
    """Of a hasty booster, at its best round."""
    booster = HistGradientBoostingRegressor(learning_rate=0.5, max_iter=20, random_state=0)
    booster.set_params(early_stopping=True, validation_fraction=0.2)
    losses = -booster.fit(X, y.astype(np.float32)).validation_score_
    return 1 - losses.min() / losses[0] if losses[0] else 0


def log_scales(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Half the log of each feature's permutation importance, over the mean importance."""
    if not np.ptp(y, axis=0).any():
        return np.zeros(X.shape[1])
    trees = min(TREES, len(X) // ROWS_A_TREE + 1) // (y.shape[1] if y.shape[1] > 2 else 1)
    settings = {"max_iter": max(trees, 3), "early_stopping": False, "random_state": 0}
    if y.shape[1] == 1:
        booster = HistGradientBoostingRegressor(**settings)
        answer = booster.fit(X, y[:, 0].astype(np.float32)).predict
    else:
        answer = HistGradientBoostingClassifier(**settings).fit(X, y.argmax(axis=1)).predict_proba
    probe = X[: min(SHUFFLED_ROWS, 2 + 20 * BOOSTER_CELLS // X.shape[1] ** 2)]
    is_shuffled = np.eye(X.shape[1] + 1, X.shape[1], -1, dtype=bool)[:, None]
    shuffled = np.where(is_shuffled, np.roll(probe, 1, axis=0), probe).reshape(-1, X.shape[1])
    answers = answer(shuffled).reshape(len(is_shuffled), -1)
    importance = np.square(answers[1:] - answers[0]).sum(axis=1) + 1e-12
    return np.maximum(np.log(importance / importance.mean()) / 2, LOWEST)


def _ranks(X: np.ndarray) -> np.ndarray:
    """They are the same in any units, and a booster sees no more than those."""
    X = np.where(np.isnan(X), -np.inf, X)
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T])
