"""Run each notebook in JupyterLab and use its panel with a mouse. Screenshots go to build/."""

import subprocess
import sys
from pathlib import Path

import nbformat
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
from small import quick, small

from notebooks import cells_up_to_last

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
def reader(request, tmp_path):
    from browser import ROOT, read

    name = request.param
    is_published = name.startswith("ch02")  # its test reads the published figures off the panel
    parameters = {} if is_published else small(name, tmp_path, for_panels=True)
    notebook = quick(ROOT / "notebooks" / name, parameters)
    notebook.cells = cells_up_to_last(notebook, "panel", "report")
    with read(name, notebook=notebook) as reader:
        reader.name = Path(name).stem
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

    reader.show_panel()
    reader.restart()
    note = reader.page.get_by_text("The sliders are not running")
    note.wait_for()
    shoot(reader, "restarted")
    assert note.bounding_box()["y"] < reader.slider("k").bounding_box()["y"] < 776

    reader.save_and_reload()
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
    by_hand, learned = numbers(reader).strip().splitlines()[-2:]
    assert by_hand == text.strip().splitlines()[-1] and learned.startswith("learned")
    assert find(numbers(reader), "λ =") < 1
    reader.click("Back to my try")
    assert find(numbers(reader), "λ =") == pytest.approx(1000)
    check_scales(numbers(reader))


@pytest.mark.parametrize("reader", ["ch04_what_a_tree_knows.ipynb"], indirect=True)
def test_chapter_4(reader):
    drag_each(reader, {"trees": 0.9, "density ρ": 0.2}, check_cuts)


@pytest.mark.parametrize("reader", ["ch05_reading_a_vote.ipynb"], indirect=True)
def test_chapter_5(reader):
    reader.drag("applicant", 1.1)
    assert find(numbers(reader), "Applicant") == 5999 and "paid" in numbers(reader)
    reader.page.set_viewport_size({"width": 1024, "height": 800})
    reader.settle()
    tables = reader.page.locator(".jp-OutputArea table")
    cut = "t => t.offsetWidth > t.closest('.jp-OutputArea-output').clientWidth"
    assert tables.count() > 3 and not any(table.evaluate(cut) for table in tables.all())
    shoot(reader, "narrow")
    reader.page.set_viewport_size({"width": 1280, "height": 800})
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


@pytest.mark.parametrize("reader", ["ch07_a_network_learns_a_kernel.ipynb"], indirect=True)
def test_chapter_7(reader):
    trained = find(numbers(reader), "odd:")
    reader.drag("epoch", -0.1)
    assert find(numbers(reader), "odd:") > 3 * trained
    drag_each(reader, {"width": 1.1, "query": 0.5, "epoch": 0.5}, lambda text: find(text, "odd:"))
    assert find(numbers(reader), "odd:") == trained


@pytest.mark.parametrize("reader", ["ch08_read_and_doubt.ipynb"], indirect=True)
def test_chapter_8(reader):
    drags = {"blocks seen": 0.6, "ℓ": 0.2, "noise ($k)": 0.3}
    start = drag_each(reader, drags, lambda text: find(text, "ℓ ="))
    assert numbers(reader) == start
    turn_to(reader, 1)
    before = pixels(reader)
    reader.drag("feature", 1.1)
    assert numbers(reader).startswith("Longitude") and pixels(reader) != before


@pytest.mark.parametrize("reader", ["ch09_a_real_transformer_votes.ipynb"], indirect=True)
def test_chapter_9(reader):
    start = drag_each(reader, {"flip": 0.3, "examples": 0.3}, lambda text: text.index("= vote"))
    assert numbers(reader) == start
    before = pixels(reader)
    box = reader.panel.locator(".widget-text input[type=text]")
    box.fill("<i>New York</i>")
    box.press("Enter")
    reader.settle()
    assert "“<i>New York</i>” is" in reader.readout.inner_text() and pixels(reader) != before


@pytest.mark.parametrize("reader", ["your_data.ipynb"], indirect=True)
def test_your_data(reader):
    first, before = numbers(reader), pixels(reader)
    reader.show_panel()  # the picture is below the tables, so looking at it scrolled the page
    reader.drag("case", 1)
    assert pixels(reader) != before
    assert find(numbers(reader), "Case") != find(first, "Case")
    for name in ("k-NN", "linear"):
        before = reader.image.get_attribute("src")
        reader.panel.locator("select").select_option(label=name)
        reader.readout.get_by_text(f"So says the {name} model").wait_for()
        reader.settle()
        assert reader.image.get_attribute("src") != before


def test_links_to_the_manual_open_it():
    from browser import ROOT, opened

    with opened(ROOT / "notebooks" / "ch01_weighted_vote.ipynb") as reader:
        reader.page.set_default_timeout(60_000)
        reader.wait_for_kernel()
        link = reader.page.locator(".jp-RenderedMarkdown a", has_text="glossary")
        if link.get_attribute("href").startswith("https://github.com/"):
            pytest.skip("`make badges` has pointed the links at the public repository.")
        link.click()
        reader.page.get_by_text("automatic relevance determination").first.wait_for()


def test_a_handout_gets_sliders_in_a_jupyterlab_without_ipywidgets(tmp_path, monkeypatch):
    import handouts
    from browser import opened

    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = str(tmp_path / "lab" / "bin" / "python")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "lab"], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "jupyterlab"], check=True)
    assert subprocess.run([python, "-c", "import ipywidgets"], capture_output=True).returncode
    handouts.main(folder=tmp_path)
    path = tmp_path / "ch01_weighted_vote.ipynb"
    handout = nbformat.read(path, 4)
    handout.cells = cells_up_to_last(handout, "panel")
    nbformat.write(handout, path)

    with opened(path, python=python) as reader:
        reader.run_cells()
        advice = reader.page.get_by_text("reload the page in your browser")
        advice.nth(1).wait_for()  # under the install cell, and where the sliders should be
        assert advice.first.is_visible() and not reader.panel.count()
        reader.save_and_reload()
        reader.run_all()
        before = numbers(reader)
        reader.drag("k", 0.9)
        assert numbers(reader) != before and not any(a.is_visible() for a in advice.all())
        check_geometry(numbers(reader))
