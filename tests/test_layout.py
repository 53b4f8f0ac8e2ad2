"""Imports run one way, and a reader loads only what a chapter needs."""

import ast
import importlib
import pydoc
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for pattern in ("*.py", "*.pyi")  # a lazy package's imports are in its stub
    for path in (ROOT / "learned_kernel").rglob(pattern)
}
READERS = ["learned_kernel.own_data", "clevercsv", "python_calamine", "bs4"]
BOOSTERS = ["lightgbm", "xgboost", "catboost", "statsmodels"]


def imported_by(module):
    """Every import counts, also those inside functions and those for type checkers."""
    path = FILES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield from [name for name in (f"{source}.{alias.name}", source) if name in FILES][
                    :1
                ]


@pytest.mark.parametrize("depth", [2, None], ids=["folders", "files"])
def test_imports_have_no_cycle(depth):
    def part(module):
        return ".".join(module.split(".")[:depth])

    graph = {part(module): set() for module in FILES}
    for module in FILES:
        graph[part(module)] |= set(map(part, imported_by(module))) - {part(module)}
    order = list(TopologicalSorter(graph).static_order())  # which raises on a cycle
    assert order.index("learned_kernel.machines") < order.index("learned_kernel")


def loaded_by(code):
    """The modules that a fresh interpreter holds after this code."""
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    return set(printed.splitlines()[-1].split())


def ours(modules):
    return sorted(name for name in modules if name.partition(".")[0] == "learned_kernel")


def test_the_import_alone_loads_nothing():
    loaded = loaded_by("import learned_kernel")
    assert ours(loaded) == ["learned_kernel"]
    assert not loaded & {"numpy", "sklearn", "matplotlib"}


@pytest.mark.sweep
def test_the_helper_loads_at_most_20_modules():
    loaded = loaded_by(
        "import learned_kernel as lk\n"
        "X, _, y, _ = lk.load_california().standardized().sample(50).arrays()\n"
        "lk.solve(lk.gram(X), y, 0.1)"
    )
    assert len(ours(loaded)) <= 20, ours(loaded)
    assert not loaded & {"matplotlib", "ipywidgets", *READERS, *BOOSTERS}


@pytest.mark.sweep
def test_chapter_1_loads_at_most_60_modules():
    cells = nbformat.read(ROOT / "notebooks" / "ch01_weighted_vote.ipynb", 4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    code.insert(2, "sample_size = 1500")
    loaded = loaded_by("\n".join(code))
    assert len(ours(loaded)) <= 60, ours(loaded)
    assert not loaded & {"learned_kernel.learning", *READERS, *BOOSTERS}


@pytest.mark.sweep
def test_the_tools_load_no_booster_and_no_file_reader():
    loaded = loaded_by(
        "from learned_kernel import Explainer, LearnedKernelClassifier, LearnedKernelRegressor\n"
        "from learned_kernel.explorers import GeometryExplorer, VotesExplorer"
    )
    assert not loaded & {*READERS, *BOOSTERS}


@pytest.mark.parametrize("name", ["", ".plots", ".explorers"])
def test_lazy_names_show_in_tab_completion_and_in_help(name):
    package = importlib.import_module(f"learned_kernel{name}")
    page = pydoc.render_doc(package, renderer=pydoc.plaintext)
    assert len(package.__all__) > 10
    for public in package.__all__:
        assert public in dir(package)
        assert getattr(package, public).__name__ == public
        assert re.search(rf"^    (class )?{public}\(", page, re.MULTILINE), public


@pytest.mark.sweep
def test_a_submodule_loads_on_first_use_and_a_star_import_leaves_it_out():
    loaded_by(
        "vote = 'mine'\n"
        "import learned_kernel as lk\n"
        "assert lk.plots.curves and lk.vote.negative_share and lk.own_data.understand\n"
        "from learned_kernel import *\n"
        "assert vote == 'mine' and gram"
    )


def test_assignments_of_a_tuple_to_a_tuple_are_rare():
    """One fact to a line. scikit-learn has 7 such assignments in 1,000 statements."""
    trees = [ast.parse(path.read_text("utf-8")) for path in FILES.values()]
    statements = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    assignments = [node for node in statements if isinstance(node, ast.Assign)]
    packed = [
        node
        for node in assignments
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
    ]
    assert len(packed) <= len(statements) / 100
