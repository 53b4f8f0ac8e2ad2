"""nbval holds the committed outputs to a fresh run, and these tests to the published figures."""

import re
from pathlib import Path

import nbformat
import pytest

from notebooks import run

FOLDER = Path(__file__).parents[1] / "notebooks"
CH1, CH2, CH3, YOURS = sorted(FOLDER.glob("*.ipynb"))

# What the outputs must say, and what the prose beside them must then say too.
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
        "k =      5: $284k": "",
        "k =     15: $333k, held-out RMSE $63k": "to 333k",
        "k =     30: $321k": "",
        "k =    200: $308k": "",
        "k =  1,000: $289k, held-out RMSE $79k": "79k at",
        "k = 16,512: $207k": "from 207k",
        "differ by $15k": "differ by 15k",
        "correlate at 0.07": "only 0.07",
        "25% of ridge's weights are negative": "a quarter",
    },
    CH2: {
        "ℓ = 2.9323": "",
        "36% of its links": "About a third",
        "KRR: $338k\nGP: $338k": "338k from kernel ridge and the GP",
        "NW: $215k\nattention: $215k": "215k from Nadaraya–Watson and attention",
        "SVM: $321k\nsupport vectors: 3,139": "321k from the SVM, which keeps about 3,139",
        "cover 37%": "cover 37%",
        "cover 94%": "cover 94%",
        "closest at ℓ = 0.5": r"\ell = 0.5",
        "13% of scores outside": "About an eighth",
    },
    CH3: {
        "95% of |weight| within 0.5°; held-out RMSE $52k": "95% within half a degree",
        "chosen Gaussian: $55k": "error of 55k",
        "2,000 trees: $42k": "LightGBM at 42k",
        "learned Gaussian: $43k": "gets 43k",
        "learned Laplace: $39k": "gives 39k",
    },
}
PARAMETERS = [
    (CH1, {}),
    (CH1, {"query": 1331, "k": 1, "depth": 14, "ridge": 1e5, "sample_size": 900}),
    (CH1, {"query": 4127, "k": 500, "depth": 1, "ridge": 0.001, "sample_size": 5000}),
    (CH2, {}),
    (CH2, {"query": 1331, "length_scale": 0.3, "ridge": 1.0, "sample_size": 600}),
    (CH2, {"query": 0, "length_scale": 12, "ridge": 1e-4, "sample_size": 1500}),
    (CH3, {"scoreboard_size": 2000}),
    (CH3, {"query": 1331, "ridge": 0.1, "sample_size": 400, "scoreboard_size": 1000}),
    (CH3, {"query": 4127, "ridge": 0.001, "sample_size": 700, "scoreboard_size": 6000}),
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
        assert words in prose(notebook)


@pytest.mark.parametrize("path", [CH1, CH2, CH3, YOURS], ids=lambda path: path.stem)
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


@pytest.mark.notebooks
@pytest.mark.parametrize(("path", "parameters"), PARAMETERS, ids=lambda v: getattr(v, "stem", None))
def test_chapters_and_their_solutions_hold_under_other_parameters(path, parameters, tmp_path):
    notebook = nbformat.read(path, 4)
    solutions = re.findall(
        r"<summary>Solution</summary>\s*```python\n(.*?)```", prose(notebook), re.DOTALL
    )
    assert len(solutions) >= 3 and all("assert" in solution for solution in solutions)
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    nbformat.write(notebook, tmp_path / path.name)
    executed = run(tmp_path / path.name, parameters)
    assert not [output.text for output in outputs(executed) if output.get("name") == "stderr"]
