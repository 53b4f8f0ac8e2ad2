"""The panel for five faces of one Gaussian kernel."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import ipywidgets as widgets
import numpy as np
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR

from ..datasets import Dataset
from ..kernels import similarity
from ..machines import attention
from ..plots.charts import NumberLine
from ..plots.maps import WeightMap, add_scale, places
from ..plots.style import blank
from ..solvers.dense import Cholesky
from ..vote import effective_cases
from .canvas import Canvas
from .panel import Frame, Latest, Panel, log_slider, money, table, whole_slider

FACES = ("KRR", "GP", "NW", "attention", "SVM")
LIVE_ROWS = 1000
WORKER = ThreadPoolExecutor(1)


class Faces:
    """Settings to arrays. Each costly step is kept until a setting that it depends on moves."""

    def __init__(self, data: Dataset) -> None:
        self.X, self.queries, self.y, self.truth = data.arrays()
        self.latest = Latest()

    def gram(self, scale: float) -> np.ndarray:
        squares = self.latest("squares", None, lambda: cdist(self.X, self.X, "sqeuclidean"))
        return self.latest("gram", scale, lambda: similarity(squares / scale**2, "gaussian"))

    def log_row(self, query: int, scale: float) -> np.ndarray:
        return -np.square(self.X - self.queries[query]).sum(axis=1) / (2 * scale**2)

    def smoother(self, query: int, scale: float) -> tuple[np.ndarray, float]:
        """Nadaraya–Watson's weights, and attention's answer on the lifted vectors."""
        Z, z = self.X / scale, self.queries[query] / scale
        keys = np.column_stack([Z, -np.square(Z).sum(axis=1) / 2])
        lifted = np.sqrt(len(z) + 1) * np.append(z, 1)
        return softmax(self.log_row(query, scale)), attention([lifted], keys, self.y)[0]

    def factor(self, scale: float, ridge: float) -> Cholesky:
        return self.latest(
            "factor", (scale, ridge), lambda: Cholesky(self.gram(scale).copy(), ridge)
        )

    def solver(self, query: int, scale: float, ridge: float) -> tuple[np.ndarray, float, float]:
        """Kernel ridge's weights, then the GP's mean and the half-width of its 95% interval."""
        k, gamma = np.exp(self.log_row(query, scale)), 0.5 / scale**2
        weights = self.factor(scale, ridge).solve(k)
        alpha = self.latest("gp", (scale, ridge), lambda: self._gp_coefficients(scale, ridge))
        mean = rbf_kernel(self.queries[[query]], self.X, gamma=gamma)[0] @ alpha
        variance = self.y @ alpha / len(alpha) * (max(1 - weights @ k, 0) + ridge)
        return weights, mean, 1.96 * np.sqrt(variance)

    def _gp_coefficients(self, scale: float, ridge: float) -> np.ndarray:
        """A second route, so that the gap can open: scikit-learn's kernel, and an iterative solve.

        Kernel ridge's factor is only the preconditioner. A wrong one would slow this down, but
        could not change its answer.
        """
        C = self.latest("covariance", scale, lambda: rbf_kernel(self.X, gamma=0.5 / scale**2))
        system = LinearOperator(C.shape, lambda v: dsymv(1, C.T, v) + ridge * v, dtype=float)
        guess = LinearOperator(C.shape, self.factor(scale, ridge).solve, dtype=float)
        alpha, unfinished = cg(system, self.y, rtol=1e-9, maxiter=50, M=guess)
        if unfinished:
            raise np.linalg.LinAlgError("The GP's solve did not converge. Raise λ.")
        return alpha

    def start_svm(self, scale: float) -> Future:
        """libsvm uses one core, so it runs beside the other faces. The thread touches no widget."""
        machine = SVR(kernel="precomputed", C=10, epsilon=0.1)
        return self.latest(
            "svm", scale, lambda: WORKER.submit(machine.fit, self.gram(scale), self.y)
        )

    def svm(self, query: int, scale: float) -> tuple[float, int]:
        machine = self.start_svm(scale).result()
        k = np.exp(self.log_row(query, scale))
        return machine.predict(k[None])[0], len(machine.support_)


class FacesView:
    """Arrays to pixels, for one sample."""

    def __init__(self, cases: np.ndarray) -> None:
        figure = blank(3.3)
        axes = figure.subplots(1, 3, width_ratios=[1, 1, 0.85])
        size = f"{len(cases):,} rows"
        self.solver = WeightMap(axes[0], f"KRR = GP, {size}", "KRR", cases)
        self.smoother = WeightMap(axes[1], f"NW = attention, {size}", "NW", cases)
        self.line = NumberLine(axes[2], FACES)
        axes[2].set_title("predictions", fontsize=10)
        add_scale(figure, list(axes[:2]))
        self.canvas = Canvas(figure, [self.solver, self.smoother, self.line])


class FacesExplorer(Panel):
    """Give it California in raw units."""

    caption = (
        "Narrow ℓ: both votes draw in around the star. Lower λ: kernel ridge's weights grow, in "
        "both signs, while Nadaraya–Watson's stay put. Whatever you do, watch the two gaps "
        "stay at rounding error. The band is the GP's 95% interval."
    )

    def __init__(
        self,
        data: Dataset,
        length_scale: float,
        ridge: float = 0.01,
        query: int = 7,
        rows: int = 4000,
    ) -> None:
        self.live_rows = min(LIVE_ROWS, rows)
        self.samples = {
            size: (
                Faces(data.standardized().sample(size)),
                FacesView(places(data.sample(size).X_train)),
            )
            for size in {self.live_rows, rows}
        }
        self.query_places = places(data.X_test)
        self.predictions: dict[str, float] = {}
        self.details: dict[str, str] = {}
        self.margin, self.latest = 0.0, Latest()
        sizes = {
            rows: f"{rows:,} rows, on release",
            self.live_rows: f"{self.live_rows:,} rows, live",
        }
        controls = {
            "length_scale": log_slider("ℓ", length_scale, 0.1, 100),
            "ridge": log_slider("λ", ridge, 1e-6, 100),
            "query": whole_slider("query", query, 0, len(data.X_test) - 1),
            "rows": widgets.ToggleButtons(
                options=[(sizes[size], size) for size in sorted(sizes)],
                style={"button_width": "180px"},
            ),
        }
        super().__init__(controls)

    def frames(self, length_scale: float, ridge: float, query: int, rows: int) -> Iterator[Frame]:
        live, scale = rows == self.live_rows, length_scale
        for name in ("length_scale", "ridge", "query"):
            self.controls[name].continuous_update = live
        faces, view = self.samples[rows]
        place, truth = self.query_places[query], faces.truth[query]
        title = (
            f"<b>{rows:,} training rows · block {query}, true value {money(truth)}</b> · "
            f"ℓ = {scale:.6g} · λ = {ridge:.6g}"
        )

        def smoother() -> None:
            weights, attended = faces.smoother(query, scale)
            self._pair("NW", "attention", weights, weights @ faces.y, attended)
            view.smoother.show(weights, place)

        def solver() -> None:
            weights, mean, self.margin = faces.solver(query, scale, ridge)
            self._pair("KRR", "GP", weights, weights @ faces.y, mean)
            self.details["GP"] += (
                f"; 95% interval {money(mean - self.margin)} to {money(mean + self.margin)}"
            )
            view.solver.show(weights, place)

        def svm() -> None:
            self.predictions["SVM"], support = faces.svm(query, scale)
            self.details["SVM"] = f"{support:,} support vectors"

        def frame(*stale: str) -> Frame:
            view.line.show(self.predictions, truth, self.margin, stale)
            lines = [
                (name, "…", "recomputing")
                if name in stale
                else (name, money(self.predictions[name]), self.details[name])
                for name in FACES
            ]
            return view.canvas.png(), title + table(["face", "prediction", ""], lines)

        svm_waits = () if faces.latest.has("svm", scale) else ("SVM",)
        self.latest("smoother", (rows, query, scale), smoother)
        if not svm_waits:
            self.latest("svm", (rows, query, scale), svm)
        if not live and not faces.latest.has("gp", (scale, ridge)):
            view.solver.note.set_text("recomputing…")
            yield frame("KRR", "GP", *svm_waits)
        faces.start_svm(scale)
        self.latest("solver", (rows, query, scale, ridge), solver)
        if svm_waits:
            yield frame(*svm_waits)
            self.latest("svm", (rows, query, scale), svm)
        yield frame()

    def _pair(self, first: str, second: str, weights: np.ndarray, one: float, other: float) -> None:
        self.predictions |= {first: one, second: other}
        self.details[first] = f"{effective_cases(weights):,.0f} effective cases"
        self.details[second] = f"gap to {first} ${1e5 * abs(one - other):.0e}"
