"""What each panel should show, computed by scikit-learn and SciPy alone."""

import re
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import learned_kernel as lk

NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"


@cache
def arrays(rows=None):
    data = lk.load_california().standardized()
    return (data.sample(rows) if rows else data).arrays()


def plain(html):
    """A readout as a reader sees it, from its HTML or from the browser's text."""
    text = re.sub(r"</t[dh]>", "\t", html.replace("</tr>", "\n"))
    return (
        re.sub(r"(?<=\d),(?=\d{3})", "", re.sub(r"<[^>]+>", "", text))
        .replace("−", "-")
        .replace("$", "")
    )


def find(text, before):
    return float(re.search(before + r"\s*" + NUMBER, text, flags=re.MULTILINE)[1])


def assert_shown(text, expected, atol=0.051):
    for name, value in expected.items():
        assert abs(find(text, f"^{name}") - 100 * value) <= atol, (name, value, text)


def check_geometry(text):
    X, queries, y, truth = arrays()
    query = int(find(text, "Block"))
    models = {
        "ridge": Ridge(find(text, "λ =")),
        "tree": DecisionTreeRegressor(max_depth=int(find(text, "depth")), random_state=0),
        "k-NN": KNeighborsRegressor(int(find(text, "k ="))),
    }
    assert_shown(text, {n: m.fit(X, y).predict(queries[[query]])[0] for n, m in models.items()})
    assert abs(find(text, "true value") - 100 * truth[query]) < 0.051


def check_faces(text):
    X, queries, y, _ = arrays(int(find(text, "^")))
    x, scale, ridge = queries[[int(find(text, "block"))]], find(text, "ℓ ="), find(text, "λ =")
    gp = GaussianProcessRegressor(RBF(scale), alpha=ridge, optimizer=None).fit(X, y)
    (mean,), (std,) = gp.predict(x, return_std=True)
    smooth = softmax(-cdist(x, X, "sqeuclidean")[0] / (2 * scale**2)) @ y
    slack = 0.06 + 1e-2 * abs(mean)  # ℓ and λ are read back at six digits
    assert_shown(text, {"KRR": mean, "GP": mean, "NW": smooth, "attention": smooth}, slack)
    svm = SVR(C=10, epsilon=0.1, gamma=0.5 / scale**2).fit(X, y)
    assert_shown(text, {"SVM": svm.predict(x)[0]}, atol=0.5)  # libsvm's own tolerance
    margin = 1.96 * np.sqrt(y @ gp.alpha_ / len(y) * (std**2 + ridge))
    np.testing.assert_allclose(find(text, "interval"), 100 * (mean - margin), 1e-4, 0.1)
    assert find(text, "gap to KRR (?:under)?") < 1 and "gap to NW under 0.01" in text  # in dollars


def check_scales(text):
    X, queries, y, _ = arrays(3000)
    scales = [float(scale) for scale in re.search(r"ℓ = (.*?) ·", text)[1].split(", ")]
    ridge, mean = find(text, "λ ="), y[:1000].mean()

    def fit(amplitude):
        gp = GaussianProcessRegressor(
            amplitude * Matern(scales, nu=0.5), alpha=amplitude * ridge, optimizer=None
        )
        return gp.fit(X[:1000], y[:1000] - mean)

    gp = fit((y[:1000] - mean) @ fit(1.0).alpha_ / 1000)
    rmse = np.sqrt(np.mean((gp.predict(X[1000:]) + mean - y[1000:]) ** 2))
    prediction = gp.predict(queries[[int(find(text, "block"))]])[0] + mean
    shown = [float(value) for value in re.findall(NUMBER, re.search("by hand(.*)", text)[1])]
    expected = [gp.log_marginal_likelihood_value_, 100 * rmse, 100 * prediction]
    np.testing.assert_allclose(shown, expected, rtol=0, atol=0.06)


@cache
def three_dozen():
    few = lk.load_california().sample(36, seed=6)
    return few.X_train[["MedInc"]].to_numpy(), few.y_train.to_numpy()


def check_curves(text):
    (X, y), x = three_dozen(), [[find(text, "Income") / 10]]
    scale, ridge = find(text, "ℓ ="), find(text, "λ =")
    gp = GaussianProcessRegressor(RBF(scale), alpha=ridge, optimizer=None).fit(X, y)
    expected = {
        "NW = attention": softmax(-cdist(x, X, "sqeuclidean")[0] / (2 * scale**2)) @ y,
        "KRR = GP": gp.predict(x)[0],
        "SVM": SVR(C=10, epsilon=0.1, gamma=0.5 / scale**2).fit(X, y).predict(x)[0],
    }
    assert_shown(text, expected)


def check_cuts(text):
    assert find(text, "kernel") < 2.2 / find(text, "^") ** 0.5


def check_depth(text):
    X, queries, y, _ = arrays(400)
    kernel, depth = RBF(find(text, "ℓ =")), int(find(text, "depth"))
    A, similar = kernel(X) + 0.01 * np.eye(400), kernel(queries[[int(find(text, "block"))]], X)[0]
    alpha = np.linalg.solve(A, y)
    left = np.linalg.matrix_power(np.eye(400) - A / A.sum(axis=1, keepdims=True), depth) @ alpha
    assert_shown(text, {"attention": similar @ (alpha - left), "KRR": similar @ alpha})
