"""Arrays in, Figure out."""

from .charts import Curves, answers, bars, curves, intervals, scores_by_class
from .maps import influence_fields, weight_maps
from .spaces import functions_through, gram_and_spectrum, projection
from .votes import concentration, weight_by_distance

__all__ = [
    "Curves",
    "answers",
    "bars",
    "concentration",
    "curves",
    "functions_through",
    "gram_and_spectrum",
    "influence_fields",
    "intervals",
    "projection",
    "scores_by_class",
    "weight_by_distance",
    "weight_maps",
]
