"""Run each notebook in JupyterLab and use its panel with a mouse. Screenshots go to build/."""

from pathlib import Path

import pytest
from references import (
    check_curves,
    check_cuts,
    check_depth,
    check_faces,
    check_geometry,
    check_scales,
    find,
    plain,
)

pytestmark = pytest.mark.browser
SHOTS = Path(__file__).parents[1] / "build" / "screenshots"
FEATURES = [
    "MedInc",
    "HouseAge",
    "AveRooms",
    "AveBedrms",
    "Population",
    "AveOccup",
    "Latitude",
    "Longitude",
]
WATCH = """panel => {
    window.shown = [];
    const readout = [...panel.querySelectorAll('.widget-html-content')].pop();
    new MutationObserver(() => shown.push(readout.innerText)).observe(readout, {childList: true});
}"""


@pytest.fixture
def reader(request):
    from browser import read

    with read(request.param) as reader:
        reader.name = Path(request.param).stem
        turn_to(reader, 0)
        yield reader
        box = reader.panel.bounding_box()
        assert box["x"] + box["width"] <= 1280
        assert reader.panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
        shoot(reader, "light")
        reader.command("apputils:change-theme", theme="JupyterLab Dark")
        reader.page.wait_for_timeout(3000)
        reader.show_panel()
        shoot(reader, "dark")
        assert not reader.errors
        assert not reader.page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()


def turn_to(reader, position):
    reader.use(position)
    reader.show_panel()
    reader.panel.evaluate(WATCH)
    # In a window of 1280 × 800, above JupyterLab's status bar.
    for part in [reader.readout] + [reader.image] * (reader.name != "your_data"):
        box = part.bounding_box()
        assert box["y"] > 0 and box["y"] + box["height"] < 776
    assert not reader.page.get_by_text("The sliders are not running").nth(position).is_visible()
    shoot(reader, f"panel-{position}")


def shoot(reader, label):
    reader.page.screenshot(path=SHOTS / f"{reader.name}-{label}.png")


def numbers(reader):
    return plain(reader.readout.inner_text())


def pixels(reader):
    return reader.image.screenshot()


def drag_each(reader, drags, check):
    start = numbers(reader)
    for label, fraction in drags.items():
        before = pixels(reader)
        reader.drag(label, fraction)
        assert pixels(reader) != before, label
        check(numbers(reader))
    shoot(reader, "dragged")
    reader.click("Reset")
    return start


def drag_fast(reader, label):
    """Whip a slider back and forth, and let go past its upper end."""
    reader.grab(label)
    for fraction in (0.05, 0.9, 0.1, 1.1):
        reader.move(label, fraction, steps=25)
    reader.page.mouse.up()
    released = reader.page.evaluate("shown.length")
    reader.settle()
    late = reader.page.evaluate(f"shown.slice({released})")
    settings = {text.split("\n")[0] for text in late}
    assert len(settings) <= 3, "more than the move in hand, one in transit and the final value"
    return numbers(reader)


@pytest.mark.parametrize("reader", ["ch01_weighted_vote.ipynb"], indirect=True)
def test_chapter_1(reader):
    drags = {
        "k": 0.6,
        "tree depth": 0.2,
        "ridge λ": 0.7,
        "query": 0.3,
        "longitude": 0.4,
        "latitude": 0.6,
    }
    start = drag_each(reader, drags, check_geometry)
    assert numbers(reader) == start

    reader.grab("k")
    reader.move("k", 0.5, steps=5)
    reader.settle()
    assert numbers(reader) != start, "the picture must follow before the slider is let go"
    reader.page.mouse.up()

    text = drag_fast(reader, "query")
    assert find(text, "Block") == 4127
    check_geometry(text)

    for label, typed, shown in [
        ("k", "200", "k ="),
        ("k", "1000", "k ="),
        ("longitude", "-121.5", "fields at"),
    ]:
        reader.type(label, typed)
        assert find(numbers(reader), shown) == float(typed)
        check_geometry(numbers(reader))
    reader.click("Reset")
    assert numbers(reader) == start and reader.box("k").input_value() == "30"

    reader.save_restart_and_reopen()
    note = reader.page.get_by_text("The sliders are not running")
    note.wait_for()
    reader.page.wait_for_timeout(8000)  # JupyterLab looks for the widget for a while first
    note.scroll_into_view_if_needed()
    shoot(reader, "reopened")
    assert reader.page.get_by_alt_text("The panel as it first appeared").is_visible()
    assert not any(error.is_visible() for error in reader.page.get_by_text("model not found").all())
    reader.run_all()
    reader.drag("k", 0.9)
    assert numbers(reader) != start and not note.is_visible()


@pytest.mark.parametrize("reader", ["ch02_normal_form.ipynb"], indirect=True)
def test_chapter_2(reader):
    drag_each(reader, {"ℓ": 0.2, "λ": 0.9, "income": 0.9}, check_curves)
    turn_to(reader, 1)
    drags = {"ℓ": 0.35, "λ": 0.7, "query": 0.6}
    drag_each(reader, drags, check_faces)
    text = drag_fast(reader, "ℓ")
    assert text.startswith("1000 training rows") and find(text, "ℓ =") == pytest.approx(100, 0.012)
    check_faces(text)

    reader.click("Reset")
    reader.click("4,000 rows")
    text = numbers(reader)
    assert text.startswith("4000 training rows")
    published = pytest.approx([338, 215, 321], abs=0.51)
    assert [find(text, f"^{face}") for face in ("KRR", "NW", "SVM")] == published
    reader.page.evaluate("shown.length = 0")
    reader.grab("ℓ")
    reader.move("ℓ", 0.4, steps=5)
    reader.settle()
    assert numbers(reader) == text, "the large sample waits for the release"
    reader.page.mouse.up()
    reader.settle()
    waiting = [shown.count("recomputing") for shown in reader.page.evaluate("shown")]
    assert waiting == [3, 1, 0]
    drag_each(reader, drags, check_faces)


@pytest.mark.parametrize("reader", ["ch03_learned_kernel.ipynb"], indirect=True)
def test_chapter_3(reader):
    drags = dict.fromkeys(FEATURES[:5], 0.5) | dict.fromkeys(FEATURES[5:], 0.2) | {"λ": 0.4}
    drag_each(reader, drags, check_scales)
    text = drag_fast(reader, "λ")
    assert find(text, "λ =") == pytest.approx(1000)
    reader.click("Jump to the optimum")
    text = numbers(reader)
    check_scales(text)
    by_hand, learned = text.strip().splitlines()[-2:]
    assert by_hand.split()[-3:] == learned.split()[-3:] and learned.startswith("learned")


@pytest.mark.parametrize("reader", ["ch04_what_a_tree_knows.ipynb"], indirect=True)
def test_chapter_4(reader):
    drag_each(reader, {"trees": 0.9, "density ρ": 0.2}, check_cuts)


@pytest.mark.parametrize("reader", ["ch05_reading_a_vote.ipynb"], indirect=True)
def test_chapter_5(reader):
    reader.drag("case", 1.1)
    assert find(numbers(reader), "Case") == 5999
    turn_to(reader, 1)
    found, before = find(numbers(reader), "^"), pixels(reader)
    reader.drag("prices ×", 0)
    assert find(numbers(reader), "^") < found / 2 and pixels(reader) != before
    reader.drag("trusted rows", 0)
    assert "10 trusted rows" in numbers(reader)


@pytest.mark.parametrize("reader", ["ch06_attention_in_context.ipynb"], indirect=True)
def test_chapter_6(reader):
    drag_each(reader, {"layers": 0.5, "ℓ": 0.3, "query": 0.6}, check_depth)
    text = drag_fast(reader, "layers")
    assert find(text, "depth") == 1e7 and "gap to the stack under 0.01" in text


@pytest.mark.parametrize("reader", ["your_data.ipynb"], indirect=True)
def test_your_data(reader):
    first, before = numbers(reader), pixels(reader)
    reader.show_panel()  # the picture is below the tables, so looking at it scrolled the page
    reader.drag("case", 1)
    assert pixels(reader) != before
    assert find(numbers(reader), "Case") != find(first, "Case")
