"""The learned kernel: its parameters, their prior, and the gradient through them.

    covariance(x, x′) = σ(x) σ(x′) · [Σₚ aₚ κₚ(‖zₚ(x) − zₚ(x′)‖) + noise if x is x′]

Each part p has its own ruler for every axis. zₚ holds the rulers' marks, and a few learned mixtures
of them, which let it measure along diagonals. The size σ is log-linear in the ramps.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..kernels.functions import KERNELS, KernelSum
from ..kernels.tiles import squared_distances
from .ramps import Positions, Ramps
from .rulers import Rulers

type Parameters = dict[str, np.ndarray]
# A rough part and a smooth one, each with its starting length scale over √features.
PARTS = {"laplace": 2.0, "matern": 1.5}
MIXTURES = 4
PER_FEATURE = ("scale", "bend")  # how the names of such parameters end
# Standard deviations of the prior, mostly in the log.
SHARED_SCALE = 1.0
OWN_SCALE = 0.7  # any wider, and one part may take a feature for itself under some seeds only
BEND = 0.7
MIXING = 0.35
SIZE = 0.24
TOUCHING = 4e-6  # an r² below this is rounding
FAR = 150  # above this r², κ underflows
SINGLE_REACH = 30  # further from the centre, single precision loses the short distances
MAX_LOG_SIZE = 2.0
MIN_NOISE = 1e-5


class ObjectiveGradient(NamedTuple):
    """As an objective hands it back. Here `d_x` is always the objective's gradient in x."""

    d_covariance: np.ndarray  # twice the gradient in each entry of the bracket above
    d_log_size: np.ndarray
    d_own: Parameters  # in the likelihood's own parameters


def prior(ramps: Ramps) -> dict[str, tuple[tuple[int, ...], float, float]]:
    """Each parameter's shape, mean and standard deviation."""
    features = len(ramps.used)
    axes = len(ramps.owner)
    count = len(ramps.rises)
    root = np.sqrt(features)
    table: dict[str, tuple[tuple[int, ...], float, float]] = {
        "noise": ((), 0, 3),  # labels are noise until they show otherwise
        "scale": ((features,), 0, SHARED_SCALE),
        "size": ((axes,), 0, SIZE / root),
        "size bend": ((count,), 0, SIZE / root),
    }
    for part, length in PARTS.items():
        table[f"{part} amplitude"] = ((), -2, 2)
        table[f"{part} overall"] = ((), -np.log(length * root), 2)
        table[f"{part} scale"] = ((features,), 0, OWN_SCALE)
        table[f"{part} bend"] = ((count,), 0, BEND)
        table[f"{part} mixing"] = ((axes, MIXTURES), 0, MIXING / root)
    return table


class Geometry:
    def __init__(self, ramps: Ramps, rulers: Rulers, parameters: Parameters) -> None:
        """A part that lacks a parameter goes without: chapter 3's machine has only its scales."""
        self.ramps = ramps
        self.rulers = rulers
        self.parameters = parameters
        self.parts = [part for part in KERNELS if f"{part} amplitude" in parameters]
        self.amplitudes = {p: float(np.exp(parameters[f"{p} amplitude"])) for p in self.parts}
        self.noise = float(np.exp(parameters["noise"])) + MIN_NOISE
        self.rises = {p: ramps.rises * np.exp(self._of(p, "bend")) for p in self.parts}
        self.scales = {part: self._feature_scales(part)[ramps.owner] for part in self.parts}

    def _feature_scales(self, part: str) -> np.ndarray:
        shared = self.parameters["scale"]
        return np.exp(shared + self._of(part, "scale") + self._of(part, "overall"))

    def _of(self, part: str, name: str) -> np.ndarray | float:
        return self.parameters.get(f"{part} {name}", 0.0)

    def _embed(self, part: str, marks: np.ndarray) -> np.ndarray:
        scaled = marks * self.scales[part]
        mixing = self.parameters.get(f"{part} mixing")
        return scaled if mixing is None else np.hstack([scaled, marks @ mixing])

    def embed(self, positions: Positions) -> np.ndarray:
        """Every part's z, side by side."""
        marks = (self.rulers.read(positions, self.rises[part]) for part in self.parts)
        return np.hstack(list(map(self._embed, self.parts, marks)))

    def straight_marks(self, table: pd.DataFrame) -> np.ndarray:
        """With a column of zeros, so that there is one even if no feature varies."""
        marks = self.rulers.read(self.ramps.positions(table), self.ramps.rises)
        return np.column_stack([marks, np.zeros(len(table))])

    @property
    def width(self) -> int:
        """Of the rows of `embed`."""
        mixtures = MIXTURES * (f"{self.parts[0]} mixing" in self.parameters)
        return len(self.parts) * (len(self.ramps.owner) + mixtures)

    @property
    def kernel(self) -> KernelSum:
        """On the rows of `embed`, scaled so that κ(x, x) = 1."""
        total = sum(self.amplitudes.values())
        return KernelSum({part: amplitude / total for part, amplitude in self.amplitudes.items()})

    @property
    def ridge(self) -> float:
        return self.noise / sum(self.amplitudes.values())

    def size(self, positions: Positions) -> np.ndarray:
        """σ. It stays within a factor of e² either way."""
        if "size" not in self.parameters:
            return np.ones(len(positions.height))
        slopes = self.parameters["size"][self.ramps.axis_of] + self.parameters["size bend"]
        logs = self.rulers.read(positions, self.ramps.rises * slopes).sum(axis=1)
        return np.exp(MAX_LOG_SIZE * np.tanh(logs / MAX_LOG_SIZE))

    def stretch(self) -> np.ndarray:
        """For each ramp, how far the kernel moves over it: the parts' mean, by amplitude."""
        moved = np.zeros(len(self.ramps.rises))
        for part, share in self.kernel.shares.items():
            mixing = self.parameters.get(f"{part} mixing", np.zeros((1, 1)))
            per_mark = np.hypot(self.scales[part], np.linalg.norm(mixing, axis=1))
            moved += share * self.rises[part] * per_mark[self.ramps.axis_of]
        return moved

    def gradient(
        self,
        positions: Positions,
        objective: Callable[[np.ndarray, float, np.ndarray], ObjectiveGradient],
    ) -> Parameters:
        """The gradient of `objective(K, noise, σ)` on a batch of rows, in single precision."""
        marks = {part: self.rulers.read(positions, self.rises[part]) for part in self.parts}
        pairs = {part: _pairs(self._embed(part, marks[part]), part) for part in self.parts}
        K = sum(self.amplitudes[part] * pairs[part].values for part in self.parts)
        size = self.size(positions)
        gradient = objective(np.asarray(K), self.noise, size)

        d_log = gradient.d_log_size * (1 - (np.log(size) / MAX_LOG_SIZE) ** 2)
        d_mark = np.broadcast_to(d_log[:, None], positions.height.shape)
        d_bend = self.rulers.gradient(positions, d_mark) * self.ramps.rises
        found = gradient.d_own | {
            "size bend": d_bend,
            "size": np.bincount(self.ramps.axis_of, d_bend),
        }
        for part in self.parts:
            found |= self._part_gradient(
                part, positions, marks[part], pairs[part], gradient.d_covariance
            )
        return found | {"scale": np.sum([found[f"{part} scale"] for part in self.parts], axis=0)}

    def _part_gradient(
        self,
        part: str,
        positions: Positions,
        marks: np.ndarray,
        pairs: "Pairs",
        d_covariance: np.ndarray,
    ) -> Parameters:
        amplitude = self.amplitudes[part]
        axes = marks.shape[1]
        # Each pair pulls its two rows together or apart, so all of z's gradient is one product.
        pull = d_covariance * pairs.slopes
        np.fill_diagonal(pull, 0)
        total_pull = pull.sum(axis=1, keepdims=True, dtype=pairs.z.dtype)
        d_z = amplitude * (pull @ pairs.z - total_pull * pairs.z)
        d_marks = d_z[:, :axes] * self.scales[part]
        d_mixtures = d_z[:, axes:]
        d_scale = np.bincount(self.ramps.owner, np.einsum("ij,ij->j", d_marks, marks))
        d_marks += d_mixtures @ self.parameters[f"{part} mixing"].T
        return {
            f"{part} amplitude": amplitude * np.vdot(d_covariance, pairs.values) / 2,
            f"{part} overall": d_scale.sum(),
            f"{part} scale": d_scale,
            f"{part} bend": self.rulers.gradient(positions, d_marks) * self.rises[part],
            f"{part} mixing": marks.T @ d_mixtures,
        }


class Pairs(NamedTuple):
    z: np.ndarray
    values: np.ndarray
    slopes: np.ndarray


def _pairs(z: np.ndarray, kernel: str) -> Pairs:
    z = z - z.mean(axis=0)
    if np.abs(z).max() < SINGLE_REACH:
        z = z.astype(np.float32)
    squares = squared_distances(z, z).astype(np.float32, copy=False)
    squares.clip(TOUCHING, FAR, out=squares)
    values = KERNELS[kernel].value(squares.copy())
    np.fill_diagonal(values, 1)
    slopes = KERNELS[kernel].slope(squares, values)
    slopes[squares == FAR] = 0
    return Pairs(z, values, slopes)
