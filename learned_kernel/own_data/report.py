"""A casebook as one offline HTML page, and a CSV of its weights."""

import csv
import hashlib
import re
from html import escape
from os import PathLike
from pathlib import Path

import pandas as pd

from . import markup
from .casebook import Casebook

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em;
       color: #222; background: white }
table { border-collapse: collapse; font-size: 13px; margin: 0.5em 0 }
th, td { padding: 2px 9px; border-bottom: 1px solid #ddd; text-align: left }
section td, section th { white-space: nowrap }
h3 { border-top: 2px solid #222; padding-top: 0.7em; margin-top: 2em }
h4 { margin-bottom: 0.2em }
@media print { @page { size: landscape } div { overflow: visible !important }
               section table { font-size: 6pt } section td, section th { padding: 1px 2px } }
"""
READING = (
    "Each prediction below is a weighted sum of the training labels, checked against the model's "
    "own output. A case's contribution is its weight times its label, where a class counts as 1 "
    "or 0. Effective cases, (Σ|w|)² / Σw², is how many equal votes would be as concentrated. A "
    "vote says what a prediction is made of. It says what a refit would do only where nothing is "
    "held fixed. weights.csv has every weight."
)


def write_report(
    casebook: Casebook, source: str | PathLike, folder: str | PathLike = "reports"
) -> Path:
    """Write report.html and weights.csv, and return the new folder that holds them.

    The folder is named after the source and the report's content, so none replaces another.
    """
    models, name = casebook.models, Path(source).name
    title = f"Which past cases made these predictions? {name}"
    body = [
        markup.heading(title, 1),
        markup.paragraph(READING),
        markup.heading("The table", 2),
        models.problem._repr_html_(),
        markup.heading("The models", 2),
        models._repr_html_(),
        markup.heading("The cases", 2),
        *(f"<section>{casebook.page(case)}</section>" for case in range(len(casebook))),
    ]
    page = (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f"<title>{escape(title)}</title>"
        f"<style>{STYLE}</style></head><body>{''.join(body)}</body></html>\n"
    ).encode()
    weights = _weights_csv(casebook).encode("utf-8-sig")
    digest = hashlib.sha256(str(Path(source).resolve()).encode() + page + weights).hexdigest()
    target = Path(folder) / (re.sub(r"\W+", "-", Path(source).stem)[:60] + "-" + digest[:10])
    target.mkdir(parents=True, exist_ok=True)
    (target / "report.html").write_bytes(page)
    (target / "weights.csv").write_bytes(weights)
    return target


def _weights_csv(casebook: Casebook) -> str:
    """One row for each training case, and one column for each chosen case and model."""
    y = casebook.data.y_train
    columns = [(y.index.name, y.index), (y.name, y)]
    for case, name in enumerate(casebook.cases.index):
        columns += [
            (f"{model}: {markup.cell(name)}", w) for model, w in casebook.weights(case).items()
        ]
    table = pd.concat(
        [pd.Series(list(values)).map(_defused) for _, values in columns[:2]]
        + [pd.Series(w) for _, w in columns[2:]],
        axis=1,
    )
    header = [_defused(name) for name, _ in columns]
    return table.to_csv(
        header=header, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )


def _defused(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return (
        f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value
    )
