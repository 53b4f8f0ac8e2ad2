"""Many weight vectors give the same sum. Each rule is held here to a second, independent route."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, logit
from sklearn import ensemble as en
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import DMatrix, XGBClassifier, XGBRegressor, train

import learned_kernel as lk

N = 60


@pytest.fixture(scope="module")
def small(california):
    X, queries, y, _ = california.sample(N).arrays()
    return X, y, queries[:6]


WEIGHT = np.random.default_rng(0).uniform(0.5, 2, N)


def weights_of(model, X, y, queries, weight=None):
    model.fit(X, y, **({} if weight is None else {"sample_weight": weight}))
    return lk.Explainer(model, X, y, weight)(queries).weights


@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (lm.LinearRegression(), WEIGHT),
        (lm.Ridge(5), WEIGHT),
        (lm.Ridge(5, fit_intercept=False), None),
        (KNeighborsRegressor(weights="distance"), None),
        (KernelRidge(kernel="rbf", alpha=0.1), WEIGHT),
        (GaussianProcessRegressor(RBF(2), alpha=0.1, optimizer=None, normalize_y=True), None),
        (lk.KernelRegressor(), None),
        (lk.NadarayaWatson(length_scale=1), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_refit_on_unit_labels_gives_each_weight(small, model, weight):
    X, y, queries = small
    X, queries = (np.hstack([A, A[:, :1]]) for A in (X, queries + 0.1))  # rank-deficient
    extra = {} if weight is None else {"sample_weight": weight}
    refits = [clone(model).fit(X, unit, **extra).predict(queries) for unit in np.eye(N)]
    np.testing.assert_allclose(weights_of(model, X, y, queries, weight).T, refits, atol=1e-9)
    assert lk.Explainer(model, X, y, weight)(queries).held_fixed == "nothing"


def test_the_elastic_net_is_a_ridge_on_its_active_features(small):
    X, y, queries = small
    model = lm.ElasticNet(0.1, l1_ratio=0.7, tol=1e-12)
    weights = weights_of(model, X, y, queries, WEIGHT)
    active = model.coef_ != 0
    assert 0 < active.sum() < 8
    stretch = (0.1 * WEIGHT.sum() * (0.7 / np.abs(model.coef_[active]) + 0.3)) ** -0.5
    ridge = lm.Ridge(1).fit(X[:, active] * stretch, np.eye(N), sample_weight=WEIGHT)
    np.testing.assert_allclose(weights, ridge.predict(queries[:, active] * stretch), atol=1e-10)


def test_logistic_regression_against_its_normal_equations(small):
    X, y, queries = small
    y = (y > 2) * 1.0
    model = lm.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    weights = weights_of(model, X, y, queries, WEIGHT)
    base = np.average(y, weights=WEIGHT)
    slope, query_slope = (
        (model.predict_proba(A)[:, 1] - base) / (model.decision_function(A) - logit(base))
        for A in (X, queries)
    )
    A, Q = (np.column_stack([B, np.ones(len(B))]) for B in (X, queries))
    H = A.T * (WEIGHT * slope) @ A + np.diag([1] * 8 + [0])
    centring = np.eye(N) - WEIGHT / WEIGHT.sum()
    expected = query_slope[:, None] * Q @ np.linalg.solve(H, A.T * WEIGHT) @ centring
    np.testing.assert_allclose(weights, expected + WEIGHT / WEIGHT.sum(), atol=1e-10)
    assert np.abs(lk.Explainer(model, X, y, WEIGHT)(queries).offset).max() < 1e-10


def test_the_solvers_offset_shrinks_with_its_tolerance(credit):
    X, queries, y, _ = credit.arrays()
    loose, tight = (
        np.abs(
            lk.Explainer(lm.LogisticRegression(tol=tol).fit(X, y), X, y)(queries[:50]).offset
        ).max()
        for tol in (1e-4, 1e-7)
    )
    assert tight < loose / 50 < 1e-3


@pytest.mark.parametrize("bootstrap", [False, True])
def test_a_forest_against_its_own_trees_refitted_on_their_leaves(small, bootstrap):
    X, y, queries = small
    forest = en.RandomForestRegressor(8, min_samples_leaf=3, bootstrap=bootstrap, max_features=3)
    weights, refits = weights_of(forest, X, y, queries), []
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        refit = DecisionTreeRegressor().fit(tree.apply(X[drawn])[:, None], np.eye(N)[drawn])
        refits.append(refit.predict(tree.apply(queries)[:, None]))
    np.testing.assert_allclose(weights, np.mean(refits, axis=0), atol=1e-12)


def forward(leaves, y, rate, l2, logistic):
    """The n × n recursion, first tree to last, over the training rows followed by the queries."""
    mean = WEIGHT / WEIGHT.sum()
    start = logit(mean @ y) if logistic else mean @ y
    F, margin = np.zeros((len(leaves), N)), np.full(len(leaves), start)

    def slopes():
        if not logistic:
            return np.ones(len(margin))
        return (expit(margin + 1e-9) - expit(start)) / (margin + 1e-9 - start)

    for leaf in leaves.T:
        fitted = expit(margin[:N]) if logistic else margin[:N]
        same = (leaf[:, None] == leaf[:N]) * WEIGHT
        step = (
            rate * same / (same @ (fitted * (1 - fitted) if logistic else np.ones(N)) + l2)[:, None]
        )
        F += step @ (np.eye(N) - mean - slopes()[:N, None] * F[:N])
        margin = margin + step @ (y - fitted)
    return (mean + slopes()[:, None] * F)[N:]


def staged_leaves(model, X):
    """Rows share a leaf where a round adds the same to them."""
    stages = getattr(model, "staged_decision_function", model.staged_predict)
    margins = np.array([np.ravel(stage) for stage in stages(X)])
    return np.diff(margins, axis=0, prepend=0).T.round(10)


TREES = {"n_estimators": 8, "learning_rate": 0.2, "max_depth": 2}
HIST = {"max_iter": 8, "learning_rate": 0.2, "min_samples_leaf": 8, "l2_regularization": 2}
LGBM = TREES | {"min_child_samples": 5, "reg_lambda": 2, "verbose": -1}


@pytest.mark.filterwarnings("ignore:X does not have valid")
@pytest.mark.parametrize(
    ("model", "l2"),
    [
        (en.GradientBoostingRegressor(**TREES), 0),
        (en.GradientBoostingClassifier(**TREES), 0),
        (en.HistGradientBoostingRegressor(**HIST), 2),
        (en.HistGradientBoostingClassifier(**HIST), 2),
        (LGBMRegressor(**LGBM), 2),
        (LGBMClassifier(**LGBM), 2),
        (XGBRegressor(reg_lambda=2, **TREES), 2),
        (XGBClassifier(reg_lambda=2, **TREES), 2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_backward_pass_against_the_forward_recursion(small, model, l2):
    X, y, queries = small
    logistic = "Classifier" in type(model).__name__
    y = (y > 2) * 1.0 if logistic else y
    weights, rows = weights_of(model, X, y, queries, WEIGHT), np.vstack([X, queries])
    if hasattr(model, "booster_"):
        leaves = model.predict(rows, pred_leaf=True)
    else:
        leaves = model.apply(rows) if hasattr(model, "apply") else staged_leaves(model, rows)
    expected = forward(leaves.reshape(len(rows), -1), y, 0.2, l2, logistic)
    np.testing.assert_allclose(weights, expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*updater")
def test_xgboosts_own_refit_of_its_leaves(small):
    X, y, queries = small
    model = XGBRegressor(reg_lambda=2, base_score=0, **TREES)
    weights = weights_of(model, X, y, queries)
    other = np.random.default_rng(1).normal(size=N)
    refresh = {"process_type": "update", "updater": "refresh", "eta": 0.2, "lambda": 2}
    refitted = train(refresh, DMatrix(X, other), 8, xgb_model=model.get_booster())
    np.testing.assert_allclose(weights @ other, refitted.predict(DMatrix(queries)), atol=1e-6)


@pytest.mark.parametrize("model", [SVR(C=3, gamma=0.2), SVC(C=3, gamma=0.2)])
def test_an_svm_against_a_gp_with_a_noise_for_each_support_vector(small, model):
    X, y, queries = small
    y = np.where(y > 2, 1.0, -1.0) if isinstance(model, SVC) else y
    weights, support = weights_of(model, X, y, queries), model.support_
    output = getattr(model, "decision_function", model.predict)
    ridges = (y - output(X))[support] / model.dual_coef_[0]
    flat_prior = 1e7
    K = rbf_kernel(X[support], gamma=0.2) + np.diag(ridges) + flat_prior
    expected = np.linalg.solve(K, rbf_kernel(X[support], queries, gamma=0.2) + flat_prior).T
    np.testing.assert_allclose(weights[:, support], expected, atol=1e-5)
    assert not np.delete(weights, support, axis=1).any()
