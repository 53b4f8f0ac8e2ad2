import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import r2_score

import learned_kernel as lk
from learned_kernel.evidence import evidence


@pytest.fixture(scope="module")
def group(california):
    X, _, y, _ = california.sample(150).arrays()
    X[-5:] = X[:5]
    return X, y - y.mean()


@pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_and_its_gradient_agree_with_scikit_learn(group, kernel, seed):
    X, y = group
    logs = np.random.default_rng(seed).normal([1] * 8 + [-2])
    scales, ridge = np.exp(logs[:-1]), np.exp(logs[-1])
    shape = (RBF(scales) if kernel == "gaussian" else Matern(scales, nu=0.5)) + WhiteKernel(ridge)
    amplitude = y @ np.linalg.solve(shape(X), y) / len(y)
    gp = GaussianProcessRegressor(ConstantKernel(amplitude) * shape, alpha=0, optimizer=None).fit(
        X, y
    )
    expected, slopes = gp.log_marginal_likelihood(gp.kernel_.theta, eval_gradient=True)
    value, gradient = evidence(logs, [group], kernel)
    np.testing.assert_allclose(value, expected)
    np.testing.assert_allclose([0, *gradient], slopes, atol=1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
def test_the_gradient_over_groups_agrees_with_finite_differences(group, kernel):
    groups = [(group[0][i::3], group[1][i::3]) for i in range(3)]
    logs = np.linspace(1.5, -1, 9)
    numeric = approx_fprime(logs, lambda point: evidence(point, groups, kernel)[0], 1e-7)
    np.testing.assert_allclose(evidence(logs, groups, kernel)[1], numeric, atol=1e-4)


def problem(rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows + 500, 3)), columns=["wave", "slope", "idle"])
    return X, np.sin(2 * X["wave"]) + X["slope"] + rng.normal(0, 0.1, len(X)), rng


def held_out_r2(X, y):
    model = lk.LearnedKernelRegressor().fit(X[:-500], y[:-500])
    mean, std = model.predict(X[-500:], return_std=True)
    assert np.isfinite(std).all() and (std > 0).all()
    return r2_score(y[-500:], mean), model


@pytest.mark.parametrize(
    "change",
    [
        lambda X, rng: X.assign(constant=7.1),
        lambda X, rng: X.assign(twin=X["wave"]),
        lambda X, rng: X.assign(slope=np.sinh(2 * X["slope"]), tail=rng.standard_cauchy(len(X))),
        lambda X, rng: X.assign(slope=1.7e18 + 1e15 * X["slope"], wave=1e-12 * X["wave"]),
        lambda X, rng: X.join(pd.get_dummies(rng.integers(0, 12, len(X)), prefix="is")),
        lambda X, rng: X.assign(**{f"noise{j}": rng.normal(size=len(X)) for j in range(25)}),
    ],
    ids=["constant", "duplicated", "heavy tails", "units", "one-hot", "noise"],
)
def test_awkward_columns(change):
    X, y, rng = problem()
    score, model = held_out_r2(change(X, rng), y)
    assert score > 0.95
    assert model.relevances_["idle"] < model.relevances_["slope"] < 1
    assert model.relevances_.sum() == pytest.approx(1)


def test_thirty_rows():
    assert held_out_r2(*problem(30)[:2])[0] > 0.7


@pytest.mark.parametrize("same_labels", [True, False])
def test_duplicate_rows(same_labels):
    X, y, rng = problem(300)
    rows = np.r_[0:300, 0:300, 0:300, 300:800]
    y = y.iloc[rows] + (0 if same_labels else rng.normal(0, 0.1, len(rows)))
    assert held_out_r2(X.iloc[rows], y)[0] > 0.95


def test_pure_noise_predicts_about_the_mean():
    X, y, rng = problem()
    assert held_out_r2(X, rng.normal(size=len(y)))[0] > -0.05


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_labels_on_any_scale(scale, shift):
    X, y, _ = problem()
    plain, moved = (
        lk.LearnedKernelRegressor().fit(X[:400], labels[:400]).predict(X[400:], return_std=True)
        for labels in (y, y * scale + shift)
    )
    np.testing.assert_allclose((moved[0] - shift) / scale, plain[0], atol=1e-3)
    np.testing.assert_allclose(moved[1] / scale, plain[1], rtol=1e-2)


def test_constant_labels_and_constant_features():
    X, y, _ = problem(50)
    np.testing.assert_allclose(lk.LearnedKernelRegressor().fit(X, 0 * y + 3).predict(X), 3)
    np.testing.assert_allclose(lk.LearnedKernelRegressor().fit(0 * X, y).predict(X), y.mean())


def test_length_scales_are_in_the_features_own_units():
    X, y, _ = problem()
    first, second = (
        lk.LearnedKernelRegressor().fit(A[:400], y[:400]) for A in (X, X * [1000, 1, 1])
    )
    np.testing.assert_allclose(
        second.length_scales_ / first.length_scales_, [1000, 1, 1], rtol=1e-3
    )


def test_deterministic_with_calibrated_intervals_close_to_the_exact_ones():
    data = lk.load_california().sample(2500)
    first, second = (lk.LearnedKernelRegressor().fit(data.X_train, data.y_train) for _ in range(2))
    mean, std = first.predict(data.X_test, return_std=True)
    np.testing.assert_array_equal(mean, second.predict(data.X_test))
    assert 0.92 < np.mean(np.abs(mean - data.y_test) < 1.96 * std) < 0.97
    exact = first.machine_.predict(first._scale(data.X_test.to_numpy()), return_std=True)[1]
    assert (std / exact).min() > 0.98 and np.median(std / exact) < 1.01
