"""What users stored with an earlier release opens, predicts and votes as it did."""

import io
import os
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import learned_kernel as lk

FORMATS = {1: "72d33b6", 2: "2f44360", 3: "73a9178"}
# A pickle belongs to its library versions, so the release itself writes these on each run.
WRITER = """
import pickle
import numpy as np, pandas as pd
import learned_kernel as lk
from learned_kernel.learning import {optimizer} as optimizer

assert lk.__file__.startswith(__import__("os").getcwd())
optimizer.STEPS = 20
rng = np.random.default_rng(0)
numbers = pd.DataFrame(rng.normal(size=(160, 2)), columns=["a", "b"])
raw = numbers.assign(
    b=numbers["b"].mask(rng.random(160) < 0.2),
    town=rng.choice(["north", "South", "01", None], 160),
    flag=pd.Categorical(rng.random(160) < 0.5),
    code=pd.Categorical(rng.integers(1, 4, 160)),
    day=pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 40, 160), "D"),
    written=rng.choice(["2021-01-01", "2021-02-01"], 160),
)
y = np.sin(numbers["a"]) + (raw["town"] == "north") + rng.normal(0, 0.1, 160)
rows = np.r_[0:160, 0:10]
stored = {}
for name, model, X, labels in [
    ("dense", lk.KernelRegressor(), numbers, y),
    ("matrix-free", lk.KernelRegressor("laplace", solver="matrix-free"), numbers, y),
    ("smoother", lk.NadarayaWatson(), numbers, y),
    ("learned", lk.LearnedKernelRegressor(), raw, y),
    ("plain", lk.LearnedKernelRegressor("laplace"), raw, y),
    ("classes", lk.LearnedKernelClassifier(), raw, pd.cut(y, 3, labels=list("xyz")).astype(str)),
]:
    X, labels = X.iloc[rows], labels.iloc[rows]
    queries = X[:12].assign(a=X["a"][:12] / 2)
    vote = lk.Explainer(model.fit(X, labels), X, labels)(queries)
    stored[name] = pickle.dumps(model), X, labels, queries, model.predict(queries), vote.weights
with open("stored.pickle", "wb") as file:
    pickle.dump(stored, file)
"""


LOCAL_WRITER = """
import pickle
import learned_kernel as lk
from learned_kernel.learning import machine, optimizer
from learned_kernel.solvers import local
from sklearn.datasets import make_friedman1

assert lk.__file__.startswith(__import__("os").getcwd())
optimizer.STEPS, machine.EXACT_ROWS, local.CELL_ROWS, local.VOTERS = 20, 100, 50, 120
X, y = make_friedman1(500, 5, noise=1, random_state=0)
model = lk.LearnedKernelRegressor().fit(X[100:], y[100:])
with open("stored.pickle", "wb") as file:
    pickle.dump((model, X, y, model.predict(X[:100]), model.weights(X[:100])), file)
"""


def written_by(commit, writer, folder):
    command = ["git", "archive", commit, "learned_kernel"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"This checkout lacks commit {commit}. Fetch the whole history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as release:
        release.extractall(folder, filter="data")
    subprocess.run([sys.executable, "-c", writer], cwd=folder, check=True)
    return pickle.loads((folder / "stored.pickle").read_bytes())


@pytest.fixture(scope="module", params=FORMATS, ids="format {}".format)
def stored(request, tmp_path_factory):
    writer = WRITER.replace("{optimizer}", "climb" if request.param == 1 else "optimizer")
    return written_by(FORMATS[request.param], writer, tmp_path_factory.mktemp("release"))


@pytest.mark.parametrize("commit", ["f48bb0c", FORMATS[2], FORMATS[3]])
def test_stored_local_solves_keep_their_answers(commit, tmp_path):
    model, X, y, prediction, weights = written_by(commit, LOCAL_WRITER, tmp_path)
    np.testing.assert_allclose(model.predict(X[:100]), prediction, atol=1e-9)
    vote = lk.Explainer(model, X[100:], y[100:])(X[:100])
    np.testing.assert_allclose(vote.weights, weights, atol=1e-7)


@pytest.mark.parametrize(
    "name", ["dense", "matrix-free", "smoother", "learned", "plain", "classes"]
)
def test_a_pickle_predicts_and_votes_as_it_did(stored, name):
    saved, X, y, queries, prediction, weights = stored[name]
    model = pickle.loads(saved)
    for opened in (model, pickle.loads(pickle.dumps(model))):
        if name == "classes":
            assert list(opened.predict(queries)) == list(prediction)
        else:
            np.testing.assert_allclose(opened.predict(queries), prediction, atol=1e-9)
        np.testing.assert_allclose(lk.Explainer(opened, X, y)(queries).weights, weights, atol=1e-7)
    if name in ("dense", "learned", "plain"):
        assert (model.predict(queries, return_std=True)[1] > 0).all()
    if name in ("learned", "plain", "classes"):
        assert {name.removesuffix(" (weekday)") for name in model.rulers()} == set(X)
