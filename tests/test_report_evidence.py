"""The report goes by what the values show, and not by what the columns are called."""

import numpy as np
import pandas as pd
import pytest
import report
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

import learned_kernel as lk
from learned_kernel.explorers import CasesExplorer
from learned_kernel.own_data import Casebook, fit_models, understand, verdict, write_report
from learned_kernel.own_data.answers import percent
from learned_kernel.own_data.novelty import describe_novelty
from learned_kernel.own_data.scores import Record

pytestmark = pytest.mark.usefixtures("few_steps")


def cautions(models):
    return [" ".join(caution) for caution in verdict.cautions(models)]


def plain(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=3 * table["a"] + rng.normal(size=rows))


def sides(problem, values):
    """The values in training and held out, for a table whose cases go by their row."""
    return (set(values[X.index - 1]) for X in (problem.data.X_train, problem.data.X_test))


def record_of(model, problem):
    model.fit(problem.data.X_train, problem.data.y_train)
    return Record(model, problem.held_out()[0], problem)


def loans(name, code):
    """160 customers with five loans each, and a coin toss for each customer."""
    rng, owner = np.random.default_rng(0), np.arange(800) // 5
    table = plain(800).assign(age=rng.integers(20, 70, 160)[owner], y=rng.random(160)[owner] < 0.5)
    return table.assign(**{name: [code(i) for i in owner]}), owner


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("cust_num", lambda i: 1000 + i),
        ("x", lambda i: 7919 * i % 100_003),
        ("email", lambda i: f"{i:x}@example.org"),
        ("applicant", lambda i: chr(65 + i % 26) + chr(97 + i // 26)),
        ("income", lambda i: 1000.5 + i**2),
    ],
)
def test_a_column_that_recognizes_a_case_is_a_group(name, code):
    table, owner = loans(name, code)
    problem = understand(table, "y")
    train, test = sides(problem, owner)
    assert not train & test and problem.roles.groups == [name] and "age" in problem.kinds


def test_coin_tosses_score_a_half_and_the_other_way_is_given():
    models = fit_models(understand(loans("cust_num", int)[0], "y"))
    assert models.scores["accuracy"].max() < 0.7 and models.has_no_skill
    (doubt,) = models.problem.doubts
    assert doubt.mixed.error < 0.3 < doubt.apart.error
    assert "for a new “cust_num”" in " ".join(cautions(models))


def test_a_new_customer_is_not_unusual_for_having_no_earlier_loans():
    table, owner = loans("cust_num", int)
    problem = understand(table.assign(a=plain()["a"].to_numpy()[owner]), "y", drop="b")
    assert np.mean(list(map(bool, describe_novelty(problem, problem.data.X_test)))) < 0.2


def test_a_postcode_is_a_group_unless_the_new_cases_have_familiar_ones():
    rng, table = np.random.default_rng(1), plain(1200)
    area = rng.integers(0, 35, 1200)
    table = table.assign(
        postcode=[f"N{i}" for i in area], y=table["y"] + 3 * rng.normal(size=35)[area]
    )
    for postcode in ("N7", "S1"):
        problem = understand(table, "y", new=table[:3].assign(postcode=postcode))
        train, test = sides(problem, area)
        assert ("postcode" in problem.kinds) == bool(train & test) == (postcode == "N7")
        assert problem.doubts[0].differs


def test_a_smooth_effect_or_a_common_zero_makes_no_group():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.integers(0, 60, 600), "fee": rng.integers(0, 200, 600)})
    table["fee"] *= rng.random(600) < 0.2
    problem = understand(table.assign(y=table["dose"] ** 2 + 900 * (table["fee"] > 0)), "y")
    assert not problem.roles.groups and not problem.doubts


@pytest.mark.parametrize("code", [int, "c{}".format], ids=["numbers", "text"])
def test_a_few_returning_customers_stay_on_one_side(code):
    owner = np.arange(400) % 370
    problem = understand(plain().assign(who=list(map(code, owner)), order_id=range(1, 401)), "y")
    train, test = sides(problem, owner)
    assert not train & test and problem.roles.name == "order_id"


def test_two_columns_that_fix_the_outcome_together_are_named():
    rng, table = np.random.default_rng(0), plain(600)
    amount, paid = rng.uniform(1000, 9000, 600), rng.random(600) < 0.6
    repaid = amount * np.where(paid, rng.uniform(1.05, 1.3, 600), rng.uniform(0.5, 0.95, 600))
    models = fit_models(understand(table.assign(amount=amount, total_repaid=repaid, y=paid), "y"))
    assert set(models.reliance.give_away) == {"amount", "total_repaid"}
    assert "“total_repaid”" in cautions(models)[0]


@pytest.mark.parametrize(("levels", "caution"), [(6, "read from"), (25, "with the same")])
def test_a_status_that_fixes_the_outcome_is_named(levels, caution):
    status = np.random.default_rng(0).integers(0, levels, 400)
    table = plain().assign(status=[f"s{i}" for i in status], y=status % 2)
    assert f"{caution} “status”" in " ".join(cautions(fit_models(understand(table, "y"))))


@pytest.mark.parametrize("classify", [False, True])
def test_shuffled_outcomes_nearly_never_count_as_skill(classify):
    kinds = (LogisticRegression, KNeighborsClassifier)
    linear, neighbours = kinds if classify else (LinearRegression, KNeighborsRegressor)
    real = shuffled = 0
    for seed in range(20):
        table = plain(200, seed)
        table["y"] = table["y"] > 0 if classify else table["y"]
        real += record_of(linear(), understand(table, "y")).has_skill
        problem = understand(table.assign(y=np.roll(table["y"], 77)), "y")
        shuffled += any(record_of(one, problem).has_skill for one in (linear(), neighbours(30)))
    assert real == 20 and shuffled <= 1


@pytest.mark.parametrize("model", [LinearRegression(), KNeighborsRegressor(3)], ids=repr)
def test_ranges_cover_small_and_large_answers_of_any_model(model):
    table = plain(12_000)
    table["y"] = np.exp(table["y"] / 4)  # lopsided, and noisier where it is large
    record, later = record_of(model, understand(table[:6000], "y")), table[6000:]
    predicted = model.predict(later[["a", "b"]])
    low, high = record.ranges(predicted).T
    covered = later["y"].between(low, high).groupby(pd.qcut(predicted, 3), observed=True).mean()
    assert covered.between(0.86, 0.96).all() and (low[predicted > 0] >= 0).all()


@pytest.mark.sweep
def test_a_small_table_claims_only_the_coverage_that_it_has():
    covered = []
    for seed in range(120):
        table, model = plain(250, seed), LinearRegression()
        record = record_of(model, understand(table[:50], "y"))
        ranges = record.ranges(model.predict(table[50:][["a", "b"]]))
        covered.append(table["y"][50:].between(*ranges.T).mean())
    assert record.coverage == 9 / 11 and np.mean(covered) == pytest.approx(9 / 11, abs=0.03)


MONTHS = pd.Series(pd.date_range("2018-01-01", periods=50, freq="MS").repeat(4))


@pytest.mark.parametrize(
    "written",
    [
        *(MONTHS.dt.strftime(form) for form in ("%b-%y", "%m/%Y", "15%b%Y")),
        MONTHS.dt.strftime("%Y%m").astype(int),
        MONTHS.dt.to_period("Q").astype(str),
        MONTHS.dt.to_period("M"),
        MONTHS.dt.date,
    ],
    ids=lambda written: str(written[0]),
)
def test_dates_in_any_form_split_by_time(written):
    table = plain(200).assign(issued=written)
    problem = understand(table, "y", new=table[-1:])
    train, test = sides(problem, MONTHS.to_numpy())
    assert max(train) < min(test) and problem.new["issued"].dt.year.item() == 2022


def test_of_two_dates_the_one_that_scores_worse_leads():
    table = plain(200).assign(customer_since=MONTHS.sample(frac=1, random_state=0).to_numpy())
    problem = understand(table.assign(issued=MONTHS, y=table["y"] + table.index / 3), "y")
    assert problem.roles.time == "issued" and len(problem.doubts) == 2
    alike = plain(200).assign(issued=MONTHS, due=MONTHS + pd.Timedelta(days=30))
    assert understand(alike, "y").roles.time == "issued"


def test_a_new_case_is_not_unusual_for_being_new():
    new = pd.DataFrame({"a": [0, 9], "b": 0, "issued": pd.Timestamp("2023-06-01")})
    problem = understand(plain(200).assign(issued=MONTHS), "y", new=new)
    usual, unusual = describe_novelty(problem, problem.new)
    assert not usual and "“a” is 9" in unusual[0]


@pytest.mark.parametrize("kept", [1, 0.6])
def test_a_running_number_is_an_identifier_despite_gaps(kept):
    table = plain().assign(OBJECTID=range(1, 401)).sample(frac=kept, random_state=0)
    table["y"] = table["y"].mask(table["b"] > 1)
    assert understand(table, "y").roles.name == "OBJECTID"


@pytest.mark.parametrize(("codes", "option"), [([99], "99"), ([98, 99], "'98,99'")])
def test_a_code_among_ratings_is_asked_about(codes, option):
    ratings = np.resize([1, 2, 3, 4, 5], 400)
    ratings[:20] = np.resize(codes, 20)
    with pytest.raises(ValueError, match=f"missing_code={option}"):
        understand(plain().assign(y=ratings), "y", task="regression")
    assert len(understand(plain().assign(y=ratings), "y", missing_code=option.strip("'")).new) == 20


@pytest.mark.parametrize("typed", ["St\xa0John's", "St John’s", "st john's.", "Ｓｔ John's"])
def test_typography_does_not_split_a_value(typed):
    problem = understand(plain(60).assign(town=[typed, *["St John's", "York"] * 29, "York"]), "y")
    assert {*problem.data.X_train["town"], *problem.data.X_test["town"]} == {"St John's", "York"}


def test_durations_are_numbers():
    problem = understand(plain(60).assign(wait=pd.to_timedelta([30, 90] * 30, "min")), "y")
    assert set(problem.data.X_train["wait"]) == {0.5, 1.5}


def test_a_name_twice_in_a_dataframe():
    problem = understand(plain().set_axis(["Region", "Region", "y"], axis=1), "y")
    assert list(problem.kinds) == ["Region", "Region (2)"] and "also named" in problem.notes[0]


def test_errors_spell_options_as_they_are_typed():
    message = "It has 'pad=1'. Give text=['a b'], drop=['c', 'd'] or time_column='none'."
    names = ["pad", "text", "drop", "time_column"]
    typed = "It has 'pad=1'. Give TEXT='a b', DROP='c,d' or TIME='none'."
    assert report.as_typed(message, names, under_make=True) == typed
    assert "--time='none'" in report.as_typed(message, names, under_make=False)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "model",
    [KNeighborsRegressor(1), GradientBoostingRegressor(n_estimators=9, loss="huber")],
    ids=repr,
)
def test_your_model_answers_even_if_it_loses_or_has_no_vote(model, tmp_path):
    table = plain(205)
    models = fit_models(understand(table[:200], "y", new=table[200:]), model)
    casebook, title = Casebook(models), f"your model ({type(model).__name__})"
    written = pd.read_csv(write_report(casebook, "t.csv", tmp_path) / "predictions.csv")
    own = models.fitted["your model"].predict(table[200:][["a", "b"]])
    np.testing.assert_allclose(written["predicted y"], own)
    assert models.best != "your model" and set(written["model"]) == {title}
    assert (written["low end of 90% range"] < own).all()
    assert (written["high end of 90% range"] > own).all()
    assert f"about {own[0]:.4g}" in casebook.headline(0)

    panel = CasesExplorer(casebook)
    assert f"So says {title}" in panel.readout.value
    panel.set(model="forest")
    assert f"{models.predict(casebook.cases, 'forest')[0]:.4g}" in panel.readout.value


def test_a_class_is_given_with_its_reasons_comparables_and_dissent():
    table = plain(300).assign(y=lambda t: np.where(t["y"] > 0, "yes", "no"))
    new = pd.DataFrame({"a": [-2.0, *np.linspace(-0.2, 0.2, 9)], "b": 0.0})
    models = fit_models(understand(table, "y", new=new), LogisticRegression())
    casebook = Casebook(models)
    answer = casebook.account(0)
    assert answer.verdict.startswith("very likely to be “no”") and "“yes”" in answer.otherwise
    assert answer.mattered.index[0] == "a"
    assert answer.mattered["a"] < -0.3 and "yes" in answer.reasons.output  # the rarer class
    assert list(answer.comparables(5, None))[:3] == ["case", "y", "a"]
    tops = np.array([models.predict(new, name).argmax(axis=1) for name in models.fitted])
    disagree = ["The models disagree" in casebook.answer(case) for case in range(10)]
    assert disagree == list(np.ptp(tops, axis=0) > 0) and any(disagree) and not disagree[0]


def test_a_score_is_never_given_as_a_probability(tmp_path):
    table = plain(120).assign(y=lambda t: t["y"] > 0)
    casebook = Casebook(fit_models(understand(table, "y", new=table[:1]), SVC()))
    written = pd.read_csv(write_report(casebook, "t.csv", tmp_path) / "predictions.csv")
    assert "%" not in casebook.headline(0) and "probability" not in " ".join(written)
    assert (written["score for True"] > 0).equals(written["predicted y"])


def test_no_answer_claims_certainty():
    assert list(map(percent, [0.001, 0.5, 0.999])) == ["under 1%", "50%", "over 99%"]


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=200).round(2), "y": rng.lognormal(size=200).round(2)})


@pytest.mark.parametrize(
    ("earlier", "new", "cause"),
    [
        ("35%", "0.35", "% sign"),
        ("0.35", "35%", "% sign"),
        ("60 kg", "60 lb", "in 'lb'"),
        ("$5", "£5", "in '£'"),
    ],
)
def test_new_cases_on_another_scale_are_refused(tmp_path, earlier, new, cause):
    for name, value in {"earlier": earlier, "new": new, "bare": "35"}.items():
        (tmp_path / f"{name}.csv").write_text(f"town,amount\nBonn,{value}\nLinz,{value}\n", "utf-8")
    like = lk.read_table(tmp_path / "earlier.csv")
    with pytest.raises(ValueError, match=cause):
        lk.read_table(tmp_path / "new.csv", like=like)
    assert lk.read_table(tmp_path / "bare.csv", like=like)["amount"].tolist() == [35, 35]


@pytest.mark.parametrize("options", [{}, {"group_column": "customer_id"}])
def test_a_group_written_once_for_each_block_stays_on_one_side(sales, options):
    names = pd.Series([f"c{i // 5}" for i in range(200)])
    problem = understand(sales.assign(customer_id=names.mask(names.duplicated())), "y", **options)
    training, held_out = (
        {(row - 1) // 5 for row in y.index} for y in (problem.data.y_train, problem.data.y_test)
    )
    assert held_out and not training & held_out


def test_a_target_with_dashes_or_two_spellings_is_asked_about(sales, tmp_path):
    sales.assign(y=sales["y"].astype(object).where(sales["y"] > 0.7, "-")).to_csv(
        tmp_path / "t.csv", index=False
    )
    table = lk.read_table(tmp_path / "t.csv")
    with pytest.raises(ValueError, match="zero or not known"):
        understand(table, "y")
    assert len(understand(table, "y", missing_code="-").new) == (sales["y"] <= 0.7).sum()
    with pytest.raises(ValueError, match="two ways"):
        understand(sales.assign(y=["Y", "Yes", "N", "No"] * 50), "y")


def test_tilted_chances_get_a_caution(sales, few_steps):
    table = pd.concat([sales, sales + 0.001, sales + 0.002], ignore_index=True)
    table["y"] = np.random.default_rng(1).random(600) < 0.1
    models = fit_models(understand(table, "y"), LogisticRegression(class_weight="balanced"))
    said = " ".join(cautions(models))
    assert "chances of “True” run high" in said
