"""Whether a case is unlike the training rows."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from .._support.html import cell
from .problem import Problem

NEIGHBOURS, REFERENCE_ROWS, UNUSUAL = 5, 1000, 0.95


def describe_novelty(problem: Problem, cases: pd.DataFrame) -> list[list[str]]:
    """For each case, how isolated it is beside the training rows, and any value they never had."""
    X = problem.data.X_train
    encoder = problem.encoder()
    encoded = encoder.fit_transform(X)
    search = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(encoded)
    # A training row is its own nearest neighbour, so skip that one.
    usual = search.kneighbors(encoded[:REFERENCE_ROWS], NEIGHBOURS + 1)[0][:, 1:].mean(axis=1)
    findings = []
    for i, distance in enumerate(search.kneighbors(encoder.transform(cases))[0].mean(axis=1)):
        share = np.mean(usual < distance * (1 - 1e-9))
        new = [
            text
            for name in X
            if (text := _new_value(X[name], cases[name].iloc[i], problem.kinds[name]))
        ]
        verdict = "Unlike the training rows" if new or share > UNUSUAL else "Like the training rows"
        isolation = f"it is more isolated than {share:.1%} of them (over {UNUSUAL:.0%} is unusual)"
        findings.append([f"{verdict}: {isolation}.", *new])
        if problem.time in X and (
            later := int((X[problem.time] > cases[problem.time].iloc[i]).sum())
        ):
            findings[-1].append(
                f"{later:,} training rows are later than this case, and vote on it."
            )
    return findings


def _new_value(seen: pd.Series, value: object, kind: str) -> str | None:
    if pd.isna(value):
        return (
            None
            if seen.isna().any()
            else f"{seen.name!r} is missing, which it never is in training."
        )
    if kind == "text":
        return (
            None
            if (seen == value).any()
            else f"{seen.name!r} is {value!r}, which training never has."
        )
    if seen.min() <= value <= seen.max():
        return None
    extent = f"{cell(seen.min())} to {cell(seen.max())}"
    return f"{seen.name!r} is {cell(value)}, outside the training range of {extent}."
