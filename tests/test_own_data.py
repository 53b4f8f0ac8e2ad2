import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import learned_kernel as lk
from learned_kernel.explorers import CasesExplorer
from learned_kernel.own_data import Casebook, fit_models, understand, write_report

pytestmark = pytest.mark.usefixtures("few_steps")
ROOT = Path(__file__).parents[1]
NASTY = "<script>alert(1)</script> $\\oops$"


@pytest.fixture
def table(mixed):
    X, y = mixed
    rng = np.random.default_rng(0)
    return X.reset_index(names="Sale ID").assign(
        born=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(X)), "D"),
        remark=[
            f"a long remark, which is never made twice, about house number {i}"
            for i in range(len(X))
        ],
        always=1,
        Price=y.to_numpy(),
    )


def test_it_says_what_it_understood(table):
    table.loc[:2, "Price"] = np.nan
    table.loc[5, "floor area"] = np.inf
    problem = understand(table, " price ", drop="KIND")
    assert not problem.classify
    assert problem.kinds == {
        "floor area": "number",
        "weight": "number",
        "town": "text",
        "born": "date",
    }
    assert set(problem.left_out) == {"Sale ID", "remark", "always", "kind"}
    assert problem.data.X_train.index.name == "Sale ID"
    assert all(
        part in problem._repr_html_()
        for part in ("and 3 new", "no target: 3", "regression", "infinite")
    )


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t, {"target": "prise"}, "nearest names are 'Price'"),
        (lambda t: t, {"target": None}, "No target was given"),
        (lambda t: t, {"drop": ["twon"]}, "nearest names are 'town'"),
        (lambda t: t, {"drop": "Price"}, "cannot also be dropped"),
        (lambda t: t, {"target": "always"}, "constant"),
        (lambda t: t, {"target": "born"}, "date values"),
        (lambda t: t, {"target": "remark"}, "500 classes"),
        (lambda t: t, {"hold_out": ["sale-x"]}, "'sale-x'"),
        (lambda t: t[:12], {}, "Too few rows"),
        (lambda t: t.assign(Price=t.index < 2), {}, "need 5 each"),
        (lambda t: t[["Sale ID", "Price"]], {}, "0 columns are left"),
    ],
)
def test_hopeless_problems_are_named(table, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        understand(change(table), **{"target": "Price"} | options)


@pytest.mark.filterwarnings("error::learned_kernel.UnseenValueWarning")
def test_held_out_rows_shape_nothing_and_odd_ones_are_flagged(table):
    chosen = table["Sale ID"][:2].tolist()
    before = fit_models(understand(table, "Price", hold_out=chosen))
    table = table.astype({"town": object})
    table.loc[0, ["floor area", "town", "Price"]] = [1e4, "Atlantis", 99]
    after = fit_models(understand(table, "Price", hold_out=chosen))
    first, second = Casebook(before, [0, 1]), Casebook(after, "0, 1")
    assert list(second.cases.index) == chosen
    for name, vote in first.votes.items():
        np.testing.assert_allclose(second.votes[name].weights[1], vote.weights[1], atol=1e-12)
    assert "Atlantis" in second.novelty[0][1] and "unlike the past" in second.answer(0)
    assert not second.novelty[1] and "unlike the past" not in second.answer(1)
    assert (before.scores["R²"].iloc[:-1] > 0.3).all()
    with pytest.raises(ValueError, match="positions among the held-out"):
        Casebook(after, [500])


def test_letter_case_does_not_split_a_value(table):
    clean = table.assign(Price=np.where(table["Price"] > 5, "Yes", "No"))
    typed, some = clean.astype({"kind": object}), clean.index % 7 == 0
    typed.loc[some, "Price"] = clean["Price"].str.lower()
    typed.loc[some, "kind"] = clean["kind"].str.upper()
    found, expected = (understand(t, "Price") for t in (typed, clean))
    assert found.data.y_train.equals(expected.data.y_train)
    assert found.data.X_train["kind"].tolist() == expected.data.X_train["kind"].tolist()
    assert len(found.notes) == 2 and not expected.notes

    genes = understand(table.assign(kind=np.resize(["AA", "Aa", "aa"], len(table))), "kind")
    assert genes.data.y_train.nunique() == 3 and "kept apart" in genes.notes[0]


def test_one_owners_rows_are_never_on_both_sides(table):
    table["Sale ID"] = (table.index // 5).to_series(index=table.index).mask(table.index < 20)
    data = understand(table, "Price", id_column="Sale ID", hold_out=[7]).data
    train, test = data.X_train.index, data.X_test.index
    assert not set(train) & set(test)
    assert len(train) + len(test) == 500 and list(test[:5]) == [7] * 5
    assert "row 3" in train.union(test, sort=False)


@pytest.fixture
def noise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 6)), columns=list("abcdef"))
    return table.assign(a=table["a"].mask(table.index < 40), y=rng.random(400) < 0.15)


def test_oversampled_noise_cannot_be_predicted(noise):
    problem = understand(pd.concat([noise, *[noise[noise["y"]]] * 5]), "y")
    assert "copies are held out together" in problem.notes[0]
    assert fit_models(problem).scores["AUC"].max() < 0.75  # 1.0 if copies vote on each other


def test_a_table_pasted_twice_keeps_its_identifier(noise):
    noise["loan id"] = noise.index**2
    data = understand(pd.concat([noise, noise]), "y", hold_out=[49]).data
    assert data.X_train.index.name == "loan id" and "loan id" not in data.X_train
    assert not set(data.X_train.index) & set(data.X_test.index)
    assert len(data.X_test) in (160, 162) and list(data.X_test.index[:2]) == [49, 49]


def test_a_copy_under_another_identifier_is_held_out_too(noise):
    table = pd.concat([noise, noise[::10]]).assign(owner=np.arange(440) // 2)
    data = understand(table, "y", id_column="owner", hold_out=[5]).data
    assert not set(data.X_train["b"]) & set(data.X_test["b"])
    assert not set(data.X_train.index) & set(data.X_test.index)
    assert len(data.X_train) + len(data.X_test) == 440 and 200 in data.X_test.index


def test_cases_alike_by_chance_are_split_one_by_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 4, (1000, 3)), columns=list("abc"))
    problem = understand(table.assign(y=table["a"] + rng.normal(size=1000) > 4), "y")
    assert not problem.notes and len(problem.data.X_test) == 200


def test_a_class_made_of_one_held_out_row_is_refused(noise):
    table = pd.concat([noise[~noise["y"]], *[noise[noise["y"]][:1]] * 20])
    with pytest.raises(ValueError, match="Too few different cases"):
        understand(table, "y", hold_out=[len(table)])


def test_a_price_index_is_no_identifier(table):
    squares = table.index**2
    problem = understand(table.assign(**{"price index": squares, "index": squares}), "Price")
    assert "price index" in problem.kinds and "index" in problem.left_out


def test_agreement_is_the_shared_weight(table):
    casebook = Casebook(fit_models(understand(table, "Price")), 0)
    weights, agreement = casebook.weights(0), casebook.agreement(0)
    np.testing.assert_allclose(np.diag(agreement), 1)
    shared = 1 - np.abs(weights["k-NN"] - weights["forest"]).sum() / 2
    assert agreement.loc["k-NN", "forest"] == pytest.approx(shared)


def test_every_model_explains_the_top_class_of_many(table):
    models = fit_models(understand(table, "kind"))
    assert list(models.explainers) == ["linear", "k-NN", "forest", "boosting", "learned kernel"]
    panel = CasesExplorer(casebook := Casebook(models, [0, 1]))
    panel.controls["case"].value = 2
    assert f"Case {casebook.cases.index[1]}:" in re.sub("<[^>]*>", "", panel.readout.value)
    assert "The runner-up is" in panel.readout.value
    for vote in Casebook(models, range(12)).votes.values():
        np.testing.assert_allclose(
            vote.weights @ vote.labels + vote.offset, vote.prediction, atol=1e-5
        )


def test_your_own_model(table):
    problem = understand(table[:80], "Price")
    for model in (Ridge(), make_pipeline(problem.encoder(), Ridge())):
        assert "your model" in fit_models(problem, model).explainers
    assert "No vote for your model" in fit_models(problem, SGDRegressor()).notes[0]
    with pytest.raises(ValueError, match="needs a regressor"):
        fit_models(problem, LogisticRegression())


def test_users_text_stays_text(table, tmp_path):
    table = table.rename(columns={"town": NASTY, "Sale ID": "=id", "Price": "@" + NASTY})
    table["=id"] = "=cmd|" + table["=id"] + NASTY
    table["@" + NASTY] = np.where(table["@" + NASTY] > 5, "+" + NASTY, "-1+1")
    casebook = Casebook(fit_models(understand(table, "@" + NASTY, "=id")), [0])
    folder = write_report(casebook, "<i>.csv", tmp_path)
    page = (folder / "report.html").read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert not re.search(r"""(src|href)=["'](?!data:|#)""", page)
    with open(folder / "weights.csv", encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC) for cell in row]
    assert not [cell for cell in cells if isinstance(cell, str) and cell[0] in "=+-@"]


def cells_of(page):
    return re.sub(r"(<[^>]*>)+", "|", page.read_text("utf-8"))


def report(*options, **keywords):
    command = [sys.executable, ROOT / "scripts" / "report.py", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True, **keywords)


@pytest.mark.sweep
def test_reports_from_two_files_of_one_name(table, tmp_path):
    pages = []
    for folder, rows in (("a", table[:200]), ("b's $HOME", table[200:])):
        path = tmp_path / folder / "sales.csv"
        path.parent.mkdir()
        rows.to_csv(path, sep=";", decimal=",", index=False)
        before = path.read_bytes()
        done = report(
            "--data", path, "--target", "PRICE", "--rows", "4,2", "--out", tmp_path / "out"
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
        page, weights = map(Path, done.stdout.splitlines())
        pages.append(page)
        weights = pd.read_csv(weights, index_col=0)
        np.testing.assert_allclose(
            weights["Price"], rows.set_index("Sale ID")["Price"][weights.index]
        )
        assert weights.shape[1] == 1 + 2 * 5
        for column in weights.columns[1:]:
            shown = f"{weights[column] @ weights['Price']:.4g}"
            assert f"|{column.split(':')[0]}|prediction|{shown}|" in cells_of(page)
        assert "import " not in page.read_text("utf-8")
    assert pages[0] != pages[1] and pages[0].exists()


@pytest.mark.sweep
def test_a_failed_report_is_one_line_and_writes_nothing(table, tmp_path):
    table.to_csv(tmp_path / "sales.csv", index=False)
    done = report("--data", tmp_path / "sales.csv", "--target", "prise", "--out", tmp_path / "out")
    assert done.returncode == 1 and not (tmp_path / "out").exists()
    assert done.stderr.startswith("Error: The target 'prise'") and done.stderr.count("\n") == 1


@pytest.mark.sweep
def test_new_cases_are_explained_and_never_scored(table, tmp_path):
    known, new = table[:300], table[300:305].drop(columns="Price").rename(columns=str.upper)
    blank = table[305:307].assign(Price=np.nan)
    plain = fit_models(understand(known, "Price"))
    models = fit_models(understand(pd.concat([blank, known]), "Price", new=new))
    pd.testing.assert_frame_equal(models.scores, plain.scores)
    casebook = Casebook(models)
    assert list(casebook.cases.index) == list(table["Sale ID"][300:307])
    assert "(new)" in CasesExplorer(casebook).readout.value

    folder = write_report(casebook, "sales.csv", tmp_path)
    predicted = pd.read_csv(folder / "predictions.csv", index_col=0)["predicted Price"]
    weights = pd.read_csv(folder / "weights.csv", index_col=0)
    for name, value in predicted.items():
        assert weights[f"{models.best}: {name}"] @ weights["Price"] == pytest.approx(
            value, abs=1e-4
        )
    page = cells_of(folder / "report.html")
    assert page.index("Tested on") < page.index("(new)") < page.index("For a validator")

    named = understand(known, "Price", new=new, hold_out=new["SALE ID"].iloc[3])
    assert named.named_new == 1 and named.new.index[0] == new["SALE ID"].iloc[3]
    with pytest.raises(ValueError, match=r"lack the columns \['town'\]"):
        understand(known, "Price", new=new.drop(columns="TOWN"))
    with pytest.raises(ValueError, match="'weight' holds text values"):
        understand(known, "Price", new=new.assign(WEIGHT="heavy"))


def test_a_dated_walk_is_scored_on_its_latest_rows(noise):
    days = pd.date_range("2020-01-01", periods=400)
    walk = noise.assign(day=days, y=np.random.default_rng(1).normal(size=400).cumsum())
    problem = understand(walk.sample(frac=1, random_state=0), "y")
    assert problem.data.X_train["day"].max() < problem.data.X_test["day"].min()
    assert "“day” from 2020-11-16 on" in problem.how_split
    assert fit_models(problem).scores["R²"].max() < 0.3
    assert fit_models(understand(walk, "y", time_column="none")).scores["R²"].max() > 0.8
    assert understand(walk, "y", time_column="B").data.X_test["b"].min() > 0.5


@pytest.mark.parametrize("name", ["customer_id", "Customer", "CustomerNo", "ref"])
def test_one_customers_rows_stay_on_one_side(name):
    rng, owner = np.random.default_rng(0), np.arange(300) // 5
    table = pd.DataFrame(
        rng.normal(size=(60, 4))[owner] + rng.normal(0, 0.05, (300, 4)), columns=list("abcy")
    )
    table = table.assign(
        **{name: [f"C-{i:03}" for i in owner] if name == "ref" else owner, "visit id": range(300)}
    )
    problem = understand(table, "y")
    assert name in problem.left_out and problem.data.X_train.index.name == "visit id"
    assert not set(owner[problem.data.X_train.index]) & set(owner[problem.data.X_test.index])
    if name == "customer_id":
        assert fit_models(problem).scores["R²"].max() < 0.3
        dated = understand(
            table.assign(day=pd.Timestamp(0) + pd.to_timedelta(np.arange(300) % 5, "D")), "y"
        ).data
        assert not set(owner[dated.X_train.index]) & set(owner[dated.X_test.index])
        assert dated.X_train["day"].max() < dated.X_test["day"].min()
        assert name in understand(table, "y", group_column="none").kinds


@pytest.mark.parametrize("kind", ["number", "gap", "text"])
def test_a_column_that_gives_the_outcome_away_is_named(noise, kind):
    leak = {
        "number": noise["y"] + noise["b"] / 99,
        "gap": noise["b"].where(noise["y"]),
        "text": noise["y"].map({True: "shut", False: "open"}),
    }
    models = fit_models(understand(noise.assign(closed=leak[kind]), "y"))
    reliance = models.reliance
    assert reliance.give_away == reliance.columns[:1] == ["closed"]
    assert reliance.with_all.auc > 0.99 and reliance.without_first.auc < 0.8


def test_a_code_in_the_target_is_asked_about(noise):
    y = 2 + noise["b"] / 2
    coded = noise.assign(y=y.mask(noise.index < 80, -200))
    with pytest.raises(ValueError, match="missing_code=-200"):
        understand(coded, "y")
    assert understand(coded, "y", missing_code="-200").data.y_train.min() > 0
    assert understand(coded, "y", missing_code="none").data.y_train.min() == -200
    for ordinary in (y.clip(upper=2.3), (100 + y).mask(noise.index < 200, 0)):
        assert not len(understand(noise.assign(y=ordinary), "y").new)


def test_slips_in_a_class(noise):
    y = noise["y"].map({True: "Yes", False: "No"})
    assert set(understand(noise.assign(y=y.mask(noise.index == 9, "no")), "y").data.y_train) == {
        "Yes",
        "No",
    }
    with pytest.raises(ValueError, match="stray 'ye'"):
        understand(noise.assign(y=y.mask(noise.index == 399, "ye")), "y")


def test_identifiers_and_their_lookalikes(noise):
    ids = [f"L-{i}" for i in [1, *range(1, 400)]]
    table = noise.assign(
        year=range(1620, 2020),
        PID=526301100 + noise.index**2,
        **{"loan id": pd.Series(ids).mask(noise.index == 5)},
    )
    table.insert(0, "name", [f"person {chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(400)])
    problem = understand(table[["name", "loan id", "PID", "year", "b", "y"]], "y", hold_out="L-7")
    assert list(problem.kinds) == ["year", "b"] and problem.data.X_test.index[0] == "L-7"
    assert "name more than one row: L-1." in problem.html()


def test_naming_a_case_moves_only_that_case(table):
    plain = understand(table, "Price")
    first, second = plain.data.X_train.index[:2]
    one, two = (understand(table, "Price", hold_out=names) for names in ([first], [first, second]))
    assert list(two.data.X_train.index) == list(one.data.X_train.index.drop(second))
    assert set(two.data.X_test.index[two.scored]) == set(plain.data.X_test.index)


@pytest.mark.parametrize(
    "model",
    [XGBClassifier(n_estimators=9), SVC(), RidgeClassifier()],
    ids=lambda m: type(m).__name__,
)
def test_weights_add_up_by_the_pages_rule_for_your_classifier(table, model, tmp_path):
    table = table[:200].assign(Price=np.where(table["Price"][:200] > 5, "yes", "no"))
    casebook = Casebook(fit_models(understand(table, "Price"), model), [0])
    folder = write_report(casebook, "sales.csv", tmp_path)
    row = rf"\|your model \({type(model).__name__}\)\|(\D* class &#39;yes&#39;)"
    row += r"\|([^|]+)\|([^|]+)(?:\|[^|]+){3}\|([^|]+)"
    _, value, offset, labels = re.search(row, cells_of(folder / "report.html")).groups()
    weights = pd.read_csv(folder / "weights.csv")
    summed = (
        weights[f"your model: {casebook.cases.index[0]}"] @ weights[labels.replace("&#39;", "'")]
    )
    assert summed + float(offset) == pytest.approx(float(value), abs=1e-3)


def test_a_pipeline_that_meets_a_date_names_it(table):
    problem = understand(table[["floor area", "born", "Price"]], "Price")
    with pytest.raises(ValueError, match="'born' holds date values"):
        fit_models(problem, make_pipeline(StandardScaler(), Ridge()))


def test_stale_results_are_not_filed_under_a_new_name(table, tmp_path):
    table[:60].to_csv(tmp_path / "old.csv", index=False)
    casebook = Casebook(fit_models(understand(lk.read_table(tmp_path / "old.csv"), "Price")))
    for stale in (casebook, None):
        with pytest.raises(ValueError, match=r"(?i)run the cells"):
            write_report(stale, tmp_path / "new.csv", tmp_path)


@pytest.mark.sweep
def test_options_before_make_or_misspelled_are_refused():
    for variables, cause in [
        ({"DATA": "loans.csv"}, "after `make report`"),
        ({"LK_TAGRET": "y"}, "TAGRET is not"),
    ]:
        done = report(env=os.environ | variables)
        assert done.returncode == 1 and cause in done.stderr


@pytest.mark.sweep
@pytest.mark.small
def test_only_the_model_carries_over_from_a_saved_notebook(table, tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.read(ROOT / "notebooks" / "your_data.ipynb", 4)
    notebook.cells[2].source += "\ndrop, ids, task = ['nothing'], ['nobody'], 'classification'"
    (mine,) = (cell for cell in notebook.cells if "your-model" in cell.metadata.get("tags", []))
    mine.source = "from sklearn.linear_model import Lasso\nyour_model = Lasso(0.1)"
    nbformat.write(notebook, tmp_path / "notebooks" / "your_data.ipynb")
    table[:80].to_csv(tmp_path / "old.csv", index=False)
    table[80:82].drop(columns="Price").to_csv(tmp_path / "it's $(new).csv", index=False)
    options = [
        "DATA=old.csv",
        "TARGET=price",
        "NEW=it's $(new).csv",
        f"BIN={Path(sys.executable).parent}",
    ]
    makefile = (ROOT / "Makefile").read_text().replace("report: $(LAB)", "report:")
    (tmp_path / "Makefile").write_text(makefile.replace("BIN := .venv/bin", options.pop()))
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "LK_"))}
    done = subprocess.run(
        ["make", "report", *options], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    page = cells_of(Path(done.stdout.splitlines()[0]))
    assert "your model (Lasso)" in page and page.count("(new): Price is") == 2
