"""For chosen held-out cases: every model's vote, side by side."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..plots.votes import concentration
from ..vote import Vote
from .._support.html import number
from ..reading.listing import has_offset
from . import markup
from .models import Models
from .novelty import describe_novelty
from .problem import as_list

MAX_CASES = 50
HEAVIEST = 5


class Casebook:
    """`rows` are positions among the held-out cases, from 0."""

    def __init__(self, models: Models, rows: Iterable[int] | int | str) -> None:
        self.models, self.data = models, models.problem.data
        positions = check_rows(rows, len(self.data.X_test))
        self.cases, self.truth = self.data.X_test.iloc[positions], self.data.y_test.iloc[positions]
        self.votes = {name: explain(self.cases) for name, explain in models.explainers.items()}
        self.novelty = describe_novelty(models.problem, self.cases)
        self.pictures = [concentration(self.weights(i))._repr_png_() for i in range(len(self))]

    def __len__(self) -> int:
        return len(self.cases)

    def weights(self, case: int) -> dict[str, np.ndarray]:
        """Over all the training rows, with zeros for those that a model was not fitted on."""
        total = len(self.data.X_train)
        return {
            name: np.pad(vote.weights[case], (0, total - len(vote.labels)))
            for name, vote in self.votes.items()
        }

    def agreement(self, case: int) -> pd.DataFrame:
        """The share of their weight that two models give to the same cases with the same sign."""
        shares = {name: w / (np.abs(w).sum() or 1) for name, w in self.weights(case).items()}
        return pd.DataFrame(
            {
                first: {
                    second: np.minimum(abs(u), abs(v))[u * v > 0].sum()
                    for second, v in shares.items()
                }
                for first, u in shares.items()
            }
        )

    def title(self, case: int) -> str:
        name, truth = markup.cell(self.cases.index[case]), markup.cell(self.truth.iloc[case])
        return f"Case {name}, whose true {self.truth.name} is {truth}"

    def overview(self, case: int) -> str:
        summary = pd.DataFrame({name: _summary(vote[case]) for name, vote in self.votes.items()}).T
        return (
            markup.heading(self.title(case), 3)
            + markup.bullets(self.novelty[case])
            + markup.table(summary.rename_axis("model"))
        )

    def details(self, case: int) -> str:
        html = markup.heading("How far the models agree on the cases", 4)
        html += markup.paragraph(
            "The share of their weight that two models give to the same cases, with the same sign."
        )
        html += markup.table(self.agreement(case).map("{:.0%}".format))
        for name, vote in self.votes.items():
            html += markup.heading(f"Heaviest past cases: {name}", 4) + self._heaviest(
                vote[case], case
            )
        return html

    def page(self, case: int) -> str:
        picture = markup.image(
            self.pictures[case], "Each model's weights, and how few cases carry them"
        )
        return markup.block(self.overview(case), picture, self.details(case))

    def _heaviest(self, vote: Vote, case: int) -> str:
        top, size = vote.top(HEAVIEST), np.abs(vote.weights[0])
        ours = top[["weight", "contribution"]].map(number).assign(label=top["label"].to_numpy())
        rows = pd.concat(
            [ours.reset_index(drop=True), top.iloc[:, :-3].reset_index(drop=True)], axis=1
        )
        this = ["", "", self.truth.iloc[case], *self.cases.iloc[[case]].astype(object).iloc[0]]
        names = pd.Index(["this case", *top.index], name=top.index.name)
        table = pd.DataFrame(
            [this, *rows.astype(object).to_numpy()], names, rows.columns, dtype=object
        )
        tied = int(np.isclose(size, size.max(), rtol=1e-9, atol=0).sum())
        ties = f"{tied:,} cases tie for the top weight; the nearest are shown. " * (tied > HEAVIEST)
        return markup.table(table) + markup.paragraph(f"{ties}Held fixed: {vote.held_fixed}.")


def check_rows(rows: Any, held_out: int) -> list[int]:
    positions = as_list(rows)
    if not 1 <= len(positions) <= MAX_CASES:
        raise ValueError(f"Choose 1 to {MAX_CASES} cases to explain, not {len(positions)}.")
    for position in positions:
        if not str(position).isdecimal() or int(position) >= held_out:
            raise ValueError(
                f"rows are positions among the held-out cases, 0 to {held_out - 1}, and "
                f"{position!r} is not one. To pick cases by their identifiers, use ids."
            )
    return list(dict.fromkeys(map(int, positions)))


def _summary(vote: Vote) -> dict[str, str]:
    value, output = vote.prediction[0], vote.output
    if value.ndim:
        output = output.replace(
            "each class", f"class {np.unique(vote.targets).tolist()[value.argmax()]!r}"
        )
        value = value.max()
    summary = {
        "prediction": number(value) + ("" if output == "prediction" else f" ({output})"),
        "effective cases": f"{vote.effective_cases[0]:,.0f}",
        "negative weight": f"{vote.negative_share[0]:.0%}",
    }
    if has_offset(vote, vote.offset):
        summary["offset"] = number(vote.offset.ravel()[vote.prediction.argmax()])
    return summary
