"""Every supported model and setting gives its own output as a vote, and refuses other data."""

import inspect
import warnings

import numpy as np
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from scipy import sparse
from sklearn import ensemble as en
from sklearn import linear_model as lm
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

import learned_kernel as lk

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:X does not have valid")

FEW = {"n_estimators": 15, "random_state": 0}
LGBM = {"n_estimators": 25, "verbose": -1}
MODELS = [
    lm.LinearRegression(),
    lm.LinearRegression(fit_intercept=False),
    lm.LinearRegression(positive=True),
    *[lm.Ridge(3.0, solver=s, random_state=0) for s in ("auto", "svd", "lsqr", "sparse_cg", "sag")],
    lm.Ridge(positive=True),
    lm.RidgeCV(),
    lm.RidgeCV(cv=3),
    lm.RidgeClassifier(class_weight="balanced"),
    lm.Lasso(0.02),
    lm.Lasso(0.02, positive=True, fit_intercept=False),
    lm.LassoCV(cv=3),
    lm.ElasticNet(0.05, l1_ratio=0.3, selection="random", random_state=0),
    lm.ElasticNetCV(l1_ratio=[0.2, 0.9], cv=3),
    *[
        lm.LogisticRegression(solver=s, max_iter=5000, random_state=0)
        for s in ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
    ],
    lm.LogisticRegression(C=np.inf),
    lm.LogisticRegression(C=0.05, class_weight="balanced"),
    lm.LogisticRegression(fit_intercept=False, class_weight={0: 1, 1: 3}),
    lm.LogisticRegressionCV(cv=3, scoring="neg_log_loss"),
    KNeighborsRegressor(7),
    KNeighborsRegressor(7, weights="distance", metric="manhattan"),
    KNeighborsRegressor(7, weights=lambda d: np.exp(-d), metric="cosine"),
    KNeighborsClassifier(9, weights="distance"),
    KNeighborsClassifier(9, metric="chebyshev"),
    DecisionTreeRegressor(max_depth=5),
    DecisionTreeRegressor(criterion="poisson", ccp_alpha=0.001),
    ExtraTreeRegressor(max_depth=6, random_state=0),
    DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
    en.RandomForestRegressor(**FEW),
    en.RandomForestRegressor(max_samples=0.5, **FEW),
    en.ExtraTreesRegressor(min_samples_leaf=3, **FEW),
    en.RandomForestClassifier(n_estimators=15),
    en.RandomForestClassifier(class_weight="balanced", min_samples_leaf=4, **FEW),
    en.RandomForestClassifier(class_weight="balanced_subsample", min_samples_leaf=4, **FEW),
    en.ExtraTreesClassifier(class_weight="balanced_subsample", min_samples_leaf=4, **FEW),
    en.ExtraTreesClassifier(class_weight={0: 2, 1: 5}, bootstrap=True, max_depth=5, **FEW),
    en.GradientBoostingRegressor(learning_rate=0.7, n_estimators=15),
    en.GradientBoostingRegressor(subsample=0.6, max_features=3, **FEW),
    en.GradientBoostingRegressor(n_iter_no_change=2, subsample=0.8, random_state=1),
    en.GradientBoostingRegressor(init="zero", **FEW),
    en.GradientBoostingClassifier(subsample=0.7, n_iter_no_change=3, **FEW),
    en.GradientBoostingClassifier(init="zero", **FEW),
    en.HistGradientBoostingRegressor(max_iter=20, l2_regularization=5, max_features=0.5),
    en.HistGradientBoostingRegressor(early_stopping=True, learning_rate=0.4),
    en.HistGradientBoostingClassifier(early_stopping=True, class_weight="balanced"),
    LGBMRegressor(reg_lambda=1 / 3, learning_rate=1 / 7, colsample_bytree=0.6, **LGBM),
    LGBMRegressor(boost_from_average=False, subsample=0.5, extra_trees=True, **LGBM),
    LGBMClassifier(class_weight="balanced", **LGBM),
    LGBMClassifier(is_unbalance=True, **LGBM),
    LGBMClassifier(scale_pos_weight=2.5, reg_lambda=1, **LGBM),
    XGBRegressor(colsample_bytree=0.6, reg_lambda=4, gamma=0.5, **FEW),
    XGBRegressor(base_score=0.5, tree_method="exact", gamma=1, **FEW),
    XGBClassifier(),
    XGBClassifier(scale_pos_weight=3, **FEW),
    XGBClassifier(base_score=0.3, **FEW),
    KernelRidge(kernel="rbf", alpha=0.1),
    KernelRidge(kernel="poly", degree=2),
    GaussianProcessRegressor(RBF(2.0), alpha=0.1, optimizer=None),
    GaussianProcessRegressor(Matern() + WhiteKernel(), normalize_y=True),
    SVR(C=3),
    SVR(kernel="linear"),
    SVC(class_weight="balanced"),
    SVC(kernel="linear"),
    SVC(kernel="poly", coef0=1),
    lk.KernelRegressor(),
    lk.KernelRegressor("laplace", fit_intercept=False, solver="matrix-free"),
    lk.NadarayaWatson(length_scale=0.7),
    lk.LearnedKernelRegressor(),
]


def name(model):
    return "".join(repr(model).split())[:70] if "XGB" not in repr(model) else type(model).__name__


def own_output(model, X):
    if not is_classifier(model):
        return model.predict(X)
    if not hasattr(model, "predict_proba"):
        return model.decision_function(X)
    probabilities = model.predict_proba(X)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def assert_exact(model, X, y, queries, sample_weight=None, atol=2e-5):
    vote = lk.Explainer(model, X, y, sample_weight)(queries)
    summed = vote.weights @ vote.labels + vote.offset
    np.testing.assert_allclose(summed, own_output(model, queries), rtol=0, atol=atol)
    return vote


@pytest.fixture
def rows(model, california, credit):
    X, queries, y, _ = (credit if is_classifier(model) else california).sample(400).arrays()
    return X, y, np.vstack([queries[:20], X[:3]])


def takes_weights(model):
    return "sample_weight" in inspect.signature(model.fit).parameters


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_the_vote_is_the_models_output_and_other_data_is_refused(model, rows):
    X, y, queries = rows
    model = clone(model).fit(X, y)
    vote = assert_exact(model, X, y, queries)
    settings = model.get_params()
    if not (
        settings.get("base_score")
        or settings.get("solver") == "liblinear"
        or (isinstance(model, XGBClassifier) and settings["scale_pos_weight"])
        or (isinstance(model, lm.LogisticRegression) and not model.fit_intercept)
        or (is_classifier(model) and settings.get("init") == "zero")
    ):
        assert np.abs(vote.offset).max() < 0.02

    shuffled = np.random.default_rng(0).permutation(len(y))
    other_labels = 1 - y if is_classifier(model) else y + 0.5
    wrong = [(X, y[shuffled]), (X, other_labels), (X[:, ::-1], y), (X[:200], y[:200])]
    for X_wrong, y_wrong in wrong:
        with pytest.raises(lk.NotAVoteError, match="not fitted on"):
            lk.Explainer(model, X_wrong, y_wrong)(queries)


@pytest.mark.parametrize("model", [m for m in MODELS if takes_weights(m)], ids=name)
def test_sample_weights(model, rows):
    X, y, queries = rows
    weight = np.random.default_rng(1).choice([0, 0.5, 1, 2.7], len(y), p=[0.1, 0.3, 0.3, 0.3])
    if isinstance(model, lm.RidgeCV):
        weight += 0.1  # its leave-one-out search divides by the weights
    model = clone(model).fit(X, y, sample_weight=weight)
    vote = assert_exact(model, X, y, queries, weight)
    assert not vote.weights[:, weight == 0].any()
    with pytest.raises(lk.NotAVoteError, match="sample_weight"):
        lk.Explainer(model, X, y)


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_single_precision_input(model, rows):
    X, y, queries = (part.astype(np.float32) for part in rows)
    assert_exact(clone(model).fit(X, y), X, y, queries, atol=1e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
@pytest.mark.parametrize(
    "model",
    [
        lm.Ridge(),
        en.RandomForestRegressor(**FEW),
        en.GradientBoostingRegressor(**FEW),
        en.HistGradientBoostingRegressor(max_iter=15),
        LGBMRegressor(**LGBM),
        XGBRegressor(**FEW),
        lk.KernelRegressor(),
    ],
    ids=name,
)
def test_the_tolerance_follows_the_scale_of_the_labels(model, rows, scale, shift):
    X, y, queries = rows
    y = y * scale + shift
    model = clone(model).fit(X, y)
    assert_exact(model, X, y, queries, atol=2e-5 * scale + 1e-6 * shift)
    if np.ptp(model.predict(X)) > 0:  # XGBoost finds no split among tiny labels
        with pytest.raises(lk.NotAVoteError):
            lk.Explainer(model, X, y[::-1])(queries)


@pytest.mark.parametrize(
    "model",
    [
        lm.LinearRegression(),
        lm.Ridge(),
        lm.Lasso(0.01),
        lm.LogisticRegression(),
        KNeighborsRegressor(),
        en.RandomForestRegressor(**FEW),
        en.GradientBoostingRegressor(**FEW),
        LGBMRegressor(**LGBM),
        XGBRegressor(**FEW),
        KernelRidge(kernel="rbf"),
        SVC(),
    ],
    ids=name,
)
def test_sparse_input(model, rows):
    X, y, queries = rows
    X, queries = (sparse.csr_matrix(np.maximum(part, 0)) for part in (X, queries))
    assert len(assert_exact(clone(model).fit(X, y), X, y, queries)[0].top(3)) == 3


@pytest.mark.parametrize("model", [lm.LinearRegression(), lm.Ridge(0.1), lm.Lasso(0.01)], ids=name)
def test_duplicated_columns_and_more_columns_than_rows(model, rows):
    X, y, queries = rows
    X, queries = (np.hstack([part, part[:, :2], np.ones((len(part), 1))]) for part in (X, queries))
    assert_exact(clone(model).fit(X, y), X, y, queries)
    assert_exact(clone(model).fit(X[:6], y[:6]), X[:6], y[:6], queries)


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost"])
def test_boosting_with_categories_gaps_and_early_stopping(mixed, library, classify):
    X, y = mixed
    y = (y > y.median()) if classify else y
    X_fit, y_fit, held_out = X[:400], y[:400], [(X[400:], y[400:])]
    if library == "sklearn":
        cls = en.HistGradientBoostingClassifier if classify else en.HistGradientBoostingRegressor
        model = cls(categorical_features="from_dtype", early_stopping=True).fit(X_fit, y_fit)
    elif library == "lightgbm":
        cls = LGBMClassifier if classify else LGBMRegressor
        model = cls(n_estimators=300, min_data_per_group=5, cat_smooth=1, verbose=-1)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X_fit, y_fit, eval_set=held_out, callbacks=[early_stopping(5, verbose=False)])
        assert model.best_iteration_ < 300
    else:
        cls = XGBClassifier if classify else XGBRegressor
        model = cls(enable_categorical=True, early_stopping_rounds=5)
        model.fit(X_fit, y_fit, eval_set=held_out, verbose=False)
        assert model.best_iteration < 90
    vote = assert_exact(model, X_fit, y_fit, X[400:])
    one = lk.Explainer(model, X_fit, y_fit)(X.iloc[403])
    np.testing.assert_allclose(one.weights[0], vote.weights[3], atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        en.GradientBoostingClassifier(n_estimators=300),
        en.HistGradientBoostingClassifier(),
        LGBMClassifier(n_estimators=300, verbose=-1),
        XGBClassifier(),
    ],
    ids=name,
)
def test_boosting_stays_stable_when_classes_separate(model):
    X, y = load_breast_cancer(return_X_y=True)
    vote = assert_exact(clone(model).fit(X[:450], y[:450]), X[:450], y[:450], X[450:])
    assert np.abs(vote.weights).sum(axis=1).max() < 200
    np.testing.assert_allclose(vote.weights.sum(axis=1), 1)


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        KNeighborsClassifier(metric="manhattan"),
        DecisionTreeClassifier(max_depth=6),
        en.RandomForestClassifier(**FEW),
        lm.RidgeClassifier(),
    ],
    ids=name,
)
def test_many_classes_with_tied_distances(model):
    X, y = load_digits(return_X_y=True)
    X, y = X // 8, 90 - 10 * y
    vote = assert_exact(clone(model).fit(X[:900], y[:900]), X[:900], y[:900], X[900:1200])
    assert vote.labels.shape == (900, 10)


@pytest.mark.parametrize(
    "model",
    [DecisionTreeRegressor(), en.RandomForestRegressor(**FEW), en.ExtraTreesRegressor(**FEW)],
    ids=name,
)
def test_trees_with_missing_values(model, mixed):
    X, y = mixed[0].iloc[:, :2], mixed[1]
    model = clone(model).fit(X[:400], y[:400])
    try:
        assert_exact(model, X[:400], y[:400], X[400:])
    except lk.NotAVoteError as refusal:
        assert sklearn.__version__.startswith("1.6.")
        assert "missing values are the cause" in str(refusal)


def test_ordinary_linear_models_on_unscaled_and_one_hot_columns():
    houses, cards = lk.load_california(), lk.load_credit()
    one_hot = make_column_transformer(
        (OneHotEncoder(), ["SEX", "EDUCATION", "MARRIAGE", "PAY_0", "PAY_2", "AGE", "PAY_3"]),
        remainder=StandardScaler(),
    )
    for model, data in [
        (lm.RidgeCV(), houses),
        (make_pipeline(one_hot, lm.LinearRegression()), cards),
    ]:
        X, y = data.X_train, data.y_train
        assert_exact(model.fit(X, y), X, y, X[:200], atol=1e-8)


@pytest.mark.parametrize(
    "model",
    [LGBMRegressor(**LGBM), XGBRegressor(**FEW), en.HistGradientBoostingRegressor(), lm.Lasso(9)],
    ids=name,
)
def test_a_model_that_learned_nothing_gives_equal_weights(model, rows, capfd):
    X, y = 0 * rows[0][:12], rows[1][:12]
    vote = assert_exact(clone(model).fit(X, y), X, y, X)
    np.testing.assert_allclose(vote.weights, 1 / 12)
    assert capfd.readouterr() == ("", "")


def test_rows_held_out_for_early_stopping_get_no_weight(california):
    X, queries, y, _ = california.arrays()
    vote = assert_exact(en.HistGradientBoostingRegressor().fit(X, y), X, y, queries[:5])
    assert (vote.weights == 0).all(axis=0).sum() == 1652


def test_balanced_tree_on_the_running_applicant(credit):
    X, queries, y, _ = credit.arrays()
    model = DecisionTreeClassifier(max_depth=6, class_weight="balanced", random_state=0).fit(X, y)
    vote = assert_exact(model, X, y, queries[[3]], atol=1e-12)
    assert vote.prediction[0] > 2 * y[vote.weights[0] > 0].mean()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (en.GradientBoostingRegressor(loss="huber", **FEW), "loss='huber'"),
        (en.GradientBoostingRegressor(loss="absolute_error", **FEW), "loss='absolute_error'"),
        (en.GradientBoostingRegressor(subsample=0.5, n_estimators=5), "subsample=0.5"),
        (en.GradientBoostingRegressor(n_iter_no_change=2), "random_state"),
        (en.GradientBoostingRegressor(init=lm.Ridge(), **FEW), "init="),
        (en.GradientBoostingClassifier(loss="exponential", **FEW), "exponential"),
        (en.HistGradientBoostingRegressor(loss="poisson", max_iter=5), "poisson"),
        (en.HistGradientBoostingRegressor(monotonic_cst=[1] + [0] * 7, max_iter=5), "monotonic"),
        (DecisionTreeRegressor(criterion="absolute_error", max_depth=2), "absolute_error"),
        (DecisionTreeRegressor(monotonic_cst=[1] + [0] * 7), "monotonic"),
        (LGBMRegressor(objective="huber", **LGBM), "huber"),
        (LGBMRegressor(subsample=0.5, subsample_freq=1, **LGBM), "subsample"),
        (LGBMRegressor(reg_alpha=1, **LGBM), "reg_alpha"),
        (LGBMRegressor(boosting_type="dart", **LGBM), "dart"),
        (LGBMRegressor(data_sample_strategy="goss", **LGBM), "goss"),
        (LGBMRegressor(linear_tree=True, **LGBM), "linear_tree"),
        (LGBMRegressor(monotone_constraints=[1] + [0] * 7, **LGBM), "monotone"),
        (XGBRegressor(objective="reg:absoluteerror", **FEW), "absoluteerror"),
        (XGBRegressor(subsample=0.5, **FEW), "subsample=0.5"),
        (XGBRegressor(reg_alpha=1, **FEW), "reg_alpha"),
        (XGBRegressor(booster="gblinear", **FEW), "gblinear"),
        (XGBRegressor(monotone_constraints=(1, 0), **FEW), "monotone"),
        (XGBRFRegressor(**FEW), "num_parallel_tree"),
        (lm.LogisticRegression(max_iter=2), "max_iter=2"),
        (SVR(epsilon=10), "no support vectors"),
        (SVR(max_iter=5), "max_iter"),
        (lm.HuberRegressor(), "no rule for the vote of HuberRegressor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_settings_without_an_exact_vote_are_named(model, cause, rows):
    X, y, queries = rows
    with warnings.catch_warnings(action="ignore"):
        model = clone(model).fit(X, y)
    with pytest.raises(lk.NotAVoteError, match=cause):
        lk.Explainer(model, X, y)(queries)


def test_l1_logistic_regression_is_refused(credit):
    X, _, y, _ = credit.sample(200).arrays()
    model = lm.LogisticRegression(solver="saga", l1_ratio=0.5, max_iter=5000)
    if getattr(model, "penalty", None) == "l2":
        model.set_params(penalty="elasticnet")
    with pytest.raises(lk.NotAVoteError, match="L1"):
        lk.Explainer(model.fit(X, y), X, y)


@pytest.mark.parametrize(
    "model",
    [lm.LogisticRegression(), SVC(), en.GradientBoostingClassifier(**FEW), XGBClassifier(**FEW)],
    ids=name,
)
def test_three_classes_are_refused_where_there_is_no_vote(model, rows):
    X, y = rows[0], np.arange(400) % 3
    with pytest.raises(lk.NotAVoteError, match="two classes"):
        lk.Explainer(clone(model).fit(X, y), X, y)


@pytest.mark.parametrize("model", {type(m): m for m in MODELS}.values(), ids=name)
def test_unfitted_models_are_refused(model, rows):
    with pytest.raises(lk.NotAVoteError, match="is not fitted"):
        lk.Explainer(clone(model), *rows[:2])
