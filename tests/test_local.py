"""Local solves, made to take over at a few hundred rows."""

import copy
import pickle

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import average_precision_score
from sklearn.metrics import root_mean_squared_error as rmse

import learned_kernel as lk
from learned_kernel.kernels.neighbourhoods import Cells
from learned_kernel.kernels.tiles import tile
from learned_kernel.learning import class_blend, machine, optimizer
from learned_kernel.solvers import local, voters

X, Y = make_friedman1(4000, 6, noise=1, random_state=0)
TRAIN, TEST = slice(3000), slice(3000, None)


@pytest.fixture(scope="module", autouse=True)
def small_cells():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "EXACT_ROWS", 500)
        patch.setattr(local, "CELL_ROWS", 150)
        patch.setattr(local, "VOTERS", 400)
        patch.setattr(optimizer, "STEPS", 60)
        yield


@pytest.fixture(scope="module")
def model():
    return lk.LearnedKernelRegressor().fit(X[TRAIN], Y[TRAIN])


def test_a_vote_is_a_blend_of_kernel_ridge_on_each_cells_voters(model):
    model = copy.copy(model)
    model._blend = None
    fitted, queries = model.machine_, X[TEST][:12]
    Z, size = fitted.locate(model._queries(np.vstack([X[TRAIN], queries])).table)
    K = tile(Z, Z, fitted.geometry.kernel) * np.outer(size, size) + 1e6
    row_of_site, expected = np.argsort(fitted.site), np.zeros((12, 3000))
    placed = fitted.solution.cells.place(fitted.geometry.kernel.as_one_space(Z[3000:]))
    assert sum(len(part.rows) for part in placed.values()) > 12
    homes = fitted.solution.cells.place(fitted.geometry.kernel.as_one_space(Z[:3000]), blend=False)
    shortfall = np.ones(3000)  # the labels' total, less that of each row's own cell's answer
    for cell, near in enumerate(fitted.solution.cell_voters):
        near = (model._copies @ np.arange(3000))[row_of_site[near]].astype(int)
        assert len(set(near)) == 400
        A = K[np.ix_(near, near)] + np.diag(model.ridge_ * size[near] ** 2)
        shortfall[near] -= np.linalg.solve(A, K[np.ix_(near, homes[cell].rows)]).sum(axis=1)
        if cell in placed:
            asking, shares = placed[cell]
            solved = np.linalg.solve(A, K[np.ix_(near, 3000 + asking)])
            expected[np.ix_(asking, near)] += (solved * shares).T
    expected += np.outer(size[3000:] ** 2, shortfall / np.sum(size[:3000] ** 2))
    vote = lk.Explainer(model, X[TRAIN], Y[TRAIN])(queries)
    np.testing.assert_allclose(vote.weights, expected, atol=1e-5)


def test_the_answer_has_no_jump_where_cells_meet(model):
    """Ten times as many steps along a path make the largest a tenth as high. A jump would stay."""
    coarse, fine = (
        np.abs(
            np.diff(
                model.predict(np.linspace(X[0], X[1:6], steps).reshape(-1, 6)).reshape(-1, 5),
                axis=0,
            )
        ).max()
        for steps in (2000, 20_000)
    )
    assert fine < coarse / 8


def test_a_few_outlying_rows_vote_in_every_cell():
    rng = np.random.default_rng(0)
    Z = np.vstack([rng.normal(size=(3000, 3)), rng.normal([0, 0, 30], 4, (6, 3))])
    members = Cells.of(Z, 150)[1]
    for chosen in voters.choose_voters(Z, members, 400):
        assert set(range(3000, 3006)) <= set(chosen)


@pytest.mark.accuracy
def test_local_solves_come_close_to_the_exact_one_and_their_intervals_cover(model, monkeypatch):
    monkeypatch.setattr(machine, "EXACT_ROWS", 3000)
    exact = lk.LearnedKernelRegressor().fit(X[TRAIN], Y[TRAIN]).predict(X[TEST])
    assert 1e-3 < rmse(exact, model.predict(X[TEST])) < 0.35
    assert rmse(Y[TEST], model.predict(X[TEST])) < 1.06 * rmse(Y[TEST], exact)
    low, high = model.predict_interval(X[TEST]).T
    assert 0.93 < np.mean((low < Y[TEST]) & (Y[TEST] < high)) < 0.98


@pytest.mark.sweep
def test_a_row_gets_the_same_answer_alone_in_a_batch_and_from_a_pickle(model):
    rows = np.vstack([X[:10], X[TEST][:10]])
    opened = pickle.loads(pickle.dumps(model))
    alone = np.vstack([opened.predict_interval(row[None]) for row in rows])
    np.testing.assert_allclose(alone, model.predict_interval(rows), rtol=1e-9)


def test_cells_go_through_the_joblib_backend_that_the_user_chose(model):
    class Counting(joblib.parallel.ThreadingBackend):
        batches = 0

        def batch_completed(self, *_):
            Counting.batches += 1

    with joblib.parallel_config(Counting(), n_jobs=3):
        again = lk.LearnedKernelRegressor().fit(X[TRAIN], Y[TRAIN])
    assert Counting.batches >= 20
    np.testing.assert_allclose(again.predict(X[TEST]), model.predict(X[TEST]))


@pytest.mark.sweep
@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_cells_solve_and_vote_alike_on_each_of_joblibs_backends(model, backend):
    fitted = model.machine_
    with joblib.parallel_config(backend, n_jobs=2):
        again = machine.Machine(fitted.geometry, fitted.table, fitted.y, fitted.weight)
        weights = model.weights(X[TEST][:5])
    np.testing.assert_allclose(again.solution.alpha, fitted.solution.alpha, atol=1e-8)
    assert again.shortfall == pytest.approx(fitted.shortfall)
    np.testing.assert_allclose(weights, model.weights(X[TEST][:5]), atol=1e-10)


def test_blame_and_effects_work_across_cells(model):
    effect = lk.Explainer(model, X[TRAIN], Y[TRAIN]).effect(3)
    truth = 10 * effect.values.index.to_numpy()
    assert np.mean(np.abs(effect.values - truth + effect.shares @ truth) / effect.std) < 1.96
    assert effect.std.max() < 0.15  # the effect's range is 10
    is_spoiled = X[TRAIN, 5] > 0.93
    recorded = Y[TRAIN] + 8 * is_spoiled
    explainer = lk.Explainer(
        lk.LearnedKernelRegressor().fit(X[TRAIN], recorded), X[TRAIN], recorded
    )
    assert average_precision_score(is_spoiled, explainer.blame(X[TEST], Y[TEST])) > 0.8


def test_classes_vote_across_cells():
    classes = np.digitize(Y, [11, 18])
    model = lk.LearnedKernelClassifier().fit(X[TRAIN], classes[TRAIN])
    vote = lk.Explainer(model, X[TRAIN], classes[TRAIN])(X[TEST][:30], for_class=2)
    np.testing.assert_allclose(
        vote.weights @ vote.labels, model.predict_proba(X[TEST][:30])[:, 2], atol=1e-6
    )
    assert model.score(X[TEST], classes[TEST]) > 0.82


@pytest.mark.parametrize("values", [1, 2, 1000])
def test_cells_keep_their_size_and_a_rows_shares_add_up_to_one(values):
    Z = np.random.default_rng(0).integers(0, values, (1000, 4)).astype(float)
    cells, members = Cells.of(Z, 50)
    assert sorted(np.concatenate(members)) == list(range(1000))
    assert {len(own) for own in members} == {50}
    total = np.zeros(1000)
    for cell, (rows, shares) in cells.place(Z).items():
        total[rows] += shares
        assert values < 1000 or set(members[cell]) <= set(rows)
    np.testing.assert_allclose(total, 1)


def test_a_cells_left_out_misses_against_real_refits(model):
    fitted = model.machine_
    solution, y = fitted.solution, fitted.pooling @ fitted.y
    for near in solution.cell_voters[:3]:
        own, rest = near[-1:], fitted.rows.take(near[:-1])
        Z, size = fitted.rows.Z[own], fitted.rows.size[own]
        refit = local.Exact.solve(rest, y[near[:-1]]).predict(rest, Z, size)
        np.testing.assert_allclose(
            y[own] - refit, size * solution.alpha[own] / solution.precision[own]
        )


@pytest.mark.accuracy
def test_the_link_is_calibrated_on_local_solves_too(monkeypatch):
    rng = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(20 - 40 * X[:, 0]))
    happened = rng.random(len(X)) < chance

    def error():
        model = lk.LearnedKernelClassifier().fit(X[TRAIN], happened[TRAIN])
        answers = model.predict_proba(X[TEST])
        return -np.mean(np.log(answers) * np.column_stack([1 - chance, chance])[TEST])

    calibrated = error()
    monkeypatch.setattr(class_blend, "BOUNDS", [(mean, mean) for mean in class_blend.PRIOR_MEAN])
    assert calibrated < error()
