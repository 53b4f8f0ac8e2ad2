"""A prediction is a weighted vote over training labels, and a kernel carries the weights."""

from .datasets import load_california, load_credit
from .kernels import gram, median_distance
from .learning.classifier import LearnedKernelClassifier
from .learning.regressor import LearnedKernelRegressor
from .machines import KernelRegressor, NadarayaWatson, attention
from .reading.agreement import agreement
from .solvers.dense import solve
from .tables import read_table
from .vote import Vote
from .weights.explainer import Explainer
from .weights.rule import NotAVoteError

__all__ = [
    "Explainer",
    "KernelRegressor",
    "LearnedKernelClassifier",
    "LearnedKernelRegressor",
    "NadarayaWatson",
    "NotAVoteError",
    "Vote",
    "agreement",
    "attention",
    "gram",
    "load_california",
    "load_credit",
    "median_distance",
    "read_table",
    "solve",
]
