"""A prediction, taken apart into the training cases that made it."""

from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUERIES_SHOWN = 10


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
    """`prediction = weights @ labels + offset`, for each query. `vote[i]` is query i's alone."""

    weights: np.ndarray  # queries × training rows
    labels: np.ndarray  # y; 0/1 for a probability; one-hot for more classes; ±1 for a margin
    offset: np.ndarray
    prediction: np.ndarray  # the model's own output
    held_fixed: str  # what the fit took from the labels, and the vote treats as given
    model: str
    output: str  # what `prediction` is, in words
    cases: Any  # the training rows, their labels and the queries, as the user gave them
    targets: np.ndarray
    queries: Any

    @property
    def effective_cases(self) -> np.ndarray:
        """(Σ|w|)² / Σw²: k for k-NN, the size of the leaf for a tree."""
        return effective_cases(self.weights)

    @property
    def negative_share(self) -> np.ndarray:
        """The part of Σ|w| that negative weights carry."""
        return negative_share(self.weights)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, position: int) -> Self:
        one = [range(len(self))[position]]
        return replace(
            self,
            weights=self.weights[one],
            offset=self.offset[one],
            prediction=self.prediction[one],
            queries=_take(self.queries, one),
        )

    def top(self, n: int = 5) -> pd.DataFrame:
        """The n heaviest cases by |w|, nearest first among equals. Many queries add an index level.

        With more than two classes, the contribution is to the class that comes out on top.
        """
        if n < 1:
            raise ValueError(f"n must be at least 1, not {n}.")
        if len(self) > 1:
            tables = [self[i].top(n) for i in range(len(self))]
            table, queries = pd.concat(tables), self._query_names().repeat([len(t) for t in tables])
            levels = [queries.rename("query"), table.index.to_flat_index()]
            return table.set_axis(pd.MultiIndex.from_arrays(levels))
        rows, weights = self.heaviest(n), self.weights[0]
        labels = self.labels if self.labels.ndim == 1 else self.labels[:, self.prediction.argmax()]
        table = _take(self.cases, rows).copy()
        ours = {"label": self.targets, "weight": weights, "contribution": weights * labels + 0.0}
        table = table.rename(columns={name: f"{name} (feature)" for name in ours})
        return table.assign(**{name: values[rows] for name, values in ours.items()})

    def heaviest(self, n: int) -> np.ndarray:
        """Positions in the training rows of the first query's n heaviest cases."""
        size = np.abs(self.weights[0])
        size = np.round(size / (size.max() or 1), 12)  # rounding must not break a tie
        rows = np.flatnonzero((size >= np.sort(size)[-min(n, len(size))]) & (size > 0))
        return rows[np.lexsort((self._distance(rows), -size[rows]))][:n]

    def summary(self) -> pd.DataFrame:
        """One row for each query."""
        table = {}
        if self.prediction.ndim == 1:
            table[self.output] = self.prediction
        else:
            for name, column in zip(np.unique(self.targets), self.prediction.T, strict=True):
                table[self.output.replace("each class", str(name))] = column
        table["effective cases"] = self.effective_cases
        table["negative share"] = self.negative_share
        if self.offset.ndim == 1 and has_offset(self):
            table["offset"] = self.offset
        return pd.DataFrame(table, index=self._query_names())

    def plot(self, query: int = 0) -> "Figure":
        """One query's weights, and how few cases carry them."""
        from .plots.votes import concentration  # the numerics load no matplotlib

        return concentration({self.model: self.weights[query]})

    def _query_names(self) -> pd.Index:
        return getattr(self.queries, "index", pd.RangeIndex(len(self))).to_flat_index()

    def _distance(self, rows: np.ndarray) -> np.ndarray:
        """From the first query, over the numeric columns in units of their spread."""
        if sparse.issparse(self.cases):
            return np.zeros(len(rows))
        cases, query = pd.DataFrame(self.cases), _take(self.queries, [0]).iloc[0]
        if len(query) == cases.shape[1] and set(query.index) != set(cases.columns):
            query = query.set_axis(cases.columns)  # one of the two came without names
        cases = cases.select_dtypes("number").astype(float)
        at = pd.to_numeric(query[~query.index.duplicated()].reindex(cases.columns), errors="coerce")
        spread = cases.std().replace(0, 1).to_numpy()
        apart = (cases.iloc[rows].to_numpy() - at.to_numpy(float)) / spread
        return np.nansum(apart**2, axis=1)

    def _parts(self) -> tuple[str, pd.DataFrame, str, pd.DataFrame]:
        queries = "1 query" if len(self) == 1 else f"{len(self):,} queries"
        title = f"{self.model}: a vote of {len(self.labels):,} training cases, for {queries}"
        summary = pd.concat([self[i].summary() for i in range(min(len(self), QUERIES_SHOWN))])
        caption = f"Held fixed: {self.held_fixed}. Heaviest cases for query {summary.index[0]}:"
        return title, summary, caption, self[0].top()

    def __repr__(self) -> str:
        title, summary, caption, top = self._parts()
        summary_text, top_text = (t.to_string(float_format=number) for t in (summary, top))
        return "\n".join([title, summary_text, caption, top_text])

    def _repr_html_(self) -> str:
        title, summary, caption, top = self._parts()
        return as_text(
            f"<p><b>{escape(title)}</b></p>{summary.to_html(float_format=number)}"
            f"<p>{escape(caption)}</p>{top.to_html(float_format=number)}"
        )


def has_offset(vote: Vote) -> bool:
    """Whether the offset is large enough to be worth showing."""
    return bool(np.abs(vote.offset).max() > 1e-7 * np.ptp(vote.labels))


def number(value: float) -> str:
    """Four significant digits, but never fewer than the whole part has."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def as_text(html: str) -> str:
    """Keep MathJax from reading a user's $ signs as maths, and let wide tables scroll."""
    html = html.replace("$", "<span>$</span>")
    style = "overflow-x:auto;contain:inline-size;width:100%"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{html}</div>'


def _take(X: Any, rows: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows]
    return pd.DataFrame(X[rows].toarray() if sparse.issparse(X) else X[rows], index=rows)
