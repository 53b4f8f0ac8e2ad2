import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from learned_kernel.explorers import CasesExplorer
from learned_kernel.own_data import Casebook, fit_models, understand, write_report

ROOT = Path(__file__).parents[1]
NASTY = "<script>alert(1)</script> $\\oops$"


@pytest.fixture
def table(mixed):
    X, y = mixed
    rng = np.random.default_rng(0)
    return X.reset_index(names="Sale ID").assign(
        sold=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(X)), "D"),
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
        "sold": "date",
    }
    assert set(problem.left_out) == {"Sale ID", "remark", "always", "kind"}
    assert problem.data.X_train.index.name == "Sale ID"
    assert all(
        part in problem._repr_html_()
        for part in ("497 rows", "no target: 3", "regression", "infinite")
    )


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t, {"target": "prise"}, "nearest names are 'Price'"),
        (lambda t: t, {"target": None}, "No target was given"),
        (lambda t: t, {"drop": ["twon"]}, "nearest names are 'town'"),
        (lambda t: t, {"drop": "Price"}, "cannot also be dropped"),
        (lambda t: t, {"target": "always"}, "constant"),
        (lambda t: t, {"target": "sold"}, "date values"),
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
    assert second.novelty[0][0].startswith("Unlike") and "Atlantis" in second.novelty[0][2]
    assert second.novelty[1][0].startswith("Like")
    assert (before.scores["R²"].iloc[:-1] > 0.3).all()
    with pytest.raises(ValueError, match="0 to 101"):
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
    assert not set(train.dropna()) & set(test.dropna())
    assert len(train) + len(test) == 500 and list(test[:5]) == [7] * 5
    assert train.hasnans and test.hasnans and not train.dropna().is_monotonic_increasing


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
    assert len(data.X_test) == 162 and list(data.X_test.index[:2]) == [49, 49]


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


def test_more_classes_keep_the_models_with_a_vote(table):
    models = fit_models(understand(table, "kind"))
    assert list(models.explainers) == ["k-NN", "forest"]
    assert "more than two classes" in models._repr_html_()
    panel = CasesExplorer(casebook := Casebook(models, [0, 1]))
    panel.controls["case"].value = 2
    assert f"Case {casebook.cases.index[1]}," in panel.readout.value
    assert "probability of class" in panel.readout.value


def test_your_own_model(table):
    problem = understand(table[:80], "Price")
    for model in (Ridge(), make_pipeline(problem.encoder(), Ridge())):
        assert "your model" in fit_models(problem, model).explainers
    assert "No vote for your model" in fit_models(problem, HuberRegressor(max_iter=500)).notes[0]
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
    assert not re.search(r"""(src|href)=["'](?!data:)""", page)
    with open(folder / "weights.csv", encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC) for cell in row]
    assert not [cell for cell in cells if isinstance(cell, str) and cell[0] in "=+-@"]


def report(*options):
    command = [sys.executable, ROOT / "scripts" / "report.py", *map(str, options)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.notebooks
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
            assert f"<th>{column.split(':')[0]}</th><td>{shown}</td>" in page.read_text("utf-8")
        assert "import " not in page.read_text("utf-8")
    assert pages[0] != pages[1] and pages[0].exists()


@pytest.mark.notebooks
def test_a_failed_report_is_one_line_and_writes_nothing(table, tmp_path):
    table.to_csv(tmp_path / "sales.csv", index=False)
    done = report("--data", tmp_path / "sales.csv", "--target", "prise", "--out", tmp_path / "out")
    assert done.returncode == 1 and not (tmp_path / "out").exists()
    assert done.stderr.startswith("Error: The target 'prise'") and done.stderr.count("\n") == 1
