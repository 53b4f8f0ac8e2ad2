"""Run notebooks/your_data.ipynb on a file, and print where its report went."""

import argparse
import sys
from pathlib import Path

import papermill

from notebooks import ROOT, run

OPTIONS = [
    "rows",
    "ids",
    "id_column",
    "drop",
    "text",
    "task",
    "sheet",
    "encoding",
    "decimal",
    "dayfirst",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "target", "out", *OPTIONS):
        parser.add_argument(f"--{name}", default="")
    given = vars(parser.parse_args())
    parameters = {name: given[name] for name in ("target", *OPTIONS) if given[name]}
    parameters["report_folder"] = str(Path(given["out"] or "reports").expanduser().resolve())
    if given["data"]:
        parameters["path"] = str(Path(given["data"]).expanduser().resolve())
    if given["dayfirst"]:
        if given["dayfirst"].lower() not in ("true", "false"):
            sys.exit(f"Error: dayfirst must be true or false, not {given['dayfirst']!r}.")
        parameters["dayfirst"] = given["dayfirst"].lower() == "true"
    try:
        notebook = run(ROOT / "notebooks" / "your_data.ipynb", parameters)
    except papermill.PapermillExecutionError as error:
        sys.exit(f"Error: {error.evalue}")
    (saving,) = (cell for cell in notebook.cells if "report" in cell.metadata.get("tags", []))
    print(
        "".join(output.text for output in saving.outputs if output.get("name") == "stdout"), end=""
    )


if __name__ == "__main__":
    main()
