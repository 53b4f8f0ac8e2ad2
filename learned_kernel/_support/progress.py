"""Progress bars."""

import sys

from tqdm import tqdm


def progress(description: str, unit: str, total: int | None = None) -> tqdm:
    """A bar that shows only once the work has taken two seconds, and clears itself."""
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # notebooks paint stderr red
    return tqdm(desc=description, unit=f" {unit}", total=total, file=stream, delay=2, leave=False)
