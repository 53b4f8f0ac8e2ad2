"""A single-precision Cholesky factor, stored as its lower triangle alone.

It takes a quarter of the memory of the dense solve. As a preconditioner it brings conjugate
gradients to full precision in two or three steps, which is what makes later votes quick.
"""

import numpy as np
from scipy.linalg import lapack

from .._support.progress import progress
from .._support.threads import slices
from ..kernels import KernelSum
from .tiles import whole

PANEL_ROWS = 768


class RoughFactor:
    def __init__(self, Z: np.ndarray, kernel: KernelSum, ridges: np.ndarray) -> None:
        self.blocks = slices(len(Z), PANEL_ROWS)
        for jitter in (2e-6, 1e-4, 1e-2):  # what single precision needs on the diagonal
            if self._factorize(Z, kernel, ridges + jitter):
                return
        raise np.linalg.LinAlgError("K + λI is not positive definite.")

    def _factorize(self, Z: np.ndarray, kernel: KernelSum, ridges: np.ndarray) -> bool:
        """A panel is a block of rows of L, with the inverse of its diagonal block in that place."""
        self.panels: list[np.ndarray] = []
        with progress("Preparing the solve", "rows", len(Z)) as bar:
            for rows in self.blocks:
                panel = whole(Z[rows], Z[: rows.stop], kernel, np.float32)
                panel += 1e-7  # keeps products clear of denormal numbers, which are very slow
                for earlier, columns in zip(self.panels, self.blocks, strict=False):
                    done = panel[:, : columns.start] @ earlier[:, : columns.start].T
                    panel[:, columns] = (panel[:, columns] - done) @ earlier[:, columns].T
                left = panel[:, : rows.start]
                corner = panel[:, rows] - left @ left.T + np.diag(ridges[rows])
                factor, failed = lapack.dpotrf(corner, lower=True)
                if failed:
                    return False
                panel[:, rows] = lapack.dtrtri(factor, lower=True)[0]
                self.panels.append(panel)
                bar.update(len(panel))
        return True

    def __call__(self, v: np.ndarray) -> np.ndarray:
        """(LLᵀ)⁻¹v."""
        x, pairs = v.astype(np.float32), list(zip(self.panels, self.blocks, strict=True))
        for panel, rows in pairs:
            x[rows] = panel[:, rows] @ (x[rows] - panel[:, : rows.start] @ x[: rows.start])
        for panel, rows in reversed(pairs):
            x[rows] = panel[:, rows].T @ x[rows]
            x[: rows.start] -= (x[rows].T @ panel[:, : rows.start]).T
        return x.astype(float)
