"""Any container, in any order of columns, gives the same vote and the model's own prediction."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

import learned_kernel as lk

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid")
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "area": np.where(rng.random(200) < 0.2, np.nan, rng.lognormal(size=200)),
        "rooms": rng.integers(1, 6, 200),
        "age": rng.normal(size=200),
        "town": pd.Categorical(rng.choice(["ash", "elm", "oak", None], 200)),
    }
)
Y = TABLE["area"].fillna(3) + TABLE["rooms"] + TABLE["town"].cat.codes + rng.normal(size=200)
CONTAINERS = {
    "pandas": lambda X: X,
    "text for categories": lambda X: X.astype({c: object for c in X if c == "town"}),
    "polars": pl.from_pandas,
    "polars enum": lambda X: pl.from_pandas(X).cast(
        {pl.Categorical: pl.Enum(["ash", "elm", "oak"])}
    ),
    "lazy polars": lambda X: pl.from_pandas(X).lazy(),
    "arrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
    "records": lambda X: X.to_dict("records"),
    "records with None": lambda X: pl.from_pandas(X).to_dicts(),
    "columns": lambda X: X.to_dict("list"),
    "array": lambda X: X[[c for c in TABLE if c in X]].to_numpy(),
    "lists": lambda X: X[[c for c in TABLE if c in X]].to_numpy().tolist(),
}
ONE_ROW = {"series": lambda X: X.iloc[0], "dict": lambda X: X.iloc[0].to_dict()}
MODELS = {
    "ridge": (Ridge(), ["rooms", "age"], ["pandas", "polars", "arrow"]),
    "pipeline": (
        make_pipeline(
            make_column_transformer(
                (SimpleImputer(), ["area", "rooms"]), (OneHotEncoder(), ["town"])
            ),
            Ridge(),
        ),
        list(TABLE),
        ["pandas", "text for categories", "polars"],
    ),
    "histogram": (HistGradientBoostingRegressor(max_iter=5), list(TABLE), ["pandas", "polars"]),
    "lightgbm": (
        LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1),
        list(TABLE),
        ["pandas"],
    ),
    "xgboost": (
        XGBRegressor(n_estimators=5, enable_categorical=True),
        list(TABLE),
        ["pandas", "polars enum"],
    ),
}


@cache
def fitted(name, container):
    model, columns, _ = MODELS[name]
    X = CONTAINERS[container](TABLE[columns])
    model = clone(model).fit(X, Y)
    explain = lk.Explainer(model, X, Y)
    return explain, explain(X).weights, model.predict(X)


@pytest.mark.parametrize(("name", "trained_on"), [(n, c) for n in MODELS for c in MODELS[n][2]])
@settings(max_examples=60)
@given(data=st.data())
def test_any_container_and_order_gives_the_same_vote(name, trained_on, data):
    explain, weights, predictions = fitted(name, trained_on)
    rows = data.draw(st.lists(st.integers(0, 199), min_size=1, max_size=3))
    X = TABLE.iloc[rows][data.draw(st.permutations(MODELS[name][1]))]
    ways = CONTAINERS | (ONE_ROW if len(rows) == 1 else {})
    vote = explain(ways[data.draw(st.sampled_from(list(ways)))](X))
    np.testing.assert_allclose(vote.prediction, predictions[rows], rtol=1e-12)
    np.testing.assert_allclose(vote.weights, weights[rows], atol=1e-12)
    assert list(vote.top(1))[:-3] == MODELS[name][1]


def test_a_new_category_reaches_the_model_as_it_is():
    X, y = pd.DataFrame({"town": pd.Categorical(list("aaabb"))}), [0, 0, 0, 10, 10]
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    explain = lk.Explainer(make_pipeline(*steps, LinearRegression()).fit(X, y), X, y)
    for query in ({"town": "new"}, pd.Series({"town": "new"}), pl.DataFrame({"town": ["new"]})):
        assert explain(query).prediction == pytest.approx([5])


@pytest.mark.parametrize("dtype", ["Int64", "int64"])
@pytest.mark.parametrize("gap", [pd.NA, None, np.nan])
def test_a_gap_or_a_fraction_in_an_integer_column(dtype, gap):
    X = TABLE[["rooms", "age"]].astype({"rooms": dtype})
    model = make_pipeline(SimpleImputer(), Ridge()).fit(X, Y)
    for value, meant in ((gap, np.nan), (2.5, 2.5)):
        row = {"age": 1.0, "rooms": value}
        expected = model.predict(pd.DataFrame({"rooms": [meant], "age": [1.0]}))
        for query in (row, pd.Series(row), [row]):
            assert lk.Explainer(model, X, Y)(query).prediction == pytest.approx(expected)


@pytest.mark.parametrize("model", [Ridge(), XGBRegressor(n_estimators=5)])
def test_one_row_of_a_sparse_array(model):
    X = sparse.csr_array(TABLE[["rooms", "age"]].clip(0).to_numpy())
    explain = lk.Explainer(model.fit(X, Y), X, Y)
    for row in range(5):
        assert explain(X[row]).prediction == pytest.approx(model.predict(X[[row]]))
    assert len(explain(X[:3])[:1].likeness()) == 2


def test_records_as_training_rows():
    records = TABLE[["rooms", "town"]].dropna().to_dict("records")
    y = np.arange(len(records))
    model = make_pipeline(DictVectorizer(), Ridge()).fit(records, y)
    explain = lk.Explainer(model, records, pl.Series(y))
    for query in (records[:2], pd.DataFrame(records[:2])):
        assert explain(query).prediction == pytest.approx(model.predict(records[:2]))


@pytest.mark.parametrize("model", [Ridge(), LGBMRegressor(verbose=-1)])
@pytest.mark.parametrize("names", [["Column_0", "age"], ["Column_0", "Column_1"]])
def test_columns_named_as_lightgbm_names_them(model, names):
    X = TABLE[["rooms", "age"]].set_axis(names, axis=1)
    explain = lk.Explainer(model.fit(X, Y), X.iloc[:, ::-1], Y)
    assert explain(X.iloc[:3, ::-1]).prediction == pytest.approx(model.predict(X[:3]))


def test_a_model_fitted_on_an_array_takes_named_rows_by_position():
    X = TABLE[["rooms", "age"]]
    model = Ridge().fit(X.to_numpy(), Y)
    expected = model.predict(X.to_numpy()[:3])
    for training in (X, pl.from_pandas(X)):
        assert lk.Explainer(model, training, Y)(X.iloc[:3, ::-1]).prediction == pytest.approx(
            expected
        )
    assert lk.Explainer(model, X.to_numpy(), Y)(X[:3]).prediction == pytest.approx(expected)
