import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import train_test_split

import learned_kernel as lk
from learned_kernel.evidence import evidence
from learned_kernel.kernels.tiles import tile
from learned_kernel.learning import optimizer
from learned_kernel.learning.geometry import Geometry, prior
from learned_kernel.learning.likelihoods import Link
from learned_kernel.learning.machine import Machine
from learned_kernel.learning.objectives import (
    CONSTANT,
    LEFT_OUT_SHARE,
    ClassificationObjective,
    RegressionObjective,
)
from learned_kernel.learning.ramps import Ramps
from learned_kernel.learning.rulers import Rulers
from learned_kernel.learning.variational import MeanField, Whitened
from learned_kernel.solvers import choice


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


@pytest.mark.accuracy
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
@pytest.mark.accuracy
def test_duplicate_rows(same_labels):
    X, y, rng = problem(300)
    rows = np.r_[0:300, 0:300, 0:300, 300:800]
    y = y.iloc[rows] + (0 if same_labels else rng.normal(0, 0.1, len(rows)))
    assert held_out_r2(X.iloc[rows], y)[0] > 0.95


@pytest.mark.accuracy
def test_pure_noise_predicts_about_the_mean():
    X, y, rng = problem()
    assert held_out_r2(X, rng.normal(size=len(y)))[0] > -0.05


@pytest.mark.sweep
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_labels_on_any_scale(scale, shift, few_steps):
    X, y, _ = problem()
    y = y + shift - shift  # both fits see the same digits
    plain, moved = (
        lk.LearnedKernelRegressor().fit(X[:400], labels[:400]).predict(X[400:], return_std=True)
        for labels in (y, y * scale + shift)
    )
    np.testing.assert_allclose((moved[0] - shift) / scale, plain[0], atol=1e-3)
    np.testing.assert_allclose(moved[1] / scale, plain[1], rtol=0.1)


def test_durations_as_labels_are_refused_with_advice_that_works(few_steps):
    X = np.arange(30.0)[:, None]
    y = pd.Series(pd.to_timedelta(X[:, 0], unit="D"))
    for labels in (y, y + pd.Timestamp("2020-01-01")):
        with pytest.raises(ValueError, match="dates or durations"):
            lk.LearnedKernelRegressor().fit(X, labels)
    model = lk.LearnedKernelRegressor().fit(X, y / pd.Timedelta(days=1))
    assert model.predict([[14.5]]) == pytest.approx(14.5, abs=1)


def test_constant_labels_and_constant_features():
    X, y, _ = problem(50)
    np.testing.assert_allclose(lk.LearnedKernelRegressor().fit(X, 0 * y + 3).predict(X), 3)
    np.testing.assert_allclose(lk.LearnedKernelRegressor().fit(0 * X, y).predict(X), y.mean())


@pytest.mark.parametrize("kernel", ["auto", "laplace"])
def test_length_scales_are_in_the_features_own_units(kernel, few_steps):
    X, y, _ = problem()
    first, second = (
        lk.LearnedKernelRegressor(kernel).fit(A[:400], y[:400]) for A in (X, X * [1000, 1, 1])
    )
    np.testing.assert_allclose(
        second.length_scales_ / first.length_scales_, [1000, 1, 1], rtol=1e-3
    )


def test_the_fit_ignores_the_order_of_rows_and_counts_a_weight_as_copies():
    X, y, rng = problem(150)
    weight = rng.integers(0, 3, 150)
    copies = rng.permutation(np.arange(150).repeat(weight))
    weighted = lk.LearnedKernelRegressor().fit(X[:150], y[:150], sample_weight=weight)
    repeated = lk.LearnedKernelRegressor().fit(X.iloc[copies], y.iloc[copies])
    np.testing.assert_array_equal(weighted.predict(X), repeated.predict(X))


def covered(model, X, y):
    mean, std = model.predict(X, return_std=True)
    return np.abs(mean - y) < 1.96 * std


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", ["t", "lognormal"])
@pytest.mark.accuracy
def test_heavy_tailed_noise_stays_close_to_ridge(noise, seed):
    rng = np.random.default_rng(seed)
    X, queries = rng.normal(size=(300, 5)), rng.normal(size=(2000, 5))
    errors = rng.standard_t(2, 300) if noise == "t" else rng.lognormal(0, 1.2, 300) - np.exp(0.72)
    y, signal = 2 * X[:, 0] + errors, 2 * queries[:, 0]
    ours, ridge = (
        r2_score(signal, m.fit(X, y).predict(queries))
        for m in (lk.LearnedKernelRegressor(), Ridge())
    )
    assert ours > ridge - 0.15


@pytest.mark.accuracy
def test_wide_noise_is_not_learned_and_its_intervals_hold():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 200)), rng.normal(size=1100)
    model = lk.LearnedKernelRegressor().fit(X[:100], y[:100])
    assert r2_score(y[100:], model.predict(X[100:])) > -0.08
    assert covered(model, X[100:], y[100:]).mean() >= 0.9


@pytest.mark.accuracy
def test_repeated_rows_change_next_to_nothing():
    X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=1)
    rows = np.r_[0 : len(y), 0:17]
    once, again = (lk.LearnedKernelRegressor().fit(X[r], y[r]) for r in (slice(None), rows))
    assert again.score(X_test, y_test) > once.score(X_test, y_test) - 0.02 and again.ridge_ > 0.05


@pytest.mark.accuracy
def test_intervals_follow_the_local_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 3))
    loud = X[:, 1] > 0
    y = np.sin(3 * X[:, 0]) + rng.normal(size=4000) * np.where(loud, 1, 0.05)
    inside = covered(lk.LearnedKernelRegressor().fit(X[:1000], y[:1000]), X[1000:], y[1000:])
    for half in (loud[1000:], ~loud[1000:]):
        assert 0.9 <= inside[half].mean() <= 0.99


@pytest.mark.accuracy
@pytest.mark.parametrize("kernel", ["auto", "laplace"])
def test_an_interval_far_past_the_data_holds_the_trend(kernel):
    x = np.arange(400.0)
    model = lk.LearnedKernelRegressor(kernel).fit(x[:, None], x)
    assert covered(model, [[800]], 800).all()
    assert model.predict([[200.5]], return_std=True)[1] < 5


def test_a_raw_table_gives_a_readable_model_with_an_exact_vote(mixed):
    X, y = mixed
    X = X.assign(
        word=np.where(X["kind"] == "hut", None, X["kind"].astype(str)),
        flag=X["floor area"] > 60,
        when=pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.arange(500), "D"),
        rooms=pd.array([1, None, 3, 2, 2] * 100, dtype="Int64"),
        nothing=np.nan,
    ).drop(columns="kind")
    model = lk.LearnedKernelRegressor().fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.65
    assert list(model.relevances_.index) == list(X) and model.relevances_["nothing"] == 0
    assert model.relevances_["town"] > 2 * model.relevances_["rooms"]
    assert set(model.rulers()["word"].index) == {"flat", "house", "(gap)"}
    assert model.rulers()["floor area"].is_monotonic_increasing
    assert model.plot_rulers()._repr_png_().startswith(b"\x89PNG")
    for rows in (pl.from_pandas(X[400:]), X[400:].to_dict("records")):
        np.testing.assert_allclose(model.predict(rows), model.predict(X[400:]))
    strange = X[400:403].assign(word="castle", flag=None)
    with pytest.warns(lk.UnseenValueWarning, match="'flag'"):
        vote = lk.Explainer(model, X[:400], y[:400])(strange)
        np.testing.assert_allclose(vote.weights @ y[:400], model.predict(strange))
    for column, cause in [
        ({"weight": np.inf}, "'weight' contains infinity"),
        ({"weight": "heavy"}, "'weight' held numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(X.assign(**column))


@pytest.mark.accuracy
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_nearly_separable_classes_get_sound_probabilities(load):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), random_state=0)
    ours, boosted = (
        log_loss(y_test, m.fit(X, y).predict_proba(X_test))
        for m in (lk.LearnedKernelClassifier(), HistGradientBoostingClassifier())
    )
    assert ours < max(boosted, 0.1)


def test_the_machine_is_kernel_ridge_in_its_own_geometry(few_steps):
    X, y, rng = problem(120)
    weight = rng.uniform(0.5, 2, 120)
    model = lk.LearnedKernelRegressor().fit(X[:120], y[:120], sample_weight=weight)
    geometry, (Z, size) = model.machine_.geometry, model.machine_.locate(X[:130])
    shapes = {"laplace": Matern(nu=0.5), "matern": Matern(3**0.5, nu=1.5)}
    parts = zip(geometry.kernel.shares.items(), np.split(Z, 2, axis=1), strict=True)
    K = sum(share * shapes[name](z) for (name, share), z in parts) * np.outer(size, size) + 1e6
    noise = np.diag(model.ridge_ * size[:120] ** 2 * weight.mean() / weight)
    expected = np.linalg.solve(K[:120, :120] + noise, K[:120]).T
    shortfall = weight @ (np.eye(120) - expected[:120]) / (weight @ size[:120] ** 2)
    expected += np.outer(size**2, shortfall)
    model._blend = None
    np.testing.assert_allclose(model.weights(X[:130]), expected, atol=1e-5)
    assert weight @ model.predict(X[:120]) == pytest.approx(weight @ y[:120])


@pytest.mark.parametrize("groups", [None, np.arange(40) // 4], ids=["rows", "groups"])
@pytest.mark.parametrize("classes", [0, 3])
def test_the_objectives_gradient_against_finite_differences_and_real_refits(mixed, classes, groups):
    unit = np.arange(40) if groups is None else groups
    share = LEFT_OUT_SHARE if groups is None else 1
    table, rng = mixed[0][:40], np.random.default_rng(0)
    y = np.eye(3)[np.arange(40) % 3] if classes else rng.normal(size=(40, 1))
    weight, ramps = rng.uniform(0.5, 2, 40), Ramps(table)
    positions = ramps.positions(table)
    objective = (
        ClassificationObjective(y, weight, y.mean(axis=0), groups)
        if classes
        else RegressionObjective(y, weight, groups)
    )
    space, rulers = Whitened(prior(ramps) | objective.prior), Rulers(ramps, positions)

    def score(vector):
        parameters = space.unpack(vector)
        geometry = Geometry(ramps, rulers, parameters)
        Z, size = geometry.embed(positions), geometry.size(positions)
        K = sum(geometry.amplitudes.values()) * tile(Z, Z, geometry.kernel) + CONSTANT * bool(
            classes
        )
        C = (K + np.diag(geometry.noise / weight)) * np.outer(size, size)
        mean = y.mean(axis=0) if classes else parameters["mean"]
        left_out = mean + np.array(
            [
                C[i, r] @ np.linalg.solve(C[np.ix_(r, r)], y[r] - mean)
                for i, r in enumerate(unit[:, None] != unit)
            ]
        )
        if classes:
            return weight @ np.log(
                (Link.of(mean, parameters).probabilities(left_out) * y).sum(axis=1)
            )
        evidence = multivariate_normal(np.full(40, mean), C).logpdf(y[:, 0])
        return (1 - share) * evidence - share * 20 * np.log(weight @ (y - left_out)[:, 0] ** 2)

    at = 0.3 * rng.normal(size=len(space.mean))
    slopes = partial(objective.gradient, np.arange(40), space.unpack(at))
    gradient = space.pack_gradient(
        Geometry(ramps, rulers, space.unpack(at)).gradient(positions, slopes)
    )
    for name, block in space.blocks.items():
        step = np.zeros(len(at))
        step[block] = 1e-5 * rng.normal(size=block.stop - block.start)
        numeric = (score(at + step) - score(at - step)) / 2
        assert gradient @ step == pytest.approx(numeric, rel=0.01, abs=2e-9), name


@pytest.mark.sweep
def test_the_rough_factor_gives_the_dense_answer_and_pickles_small(few_steps, monkeypatch):
    data = lk.load_california().sample(1700)
    dense = lk.LearnedKernelRegressor().fit(data.X_train, data.y_train)
    monkeypatch.setattr(choice, "DENSE_ROWS", 0)
    large = lk.LearnedKernelRegressor().fit(data.X_train, data.y_train)
    assert type(large.machine_.rows.posterior.system).__name__ == "Refined"
    large._blend = dense._blend  # its shares rest on left-out answers, which are local here
    queries = data.X_test[:5]
    large.predict(queries, return_std=True)
    saved = pickle.dumps(large)
    assert len(saved) < 1700 * 300  # 5 MB at California's full size
    vote = lk.Explainer(pickle.loads(saved), data.X_train, data.y_train)(queries)
    np.testing.assert_allclose(vote.weights, dense.weights(queries), atol=1e-5)
    np.testing.assert_allclose(vote.prediction, dense.predict(queries), atol=1e-5)


def test_the_plain_machine_learns_on_neighbourhoods(monkeypatch):
    passes = []
    monkeypatch.setattr(
        optimizer, "maximize_evidence", lambda at, groups, *_: passes.append(groups) or at
    )
    X, y, _ = problem(1500)
    lk.LearnedKernelRegressor("laplace").fit(X, y)
    at_random, near = (np.mean([Z.var(axis=0).sum() for Z, _ in groups]) for groups in passes)
    assert near < 0.7 * at_random


def test_the_rulers_are_learned_mostly_on_neighbourhoods(few_steps, monkeypatch):
    spreads, gradient = [], RegressionObjective.gradient

    def watched(self, rows, *others):
        spreads.append(self.y[rows].std())
        return gradient(self, rows, *others)

    monkeypatch.setattr(RegressionObjective, "gradient", watched)
    x = np.linspace(0, 1, 3000)
    lk.LearnedKernelRegressor().fit(x[:, None], x)
    assert np.median(spreads) < 0.3 and max(spreads) > 0.9  # the whole table has 1


def test_the_variational_update_finds_a_known_gaussian_posterior():
    peak, curvature = np.array([2.0, -1, 0.5]), np.array([0.5, 9, 200])
    posterior, rng = MeanField(np.zeros(3), temperature=1), np.random.default_rng(0)
    precisions = []
    for step in range(2000):
        change = posterior.perturbation(rng)
        above, below = (curvature * (peak - posterior.mean - sign * change) for sign in (1, -1))
        posterior.update(change, above, below, 0.05 * (1 - step / 2000))
        precisions.append(posterior.precision.copy())
    np.testing.assert_allclose(posterior.mean, peak * curvature / (1 + curvature), atol=0.01)
    np.testing.assert_allclose(np.mean(precisions[500:], axis=0), 1 + curvature, rtol=0.2)


@pytest.mark.accuracy
def test_more_rows_find_features_that_only_matter_together(monkeypatch):
    """On these rows, a pair that is let race ahead from the first step hides the other."""
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (305_000, 12))
    y = np.sin(7 * X[:, 0] * X[:, 1]) + np.cos(5 * (X[:, 2] + X[:, 3])) * (X[:, 4] > 0.3)
    y += X[:, 5] ** 2 + rng.normal(0, 0.2, len(X))
    monkeypatch.setattr("learned_kernel.learning.machine.EXACT_ROWS", 5000)  # which is quicker
    model = lk.LearnedKernelRegressor().fit(X[:16_000], y[:16_000])
    assert np.std(model.predict(X[-2000:]) - y[-2000:]) < 0.24  # 0.48 without x₂ and x₃


@pytest.mark.accuracy
def test_an_effects_band_covers_the_true_curve():
    X, y, _ = problem(0)
    explainer = lk.Explainer(lk.LearnedKernelRegressor().fit(X, y), X, y)
    inside = []
    for name, curve in [("wave", lambda x: np.sin(2 * x)), ("slope", np.positive)]:
        effect = explainer.effect(name)
        truth = curve(effect.values.index.to_numpy())
        inside += list(np.abs(effect.values - truth + effect.shares @ truth) < 1.96 * effect.std)
        assert explainer.effect(name, tails=False).std.max() < 0.06  # the tails have few rows
    assert np.mean(inside) >= 0.85


def test_the_left_out_answers_against_real_refits(few_steps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(25, 2))[rng.integers(25, size=60)]  # most rows share their features
    machine = (
        lk.LearnedKernelRegressor()
        .fit(X, X[:, 0] + rng.normal(size=60), rng.uniform(0.5, 2, 60))
        .machine_
    )
    refits = []
    for rest in ~np.eye(60, dtype=bool):
        refit = Machine(
            machine.geometry, machine.table[rest], machine.y[rest], machine.weight[rest]
        )
        refit.shortfall = machine.shortfall
        refits.append(refit.predict(machine.table[~rest])[0])
    np.testing.assert_allclose(machine.left_out_answers(np.arange(len(refits))), refits, atol=1e-8)
