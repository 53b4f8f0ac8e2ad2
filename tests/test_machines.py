import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

import learned_kernel as lk
from learned_kernel._support import checks
from learned_kernel.solvers import matrix_free


@pytest.fixture(scope="module")
def small(california):
    X, queries, y, _ = california.sample(500).arrays()
    return X, y, queries[:100]


@pytest.mark.usefixtures("few_steps")
@parametrize_with_checks(
    [
        lk.KernelRegressor(),
        lk.NadarayaWatson(),
        lk.LearnedKernelRegressor(),
        lk.LearnedKernelRegressor("laplace"),
        lk.LearnedKernelClassifier(),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@given(scale=st.floats(0.2, 20), ridge=st.floats(1e-4, 10))
def test_kernel_ridge_is_the_gp_mean(small, scale, ridge):
    X, y, queries = small[0][:150], small[1][:150], small[2]
    ours = lk.KernelRegressor(length_scale=scale, ridge=ridge, fit_intercept=False).fit(X, y)
    mean, std = ours.predict(queries, return_std=True)
    krr = KernelRidge(kernel="rbf", gamma=0.5 / scale**2, alpha=ridge).fit(X, y)
    gp = GaussianProcessRegressor(RBF(scale), alpha=ridge, optimizer=None).fit(X, y)
    gp_mean, gp_std = gp.predict(queries, return_std=True)
    np.testing.assert_allclose(mean, krr.predict(queries), atol=1e-7)
    np.testing.assert_allclose(mean, gp_mean, atol=1e-7)
    np.testing.assert_allclose(std**2, y @ gp.alpha_ / len(y) * (gp_std**2 + ridge), rtol=1e-6)


def test_the_intercept_is_a_constant_with_a_flat_prior(small):
    X, y, queries = small
    ours = lk.KernelRegressor(length_scale=2, ridge=0.1).fit(X, y)
    gp = GaussianProcessRegressor(RBF(2) + ConstantKernel(1e6), alpha=0.1, optimizer=None).fit(X, y)
    (mean, std), (gp_mean, gp_std) = (m.predict(queries, return_std=True) for m in (ours, gp))
    np.testing.assert_allclose(mean, gp_mean, atol=1e-5)
    np.testing.assert_allclose(std**2, ours.amplitude_ * (gp_std**2 + 0.1), rtol=1e-4)


@pytest.mark.parametrize("model", [lk.KernelRegressor(), lk.NadarayaWatson()])
def test_shifted_labels_shift_every_prediction(model, small):
    X, y, queries = small
    queries = np.vstack([queries, queries[:3] + 1e4])
    moved = model.fit(X, y + 100).predict(queries) - model.fit(X, y).predict(queries)
    np.testing.assert_allclose(moved, 100, rtol=0, atol=1e-8)


def test_a_narrow_smoother_gives_the_nearest_label(california):
    x, y, scale = np.array([[0.0], [1], [2]]), [5, 7, 9], 0.005
    assert lk.NadarayaWatson(length_scale=scale).fit(x, y).predict([[0.4]]) == 5
    keys = np.column_stack([x / scale, -((x / scale) ** 2) / 2])
    assert lk.attention(np.sqrt(2) * np.array([[0.4 / scale, 1]]), keys, y) == 5

    X, queries, y, _ = california.sample(4000).arrays()
    nearest = y[np.linalg.norm(X - queries[1331], axis=1).argmin()]
    assert lk.NadarayaWatson(length_scale=0.1).fit(X, y).predict(queries[[1331]]) == nearest


@given(scale=st.floats(0.05, 20))
def test_the_smoother_is_attention(small, scale):
    X, y, queries = small
    lifted = 3 * np.column_stack([queries / scale, np.ones(len(queries))])
    keys = np.column_stack([X / scale, -(X**2).sum(axis=1) / (2 * scale**2)])
    smoothed = lk.NadarayaWatson(length_scale=scale).fit(X, y).predict(queries)
    np.testing.assert_allclose(smoothed, lk.attention(lifted, keys, y), atol=1e-8)


def test_single_precision_input_is_solved_in_double(small):
    X, y, queries = (part.astype(np.float32) for part in small)
    model = lk.KernelRegressor(ridge=1e-6)
    double = model.fit(X.astype(float), y.astype(float)).predict(queries.astype(float))
    np.testing.assert_array_equal(model.fit(X, y).predict(queries), double)


def test_a_singular_system_is_refused(california):
    X, _, y, _ = california.sample(2000).arrays()
    with pytest.raises(ValueError, match="singular"):
        lk.KernelRegressor(ridge=0).fit(X, y)
    with pytest.raises(ValueError, match="Duplicate rows"):
        lk.KernelRegressor("laplace", ridge=0).fit(X[[0, 1, 2, 0]], y[:4])
    with pytest.raises(ValueError, match="too small for a matrix-free solve"):
        lk.KernelRegressor(ridge=0, solver="matrix-free").fit(X, y)
    exact = lk.KernelRegressor("laplace", ridge=0).fit(X[:200], y[:200])
    np.testing.assert_allclose(exact.predict(X[:200]), y[:200], atol=1e-8)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"ridge": -1}, "negative"),
        ({"ridge": np.nan}, "ridge contains NaN"),
        ({"length_scale": -1}, "positive"),
        ({"length_scale": "mean"}, "'median'"),
        ({"solver": "cg"}, "solver must be"),
    ],
)
def test_a_failed_refit_names_its_cause_and_leaves_no_stale_model(small, setting, cause):
    X, y, queries = small
    model = lk.KernelRegressor().fit(X, y)
    with pytest.raises(ValueError, match=cause):
        model.set_params(**setting).fit(X[::-1], y)
    with pytest.raises(NotFittedError):
        model.predict(queries)


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"length_scale": 0.05},
        {"length_scale": 0.7, "fit_intercept": False},
        {"length_scale": 100, "ridge": 1e-4},
        {"kernel": "laplace", "length_scale": [20, 30, 20, 50, 100, 2, 0.4, 0.4], "ridge": 1e-4},
    ],
    ids=str,
)
def test_both_solvers_give_the_same_answer(california, setting):
    X, queries, y, _ = california.sample(2000).arrays()
    X[-100:] = X[:100]
    dense, free = (
        lk.KernelRegressor(**setting, solver=s).fit(X, y) for s in ("dense", "matrix-free")
    )
    np.testing.assert_allclose(free.predict(queries), dense.predict(queries), rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        free.weights(queries[:5]), dense.weights(queries[:5]), rtol=0, atol=1e-6
    )
    np.testing.assert_allclose(
        free.predict(queries[:5], True), dense.predict(queries[:5], True), atol=1e-6
    )
    lk.Explainer(free, X, y)(queries[:5])


def test_the_solver_is_chosen_by_size_and_by_memory(california, monkeypatch):
    def chosen(rows):
        X, _, y, _ = california.sample(rows).arrays()
        return type(lk.KernelRegressor().fit(X, y).system_).__name__

    assert (chosen(4000), chosen(6000)) == ("Cholesky", "MatrixFree")
    monkeypatch.setattr(checks, "available_memory", lambda: 150e6)
    assert chosen(4000) == "MatrixFree"
    monkeypatch.setattr(checks, "available_memory", lambda: 20e6)
    with pytest.raises(MemoryError, match="GB"):
        chosen(4000)


def test_an_unfinished_solve_raises(california, monkeypatch):
    X, _, y, _ = california.sample(2000).arrays()
    monkeypatch.setattr(matrix_free, "MAX_ITERATIONS", 1)
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        lk.KernelRegressor("laplace", solver="matrix-free").fit(X, y)


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (lk.KernelRegressor(), 200_000),
        (lk.LearnedKernelRegressor(), 2_000_000),
        (lk.LearnedKernelClassifier(), 2_000_000),
    ],
)
def test_too_many_rows_are_refused(model, limit):
    with pytest.raises(ValueError, match=f"limit of {limit:,}"):
        model.fit(np.zeros((limit + 1, 1)), np.zeros(limit + 1))


@pytest.mark.sweep
@pytest.mark.sweep
@pytest.mark.parametrize(
    ("model", "bar"),
    [
        ("KernelRegressor('laplace')", b"Preparing the solve"),
        ("LearnedKernelRegressor()", b"Learning the kernel"),
        ("LearnedKernelClassifier()", b"Solving on"),
    ],
)
def test_long_work_shows_progress_and_stops_on_ctrl_c(monkeypatch, model, bar):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import numpy as np, learned_kernel as lk\n"
        "from learned_kernel.learning import optimizer\n"
        "from learned_kernel.solvers import local\n"
        f"optimizer.STEPS = {1 if 'Classifier' in model else 10_000}\n"
        "local.CELL_ROWS = 100\n"
        "X = np.random.default_rng(0).normal(size=(100_000, 8))\n"
        f"lk.{model}.fit(X, X[:, 0].round())"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as child:
        try:
            shown = b""
            while bar not in shown:  # on a slow machine, earlier work has a bar too
                shown += (more := child.stderr.read(40))
                assert more, shown
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
