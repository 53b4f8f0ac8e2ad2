"""The exact solve at scale, at chapter 2's setting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import Row, isolated, timed
from sklearn.kernel_ridge import KernelRidge
from threadpoolctl import threadpool_limits
from votes import jittered

import learned_kernel as lk


def _fit(model: Any, threads: int | None = None, rows: int = 16512) -> tuple[float, np.ndarray]:
    X, queries, y, _ = lk.load_california().standardized().arrays()
    if rows > len(X):
        X, queries, y, _ = jittered(rows)
    with threadpool_limits(threads):
        return timed(lambda: model.fit(X, y))[0], model.predict(queries)


def solve() -> Iterator[Row]:
    scale = lk.median_distance(lk.load_california().standardized().X_train)
    model = lk.KernelRegressor(length_scale=scale, fit_intercept=False)
    # KernelRidge crashes at this size with OpenBLAS on two threads, so both sides get one.
    reference = KernelRidge(kernel="rbf", gamma=0.5 / scale**2, alpha=0.01)
    (peer, expected), peer_memory = isolated(_fit, reference, 1)
    (single, _), _ = isolated(_fit, model, 1)
    yield (
        "16,512 rows, against KernelRidge, one thread each",
        f"{peer / single:.1f}× ({single:.1f} s against {peer:.1f} s)",
    )
    (ours, predicted), memory = isolated(_fit, model)
    yield "Ours on all cores", f"{peer / ours:.1f}× ({ours:.1f} s)"
    yield "Largest difference in a prediction", f"{np.abs(predicted - expected).max():.0e}"
    yield "Memory", f"{memory:.2f} GB against {peer_memory:.1f} GB"
    (large, _), memory = isolated(_fit, model, None, 100_000)
    yield (
        "100,000 jittered rows",
        f"{large:.0f} s ({large / ours:.0f}× ours above), {memory:.2f} GB",
    )
