"""Whether a case is unlike the training rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from .._support.html import cell
from .encoding import make_encoder
from .problem import Problem
from .times import with_its_month

NEIGHBOURS = 5
TRAINING_ROWS = 20_000
REFERENCE_ROWS = 1000
UNUSUAL = 0.99


def describe_novelty(problem: Problem, cases: pd.DataFrame) -> list[list[str]]:
    """For each case, the ways in which it is unlike the training rows. Most have none."""
    X = problem.data.X_train
    # A new case is later than the past ones as a matter of course.
    times = [doubt.column for doubt in problem.doubts if doubt.role == "time"]
    if time := problem.roles.time:
        times += [time, *(name for name, kind in problem.kinds.items() if kind == "date")]
    times = [part for name in times if name in X for part in with_its_month(X, name)]
    kinds = {name: kind for name, kind in problem.kinds.items() if name not in times}
    findings: list[list[str]] = [[] for _ in range(len(cases))]
    for name, kind in kinds.items():
        for case, finding in _new_values(X[name], cases[name], kind):
            findings[case].append(finding)
    for case in np.flatnonzero(_isolation(problem, cases, kinds) > UNUSUAL) if kinds else []:
        findings[case].append(f"It has fewer close matches than {UNUSUAL:.0%} of past cases.")
    return findings


def _isolation(problem: Problem, cases: pd.DataFrame, kinds: dict[str, str]) -> np.ndarray:
    """For each case, the share of held-out rows that lie nearer to the training rows.

    Training rows would be no yardstick: they have their own group's rows for neighbours.
    """
    encoder = make_encoder(kinds).fit(problem.data.X_train)
    search = NearestNeighbors(n_neighbors=NEIGHBOURS)
    search.fit(encoder.transform(problem.data.X_train[:TRAINING_ROWS]))
    usual, distance = (
        search.kneighbors(encoder.transform(rows))[0].mean(axis=1)
        for rows in (problem.held_out()[0][:REFERENCE_ROWS], cases)
    )
    return np.searchsorted(np.sort(usual), distance * (1 - 1e-9)) / len(usual)


def _new_values(seen: pd.Series, values: pd.Series, kind: str) -> Iterator[tuple[int, str]]:
    name = seen.name
    values = values.reset_index(drop=True)
    for case in [] if seen.hasnans else values.index[values.isna()]:
        yield case, f"Its “{name}” is blank, unlike that of any case learned from."
    values = values.dropna()
    if kind == "text":
        for case, value in values[~values.isin(seen)].items():
            yield case, f"No case that was learned from has “{value}” as “{name}”."
        return
    low, high = seen.dropna().agg(["min", "max"])
    for case, value in values[~values.between(low, high)].items():
        yield (
            case,
            f"“{name}” is {cell(value)}, where past cases run from {cell(low)} to {cell(high)}.",
        )
