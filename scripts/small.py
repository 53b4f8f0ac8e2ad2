"""Make a notebook quick, for tests of what surrounds it."""

from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from sklearn.datasets import make_friedman1

LEAST: dict[str, dict[str, Any]] = {
    "ch01": {"sample_size": 2000},
    "ch02": {"sample_size": 600},
    "ch03": {"sample_size": 300, "scoreboard_size": 1000},
    "ch04": {"sample_size": 300, "repeats": 1},
    "ch05": {"sample_size": 1000},
    "ch06": {"sample_size": 500, "repeats": 1},
    "ch07": {"sample_size": 200, "epochs": 2},
    "ch08": {"sample_size": 200},
    "ch09": {"examples": 4, "prompts": 1},
}
# The checks of these panels need more.
FOR_PANELS: dict[str, dict[str, Any]] = {
    "ch01": {},
    "ch02": {"sample_size": 1500},
    "ch07": {"sample_size": 200},
    "ch09": {"examples": 8, "prompts": 1},
}
FEW_STEPS = 30
# The kernel talks over socket files, so any attempt to reach a network address is the notebook's.
NO_NETWORK = """
import socket, sys
def refuse(event, arguments):
    connects = event == "socket.connect" and arguments[0].family != socket.AF_UNIX
    if connects or event == "socket.getaddrinfo":
        raise OSError("the network is off")
sys.addaudithook(refuse)
"""


def small(name: str, folder: Path, for_panels: bool = False) -> dict[str, Any]:
    """Parameters for the notebook of this file name. A table of one's own goes to the folder."""
    if name.startswith("ch"):
        return (LEAST | FOR_PANELS if for_panels else LEAST)[name[:4]]
    X, y = make_friedman1(300, 5, noise=1, random_state=0)
    table = pd.DataFrame(X, columns=list("abcde")).assign(price=y)
    table.to_csv(folder / "small.csv", index=False)
    return {"path": str(folder / "small.csv"), "target": "price"}


def quick(path: Path, parameters: dict[str, Any], set_up: str = "") -> Any:
    """The notebook with these parameters, and with few steps for the learned kernel."""
    notebook = nbformat.read(path, 4)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    lines = [
        cell.source,
        *(f"{name} = {value!r}" for name, value in parameters.items()),
        set_up,
        "from learned_kernel.learning import optimizer as _optimizer",
        f"_optimizer.STEPS = {FEW_STEPS}",
        "_optimizer.PLAIN_ROWS = 200",
    ]
    cell.source = "\n".join(lines)
    return notebook
