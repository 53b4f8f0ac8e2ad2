"""Whole notebooks and reports, with the kernel's start-up. Memory is kernel plus runner."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Row, peak_memory, timed

from learned_kernel.datasets import data_file

ROOT = Path(__file__).parents[1]


def _script(name: str, *arguments: object) -> str:
    command = [sys.executable, str(ROOT / "scripts" / name), *map(str, arguments)]
    # What was typed after `make bench` is not for the script.
    env = {name: value for name, value in os.environ.items() if not name.startswith("LK_")}
    run = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, env=env)
    with peak_memory() as peak:
        seconds, _ = timed(run)
    return f"{seconds:.0f} s, {peak[0]:.2f} GB"


def notebooks() -> Iterator[Row]:
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        yield path.stem, _script("notebooks.py", "build", path)


def reports() -> Iterator[Row]:
    credit = pd.read_csv(data_file("credit"))
    larger = pd.concat([credit] * 10)
    amounts = larger.filter(like="_AMT")
    larger[amounts.columns] = amounts + np.random.default_rng(0).integers(0, 500, amounts.shape)
    with tempfile.TemporaryDirectory() as folder:
        for table in (credit, larger):
            table.to_csv(path := Path(folder) / "credit.csv", index=False)
            for task, target in (("classification", "default"), ("regression", "LIMIT_BAL")):
                result = _script("report.py", "--data", path, "--target", target, "--out", folder)
                yield f"{len(table):,} rows × 23, {task}", result
