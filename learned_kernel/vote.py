"""A prediction, taken apart into the training cases that made it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .reading import display, listing, sides
from .reading.cases import Cases, take

if TYPE_CHECKING:
    from .plots.style import Picture


def effective_cases(weights: np.ndarray) -> np.ndarray:
    """(Σ|w|)² / Σw² along the last axis: how many equal votes would be as concentrated."""
    squares = np.einsum("...i,...i->...", weights, weights)
    return np.abs(weights).sum(axis=-1) ** 2 / np.where(squares > 0, squares, 1)


def negative_share(weights: np.ndarray) -> np.ndarray:
    """The part of Σ|w| that negative weights carry, along the last axis."""
    total = np.abs(weights).sum(axis=-1)
    return np.maximum(total - weights.sum(axis=-1), 0) / 2 / np.where(total > 0, total, 1)


@dataclass(frozen=True, repr=False, eq=False)
class Vote:
    """`prediction = weights @ labels + offset`, for q queries over n training cases.

    weights: q × n.
    labels: the n values voted on: y, 0/1 for a probability, or ±1 for a decision score. They are
        n × classes, one-hot, where one set of weights serves every class. They are q × n where
        the queries are explained for different classes; `vote[i]` then has that query's own.
    prediction: the model's own output, q or q × classes. `output` says what it is.
    offsets: what the prediction owes to something other than a label, by its source.
    held_fixed: what the fit took from the labels, and the vote treats as given.
    explained_class: for a classifier, the class that each query's `push` is toward.

    `vote[i]`, `vote[1:3]` and `vote[[0, 4]]` pick queries.
    """

    weights: np.ndarray
    labels: np.ndarray
    prediction: np.ndarray
    offsets: dict[str, np.ndarray]
    held_fixed: str
    model: str
    output: str
    explained_class: np.ndarray | None
    training: Cases
    queries: Any

    @property
    def cases(self) -> Any:
        """The training rows."""
        return self.training.rows

    @property
    def targets(self) -> np.ndarray:
        """The training labels, as they were given."""
        return self.training.targets

    @property
    def offset(self) -> np.ndarray:
        """The sum of `offsets`, in the shape of `prediction`."""
        return sum(self.offsets.values(), np.zeros_like(self.prediction))

    @property
    def effective_cases(self) -> np.ndarray:
        """(Σ|w|)² / Σw²: k for k-NN, the leaf's size for a tree. It does not predict error."""
        return effective_cases(self.weights)

    @property
    def negative_share(self) -> np.ndarray:
        """The part of Σ|w| that negative weights carry."""
        return negative_share(self.weights)

    @property
    def baseline(self) -> Any:
        """The mean label, weighted as the fit weighted the cases: a number, or one per query."""
        return listing.explained_labels(self) @ self.training.shares

    @property
    def push(self) -> np.ndarray:
        """weights × (labels − baseline), q × n: how far each case moved the answer.

        prediction = baseline + Σ push + offset + baseline × (Σw − 1). The last is zero for most.
        """
        return self.weights * (listing.explained_labels(self) - np.reshape(self.baseline, (-1, 1)))

    @property
    def label_spread(self) -> np.ndarray:
        """The standard deviation of the voters' labels, weighted by |w|, for each query."""
        size, labels = np.abs(self.weights), listing.explained_labels(self)
        size /= np.maximum(size.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        mean = (size * labels).sum(axis=1, keepdims=True)
        return np.sqrt((size * (labels - mean) ** 2).sum(axis=1))

    def __len__(self) -> int:
        return len(self.weights)

    def __iter__(self) -> Iterator[Self]:
        return (self[query] for query in range(len(self)))

    def __getitem__(self, positions: Any) -> Self:
        some = np.atleast_1d(np.arange(len(self))[positions])
        if some.ndim != 1 or not len(some):
            raise IndexError(f"{positions!r} picks none of the {len(self):,} queries.")
        classes = None if self.explained_class is None else self.explained_class[some]
        labels, output = self.labels, self.output
        if classes is not None and labels.ndim > self.prediction.ndim:  # a row for each query
            labels = labels[some]
            if len(set(classes)) == 1:
                labels, output = labels[0], f"probability of class {classes.tolist()[0]!r}"
        return replace(
            self,
            weights=self.weights[some],
            labels=labels,
            prediction=self.prediction[some],
            offsets={source: offset[some] for source, offset in self.offsets.items()},
            output=output,
            explained_class=classes,
            queries=take(self.queries, some),
        )

    def top(self, n: int = 5) -> pd.DataFrame:
        """The n heaviest cases by |w|, nearest first among equals. Many queries add an index level.

        `contribution` is weight × label. To see who spoke for and against, use `for_and_against`.
        """
        return listing.top(self, n)

    def heaviest(self, n: int) -> np.ndarray:
        """Positions in the training rows of the first query's n heaviest cases."""
        return listing.largest(self, 0, np.abs(self.weights[0]), n)

    def for_and_against(self, n: int = 5) -> pd.DataFrame:
        """The n strongest pushes each way, the total of all other cases, and any named remainder.

        The `push` column adds up to prediction − baseline. Many queries add an index level.
        """
        return listing.each_query(self, lambda one: sides.for_and_against(one, n))

    def by(self, groups: Any) -> pd.DataFrame:
        """Weight and push, summed over groups of training cases.

        groups: the name of a training column, or n values, as an array or a Series.
        """
        codes, names = self.training.groups(groups)
        return listing.each_query(self, lambda one: sides.by_group(one, codes, names))

    def likeness(self) -> pd.Series | pd.DataFrame:
        """By feature, 1 − (the voters' mean distance from the query) / (that of all rows).

        1 means that every voter has the query's value, and 0 that the voters are no closer than
        anyone else. Voters count by |w|. Numbers are compared by rank, and the rest as equal or
        not. One query gives a Series, highest first; many give a row for each.
        """
        return listing.likeness(self)

    def summary(self) -> pd.DataFrame:
        """One row for each query."""
        return listing.summary(self)

    def plot(self, query: int = 0) -> "Picture":
        """One query's weights, and how few cases carry them."""
        from .plots.votes import concentration  # the numerics load no matplotlib

        return concentration({self.model: self.weights[query]})

    def waterfall(self, query: int = 0, n: int = 5) -> "Picture":
        """One query's way from the baseline to the prediction, by the n strongest pushes a side."""
        from .plots.votes import waterfall

        return waterfall(sides.steps(self[query], n), self[query].output_explained)

    @property
    def output_explained(self) -> str:
        """`output`, for the class that the first query's `push` is toward."""
        if self.explained_class is None:
            return self.output
        return self[0].output.replace("each class", f"class {self.explained_class.tolist()[0]!r}")

    def __repr__(self) -> str:
        return display.as_plain_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)
