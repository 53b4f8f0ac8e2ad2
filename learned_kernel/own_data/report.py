"""A casebook as one offline HTML page, with its weights and predictions as CSV."""

import csv
import hashlib
import re
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from .._support.html import cell, render
from .casebook import Casebook
from .models import Models, require_earlier_step


def write_report(
    casebook: Casebook, source: str | PathLike, folder: str | PathLike = "reports"
) -> Path:
    """Write report.html, weights.csv and any predictions.csv, and return their new folder.

    The folder is named after the source and the report's content, so none replaces another.
    """
    require_earlier_step(casebook, "Taking the votes")
    models, source = casebook.models, Path(source).expanduser().resolve()
    problem = models.problem
    if problem.source and Path(problem.source).resolve() != source:
        raise ValueError(
            f"These results are for {Path(problem.source).name}, not {source.name}. "
            "Run the cells again from the top."
        )
    page = render("report", source=source.name, casebook=casebook, models=models, problem=problem)
    files = {"report.html": page.encode(), "weights.csv": _weights_csv(casebook)}
    if len(problem.new):
        files["predictions.csv"] = _predictions_csv(models)
    digest = hashlib.sha256(str(source).encode() + b"".join(files.values())).hexdigest()
    target = Path(folder) / (re.sub(r"\W+", "-", source.stem)[:60] + "-" + digest[:10])
    target.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (target / name).write_bytes(content)
    return target


def _weights_csv(casebook: Casebook) -> bytes:
    """One row for each training case, and one column for each chosen case and model."""
    y = casebook.data.y_train
    labels, weights = {str(y.name): y.to_numpy()}, []
    for case, name in enumerate(casebook.cases.index):
        weights += [(f"{model}: {cell(name)}", w) for model, w in casebook.weights(case).items()]
        # The longest first, as the learned kernel may have seen only some of the rows.
        for vote in sorted(casebook.by_case[case].values(), key=lambda vote: -len(vote.labels)):
            voted = np.pad(vote.labels, (0, len(y) - len(vote.labels)))
            labels.setdefault(casebook.label_column(vote), voted)
    return _csv([(y.index.name, y.index), *labels.items(), *weights])


def _predictions_csv(models: Models) -> bytes:
    """The best model's answer for every new case, whether or not the page has room for it."""
    new, target = models.problem.new, models.problem.data.y_train.name
    output = models.predict(new)
    if not models.problem.classify:
        return _csv([(new.index.name, new.index), (f"predicted {target}", output)])
    likeliest = (f"predicted {target}", models.classes[output.argmax(axis=1)])
    each = [(f"probability of {cell(c)}", p) for c, p in zip(models.classes, output.T, strict=True)]
    return _csv([(new.index.name, new.index), likeliest, *each])


def _csv(columns: list[tuple]) -> bytes:
    parts = [pd.Series(np.asarray(values)) for _, values in columns]
    table = pd.concat([p if p.dtype.kind in "biuf" else p.map(_defused) for p in parts], axis=1)
    header = [_defused(name) for name, _ in columns]
    text = table.to_csv(
        header=header, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    return text.encode("utf-8-sig")


def _defused(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return (
        f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value
    )
