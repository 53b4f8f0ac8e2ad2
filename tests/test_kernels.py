import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.gaussian_process.kernels import RBF, Matern

import learned_kernel as lk
from learned_kernel.kernels import tiles
from learned_kernel.kernels.functions import KERNELS
from learned_kernel.solvers import lapack

FRAME = pd.DataFrame({"a": [1], "b": [2]})
points = arrays(float, st.tuples(st.integers(1, 12), st.just(3)), elements=st.floats(-50, 50))
scales = arrays(float, 3, elements=st.floats(0.01, 100))
kernels = st.sampled_from(list(KERNELS))


def test_the_data_match_their_sources():
    for data, shape, sums, target in [
        (lk.load_california(), (20640, 8), {"Population": 29_421_840}, 42_695.041),
        (
            lk.load_credit(),
            (30000, 23),
            {"SEX": 48112, "EDUCATION": 55594, "MARRIAGE": 46556},
            6636,
        ),
    ]:
        assert (len(data.X_train) + len(data.X_test), data.X_train.shape[1]) == shape
        for name, total in sums.items():
            assert data.X_train[name].sum() + data.X_test[name].sum() == total
        assert data.y_train.sum() + data.y_test.sum() == pytest.approx(target, abs=1e-3)


def test_splitting_scaling_and_sampling(california):
    assert california.X_test.index[7] == 3768
    np.testing.assert_allclose(california.X_train.mean(), 0, atol=1e-12)
    assert california.X_test.mean().abs().max() > 1e-3
    rows = np.random.RandomState(0).choice(16512, 4000, replace=False)
    assert california.sample(4000).y_train.equals(california.y_train.iloc[rows])
    assert lk.median_distance(california.X_train) == pytest.approx(2.9323, abs=5e-5)
    with pytest.raises(ValueError, match="from 1 to 16,512"):
        california.sample(20000)


@given(points, points, scales)
def test_gram_agrees_with_scikit_learn(A, B, scale):
    np.testing.assert_allclose(lk.gram(A, B, "gaussian", scale), RBF(scale)(A, B), atol=1e-9)
    np.testing.assert_allclose(
        lk.gram(A, B, "laplace", scale), Matern(scale, nu=0.5)(A, B), atol=1e-9
    )


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernels_log_and_slope_go_with_its_value(name):
    kernel, squares = KERNELS[name], np.linspace(0.1, 9, 20)
    values = kernel.value(squares.copy())
    np.testing.assert_allclose(np.exp(kernel.log_value(squares.copy())), values)
    numeric = (kernel.value(squares - 1e-6) - kernel.value(squares + 1e-6)) / 1e-6
    np.testing.assert_allclose(kernel.slope(squares, values), numeric, rtol=1e-6)


@given(points, kernels, scales)
def test_gram_is_a_kernel(A, kernel, scale):
    K = lk.gram(A, kernel=kernel, length_scale=scale)
    assert np.array_equal(K, K.T) and (K.diagonal() == 1).all()
    assert np.linalg.eigvalsh(K).min() > -1e-10


@pytest.mark.parametrize("kernel", list(KERNELS))
@pytest.mark.parametrize("spread", [1, 1e3, 1e8])
def test_tiled_products_equal_the_dense_one(kernel, spread):
    rng = np.random.default_rng(0)
    Z = np.repeat(spread * rng.normal(size=(300, 3)), 5, axis=0) + rng.integers(0, 2, (1500, 3))
    v, K = rng.normal(size=(1500, 2)), lk.gram(Z, kernel=kernel)
    np.testing.assert_allclose(tiles.self_product(Z, kernel, v), K @ v, rtol=0, atol=1e-10)
    np.testing.assert_allclose(
        tiles.cross_product(Z[:600], Z, kernel, v), K[:600] @ v, rtol=0, atol=1e-10
    )


def test_timestamps_keep_their_digits():
    assert lk.gram([[1e8]], [[1e8 + 1]])[0, 0] == pytest.approx(0.60653, abs=1e-5)
    assert lk.gram([[0], [1e15]], [[1e15 + 3]], length_scale=3)[1, 0] == pytest.approx(np.exp(-0.5))


def test_the_median_distance_is_positive_or_refused():
    assert lk.median_distance([[1], [1], [1], [1], [2]]) == 1
    assert lk.median_distance(np.r_[np.zeros(50_000), 3][:, None]) == 3
    with pytest.raises(ValueError, match="All rows of X are equal"):
        lk.median_distance(np.ones((5, 2)))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lk.gram([[np.nan]]), "A contains NaN"),
        (lambda: lk.gram([[1]], [[np.inf]]), "B contains infinity"),
        (lambda: lk.gram(np.empty((0, 2))), "empty"),
        (lambda: lk.gram([1, 2]), "2-D"),
        (lambda: lk.gram([["a"]]), "numbers"),
        (lambda: lk.gram([[1, 2]], [[1]]), "numbers of features differ"),
        (lambda: lk.gram(FRAME, FRAME[["b", "a"]]), "another order"),
        (lambda: lk.gram([[1]], length_scale=0), "positive"),
        (lambda: lk.gram([[1, 2]], length_scale=[1, -1]), "positive"),
        (lambda: lk.gram([[1, 2]], length_scale=[1, 1, 1]), "3 values for 2 features"),
        (lambda: lk.gram([[1]], kernel="rbf"), "'gaussian' or 'laplace'"),
        (lambda: lk.solve(np.eye(2), [1, 2], -1), "negative"),
        (lambda: lk.solve(np.eye(2), [1, 2, 3], 1), "numbers of rows differ"),
        (lambda: lk.solve(np.ones((2, 3)), [1, 2], 1), "square"),
        (lambda: lk.solve([[1, 0.5], [0, 1]], [1, 2], 1), "not symmetric"),
        (lambda: lk.solve(np.ones((2, 2)), [1, 2], 0), "singular"),
        (lambda: lk.attention([[1]], [[1], [2]], [1]), "numbers of rows differ"),
        (lambda: lk.attention([[1, 2]], [[1]], [1]), "numbers of features differ"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_gram_matrix_past_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"8,000\.0 GB"):
        lk.gram(np.zeros((1_000_000, 1)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lapack_in_place_agrees_with_numpy(dtype):
    A = lk.gram(np.random.default_rng(0).normal(size=(70, 3))) + np.eye(70)
    U = np.triu(A).astype(dtype)
    assert lapack.factor(U)
    np.testing.assert_allclose(U, np.linalg.cholesky(A).T, atol=1e-5)
    half, whole = U.copy(), U.copy()
    assert lapack.invert(half) and lapack.inverse_from_factor(whole)
    np.testing.assert_allclose(half, np.linalg.inv(U), atol=1e-5)
    np.testing.assert_allclose(whole, np.triu(np.linalg.inv(A)), atol=1e-5)
    assert not lapack.factor(-A.astype(dtype))
    for unfit in (U.T, U[:5], U[::2, ::2]):
        with pytest.raises(ValueError, match="row-major"):
            lapack.factor(unfit)
