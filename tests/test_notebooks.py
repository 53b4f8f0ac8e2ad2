"""nbval holds the committed outputs to a fresh run, and these tests to the published figures."""

import re
from pathlib import Path

import nbformat
import pytest

from notebooks import run

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
CHAPTERS = {int(path.name[2:4]): path for path in NOTEBOOKS if path.name.startswith("ch")}
CH1, CH2, CH3, CH4, CH5, CH6 = (CHAPTERS[number] for number in range(1, 7))

# What the outputs must say, and what the prose must then say too, unless it is silent on that.
FIGURES = {
    CH1: {
        "ridge: $306k\ntree: $370k": "Ridge says 306k, the tree 370k",
        "k-NN: $321k\ntrue value: $337k": "neighbours 321k. The truth is 337k",
        "ridge: 4,128 votes match; cases with weight: 16,512": "all 16,512 cases",
        "tree: 4,128 votes match; cases with weight: 328": "the tree 328",
        "k-NN: 4,128 votes match; cases with weight: 30": "k-NN 30",
        "median 318 km": "318 km",
        "0.082 from 8,302": "0.082, the default rate among 8,302",
        "0.100 from 30": "0.100",
        "k =      1: $238k, held-out RMSE $78k": "78k at",
        "k =      5: $284k": None,
        "k =     15: $333k, held-out RMSE $63k": "to 333k",
        "k =     30: $321k": None,
        "k =    200: $308k": None,
        "k =  1,000: $289k, held-out RMSE $79k": "79k at",
        "k = 16,512: $207k": "from 207k",
        "differ by $15k": "differ by 15k",
        "correlate at 0.07": "only 0.07",
        "25% of ridge's weights are negative": "a quarter",
        "they carry 15%": "is 15%",
        "4.9% of their labels": "4.9% of the training",
        "tree with one split: $377k": "/ 3 = 377k",
    },
    CH2: {
        "ℓ = 2.9323": None,
        "36% of its links": "About a third",
        "KRR: $338k\nGP: $338k": "338k from kernel ridge and the GP",
        "NW: $215k\nattention: $215k": "215k from Nadaraya–Watson and attention",
        "SVM: $321k\nsupport vectors: 3,139": "321k from the SVM, which keeps about 3,139",
        "cover 37%": "cover 37%",
        "cover 94%": "cover 94%",
        "of KRR by a median $43k": "kernel ridge's by 43k",
        "of SVM by a median $14k": "a median 14k",
        "13% of scores outside": "About an eighth",
    },
    CH3: {
        "95% of |weight| within 0.5°; held-out RMSE $52k": "keeps 95% nearby",
        "chosen Gaussian: $55k": "error of 55k",
        "2,000 trees: $42k": "LightGBM at 42k",
        "76% of |weight| within 0.5°; held-out RMSE $62k": "76% within half a degree",
        "its leaf kernel: $57k": "57k against 58k",
        "shuffled labels: $67k to $69k": "67k to 69k",
        "learned Laplace: $40k": "gives 40k",
    },
    CH4: {
        "learned length scales: RMSE 0.26\nlearned rulers: RMSE 0.11": "from 0.26 to 0.11",
        "R² by leave-one-out: 0.7": None,
    },
    CH5: {
        "carry 0.6% of the weight": "under 1% of the weight",
        "label spread: rank correlation with the error 0.38": "is 0.38",
        "effective cases: rank correlation with the error -0.13": "at −0.13",
        "a median $7k apart\ntop ten: a median of 4 survive": "typically 4 survive",
        "agreement: a median of 65%": "share 65%",
        "cross-validation: 15% of": "Only 15%",
        "pull: 87% of its top 260 are the bad rows\nblame: 92%": "gets 87%, and `blame` 92%",
    },
    CH6: {
        "depth   1: $215k by real layers, $215k as a vote\ndepth   2: $225k": "215k through 225k",
        "depth  10: $272k by real layers, $272k as a vote\ndepth 100: $318k": "272k to 318k",
        "RMSE $108k\ndepth   100: held-out RMSE $71k": "from 108k to 71k",
        "depth 1,000: held-out RMSE $83k": "to 83k",
        "depth 10,000,000: $338k\nkernel ridge: $338k": "Attention reaches 338k",
    },
}
# The defaults, then the ends of each slider and what else the models allow.
PARAMETERS = [
    (CH1, {}),
    (CH1, {"query": 1331, "k": 1, "depth": None, "ridge": 0, "sample_size": 900}),
    (CH1, {"query": 4127, "k": 5000, "depth": 1, "ridge": 1e7, "sample_size": 5000}),
    (CH2, {}),
    (CH2, {"query": 1331, "length_scale": 0.1, "ridge": 100, "sample_size": 600}),
    (CH2, {"query": 0, "length_scale": 100, "ridge": 1e-6, "sample_size": 1000}),
    (CH2, {"ridge": 1e-6, "sample_size": 1500}),
    (CH3, {"ridge": 1, "scoreboard_size": 2000}),
    (CH3, {"query": 1331, "ridge": 1000, "sample_size": 400, "scoreboard_size": 1000}),
    (CH3, {"query": 4127, "ridge": 1e-6, "sample_size": 700, "scoreboard_size": 1500}),
    (CH4, {"sample_size": 400, "trees": 1, "density": 5}),
    (CH5, {}),
    (CH5, {"applicant": 5999, "sample_size": 800, "fault": 1, "trusted": 10}),
    (CH6, {"query": 1331, "length_scale": 0.3, "ridge": 1, "sample_size": 500}),
    (CH6, {"length_scale": 30, "ridge": 1e-6, "sample_size": 800}),
]


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("path", FIGURES, ids=lambda path: path.stem)
def test_outputs_and_prose_give_the_published_figures(path):
    notebook = nbformat.read(path, 4)
    printed = "".join(output.get("text", "") for output in outputs(notebook))
    for output, words in FIGURES[path].items():
        assert output in printed
        assert words is None or (words and words in prose(notebook))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks_are_clean(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert [cell.metadata.tags for cell in code[:2]] == [["install"], ["parameters"]]
    assert code[0].source == nbformat.read(CH1, 4).cells[1].source
    assert "widgets" not in notebook.metadata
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
    text = prose(nbformat.read(CHAPTERS[number], 4))
    for part in (
        "By the end you will be able to",
        "## Summary",
        "## Further reading",
        "## Exercises",
    ):
        assert part in text
    assert CHAPTERS.get(number + 1, FOLDER / "your_data.ipynb").name in text
    assert CHAPTERS[number] in FIGURES and CHAPTERS[number] in dict(PARAMETERS)


@pytest.mark.sweep
@pytest.mark.parametrize(("path", "parameters"), PARAMETERS, ids=lambda v: getattr(v, "stem", None))
def test_every_cell_runs_twice_and_the_solutions_print_under_other_parameters(
    path, parameters, tmp_path
):
    notebook = nbformat.read(path, 4)
    solutions = re.findall(
        r"<summary>Solution</summary>\s*```python\n(.*?)```", prose(notebook), re.DOTALL
    )
    assert len(solutions) >= 3 and all("assert" in solution for solution in solutions)
    once = [cell.source for cell in notebook.cells[3:] if cell.cell_type == "code"]
    notebook.cells[3:] = [nbformat.v4.new_code_cell(code) for code in once for _ in range(2)]
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    nbformat.write(notebook, tmp_path / path.name)
    executed = run(tmp_path / path.name, parameters)
    assert not [output.text for output in outputs(executed) if output.get("name") == "stderr"]
    for cell in executed.cells[-len(solutions) :]:
        assert any(output.get("text", "").strip() for output in cell.outputs), cell.source
