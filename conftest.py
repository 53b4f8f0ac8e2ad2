"""Keep each notebook's cells, and each file's shared fixtures, on one worker."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if not item.get_closest_marker("sweep"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
