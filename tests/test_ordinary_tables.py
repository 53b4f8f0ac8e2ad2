"""The learned kernel is never confidently wrong on a table as people have them."""

import datetime

import awkward
import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error as rmse

import learned_kernel as lk

pytestmark = pytest.mark.filterwarnings("error::learned_kernel.UnseenValueWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(X, y, weight=None, family=lk.LearnedKernelRegressor):
    """Its vote is checked too."""
    model = family().fit(X, y, sample_weight=weight)
    lk.Explainer(model, X, y, weight)(X[:3])
    return model


def covered(model, X, y, level=0.95):
    low, high = model.predict_interval(X, level).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.accuracy
def test_repeats_in_a_table_of_few_values_are_evidence(rng):
    a = rng.integers(0, 2, (1000, 1))
    np.testing.assert_allclose(fitted(a, 10 * a[:, 0]).predict([[0], [1]]), [0, 10], atol=0.02)
    X = pd.DataFrame({"sex": rng.choice(["f", "m"], 5000), "class": rng.integers(1, 4, 5000)})
    lived = pd.Series(rng.random(5000) < 0.9 - 0.4 * (X["sex"] == "m") - 0.2 * (X["class"] - 1))
    rates = lived.groupby([X["sex"], X["class"]]).transform("mean")
    model = fitted(X, lived, family=lk.LearnedKernelClassifier)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], rates, atol=0.03)


@pytest.mark.accuracy
def test_groups_of_counts_get_their_means_as_rows_or_as_weights(rng):
    X = pd.DataFrame({"group": rng.choice(list("abcd"), 2000)})
    y = pd.Series(rng.poisson(X["group"].map({"a": 0.2, "b": 0.4, "c": 1, "d": 3})))
    answers = fitted(X, y).predict(X)
    np.testing.assert_allclose(answers, y.groupby(X["group"]).transform("mean"), atol=0.04)
    counts = X.assign(y=y).value_counts().reset_index()
    weighted = fitted(counts[["group"]], counts["y"], counts["count"])
    np.testing.assert_allclose(weighted.predict(X), answers)


def wave(rng, rows):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["wave", "slope", "idle"])
    return X, np.sin(2 * X["wave"]) + X["slope"] + rng.normal(0, 0.3, rows)


def test_pasted_copies_and_the_scale_of_the_weights_change_nothing(rng, few_steps):
    X, y = wave(rng, 150)
    once, rows = fitted(X, y), np.tile(np.arange(150), 3)
    for again in (fitted(X.iloc[rows], y.iloc[rows]), fitted(X, y, np.full(150, 5000))):
        np.testing.assert_allclose(again.predict_interval(X), once.predict_interval(X))


@pytest.mark.parametrize("difference", ["rounding", "batch", "row and time"])
@pytest.mark.accuracy
def test_copies_that_differ_only_in_bookkeeping_do_not_shrink_the_intervals(rng, difference):
    X, y = wave(rng, 700)
    twice = pd.concat([X[:200], X[:200].astype("f4" if difference == "rounding" else "f8")])
    extra = {
        "batch": {"batch": np.arange(400) // 200},
        "row and time": {"row": range(400), "time": rng.random(400)},
    }.get(difference, {})
    model = fitted(twice.assign(**extra), np.tile(y[:200], 2))
    assert covered(model, X[200:].assign(**dict.fromkeys(extra, 0)), y[200:]) > 0.88


@pytest.mark.accuracy
def test_rare_events_get_their_own_rates(rng):
    arms = pd.DataFrame({"arm": list("AABB")})
    model = fitted(arms, [1, 0, 1, 0], [10, 9990, 100, 9900], lk.LearnedKernelClassifier)
    np.testing.assert_allclose(model.predict_proba(arms)[::2, 1], [0.001, 0.01], atol=0.0015)
    X = rng.normal(size=(4500, 2))
    rate = 1 / (1 + np.exp(4.5 - 1.2 * X[:, 0]))
    found = fitted(X, rng.random(4500) < rate, family=lk.LearnedKernelClassifier).predict_proba(X)[
        :, 1
    ]
    for rows in (X[:, 0] < -0.5, X[:, 0] > 1.5):
        assert 0.5 < found[rows].mean() / rate[rows].mean() < 2


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.accuracy
def test_a_rare_class_is_expected_as_often_as_it_was_seen(rng, classes):
    X = rng.normal(size=(23_000, 5))
    y = np.digitize(X[:, 1] + rng.normal(size=len(X)) / 2, [-0.5, 0.5]) * (classes > 2)
    y[rng.random(len(X)) < 1 / (1 + np.exp(5.2 - 1.5 * X[:, 0]))] = -1
    model = fitted(X[:3000], y[:3000], family=lk.LearnedKernelClassifier)
    seen = np.unique(y[:3000], return_counts=True)[1] / 3000
    np.testing.assert_allclose(model.predict_proba(X[3000:]).mean(axis=0), seen, rtol=0.1)


@pytest.mark.accuracy
def test_three_wild_labels_are_not_explained_by_chance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = np.where(np.arange(500) < 3, 1e5, 10 * X[:, 0] + rng.normal(size=500))
    assert np.abs(fitted(X, y).predict(rng.normal(size=(1000, 3)))).max() < 50


@pytest.mark.accuracy
def test_a_handful_of_rows_gives_a_wide_interval(rng):
    X, y = wave(rng, 500)
    assert (
        np.mean([covered(fitted(X[i : i + 3], y[i : i + 3]), X, y) for i in range(0, 30, 3)]) > 0.8
    )


@pytest.mark.accuracy
def test_beyond_the_range_the_edge_is_held(rng):
    x = rng.normal(size=(300, 1))
    model = fitted(x, x[:, 0] > 0, family=lk.LearnedKernelClassifier)
    assert model.predict_proba([[3], [100], [9999]])[:, 1].min() > 0.97
    X, y = wave(rng, 900)
    X["id"] = np.arange(900)
    model = fitted(X[:300], y[:300])
    mean, std = model.predict(X[300:], return_std=True)
    assert rmse(y[300:], mean) < 0.4 and std.mean() < 0.45
    assert np.abs(model.predict(X[300:].assign(idle=9999)) - mean).mean() < 0.1 * y.std()


@pytest.mark.accuracy
def test_a_price_does_not_collapse_far_past_the_largest_stone(rng):
    carat = rng.lognormal(-0.4, 0.5, 500)
    X = pd.DataFrame({side: carat ** (1 / 3) * rng.normal(6, 0.05, 500) for side in "xyz"})
    X["carat"] = carat
    price = 5000 * carat**1.7 * rng.lognormal(0, 0.15, 500)
    sizes = np.array([2, 3, 5, 10])
    stones = pd.DataFrame({**dict.fromkeys("xyz", 6 * sizes ** (1 / 3)), "carat": sizes})
    mean, std = fitted(X, price).predict(stones, return_std=True)
    assert (np.diff(mean) > -0.03 * mean[1:]).all() and std[3] > 3 * std[0]


DAYS = pd.date_range("2021-01-01", periods=120)
STEP = np.arange(120) // 60


@pytest.mark.parametrize(
    ("column", "asked"),
    [
        (np.array(["no", "yes"])[STEP], ["No", " Yes"]),
        (pd.Categorical(STEP == 1), [0, 1]),
        (STEP == 1, ["false", "True"]),
        (np.array(["01", "02"])[STEP], [1, 2]),
        (DAYS, ["20210104", "20210404"]),
        (DAYS.tz_localize("Asia/Tokyo"), [datetime.date(2021, 1, 4), datetime.date(2021, 4, 4)]),
        (DAYS.strftime("%Y-%m-%d"), pd.to_datetime(["2021-01-04 12:00", "2021-04-04 12:00"])),
        (pd.Series(DAYS).astype("date32[pyarrow]"), ["2021-01-04", "2021-04-04"]),
        ([["a"] * (1 + step) for step in STEP], [["a"], ["a", "a"]]),
        (DAYS.to_period("D"), pd.PeriodIndex(["2020-12-01", "2021-06-01"], freq="D")),
        ([datetime.time(8 + i // 60, i % 60) for i in range(120)], ["08:05:30", "9:50"]),
        (["?", *np.arange(1, 120) / 7], [1.1, 15.1]),
        ((np.arange(120) / 7).astype(str), ["1.1", 15.1]),
    ],
)
def test_a_value_means_what_it_meant_in_fit(column, asked):
    model = fitted(pd.DataFrame({"c": column}), 10.0 * STEP)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"c": asked})), [0, 10], atol=0.5)


@pytest.mark.parametrize(
    ("column", "asked", "cause"),
    [
        (DAYS, [20210404], "held dates in fit, and 20210404"),
        (DAYS, ["04/05/2021"], "held dates in fit, and '04/05/2021'"),
        (np.arange(120), DAYS[:1], "held numbers"),
        (np.array(["female", "male"])[STEP], [1], "held words"),
        (np.array(["Ab", "aB"])[STEP], ["ab"], "could be any of"),
        (["<5", *map(str, range(5, 124))], None, "'<5' is not one"),
        ([f"${i},200" for i in range(120)], None, "numbers or dates as text"),
        (DAYS.strftime("%B %d, %Y"), None, "numbers or dates as text"),
        ([f"{i} kg" for i in range(120)], None, "numbers or dates as text"),
        (DAYS.strftime("%d/%m/%Y"), None, "numbers or dates as text"),
    ],
)
def test_a_value_that_could_mean_anything_is_refused(column, asked, cause, few_steps):
    with pytest.raises(ValueError, match=f"Column 'c' .*{cause}"):
        fitted(pd.DataFrame({"c": column}), 10.0 * STEP).predict(pd.DataFrame({"c": asked}))


@pytest.mark.accuracy
def test_a_new_level_gets_the_mean_over_the_known_ones(rng):
    X = pd.DataFrame({"town": np.array(["a", "b"])[STEP], "x": rng.normal(size=120)})
    y = 10 * STEP + rng.normal(0, 0.2, 120) - 1
    model, query = fitted(X, y), pd.DataFrame({"town": ["c", "a"], "x": 0.0})
    with pytest.warns(lk.UnseenValueWarning, match=r"\['town'\]"):
        (low, high), known = model.predict_interval(query)
        weights = lk.Explainer(model, X, y)(query).weights
    assert low < -1 and high > 9 and np.ptp(known) < 1.5
    each = model.weights(query.assign(town=["a", "b"]))
    np.testing.assert_allclose(weights, [each.mean(axis=0), each[0]], atol=1e-9)
    assert weights[0] @ y == pytest.approx(4, abs=0.2)


@pytest.mark.accuracy
def test_a_missing_value_in_a_column_that_had_none_widens_the_interval(rng):
    X, y = wave(rng, 600)
    model = fitted(X[:300], y[:300])
    for missing in (["slope"], ["wave", "slope"]):
        queries = X[300:].assign(**dict.fromkeys(missing, np.nan))
        with pytest.warns(lk.UnseenValueWarning, match="slope"):
            assert covered(model, queries, y[300:]) > 0.9
            assert model.predict(queries[7:8]) == pytest.approx(model.predict(queries)[7])


@pytest.mark.accuracy
def test_two_hundred_shops_are_level_with_one_hot_ridge(rng):
    shop, x = rng.integers(0, 200, 2000), rng.normal(size=2000)
    X = pd.DataFrame({"shop": [f"s{i}" for i in shop], "x": x})
    y = rng.normal(0, 2, 200)[shop] + 2 * x + rng.normal(0, 0.3, 2000)
    test = (np.arange(2000) >= 1000) & np.isin(shop, shop[:1000])
    model, coded = fitted(X[:1000], y[:1000]), pd.get_dummies(X)
    ridge = rmse(y[test], Ridge(0.02).fit(coded[:1000], y[:1000]).predict(coded[test]))
    assert rmse(y[test], model.predict(X[test])) < 1.15 * ridge
    assert covered(model, X[test], y[test]) > 0.9
    assert len(model.rulers()["shop"]) > 190 and list(model.relevances_.index) == ["shop", "x"]


@pytest.mark.parametrize("trouble", ["lognormal weights", "one weight", "one label"])
@pytest.mark.accuracy
def test_a_few_heavy_rows_do_little_harm(rng, trouble):
    X, y = wave(rng, 1300)
    labels, weight = y[:300].copy(), np.ones(300)
    if trouble == "lognormal weights":
        weight = rng.lognormal(0, 2, 300)
    elif trouble == "one weight":
        weight[0] = 1e6
    else:
        labels[0] = 9999
    model = fitted(X[:300], labels, weight)
    assert rmse(y[300:], model.predict(X[300:])) < 0.45  # without the trouble, about 0.35
    assert covered(model, X[300:], y[300:]) > 0.9


@pytest.mark.accuracy
def test_huge_labels_that_a_feature_explains_are_kept(rng):
    X, y = wave(rng, 600)
    X["plan"] = np.where(np.arange(600) < 5, "fleet", "car")
    y += 1000 * (X["plan"] == "fleet")
    answers = fitted(X, y).predict(X[5:25].assign(plan=["fleet", "car"] * 10))
    np.testing.assert_allclose(answers, [1000, 0] * 10, atol=30)


@pytest.mark.accuracy
def test_skewed_labels_get_lopsided_bounds_that_keep_their_sign(rng):
    X = rng.random((5000, 2))
    y = (1 + 3 * X[:, 0]) * rng.lognormal(0, 0.8, 5000)
    model = fitted(X[:1000], y[:1000])
    low, high = model.predict_interval(X[1000:], 0.9).T
    assert low.min() >= 0
    np.testing.assert_allclose(
        [np.mean(y[1000:] < low), np.mean(y[1000:] > high)], 0.05, atol=0.025
    )
    assert covered(model, X[1000:], y[1000:], 0.9999) > 0.998
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(X, 95)


def test_labels_as_python_objects(few_steps):
    X = np.arange(120)[:, None]
    model = fitted(X, pd.Series(STEP == 1, dtype=object), family=lk.LearnedKernelClassifier)
    assert model.predict([[0], [119]]).tolist() == [False, True]
    with pytest.raises(ValueError, match="mixes words and numbers"):
        model.fit(X, ["a", 1] * 60)


@pytest.mark.parametrize("seed", range(7))
@pytest.mark.accuracy
def test_generated_tables_stay_close_to_the_better_plain_peer(seed):
    story, ratio, coverage = awkward.compare(seed)
    assert ratio < 1.3 and not coverage < 0.85, story


@pytest.mark.parametrize(("rows", "rarity", "seed"), [(800, 2, 0), (800, 2, 1), (4000, 7, 0)])
@pytest.mark.accuracy
def test_rare_amounts_among_zeros_beat_a_constant_and_keep_their_total(rows, rarity, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 5000, 6))
    chance = 1 / (1 + np.exp(3.5 - X[:, 0])) / rarity
    y = (rng.random(len(X)) < chance) * rng.lognormal(7, 0.5, len(X))
    answers, truth = fitted(X[:rows], y[:rows]).predict(X), chance * np.exp(7.125)
    assert rmse(truth[rows:], answers[rows:]) < truth.std()
    assert answers[:rows].mean() == pytest.approx(y[:rows].mean(), rel=0.03)


@pytest.mark.accuracy
def test_a_few_large_accounts_keep_the_total_of_losses(rng):
    X = pd.DataFrame({"risk": rng.normal(size=3000), "is large": rng.random(3000) < 0.03})
    X["balance"] = rng.lognormal(9, 0.8, 3000) * np.where(X["is large"], 20, 1)
    y = (rng.random(3000) < 1 / (1 + np.exp(3 - X["risk"]))) * X["balance"] * rng.random(3000)
    assert fitted(X, y).predict(X).sum() == pytest.approx(y.sum(), rel=0.02)


@pytest.mark.accuracy
def test_an_interval_reaches_a_likely_floor_and_stops_at_a_ceiling(rng):
    X = rng.random((6000, 2))
    is_repaid = rng.random(6000) < 0.8 - 0.6 * X[:, 0]
    y = np.where(is_repaid, 0, rng.normal(0.4 + 0.6 * X[:, 1], 0.3).clip(0, 1))
    model, X, y = fitted(X[:2000], y[:2000]), X[2000:], y[2000:]
    riskiest = X.min(axis=1) > 0.65
    assert covered(model, X[riskiest], y[riskiest], 0.9) > 0.88
    assert model.predict_interval(X, 0.99).max() < 1.01
    assert np.diff(model.predict_interval(X, 0.5)).mean() < 0.8


@pytest.mark.accuracy
@pytest.mark.parametrize("claims", [33, 120])  # the first is just over the hundredth that is a tail
def test_large_claims_among_zeros_are_not_wild(claims, rng):
    X = rng.normal(size=(3000, 4))
    y = (np.arange(3000) < claims) * rng.lognormal(7 + 0.4 * X[:, 1], 1.5)
    assert fitted(X, y).predict(X).mean() > 0.9 * y.mean()


@pytest.mark.accuracy
def test_one_long_tail_keeps_its_share_of_the_total(rng):
    X = rng.normal(size=(2000, 4))
    y = rng.permutation(stats.lognorm.ppf((np.arange(2000) + 0.5) / 2000, 1.8)) * np.exp(
        X[:, 0] / 2
    )
    for sign in (1, -1):
        assert 0.95 < fitted(X, sign * y).predict(X).mean() / (sign * y.mean()) < 1.05


@pytest.mark.accuracy
def test_a_faint_signal_in_many_rows_is_found(rng):
    X = rng.normal(size=(17_000, 4))
    rate = 0.03 * np.exp(X[:, 0] / 2)
    counts = rng.poisson(rate)[:15_000]
    answers = lk.LearnedKernelRegressor().fit(X[:15_000], counts).predict(X[15_000:])
    assert rmse(rate[15_000:], answers) < 0.6 * rate.std()
    assert answers.mean() == pytest.approx(counts.mean(), rel=0.07)


@pytest.mark.accuracy
def test_intervals_for_the_future_allow_for_a_level_that_wanders(rng):
    shares = []
    for _ in range(4):
        level = signal.lfilter([1], [1, -0.9], rng.normal(size=800))
        X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=800)})
        y = level + rng.normal(0, 0.2, 800)
        shares.append(covered(fitted(X[:700], y[:700]), X[700:], y[700:], 0.9))
    assert np.mean(shares) > 0.8


def test_a_new_level_gets_one_interval_alone_and_in_a_batch(rng):
    X, y = wave(rng, 300)
    X["shop"] = [f"s{i % 6}" for i in range(300)]
    model = fitted(X, y + np.arange(300) % 6)
    queries = X[:30].assign(shop=["s1", "new", "new"] * 10)
    with pytest.warns(lk.UnseenValueWarning):
        alone = [model.predict_interval(queries[i : i + 1])[0] for i in range(30)]
        np.testing.assert_allclose(alone, model.predict_interval(queries), rtol=1e-9)
