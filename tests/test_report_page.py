"""The report as a manager meets it: on a phone, and on paper."""

import re
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from small import FEW_STEPS

from learned_kernel.learning import optimizer
from learned_kernel.own_data import Casebook, fit_models, understand, write_report

pytestmark = pytest.mark.browser
A4_TEXT_WIDTH = round((210 - 2 * 16) / 25.4 * 96)
SPLIT_WORDS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
    for (let node; node = walker.nextNode();) {
        if (node.parentElement.closest("details")) continue;
        for (const word of node.data.matchAll(/\\S+/g)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map(box => box.top));
            if (lines.size > 1) split.push(word[0]);
        }
    }
    return split;
}"""


@pytest.fixture(scope="module", params=["sale_price_after_all_fees", "outcome"])
def written(request, tmp_path_factory):
    rng, n = np.random.default_rng(0), 304
    table = pd.DataFrame(
        {
            "reference": [f"SALE-2024-{i:05}" for i in range(n)],
            "floor_area_in_square_metres": rng.lognormal(4, 0.4, n),
            "assessed_value_of_the_land": rng.uniform(1e6, 9e6, n).round(2),
            "kind of building": rng.choice(["semi-detached with a garden", "flat"], n),
            "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 9000, n), "D"),
        }
    )
    parts = table.iloc[:, 1:].rank().sum(axis=1) + rng.normal(0, 60, n)
    table[request.param] = np.where(parts > 600, "sold", "withdrawn")
    if request.param != "outcome":
        table[request.param] = 2345.6 * parts
    with patch.object(optimizer, "STEPS", FEW_STEPS):
        casebook = Casebook(fit_models(understand(table[4:], request.param, new=table[:4])), [0])
    return write_report(casebook, "sales.csv", tmp_path_factory.mktemp("page")) / "report.html"


@pytest.fixture
def page(written):
    from browser import find_chromium
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        page.goto(written.as_uri())
        yield page


def test_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    outcomes = page.locator(":is(.cases, .comparables) td:nth-child(2)").all()
    boxes = [cell.bounding_box() for cell in outcomes]
    assert len(boxes) == 5 + 5 * 9 and all(box["x"] + box["width"] <= 390 for box in boxes)
    page.get_by_role("link", name="SALE-2024-00002").click()
    assert page.locator("#case-3 h3").bounding_box()["y"] < 60

    in_view = page.locator("body").inner_text()
    assert "raises it" in in_view and not re.search(r"offset|link|log loss|RMSE|\de-\d", in_view)
    page.locator("summary").click()
    assert "Held fixed" in page.locator("body").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_on_a4(page):
    pages = len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True)))
    assert pages == 1 + 5
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") == A4_TEXT_WIDTH
    assert page.evaluate(SPLIT_WORDS) == []
