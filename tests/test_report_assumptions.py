"""The report says what it assumed, scores both ways in doubt, and gives the user's data back."""

import html
import io
import re
import shlex
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostRegressor, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import learned_kernel as lk
from learned_kernel.own_data import Casebook, fit_models, models, quick, understand, write_report
from learned_kernel.own_data.report import _predictions_csv
from learned_kernel.own_data.verdict import cautions, how_good

pytestmark = pytest.mark.usefixtures("few_steps")


@pytest.fixture
def two_models(monkeypatch):
    """For tests of the page, and not of the models."""

    def fit_two(problem, your_model):
        X, y = problem.data.X_train, problem.data.y_train
        linear = models._defaults(problem)["linear"]
        chosen = {"linear": linear} | ({} if your_model is None else {models.YOURS: your_model})
        return {
            name: models._fit_yours(model, problem.encoder(), X, y, problem.kinds)
            for name, model in chosen.items()
        }

    monkeypatch.setattr(models, "_fit_all", fit_two)


def plain(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    return table.assign(y=(3 * table["a"] + rng.normal(size=rows)).round(3))


def words(page):
    text = re.sub("<[^>]*>", "", re.sub("</t[dh]>", " ", str(page)))
    return " ".join(html.unescape(text).split())


def predictions(problem, model=None):
    content = _predictions_csv(fit_models(problem, model))
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def share_a_value(problem, values):
    train, test = (set(values[X.index - 1]) for X in (problem.data.X_train, problem.data.X_test))
    return bool(train & test)


@pytest.mark.parametrize(
    ("name", "code", "firms", "rows", "classify"),
    [
        ("customer_id", int, 25, 20, True),
        ("customer_id", "F{}".format, 8, 40, True),
        ("firm", "F{}".format, 25, 200, True),
        ("firm", "F{}".format, 14, 20, False),
    ],
)
def test_a_few_firms_with_their_own_outcomes_are_split_by_firm(name, code, firms, rows, classify):
    firm = np.arange(firms * rows) % firms
    own = np.random.default_rng(0).permutation(firms)[firm]
    table = plain(len(firm)).assign(**{name: list(map(code, firm))})
    problem = understand(table.assign(y=own % 2 if classify else own + table["b"] / 2), "y")
    assert not share_a_value(problem, firm) and name in problem.left_out
    assert f"of these {firms} groups" in problem.how_split


def test_firms_are_groups_even_if_one_has_most_of_the_rows():
    firm = np.maximum(np.arange(500) // 10 - 30, 0)
    problem = understand(plain(500).assign(customer_id=firm), "y")
    assert not share_a_value(problem, firm) and len(problem.data.X_test) == 100


@pytest.mark.parametrize(
    ("stores", "new", "is_group"), [(4, 77, False), (12, 3, False), (12, 77, True)]
)
def test_an_id_of_many_values_is_a_group_unless_new_cases_share_them(stores, new, is_group):
    table = plain().assign(store_id=np.arange(300) % stores)
    problem = understand(table, "y", new=table[:1].assign(store_id=new))
    (doubt,) = problem.doubts
    assert not doubt.differs and ("store_id" in problem.left_out) == is_group


@pytest.mark.parametrize("sizes", [[8] * 32 + [90] * 4, [2] * 60 + [400], [5, 60] * 20])
@pytest.mark.parametrize("seed", range(3))
def test_about_a_fifth_of_the_rows_are_held_out_whatever_the_groups_sizes(sizes, seed):
    owner = np.repeat(np.arange(len(sizes)), np.random.default_rng(seed).permutation(sizes))
    table = plain(len(owner)).assign(owner=owner)
    problem = understand(
        table.assign(y=table["y"] > 0) if seed else table, "y", group_column="owner"
    )
    held = len(problem.data.X_test)
    assert 0.15 < held / len(owner) < 0.25 and "random" not in problem.how_split
    assert f"{held} of the {len(owner):,} rows" in problem.how_split


def test_rounded_copies_stay_on_one_side():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6)), columns=list("abcdey"))
    problem = understand(pd.concat([table, table.round(2)]), "y")
    assert not share_a_value(problem, np.arange(600) % 300) and "copies" in problem.how_split


def test_the_learned_kernel_is_told_the_groups(monkeypatch):
    told = []
    fit = lk.LearnedKernelRegressor.fit

    @wraps(fit)
    def recorded(self, X, y, groups=None):
        told.append(groups)
        return fit(self, X, y, groups=groups)

    monkeypatch.setattr(lk.LearnedKernelRegressor, "fit", recorded)
    table = plain(100).assign(owner=np.arange(100) // 5)
    assert "learned kernel" in fit_models(understand(table, "y", group_column="owner")).explainers
    assert list(np.unique(told[0], return_counts=True)[1]) == [5] * 16


DAYS = pd.Series(pd.date_range("2021-01-01", periods=400, freq="2D"))
SERIALS = (DAYS - pd.Timestamp("1899-12-30")).dt.days
WAYS_TO_DATE = {
    "serials": {"day": SERIALS},
    "serials with hours": {"day": SERIALS + 0.375},
    "running serials": {"day": range(45019, 45419)},
    "milliseconds": {"day": (SERIALS - 25569) * 86_400_000},
    "year and month": {"Year": DAYS.dt.year, "Month": DAYS.dt.month},
    "month names": {"month": DAYS.dt.strftime("%b"), "yr": DAYS.dt.year},
    "one year": {"year": 2023, "month": 1 + np.arange(400) * 12 // 400},
    "a town's name": {"Dearborn order date": DAYS},
}


@pytest.mark.parametrize("way", WAYS_TO_DATE)
def test_whatever_may_date_the_cases_is_scored_both_ways(way):
    table = plain(400).assign(**WAYS_TO_DATE[way])
    drifting = understand(table.assign(y=table["y"] + table.index / 10), "y")
    (doubt,) = drifting.doubts
    assert doubt.apart.error > 1.5 * doubt.mixed.error
    assert drifting.data.X_train.index.max() < drifting.data.X_test.index.min()
    assert 80 <= len(drifting.data.X_test) <= 100

    steady = understand(table, "y")
    assert not steady.doubts[0].differs and bool(steady.roles.time) == ("town" in way)


@pytest.mark.parametrize("name", ["DateOfBirth", "born on", "DOB"])
def test_a_date_of_birth_dates_no_case(name):
    assert not understand(plain(400).assign(**{name: DAYS}), "y").doubts


@pytest.mark.parametrize("name", ["written off on", "owner's $date"])
def test_advice_runs_as_it_is_written(two_models, name):
    table = plain(400).assign(**{name: DAYS.where(DAYS.index % 5 < 2)})
    table["y"] += table.index / 10
    (caution,) = cautions(fit_models(understand(table, "y")))
    (option,) = shlex.split(caution.advice.partition("again with ")[2].removesuffix("."))
    assert option == f"TIME={name}"
    assert understand(table, "y", time_column=option.removeprefix("TIME=")).roles.time == name


@pytest.mark.parametrize("classes", [2, 4])
def test_the_first_page_names_a_column_that_leaks_in_part(two_models, classes):
    rng = np.random.default_rng(1)
    table = plain(600).join(pd.DataFrame(rng.normal(size=(600, 5)), columns=list("cdefg")))
    table["y"] = pd.qcut(table["y"] + 3 * rng.normal(size=600), 4, labels=False) // (5 - classes)
    leaks = (table["y"] == table["y"].max()) & (rng.random(600) < (0.7 if classes == 2 else 1))
    table["recoveries"] = leaks * rng.uniform(50, 90, 600)
    fitted = fit_models(understand(table, "y"))
    page = words(Casebook(fitted, [0]).summary())
    assert "relies most on “recoveries”, “a” and" in page and "DROP=recoveries" in page
    reliance = fitted.reliance
    assert reliance.without_first.error > reliance.with_all.error + 0.05
    assert f"without “recoveries” {1 - reliance.without_first.error:.0%}" in page


def test_the_score_without_a_column_follows_a_trend_as_the_model_does(two_models):
    table = plain(400).assign(day=SERIALS, y=lambda t: t["y"] + t.index / 10)
    fitted = fit_models(understand(table, "y", new=table[-1:].assign(day=45999)))
    assert fitted.reliance.with_all.error < 1.5 * fitted.records["linear"].plain_score()
    assert Casebook(fitted).novelty == [[]]


def test_a_plain_table_gets_both_questions_and_no_caution(two_models):
    page = words(Casebook(fit_models(understand(plain(), "y")), [0]).summary())
    assert "known before the outcome" in page and "60 of the 300 rows, drawn at random" in page
    assert "Caution" not in page


def test_cautions_travel_with_each_answer(two_models, tmp_path):
    table = plain().assign(paid=lambda t: t["y"] + t["b"] / 100)
    new = pd.DataFrame({"a": [0] * 59 + [50], "b": 0, "paid": 0})
    casebook = Casebook(fit_models(understand(table, "y", new=new)))
    assert "nearly be read from “paid”" in words(casebook.sheet(3))
    said = predictions(casebook.models.problem)
    assert said["cautions"].str.contains("nearly be read from “paid”").all()
    assert list(np.flatnonzero(said["cautions"].str.contains("“a” is 50"))) == [59]
    assert said["relies most on"].str.startswith("paid").all()

    one = Casebook(fit_models(understand(table, "y", new=new[-1:])))
    page = (write_report(one, "t.csv", tmp_path) / "report.html").read_text("utf-8")
    sheet = words(re.search('(?s)<section class="answer".*?</section>', page)[0])
    assert "nearly be read from “paid”" in sheet and "“a” is 50" in sheet


@pytest.mark.parametrize(
    ("history", "header"),
    [
        (lambda t: t.assign(loan=[f"L{i}" for i in t.index]).to_csv(), "loan"),
        (lambda t: t.to_csv(), "application"),
        (lambda t: t.assign(loan_id=t.index).to_csv(index=False), "application"),
        (lambda t: t.assign(loan_id=t.index).to_csv(index=False), "Loan_ID"),
        (lambda t: t.assign(owner_id=t.index // 2).to_csv(index=False), "owner_id"),
        (lambda t: t.to_csv(index=False), "ref"),
    ],
)
def test_new_cases_come_back_as_typed(two_models, tmp_path, history, header):
    typed = {
        "a": ["-0.50", "1e0", "n/a"],
        header: ["00903", "9234567890123451", "17"],
        "b": ["+1", "0.10-", ""],
        "model": ["Golf", "Golf", "007"],
    }
    (tmp_path / "old.csv").write_text(history(plain(100)))
    pd.DataFrame(typed).to_csv(tmp_path / "new.csv", index=False)
    old = lk.read_table(tmp_path / "old.csv")
    problem = understand(
        old, "y", new=lk.read_table(tmp_path / "new.csv", like=old), hold_out="00903"
    )
    said = predictions(problem)
    assert said.columns[0] == header and said[list(typed)].to_dict("list") == typed
    assert set(said["model (2)"]) == {"linear"}
    assert float(said["predicted y"][0]) == pytest.approx(-1.5, abs=0.5)


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet"])
def test_rows_with_no_target_come_back_in_their_order_and_as_last_changed(
    two_models, tmp_path, ending
):
    table = plain(100).assign(code=[f"{i:04}" for i in range(100)], note="@home")
    table.loc[[5, 9], ["a", "y"]] = [[1.125, np.nan], [2.5, np.nan]]
    save = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
    save[ending](tmp_path / f"t{ending}", index=False)
    read = lk.read_table(tmp_path / f"t{ending}")[::-1].copy()
    read.loc[9, "a"] = -2.0
    said = predictions(understand(read, "y", hold_out="0005"))
    assert said[["code", "a", "note"]].to_numpy().tolist() == [
        ["0009", "-2.0", "'@home"],
        ["0005", "1.125", "'@home"],
    ]
    assert float(said["predicted y"][0]) < 0 < float(said["predicted y"][1])


def test_a_dataframes_own_index_and_large_numbers_come_back(two_models):
    new = (
        plain(2)
        .drop(columns="y")
        .assign(account=2**60 + 1)
        .set_axis(pd.Index(["p", "q"], name="ref"))
    )
    said = predictions(understand(plain(100), "y", new=new))
    assert list(said["ref"]) == ["p", "q"] and set(said["account"]) == {str(2**60 + 1)}


def test_guessing_is_the_best_constant_for_the_score_shown(two_models):
    rng, table = np.random.default_rng(0), plain(1000)
    table["y"] = np.exp(0.7 * table["a"] + 1.3 * rng.normal(size=1000))
    fitted = fit_models(understand(table, "y"))
    data = fitted.problem.data
    miss = (data.y_test - data.y_train.median()).abs().mean()
    said = " ".join(how_good(fitted))
    assert f"{data.y_train.median():.4g}, missed by {miss:.3g}" in said and "gains nothing" in said


def test_long_names_and_classes_are_whole(two_models):
    stem = "a name that goes on for well over sixty letters, before it says which it is: "
    table = plain(100).rename(columns={"a": f"{stem}a", "b": f"{stem}b"})
    table["y"] = np.where(table["y"] + 3 * table[f"{stem}b"] > 0, f"{stem}yes", f"{stem}no")
    page = words(Casebook(fit_models(understand(table, "y")), [0]).answer(0))
    assert all(stem + end in page for end in ("a", "b", "yes", "no")) and "…" not in page


VOTERS = [("line", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=2))]


@pytest.mark.parametrize(
    ("model", "cuts"),
    [
        (SVC(), [3.5]),
        (SVC(decision_function_shape="ovo"), [-1.5, 1.5]),
        (VotingClassifier(VOTERS), [0]),
        (VotingClassifier(VOTERS), [-1.5, 1.5]),
        (LogisticRegression(class_weight="balanced"), [5]),
    ],
    ids=["scores", "pairs", "decisions", "decisions of three", "tilted chances"],
)
def test_your_classifier_is_scored_as_what_it_gives_and_has_its_own_reasons(
    two_models, model, cuts
):
    table = plain(600)
    table["y"] = np.digitize(table["y"] + 2 * plain(600, 1)["a"], cuts)
    fitted = fit_models(understand(table, "y"), model)
    own = fitted.fitted["your model"]
    accuracy = own.score(*fitted.problem.held_out())
    assert not fitted.has_no_skill and fitted.scores["accuracy"]["your model"] == accuracy
    casebook = Casebook(fitted, [0])
    assert casebook.account(0).reasoner == "your model"
    page = words(casebook.summary() + casebook.sheet(0))
    assert ("runner-up" in page) != isinstance(model, VotingClassifier)


def test_a_model_with_no_vote_gives_its_own_reasons(two_models):
    model = AdaBoostRegressor(n_estimators=3, random_state=0)
    fitted = fit_models(understand(plain(), "y"), model)
    casebook = Casebook(fitted, [0])
    assert "your model" not in fitted.explainers
    own = fitted.fitted["your model"].predict(casebook.cases).item()
    assert casebook.account(0).reasons.prediction == pytest.approx(own)
    assert "so the past cases below are those of the linear model" in words(casebook.answer(0))


def test_an_answer_outside_what_occurs_is_called_so(two_models):
    table = plain().assign(y=lambda t: t["y"].clip(0))
    problem = understand(table, "y", new=pd.DataFrame({"a": [-2, 1], "b": 0}))
    casebook = Casebook(fit_models(problem, LinearRegression()))
    assert "outside what occurs" in casebook.headline(0) and "about" in casebook.headline(1)
    said = predictions(problem, LinearRegression())
    assert list(said["cautions"].str.contains("outcomes run from 0 to")) == [True, False]
    assert float(said["low end of 90% range"][0]) == 0


@pytest.mark.parametrize("in_a_file", [True, False])
def test_text_has_one_type_for_every_model(tmp_path, in_a_file):
    seasons = [f"{year}-{year - 1999:02}" for year in range(2008, 2016)]
    table = plain(80).assign(season=seasons * 10, code=["1E1", "10E0", "2E1", "3E2"] * 20)
    if in_a_file:
        table.to_csv(tmp_path / "t.csv", index=False)
        table = lk.read_table(tmp_path / "t.csv")
    fitted = fit_models(understand(table, "y", new=table[:1].assign(season="2016-17")))
    assert fitted.problem.kinds["season"] == fitted.problem.kinds["code"] == "text"
    assert len(Casebook(fitted).votes) == 5


def said(problem, model=None):
    return " ".join(caution.text for caution in cautions(fit_models(problem, model)))


@pytest.mark.parametrize("parts", [2, 3, 5])
def test_an_outcome_that_is_a_sum_of_columns_gets_a_caution(two_models, parts):
    rng = np.random.default_rng(0)
    table = plain().join(pd.DataFrame(rng.gamma(2, 100, (300, parts))).add_prefix("cost "))
    table["y"] = table.filter(like="cost").sum(axis=1)
    problem = understand(table, "y")
    assert "can nearly be read from “cost" in said(problem)
    assert not {"a", "b"} & set(fit_models(problem).reliance.columns)
    assert "can nearly be read" not in said(understand(plain(), "y"))


def test_a_frozen_model_is_refused():
    table = plain()
    frozen = FrozenEstimator(LinearRegression().fit(table[["a", "b"]], table["y"]))
    for model in (frozen, make_pipeline(frozen)):
        with pytest.raises(ValueError, match="frozen model cannot be refitted"):
            fit_models(understand(table, "y"), model)


@pytest.mark.parametrize(
    ("name", "first", "is_time"),
    [("week", 1, True), ("Week no", 202_413, True), ("hours per week", 1, False)],
)
def test_a_count_of_periods_is_scored_both_ways(name, first, is_time):
    table = plain(600).assign(**{name: first + np.arange(600) // 15})
    table["y"] += np.arange(600) // 15
    assert (understand(table, "y").roles.time == name) == is_time


def test_a_held_out_case_does_not_set_its_own_range(two_models):
    fitted = fit_models(understand(plain(100), "y"))
    record = fitted.records["linear"]
    worst = int(np.argmax(record.truth - record.output))
    high = Casebook(fitted, rows=[worst]).account(0).otherwise.split(" to ")[1]
    assert float(high.replace("−", "-")) < record.truth[worst] - 0.01


def test_dissent_reaches_the_file_of_predictions():
    table = plain().assign(y=lambda t: t["y"] > t["y"].median())
    new = plain()[:40].drop(columns="y") * 0.3
    models = fit_models(understand(table, "y", new=new))
    own = models.predict(new).argmax(axis=1)
    rivals = [models.predict(new, name).argmax(axis=1) for name in models.rivals(models.answering)]
    expected = (np.array(rivals) != own).any(axis=0)
    said = predictions(models.problem)["cautions"].fillna("").str.contains("The models disagree")
    assert list(said) == list(expected) and 0 < expected.sum() < 40


def test_a_clearly_worse_model_does_not_dissent(two_models):
    table = plain(600)
    table["y"] += 5 * table["b"] ** 2
    curved = make_pipeline(PolynomialFeatures(), LinearRegression())
    casebook = Casebook(fit_models(understand(table, "y"), curved), rows=range(10))
    assert casebook.models.records["linear"].has_skill
    assert not any(casebook.account(case).dissent for case in range(10))


@pytest.mark.parametrize("spelling", ["${}K", "{}. Okt. 2023"])
def test_the_first_page_names_values_that_were_not_read(two_models, tmp_path, spelling):
    table = plain().assign(when=[spelling.format(1 + row % 28) for row in range(300)])
    table["y"] = np.where(table.index % 15, np.where(table["y"] > 0, "yes", "no"), "pending")
    table.to_csv(tmp_path / "t.csv", index=False)
    page = words(Casebook(fit_models(understand(lk.read_table(tmp_path / "t.csv"), "y"))).summary())
    assert "The values of “when” were taken as words" in page
    assert "They had 3 outcomes: “no”, “pending” and “yes”." in page


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("written", [["TRUE", "FALSE"], [1, 0], [True, False], ["1", "0"]])
def test_new_cases_may_say_yes_and_no_in_other_words(dtype, written):
    table = plain()
    table["owner"] = pd.Series(np.where(table["b"] > 0, "Yes", "No"), dtype=dtype)
    new = pd.DataFrame({"a": 0.0, "b": 0.0, "owner": [*written, "unsure", None]})
    problem = understand(table, "y", new=new)
    assert problem.new["owner"].tolist()[:3] == ["Yes", "No", "unsure"]
    assert problem.new["owner"].isna().tolist() == [False, False, False, True]
    assert problem.typed["owner"].tolist()[:2] == written


def test_a_leak_shows_where_nearly_all_the_outcomes_are_zero():
    table = plain(4000)
    claim = np.where(np.arange(4000) % 160 == 0, 1000 + 100 * table["b"], 0)
    rows = np.arange(4000)
    found = quick.cross_validated(table.assign(paid=claim), pd.Series(claim), False, rows, rows)
    assert found.error < 0.7 * found.error_of_guessing


@pytest.mark.parametrize("odd", ["42", "yes"])
def test_one_odd_word_among_the_held_out_or_the_new_cases_stops_nothing(odd):
    table = plain(100).assign(size=np.resize(["Small", "Large"], 100))
    held_out = understand(table, "y").data.X_test.index[0] - 1
    table.loc[held_out, "size"] = odd
    casebook = Casebook(fit_models(understand(table, "y", new=table[:1].assign(size="7"))))
    assert "“7” as “size”" in casebook.novelty[0][0]


@pytest.mark.parametrize(
    ("past", "new"), [("TRUE,FALSE", "yes,no"), ("1,0", "Y,N"), ("Y,N", "1,0"), ("yes,no", "Y,N")]
)
def test_a_second_file_may_say_yes_and_no_in_other_words(tmp_path, past, new):
    plain().assign(owner=np.resize(past.split(","), 300)).to_csv(tmp_path / "a.csv", index=False)
    plain(2).assign(owner=new.split(",")).to_csv(tmp_path / "b.csv", index=False)
    table = lk.read_table(tmp_path / "a.csv")
    problem = understand(table, "y", new=lk.read_table(tmp_path / "b.csv", like=table))
    assert problem.new["owner"].tolist() == table["owner"].tolist()[:2]


def test_a_total_that_was_kept_is_a_caution(two_models, tmp_path):
    table = plain().assign(name=[f"n{row}" for row in range(300)])[["name", "a", "b", "y"]]
    (tmp_path / "a.csv").write_text(table.to_csv(index=False) + "Total,,,9000\n")
    found = cautions(fit_models(understand(lk.read_table(tmp_path / "a.csv"), "y")))
    assert any("'Total', does not sum up" in caution.text for caution in found)


def test_a_block_of_notes_below_the_table_holds_no_cases(tmp_path):
    table = plain().assign(name=[f"n{row}" for row in range(300)])[["name", "y", "a", "b"]]
    notes = "\n\nAssumptions\nBudget,250000\nGrowth,0.05\n"
    (tmp_path / "a.csv").write_text(table.to_csv(index=False) + notes)
    read = lk.read_table(tmp_path / "a.csv")
    assert read["name"].tolist() == table["name"].tolist() and "footer" in read.attrs["notes"][0]


def test_north_america_is_a_region(tmp_path):
    (tmp_path / "a.csv").write_text("market,sales\nNA,1\nEMEA,2\nAPAC,4\n")
    assert lk.read_table(tmp_path / "a.csv")["market"].tolist() == ["NA", "EMEA", "APAC"]


def test_a_test_with_few_of_the_rare_outcome_says_so(two_models):
    table = plain(1000)
    table["y"] = np.where(table["y"].rank() > 985, "fraud", "fine")
    found = cautions(fit_models(understand(table, "y")))
    assert any("All but 3 of the tested cases were “fine”" in caution.text for caution in found)


@pytest.mark.parametrize("are_known", [True, False])
def test_an_id_stays_a_feature_if_the_new_cases_are_of_known_customers(are_known):
    customer = np.arange(600) % 60
    table = plain(600).assign(customer_id=[f"C{number}" for number in customer])
    table["y"] += np.random.default_rng(0).normal(0, 10, 60)[customer]
    new = table[:5] if are_known else table[:5].assign(customer_id=list("vwxyz"))
    problem = understand(table, "y", new=new)
    assert ("customer_id" in problem.kinds) == are_known
    assert [doubt.differs for doubt in problem.doubts] == [True] * are_known
