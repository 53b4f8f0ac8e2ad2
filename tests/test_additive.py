"""The additive part, the held-out rows, groups, cycles and near copies."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, RidgeCV
from sklearn.metrics import log_loss
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

import learned_kernel as lk
from learned_kernel.learning import regressor
from learned_kernel.learning.additive import Additive
from learned_kernel.learning.copies import near_copies
from learned_kernel.learning.curves import Curve, Log, Logit
from learned_kernel.learning.ramps import Ramps
from learned_kernel.learning.tails import ROOM, tame
from learned_kernel.learning.term_priors import Prior
from learned_kernel.learning.terms import Terms
from learned_kernel.learning.training import Training

Regressor = lk.LearnedKernelRegressor
Classifier = lk.LearnedKernelClassifier


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(family, X, y, weight=None, groups=None):
    """Its vote is checked too."""
    model = family().fit(X, y, weight, groups)
    vote = lk.Explainer(model, X, y, weight)(X[:3])
    np.testing.assert_allclose(vote.weights.sum(axis=1), 1, atol=1e-6)
    return model


def covered(model, X, y):
    low, high = model.predict_interval(X, 0.9).T
    return np.mean((low <= y) & (y <= high))


def normal_table(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


@pytest.mark.parametrize("link", ["identity", "logit", "log"])
def test_the_additive_part_and_its_vote_against_scikit_learn(rng, link):
    X = normal_table(rng, 200, 2).assign(kind=pd.Categorical(rng.choice(list("abc"), 200)))
    y = 1.0 * (rng.random(200) < expit(X["x0"].to_numpy()))
    weight = rng.uniform(0.5, 2, 200)
    start = np.average(y, weights=weight)
    curve, peer = {
        "identity": (Curve(start), Ridge(1)),
        "logit": (Logit(start), LogisticRegression(tol=1e-10, max_iter=1000)),
        "log": (
            Log(start, dispersion=1 / start),
            PoissonRegressor(alpha=1 / weight.sum(), tol=1e-9),
        ),
    }[link]
    terms = Terms(Ramps(X), X, 1)
    hats = terms.hats(X)
    design = (hats @ terms.basis()).toarray()[:, 1:]
    precision = np.append(0, np.ones(design.shape[1]))
    prior = Prior(curve, precision, np.zeros(len(precision)), np.empty(0))
    additive = Additive(terms, [prior], X, y[:, None], weight)

    peer.fit(design, y, sample_weight=weight)
    expected = peer.predict_proba(design)[:, 1] if link == "logit" else peer.predict(design)
    margin = additive.margins(hats)[:, 0]
    np.testing.assert_allclose(curve.mean(margin), expected, atol=1e-4)
    weights = additive.weights(hats, 0, np.ones(len(precision)))
    np.testing.assert_allclose(weights @ y, margin, atol=1e-9)


@pytest.mark.parametrize("events", [6, 12, 15, 21, 27])
def test_newton_steps_settle_on_a_rare_segment(rng, few_steps, events):
    """From a low base rate, a whole step lands where the logistic curve is flat."""
    rows = np.arange(1500)
    X = pd.DataFrame({"x": rng.normal(size=1500), "segment": rows < 30})
    y = np.where(rows < 30, rows < events, rng.random(1500) < 0.04)
    chance = fitted(Classifier, X, y).predict_proba(X[:30])[:, 1].mean()
    assert chance == pytest.approx(events / 30, abs=0.08)


def test_the_held_out_labels_do_not_reach_the_blind_geometry(rng, few_steps, monkeypatch):
    learn = regressor.learn_rulers
    found = []

    def twice(features, X, objective, is_held, seed):
        found.append(learn(features, X, objective, is_held, seed))
        objective.y[is_held] *= -1
        found.append(learn(features, X, objective, is_held, seed))
        assert is_held.mean() == 0.25
        return found[0]

    monkeypatch.setattr(regressor, "learn_rulers", twice)
    X = rng.normal(size=(200, 2))
    Regressor().fit(X, X[:, 0] + rng.normal(size=200))
    first, second = found
    assert np.array_equal(first.blind.stretch(), second.blind.stretch())
    assert not np.allclose(first.geometry.stretch(), second.geometry.stretch())


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_reasons_and_an_opened_pickle_vote_through_both_parts(rng, few_steps, classes):
    X = normal_table(rng, 300, 3)
    y = np.exp(X["x0"] + X["x1"] * X["x2"] / 2 + rng.normal(0, 0.3, 300))
    if classes:
        y = np.digitize(y, [2, 4][: classes - 1])
    model = fitted(Classifier if classes else Regressor, X, y)
    assert 0 < model.kernel_share_ < 1
    explainer = lk.Explainer(pickle.loads(pickle.dumps(model)), X, y)
    reasons = explainer.reasons(X[:1])
    vote = reasons.vote("x0")
    np.testing.assert_allclose(vote.prediction, reasons.values["x0"], atol=1e-8)
    assert not vote.offset.any()


@pytest.mark.accuracy
@pytest.mark.parametrize("lift", [2.5, 3.5])
def test_a_small_segment_gets_its_own_rate(rng, lift):
    X = normal_table(rng, 3000, 4).assign(segment=np.arange(3000) < 30)
    y = rng.random(3000) < expit(-3 + 0.7 * X["x0"] + lift * X["segment"])
    ours = fitted(Classifier, X, y).predict_proba(X)[:, 1]
    logistic = LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
    assert abs(ours[:30].mean() - y[:30].mean()) < abs(logistic[:30].mean() - y[:30].mean()) + 0.02
    assert ours.mean() == pytest.approx(y.mean(), rel=0.02)


@pytest.mark.accuracy
def test_a_segment_of_huge_amounts_keeps_its_total_and_its_intervals(rng):
    X = normal_table(rng, 9000, 3).assign(segment=np.arange(9000) % 140 == 0)
    y = np.exp(X["x0"] / 2) * np.where(X["segment"], 100, 1) * rng.lognormal(0, 0.8, 9000)
    model = fitted(Regressor, X[:2000], y[:2000])
    assert model.predict(X[:2000]).sum() == pytest.approx(y[:2000].sum(), rel=0.02)
    new = X[2000:].query("segment")
    assert covered(model, new, y[new.index]) >= 0.75


@pytest.mark.accuracy
def test_claim_rates_are_never_far_under_the_truth(rng):
    X = normal_table(rng, 6000, 3).assign(area=rng.choice(list("abc"), 6000))
    rate = (
        0.08 * np.exp(0.5 * X["x0"] - 0.3 * X["x1"]) * X["area"].map({"a": 0.6, "b": 1, "c": 1.6})
    )
    exposure = rng.uniform(0.05, 1, 6000)
    y = rng.poisson(rate * exposure) / exposure
    model = fitted(Regressor, X[:4000], y[:4000], exposure[:4000])
    assert (model.predict(X[4000:]) / rate[4000:]).min() > 0.25


@pytest.mark.accuracy
def test_a_wide_linear_table_stays_close_to_ridge(rng):
    X = rng.normal(size=(2000, 50))
    truth = X @ rng.normal(0, 0.4, 50)
    y = truth[:1000] + rng.normal(size=1000)
    ours = rmse(truth[1000:], fitted(Regressor, X[:1000], y).predict(X[1000:]))
    assert ours < 1.4 * rmse(truth[1000:], RidgeCV().fit(X[:1000], y).predict(X[1000:]))


@pytest.mark.accuracy
def test_intervals_hold_on_few_rows_of_many_correlated_columns(rng):
    shares = []
    for _ in range(3):
        X = rng.normal(size=(450, 8)) @ rng.normal(size=(8, 100)) / 3 + rng.normal(
            0, 0.5, (450, 100)
        )
        y = X[:, :10].sum(axis=1) / 3 + rng.normal(size=450)
        shares.append(covered(fitted(Regressor, X[:150], y[:150]), X[150:], y[150:]))
    assert np.mean(shares) >= 0.86


@pytest.mark.accuracy
def test_a_code_in_an_idle_column_does_little_harm(rng):
    X = pd.DataFrame({"area": rng.uniform(20, 150, 900), "zone": rng.choice(list("abc"), 900)})
    X["idle"] = rng.normal(size=900)
    rent = 8 * X["area"] + X["zone"].map({"a": 0, "b": 100, "c": 250}) + rng.normal(0, 30, 900)
    model = fitted(Regressor, X[:400], rent[:400])
    assert rmse(rent[400:], model.predict(X[400:].assign(idle=-999))) < 45


def test_a_date_gives_its_weekday_and_season(rng, few_steps):
    days = pd.date_range("2021-01-01", periods=790)
    truth = 20 * (days.day_of_week > 4) + 10 * np.sin(days.day_of_year / 58.1)
    X = pd.DataFrame({"day": days.strftime("%Y-%m-%d")})
    model = fitted(Regressor, X[:730], truth[:730] + rng.normal(0, 3, 730))
    assert rmse(truth[730:], model.predict(X[730:])) < 2.5
    assert list(model.rulers()) == ["day", "day (weekday)", "day (season)"]
    assert list(model.relevances_.index) == ["day"]


def test_a_timestamp_gives_the_hour_on_its_own_clock(rng, few_steps):
    times = pd.date_range("2021-03-10", periods=700, freq="h", tz="Europe/Paris")  # clocks change
    truth = 10.0 * ((times.hour > 8) & (times.hour < 18))
    X = pd.DataFrame({"time": times})
    model = fitted(Regressor, X[:600], truth[:600] + rng.normal(size=600))
    assert (
        rmse(truth[600:], model.predict(pd.DataFrame({"time": times[600:].tz_convert("UTC")}))) < 1
    )


@pytest.mark.accuracy
def test_large_cells_get_their_own_rates(rng):
    rates = np.append(0.021, rng.uniform(0.02, 0.3, 15))
    events = rng.binomial(20_000, rates)
    cells = pd.DataFrame({"a": list("pqrs") * 4, "b": np.repeat(list("wxyz"), 4)})
    X = pd.concat([cells, cells])
    model = fitted(Classifier, X, np.repeat([1, 0], 16), np.append(events, 20_000 - events))
    seen = events / 20_000
    error = np.sqrt(seen * (1 - seen) / 20_000)
    assert np.abs((model.predict_proba(cells)[:, 1] - seen) / error).max() < 1


def wave(rng, rows):
    X = normal_table(rng, rows, 3)
    return X, np.sin(2 * X["x0"]) + X["x1"] + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize(
    "blurred",
    [
        lambda X, rng: X.round(4),
        lambda X, rng: X.round(2),
        lambda X, rng: X.astype("f4"),
        lambda X, rng: X + rng.normal(0, 1e-3, X.shape),
    ],
    ids=["4 decimals", "2 decimals", "single", "jitter"],
)
@pytest.mark.parametrize("bookkeeping", [[], ["row"], ["batch"], ["row", "batch", "name", "time"]])
@pytest.mark.parametrize("is_class", [False, True])
def test_near_copies_are_found(rng, blurred, bookkeeping, is_class):
    X, y = wave(rng, 600)
    extra = pd.DataFrame({"row": range(1200), "batch": np.arange(1200) // 600})
    extra = extra.assign(name=extra["row"].astype(str), time=rng.random(1200))
    twice = pd.concat([X, blurred(X, rng)], ignore_index=True).join(extra[bookkeeping])
    labels = np.tile(y > 0, 2) if is_class else np.append(y, blurred(y, rng))
    found = near_copies(twice, labels).same
    assert np.mean(found[:600] == found[600:]) > 0.98
    assert len(set(found)) >= 595


@pytest.mark.parametrize("columns", [1, 2, 5, 40])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_rows_that_are_near_by_chance_are_no_copies(rng, columns, noise):
    X = normal_table(rng, 3000, columns)
    y = X["x0"] + rng.normal(0, noise, 3000)
    for labels in (y, y > 0, y > 2):
        assert len(set(near_copies(X, labels).alike)) == 3000


@pytest.mark.accuracy
def test_rounded_copies_leave_the_intervals_as_they_were(rng):
    X, y = wave(rng, 1300)
    twice = pd.concat([X[:300], X[:300].round(2)])
    labels = np.append(y[:300], y[:300].round(2))
    once = covered(fitted(Regressor, X[:300], y[:300]), X[300:], y[300:])
    assert covered(fitted(Regressor, twice, labels), X[300:], y[300:]) == pytest.approx(
        once, abs=0.04
    )


@pytest.mark.parametrize("drift", [0, 0.2])
@pytest.mark.accuracy
def test_new_customers_are_answered_as_well_as_by_logistic_regression(rng, drift):
    """With drift, a customer's rows are no copies, and only `groups` can tell."""
    traits = rng.normal(size=(1250, 5))
    customer = np.arange(1250).repeat(8)
    y = (rng.random(1250) < expit(0.8 * traits[:, 0] - 0.5 * traits[:, 1]))[customer]
    X = np.hstack([traits[customer] + rng.normal(0, drift, (10_000, 5)), rng.random((10_000, 2))])
    ours = fitted(Classifier, X[:2000], y[:2000], groups=customer[:2000] if drift else None)
    logistic = LogisticRegression().fit(X[:2000], y[:2000])
    losses = [log_loss(y[2000:], model.predict_proba(X[2000:])) for model in (ours, logistic)]
    assert losses[0] < 1.05 * losses[1]


@pytest.mark.accuracy
def test_intervals_hold_for_new_groups(rng):
    shop = np.arange(600).repeat(6)
    X = rng.normal(size=(600, 3))[shop] + rng.normal(0, 0.1, (3600, 3))
    y = X[:, 0] + rng.normal(size=600)[shop] + rng.normal(0, 0.2, 3600)
    model = fitted(Regressor, X[:900], y[:900], groups=shop[:900])
    assert 0.85 < covered(model, X[900:], y[900:]) < 0.95


def test_a_group_is_held_out_whole(rng):
    groups = rng.integers(0, 30, 400)
    ones = np.ones(400)
    training = Training.of(normal_table(rng, 400, 1), rng.normal(size=(400, 1)), ones, ones, groups)
    assert not set(groups[training.held == 1]) & set(groups[training.held == 0])
    assert 0.2 < training.held.mean() < 0.3


def test_groups_arrive_by_metadata_routing(rng, few_steps):
    X, y = wave(rng, 120)
    groups = np.array([f"firm {i % 12}" for i in range(120)])
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(Regressor().set_fit_request(groups=True))
        options = {"return_estimator": True, "return_indices": True}
        run = cross_validate(model, X, y, cv=GroupKFold(2), params={"groups": groups}, **options)
    rows = run["indices"]["train"][0]
    told, blind = (Regressor().fit(X.iloc[rows], y[rows], groups=g) for g in (groups[rows], None))
    np.testing.assert_allclose(run["estimator"][0].predict(X), told.predict(X))
    assert not np.allclose(told.predict(X), blind.predict(X))


@pytest.mark.parametrize(
    ("groups", "cause"),
    [([1, 2], "one value for each"), ([1, None] * 25, "missing"), (["a"] * 50, "only one group")],
)
def test_groups_that_cannot_be_left_out_are_refused(rng, groups, cause):
    with pytest.raises(ValueError, match=cause):
        Regressor().fit(*wave(rng, 50), groups=groups)


def test_a_column_of_sentences_is_named_in_a_warning(rng, few_steps):
    X, y = wave(rng, 60)
    X["note"] = [f"the caller asked about invoice {i}" for i in range(60)]
    with pytest.warns(UserWarning, match="'note' holds free text.*pipeline"):
        Regressor().fit(X, y)


@pytest.mark.accuracy
@pytest.mark.parametrize("blur", ["labels", "both", "second reading"])
def test_copies_with_blurred_labels_leave_the_intervals_as_they_were(rng, blur):
    X = normal_table(rng, 1300, 5)
    y = X["x0"] + rng.normal(size=1300)
    again = X[:300].round(2) if blur == "both" else X[:300]
    labels = y[:300] + rng.normal(0, 0.1, 300) if blur == "second reading" else y[:300].round(1)
    model = fitted(Regressor, pd.concat([X[:300], again]), np.append(y[:300], labels))
    assert covered(model, X[300:], y[300:]) == pytest.approx(0.9, abs=0.06)
    assert np.ptp(model.predict_interval(X[300:]), axis=1).mean() < 5  # the truth is 3.9
    assert np.std(model.predict(X[300:]) - X["x0"][300:]) < 0.25


@pytest.mark.accuracy
def test_a_classifier_learns_little_from_wide_noise(rng):
    X, y = normal_table(rng, 2300, 60), rng.random(2300) < 0.1
    chance = fitted(Classifier, X[:300], y[:300]).predict_proba(X[300:])
    assert log_loss(y[300:], chance) < 1.05 * log_loss(y[300:], np.full(2000, y[:300].mean()))


def test_years_as_text_are_numbers(rng, few_steps):
    years = rng.integers(2015, 2025, 200)
    model = fitted(Regressor, pd.DataFrame({"year": years.astype(str)}), years - 2015.0)
    assert model.predict(pd.DataFrame({"year": ["2025"]}))[0] > 8


def test_times_with_offsets_are_the_same_instants_as_text_and_as_dates(rng, few_steps):
    times = pd.Series(pd.date_range("2024-01-01", periods=200, freq="h", tz="Asia/Tokyo"))
    text = times.astype(str).to_frame("time")
    model = fitted(Regressor, text, 1.0 * (times.dt.hour > 11))
    assert model.predict(times.to_frame("time")) == pytest.approx(model.predict(text))


@pytest.mark.parametrize("family", [Regressor, lk.LearnedKernelClassifier])
def test_a_date_with_gaps_keeps_its_cycles_and_its_vote(family, rng, few_steps):
    days = pd.Series(pd.date_range("2020-01-01", periods=150, freq="125h"))
    X = pd.DataFrame({"size": rng.normal(size=150), "day": days.mask(days.index % 5 == 0)})
    y = 1 * X["day"].isna()
    model = family().fit(X, y)
    assert "day (season)" in model.rulers()
    assert model.predict(X[:10]).round().tolist() == y[:10].tolist()
    lk.Explainer(model, X, y)(X[:10])  # which checks the vote


@pytest.mark.accuracy
def test_intervals_hold_on_a_few_dozen_rows(rng):
    held = []
    for rows in (22, 22, 30, 30, 39, 39):
        X = rng.normal(size=(300, 4))
        y = X @ [3, 2, 1, 0] + rng.normal(0, 0.3, 300)
        low, high = Regressor().fit(X[:rows], y[:rows]).predict_interval(X[rows:], level=0.9).T
        held.append(np.mean((low <= y[rows:]) & (y[rows:] <= high)))
    assert np.mean(held) > 0.86


@pytest.mark.accuracy
@pytest.mark.parametrize("seed", range(2))
def test_a_flag_seen_once_is_not_answered_beyond_its_label(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=400), "flag": np.arange(400) == 0})
    y = X["x"] + rng.normal(0, 0.3, 400) + 40 * X["flag"]
    answer = lk.LearnedKernelRegressor().fit(X, y).predict(X[:1]).item()
    assert 0.7 * y[0] < answer < 1.02 * y[0]


@pytest.mark.accuracy
def test_total_losses_in_one_segment_keep_their_money():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": np.resize(list("abcde"), 1500), "age": rng.normal(size=1500)})
    y = rng.gamma(10, 100, 1500)
    y[rng.choice(np.flatnonzero(X["kind"] == "c"), 12, replace=False)] *= 100
    answers = lk.LearnedKernelRegressor().fit(X, y).predict(X)
    means = pd.DataFrame({"ours": answers, "seen": y}).groupby(X["kind"]).mean()
    np.testing.assert_allclose(means["ours"], means["seen"], rtol=0.25)


def test_a_yearly_peak_is_no_error_and_strays_at_random_are():
    days = pd.date_range("2020-01-01", "2023-12-31")
    table = pd.DataFrame({"month": days.month, "day": days.day})
    rng = np.random.default_rng(0)
    usual = rng.normal(100, 5, len(days))
    peaked = usual + 300 * ((days.month == 11) & (days.day == 11))
    trust, taught = tame(table, peaked, ROOM)
    assert trust.min() == 1 and taught.max() == peaked.max()
    for _ in range(20):
        strays = rng.choice(len(days), 8, replace=False)
        wide = table.assign(**{name: rng.normal(size=len(days)) for name in "abcdef"})
        trust, _ = tame(wide, usual + 300 * np.isin(np.arange(len(days)), strays), ROOM)
        assert trust[strays].max() < 0.2


def test_intervals_hold_labels_that_have_no_noise(few_steps):
    rng = np.random.default_rng(0)
    product = rng.integers(40, size=600)
    X = pd.DataFrame({"product": pd.Categorical(product)})
    y = rng.uniform(5, 90, 40).round(2)[product]
    low, high = lk.LearnedKernelRegressor().fit(X, y).predict_interval(X, 0.9).T
    assert np.mean((low <= y) & (y <= high)) > 0.85
