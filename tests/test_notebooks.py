"""nbval holds the committed outputs to a fresh run, and these tests to the published figures."""

import re
from pathlib import Path

import nbformat
import pytest
from small import NO_NETWORK, quick, small

from notebooks import run, solutions_of

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
CHAPTERS = {int(path.name[2:4]): path for path in NOTEBOOKS if path.name.startswith("ch")}
CH1, CH2, CH3, CH4, CH5, CH6, CH7, CH8, CH9 = (CHAPTERS[number] for number in range(1, 10))

# What the outputs must say. The prose must quote each number in [brackets], in any words.
FIGURES = {
    CH1: [
        "ridge: $[306k]\ntree: $[370k]\nk-NN: $[321k]\ntrue value: $[337k]",
        "ridge: 4,128 votes match; cases with weight: [16,512]",
        "tree: 4,128 votes match; cases with weight: [328]",
        "k-NN: 4,128 votes match; cases with weight: [30]",
        "median [318] km",
        "[0.082] from [8,302]",
        "[0.100] from 30",
        "k =      1: $238k, held-out RMSE $[78k]",
        "k =      5: $284k",
        "k =     15: $[333k], held-out RMSE $[63k]",
        "k =     30: $321k",
        "k =    200: $308k",
        "k =  1,000: $289k, held-out RMSE $[79k]",
        "k = 16,512: $[207k]",
        "differ by $[15k]",
        "correlate at [0.07]",
        "where they agree: a median of [0.08]",
        "[25%] of ridge's weights are negative\nthey carry [15%]",
        "[4.9%] of their labels",
        "tree with one split: $[377k]",
    ],
    CH2: [
        "ℓ = 2.9323",
        "[36%] of its links",
        "KRR: $[338k]\nGP: $338k\nNW: $[215k]\nattention: $215k",
        "SVM: $[321k]\nsupport vectors: [3,139]",
        "RMSE of KRR: $[58k]\nheld-out RMSE of SVM: $[60k]\nheld-out RMSE of NW: $[108k]",
        "cover [37%]",
        "cover [94%]",
        "came from: $[52k]",
        "of KRR by a median $[26k]",
        "of SVM by a median $[13k]",
        "KRR: held-out AUC [0.72]; [13%] of scores outside",
        "logistic regression: held-out AUC [0.72]",
    ],
    CH3: [
        "chosen Gaussian: [27%] of |weight| within 0.5°; held-out RMSE $[63k]",
        "one scale: [41%] of |weight| within 0.5°; held-out RMSE $[62k]",
        "learned Laplace: [87%] of |weight| within 0.5°; held-out RMSE $[52k]",
        "itself: held-out RMSE $[58k]\nits leaf kernel: $[57k]",
        "shuffled labels: $[67k] to $[69k]",
        "chosen Gaussian: $[55k]",
        "LightGBM: $[42k]",
        "LightGBM, rotated: $[40k]",
    ],
    CH4: [
        "learned length scales: RMSE [0.26]\nlearned rulers: RMSE [0.11]",
        "R² by leave-one-out: 0.7",
        "incomes over 60k           [11%]                   [18%]               [27%]",
        "latitudes of the Bay       23%                   [12%]               [29%]",
    ],
    CH5: [
        "20 comparables: on average [0.07] from",
        "20 plain neighbours: on average [0.08] from",
        "the baseline alone: on average [0.14] from",
        "late in September: +[0.35]",
        "the largest reason for [46] of [60]",
        "marriage: +[0.019] for our applicant",
        "sex: +[0.004] for our applicant",
        "+[0.014] on average, and up to [0.14]",
        "foretold: $[32k]; 20 heaviest, refitted: $[45k]; 20 plain neighbours, refitted: $[30k]",
        "cross-validation: [15%] of its top 260 are the bad rows\nforest on the errors: [92%]",
        "pull: [87%] of its top 260 are the bad rows\nblame: [92%]",
    ],
    CH6: [
        "depth   1: $[215k] by real layers, $215k as a vote\ndepth   2: $[225k]",
        "depth  10: $[272k] by real layers, $272k as a vote\ndepth 100: $[318k]",
        "depth     1: held-out RMSE $[108k]",
        "depth   300: held-out RMSE $[67k]",
        "depth 1,000: held-out RMSE $[83k]",
        "kernel ridge: $[338k]",
        "$[334k] for our block; over all blocks, a median $[26k] away",
        "depth 10,000,000: $338k",
        "untrained $[88k]; one length scale $[74k]",
        "one shared matrix $[62k]",
        "worse than a shared one on 5 of 5 samples",
        "symmetric: error [0.75]",
    ],
    CH7: [
        "width    100: the Gram matrix is [25%] away",
        "width 10,000: the Gram matrix is [2%] away",
        "infinite random layer: $[59k]",
        "infinite random layer: [6%] wrong",
        "with weight decay: [4%] wrong",
    ],
    CH8: [
        "the formula: mean $[260k], standard deviation $[30k]",
        "the rise: $[25k], with a standard deviation of $[7k]",
        "were independent: $[20k]",
        "the mean value rises by $[305k]",
        "at an income of 4, noise is [89%]",
        "at an income of 12, noise is [11%]",
        "with a net weight of [0.27]",
        "sum: double difference $0k; held-out RMSE $[85k]",
        "held-out RMSE $[69k]",
    ],
    CH9: [
        "' red': [86%]",
        "follows the answer at a correlation of [0.99]\nwithout it, [12] of 12 answers are right",
        "the vote -[2.1] and the offset -[1.2] add up",
        "[1.25] for the animals, [0.55] for the cities",
        "animals and cities: the vote [0.97];",
        "good and bad words: the vote [0.71];",
        "all tasks: the vote [0.94]; one head [0.84]; nearness [0.42]",
        "about [0.72] of the one foretold",
        "mean -[1.0], standard deviation [0.4]\nthe answer: standard deviation [1.9]",
        "animals and cities: right on [92%]",
    ],
}
# Amounts in thousands that the prose takes from the data or from a table, not from a printed line.
UNPRINTED = {
    CH1: {55, 59, 65, 20},
    CH2: {2, 3, 8, 10, 337},
    CH3: {338},
    CH4: {40},
    CH5: {100, 215, 338},
    CH7: {100},
    CH8: {50, 75, 100, 200, 275, 300, 500},
}
# nbval runs the defaults. These are the ends of each slider and what else the models allow.
PARAMETERS = [
    (CH1, {"query": 4127, "k": 5000, "depth": 1, "ridge": 1e7, "sample_size": 5000}),
    (CH1, {"query": 1331, "k": 1, "depth": None, "ridge": 0, "sample_size": 900}),
    (CH2, {"ridge": 1e-6, "sample_size": 1500}),
    (CH2, {"query": 0, "length_scale": 100, "ridge": 1e-6, "sample_size": 1000}),
    (CH2, {"query": 1331, "length_scale": 0.1, "ridge": 100, "sample_size": 600}),
    (CH3, {"ridge": 1, "sample_size": 500, "scoreboard_size": 1000}),
    (CH3, {"query": 4127, "ridge": 1e-6, "sample_size": 500, "scoreboard_size": 1000}),
    (CH3, {"query": 1331, "ridge": 1000, "sample_size": 300, "scoreboard_size": 600}),
    (CH4, {"sample_size": 400, "trees": 1, "density": 5, "repeats": 1}),
    (CH5, {"applicant": 5999, "sample_size": 800, "fault": 1, "trusted": 10}),
    (CH6, {"length_scale": 30, "ridge": 1e-6, "sample_size": 800, "repeats": 1}),
    (CH6, {"query": 1331, "length_scale": 0.3, "ridge": 1, "sample_size": 500, "repeats": 1}),
    (CH7, {"sample_size": 100, "width": 1, "epochs": 1, "query": 796}),
    (CH8, {"sample_size": 200, "length_scale": 20, "noise": 1}),
    (CH9, {"word": "São Paulo", "examples": 4, "prompts": 1}),
]
# Python hides these unless they arise in the notebook's own lines.
NO_DEPRECATIONS = """
import warnings
warnings.filterwarnings("error", category=DeprecationWarning, module="learned_kernel|__main__")
"""


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def printed(notebook):
    return "".join(output.get("text", "") for output in outputs(notebook))


@pytest.mark.parametrize("path", FIGURES, ids=lambda path: path.stem)
def test_outputs_and_prose_give_the_published_figures(path):
    notebook = nbformat.read(path, 4)
    quoted = set(re.findall(r"\d(?:[\d,.]*\d)?[k%]?", prose(notebook)))
    for figure in FIGURES[path]:
        assert re.sub(r"[][]", "", figure) in printed(notebook)
        assert set(re.findall(r"\[(.*?)\]", figure)) <= quoted


@pytest.mark.parametrize("path", FIGURES, ids=lambda path: path.stem)
def test_every_amount_in_the_prose_is_in_an_output(path):
    notebook = nbformat.read(path, 4)
    amounts = {float(amount) for amount in re.findall(r"(\d[\d.]*)k\b", printed(notebook))}
    amounts |= UNPRINTED.get(path, set())
    for about, amount in re.findall(r"(about )?\b(\d[\d.]*)k\b", prose(notebook)):
        slack = 1.5 if about else 0.5
        assert any(abs(float(amount) - known) <= slack for known in amounts), f"{amount}k"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks_are_clean(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert [cell.metadata.tags for cell in code[:2]] == [["install"], ["parameters"]]
    assert code[0].source == nbformat.read(CH1, 4).cells[1].source
    assert "widgets" not in notebook.metadata
    assert "NOTICE" not in printed(notebook), "text_applies has other values than the parameters"
    assert not [
        o for o in outputs(notebook) if o.output_type == "error" or o.get("name") == "stderr"
    ]
    assert not re.search(r"widget-view|site-packages|/home/|/Users/", path.read_text("utf-8"))
    assert "colab-badge.svg" in notebook.cells[0].source
    assert "Run this notebook first" in notebook.cells[0].source
    panels = [
        i for i, cell in enumerate(notebook.cells) if "panel" in cell.metadata.get("tags", [])
    ]
    assert panels and all(
        "once the last cell has finished" in notebook.cells[i - 1].source for i in panels
    )
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose(notebook)):
        assert (FOLDER / link).exists(), link


@pytest.mark.parametrize("number", CHAPTERS)
def test_every_chapter_has_its_parts_and_leads_to_the_next(number):
    notebook = nbformat.read(CHAPTERS[number], 4)
    text = prose(notebook)
    solutions = solutions_of(notebook)
    assert len(solutions) >= 3 and all("assert" in solution for solution in solutions)
    for part in (
        "By the end you will be able to",
        "## Summary",
        "## Further reading",
        "## Exercises",
    ):
        assert part in text
    assert "*Pencil and paper.*" in text and "*Predict, then run.*" in text
    assert CHAPTERS.get(number + 1, FOLDER / "your_data.ipynb").name in text
    assert CHAPTERS[number] in FIGURES and CHAPTERS[number] in dict(PARAMETERS)


@pytest.mark.sweep
@pytest.mark.parametrize(("path", "parameters"), PARAMETERS, ids=lambda v: getattr(v, "stem", None))
def test_every_cell_runs_twice_and_the_solutions_print_under_other_parameters(
    path, parameters, tmp_path
):
    notebook = quick(path, parameters, NO_DEPRECATIONS)
    solutions = solutions_of(notebook)
    once = [cell.source for cell in notebook.cells[3:] if cell.cell_type == "code"]
    # One setting of each chapter is enough to show that a cell can be run again.
    times = 2 if parameters == dict(PARAMETERS)[path] else 1
    notebook.cells[3:] = [nbformat.v4.new_code_cell(code) for code in once for _ in range(times)]
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    nbformat.write(notebook, tmp_path / path.name)
    executed = run(tmp_path / path.name)
    assert not [output.text for output in outputs(executed) if output.get("name") == "stderr"]
    assert "NOTICE: you have changed" in printed(executed)
    for cell in executed.cells[-len(solutions) :]:
        assert any(output.get("text", "").strip() for output in cell.outputs), cell.source


@pytest.mark.small
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_offline_on_little_data_with_no_warning(path, tmp_path):
    nbformat.write(quick(path, small(path.name, tmp_path), NO_NETWORK), tmp_path / path.name)
    executed = run(tmp_path / path.name)
    assert not [output.text for output in outputs(executed) if output.get("name") == "stderr"]


@pytest.mark.parametrize("path", [CH2, CH3, CH6], ids=lambda path: path.stem)
def test_a_ridge_of_zero_is_refused_by_name(path):
    parameters, first = [c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code"][
        1:3
    ]
    with pytest.raises(ValueError, match="ridge must be above zero"):
        exec(f"{parameters}\nridge = 0\n{first}", {})
