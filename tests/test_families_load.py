"""A family of models loads when a model needs it, and not before."""

import subprocess
import sys
from inspect import isabstract

import pytest

from learned_kernel.weights import RULES, load_rule
from learned_kernel.weights.rule import Rule

FAMILIES = "learned_kernel.weights.families."
EXPLAIN = """
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from learned_kernel import Explainer

X = [[0], [1], [2], [3]]
y = [1, 2, 4, 8]
for model in [{models}]:
    Explainer(model.fit(X, y), X, y)([1.4])
"""


def loaded_by(code):
    program = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def families_among(modules):
    return {name.removeprefix(FAMILIES) for name in modules if name.startswith(FAMILIES)}


@pytest.mark.parametrize("entry", dict.fromkeys(rule for rule, _, _ in RULES), ids=str)
def test_every_entry_names_a_whole_rule(entry):
    rule = load_rule(entry)
    assert issubclass(rule, Rule)
    assert not isabstract(rule)
    assert load_rule(rule) is rule  # a user's entry is the class itself


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("models", "families"),
    [
        ("Ridge()", {"linear"}),
        ("DecisionTreeRegressor(), KNeighborsRegressor(2)", {"trees", "neighbors", "internals"}),
    ],
)
def test_a_model_loads_no_other_family(models, families):
    assert families_among(loaded_by(EXPLAIN.format(models=models))) == families


@pytest.mark.sweep
def test_the_error_and_the_measures_load_no_family():
    loaded = loaded_by(
        "from learned_kernel.vote import negative_share\n"
        "from learned_kernel.weights.rule import NotAVoteError"
    )
    assert "learned_kernel.weights.rule" in loaded
    assert not families_among(loaded)
