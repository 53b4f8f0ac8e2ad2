"""The kernel side of the panels. `make test-colab` runs this under ipywidgets 7."""

import gc
import io
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from references import (
    check_curves,
    check_cuts,
    check_depth,
    check_faces,
    check_geometry,
    check_scales,
    find,
    plain,
    three_dozen,
)
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.tree import DecisionTreeRegressor

import learned_kernel as lk
from learned_kernel import fields, plots
from learned_kernel.explorers import (
    BlameExplorer,
    CurvesExplorer,
    CutsExplorer,
    DepthExplorer,
    EffectsExplorer,
    FacesExplorer,
    GeometryExplorer,
    NetworkExplorer,
    PosteriorExplorer,
    ScalesExplorer,
    VotesExplorer,
    knobs,
)
from learned_kernel.explorers.kernel_methods import Faces

RAW = lk.load_california()
PANELS = ["geometry", "faces", "scales", "curves", "cuts", "depth"]


@pytest.fixture(scope="module")
def panels():
    return {
        "geometry": (GeometryExplorer(RAW), check_geometry),
        "faces": (FacesExplorer(RAW, 2.9, rows=1500), check_faces),
        "scales": (ScalesExplorer(RAW), check_scales),
        "curves": (CurvesExplorer(*three_dozen(), 2, 0.1, 6), check_curves),
        "cuts": (CutsExplorer(), check_cuts),
        "depth": (DepthExplorer(RAW, 2.9), check_depth),
    }


def ends(control):
    if hasattr(control, "options"):
        return [
            o[1] if isinstance(o, tuple) else o for o in (control.options[0], control.options[-1])
        ]
    return control.stops[[0, -1]].tolist()


def pixels(panel):
    return np.asarray(Image.open(io.BytesIO(panel.image.value)))


@pytest.mark.parametrize("name", PANELS)
def test_each_control_redraws_and_reset_restores_every_pixel(panels, name):
    panel, check = panels[name]
    panel.reset()
    start = pixels(panel)
    for control in panel.controls.values():
        before = pixels(panel)
        control.value = ends(control)[1]
        assert (pixels(panel) != before).any()
        check(plain(panel.readout.value))
    panel.reset_button.click()
    np.testing.assert_array_equal(pixels(panel), start)


@pytest.mark.sweep
@pytest.mark.parametrize("name", PANELS)
def test_corners(panels, name):
    panel, check = panels[name]
    corners = list(itertools.product(*map(ends, panel.controls.values())))
    for corner in [*corners[:: len(corners) // 24 * 2 + 1], corners[-1]]:
        panel.set(**dict(zip(panel.controls, corner, strict=True)))
        check(plain(panel.readout.value))


def test_the_remotest_block_at_the_narrowest_kernel(panels):
    panel, check = panels["faces"]
    panel.set(query=1331, length_scale=0.1, ridge=1e-6)
    check(plain(panel.readout.value))


def test_a_singular_setting_gives_a_plain_message():
    panel = FacesExplorer(RAW, 100, ridge=1e-14, rows=300)
    assert "No result at this setting" in panel.readout.value
    panel.set(ridge=0.1)
    check_faces(plain(panel.readout.value))


def test_cheap_faces_come_first_and_only_what_depends_on_a_move_waits(panels):
    panel, _ = panels["faces"]
    panel.set(rows=1500, length_scale=2, ridge=0.1, query=7)
    seen = []

    def record(change):
        lines = plain(change.new).splitlines()
        seen.append([line.split()[0] for line in lines if "recomputing" in line])

    panel.readout.observe(record, "value")
    for move, expected in [
        ({"length_scale": 1}, [["KRR", "GP", "SVM"], ["SVM"], []]),
        ({"ridge": 1}, [["KRR", "GP"], []]),
        ({"query": 8}, [[]]),
    ]:
        seen.clear()
        panel.set(**move)
        assert seen == expected
    panel.readout.unobserve(record, "value")
    assert not panel.controls["ridge"].slider.continuous_update


def test_a_wrong_gram_matrix_opens_the_gap(monkeypatch):
    right = Faces.gram
    monkeypatch.setattr(Faces, "gram", lambda self, scale: right(self, scale) ** 1.1)
    assert find(plain(FacesExplorer(RAW, 2.9, rows=300).readout.value), "gap to KRR") > 10


def test_an_error_in_a_callback_is_not_swallowed(panels, monkeypatch):
    panel, _ = panels["geometry"]
    monkeypatch.setattr(panel.models, "weights", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        panel.controls["query"].value = 99


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "control"), [("geometry", "ridge"), ("faces", "ridge"), ("depth", "length_scale")]
)
def test_nothing_accumulates_as_sliders_move(panels, name, control):
    panel, _ = panels[name]
    panel.reset()

    def held_after(values):
        for value in values:
            panel.set(**{control: value})
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    warm, later = held_after(np.linspace(1, 2, 3)), held_after(np.linspace(3, 4, 20))
    tracemalloc.stop()
    assert later - warm < 8 * 16512 * 8  # twenty votes kept would be more than twice this


def test_a_typed_value_is_taken_exactly_and_reset_clears_it(panels):
    panel, check = panels["geometry"]
    panel.reset()
    k = panel.controls["k"]
    assert {200, 1000} <= set(k.stops)
    for typed, taken in [(201, 201), (10**6, 16512), (10**7, 16512), (-3, 1)]:
        k.box.value = typed
        assert k.box.value == find(plain(panel.readout.value), "k =") == taken
    panel.controls["ridge"].box.value = 0
    panel.controls["depth"].box.value = 20
    check(plain(panel.readout.value))
    panel.reset()
    assert k.box.value == k.stops[k.slider.value] == 30


def test_the_answer_is_hidden_until_asked_for_and_the_bar_never_vanishes(panels):
    panel, _ = panels["scales"]
    panel.reset()
    assert "learned" not in panel.readout.value
    panel.set(**dict.fromkeys(panel.controls, 0.1))
    assert panel.gauge.bar.get_ydata()[1] >= 0.04
    panel.jump()
    assert plain(panel.readout.value).strip().splitlines()[-1].startswith("learned")


def test_the_jump_to_the_optimum_keeps_the_readers_own_try(panels):
    panel, check = panels["scales"]
    panel.reset()
    panel.set(Latitude=0.5)
    tried, own_row = panel.settings, plain(panel.readout.value).strip().splitlines()[-1]
    panel.jump()
    panel.jump()
    assert panel.settings == panel.learned and own_row in plain(panel.readout.value)
    assert find(plain(panel.readout.value), "^learned") == pytest.approx(panel.evidence, abs=0.06)
    panel.back()
    assert panel.settings == tried
    check(plain(panel.readout.value))


def test_a_nudge_after_the_jump_does_not_replace_the_readers_try(panels):
    panel, _ = panels["scales"]
    panel.reset()
    panel.set(Latitude=0.5)
    tried, own_row = panel.settings, plain(panel.readout.value).strip().splitlines()[-1]
    assert panel.back_button.disabled
    panel.jump()
    panel.controls["MedInc"].value = 50.0
    shown = plain(panel.readout.value)
    assert own_row in shown and not panel.back_button.disabled
    assert find(shown, "^learned, then moved") == pytest.approx(panel.evidence, abs=0.06)
    assert "your" not in panel.map.ax.get_title()
    panel.jump()
    assert own_row in plain(panel.readout.value)
    panel.back()
    assert panel.settings == tried and panel.back_button.disabled


def test_an_answer_off_the_chart_becomes_an_arrowhead(panels):
    panel, _ = panels["curves"]
    panel.set(length_scale=1, ridge=1e-6, income=12)
    fit = panel.fits[1]
    low, high = fit.ax.get_ylim()
    assert fit.star.get_marker() == ("^" if fit.curve.get_ydata()[-1] > high else "v")
    assert low < fit.star.get_ydata()[0] < high
    panel.reset()
    assert fit.star.get_marker() == "*"


def test_a_categorys_bars_are_in_natural_order():
    levels = ["10 months", "(gap)", "2 months", "0 (on time)", "-1"]
    ax = plots.ruler_charts({"late": pd.Series([5.0, 4, 3, 2, 1], levels)}).axes[0]
    shown = [label.get_text() for label in ax.get_xticklabels()]
    assert shown == ["-1", "0 (on time)", "2 months", "10 months", "(gap)"]
    assert [bar.get_height() for bar in ax.patches] == [1, 2, 3, 5, 4]


def test_a_single_voter_shows_beside_the_star(panels):
    panel, _ = panels["geometry"]
    panel.reset()
    panel.set(k=1)
    left, bottom, right, top = panel.maps["k-NN"].ax.bbox.extents.astype(int)
    red, green, _ = pixels(panel)[::-1][bottom:top, left:right].T
    assert ((abs(red - 103.0) < 15) & (green < 20)).sum() > 8  # the darkest red of the scale


@pytest.mark.parametrize("query", [7, 151, 1331])
@pytest.mark.parametrize("scale", [0.3, 2.9, 30])
def test_the_stack_stays_on_its_chart(panels, query, scale):
    panel, _ = panels["depth"]
    panel.set(query=query, length_scale=scale)
    chart, (low, high) = panel.chart, panel.chart.ax.get_ylim()
    values = np.hstack([line.get_ydata() for line in (chart.path, chart.limit, chart.truth)])
    assert low < values.min() and values.max() < high


def test_readouts_and_boxes_are_tidy():
    panel = FacesExplorer(RAW, 2.932304123456789, rows=300)
    assert panel.controls["length_scale"].box.value == 2.9323
    panel.set(length_scale=0.1)
    assert "1 effective case<" in panel.readout.value


def test_the_gps_band_is_not_clipped():
    x, y = three_dozen()
    grid = np.linspace(0, 12, 5)
    figure = plots.fits(x, y, grid, {"GP": np.full(5, 2.0)}, margin=np.linspace(1, 6, 5))
    low, high = figure.axes[0].get_ylim()
    assert low < -400 and high > 800


def test_the_panels_of_votes_and_blame():
    data = RAW.sample(1500)
    model = HistGradientBoostingRegressor(max_iter=30).fit(data.X_train, data.y_train)
    panel = VotesExplorer(lk.Explainer(model, data.X_train, data.y_train), data.X_test)
    before = pixels(panel)
    panel.controls["case"].value = 9
    shown = find(plain(panel.readout.value), "prediction is")
    assert shown == pytest.approx(model.predict(data.X_test)[9], abs=1e-3)
    assert (pixels(panel) != before).any()
    largest = panel.explainer.reasons(data.X_test[9:10]).values.abs().idxmax()
    assert f"Largest reasons: {largest} " in panel.readout.value

    spoiled = data.X_train["Latitude"] < 33.2
    panel = BlameExplorer(data, model, spoiled)
    assert panel.found > 0.6 * spoiled.sum()
    panel.set(fault=1.0)
    assert find(plain(panel.readout.value), "^") < 0.3 * spoiled.sum()
    assert "no price is wrong" in panel.readout.value


@pytest.mark.parametrize("classes", [["<late>", "paid"], ["<late>", "lost", "paid"]])
def test_the_panel_of_votes_follows_the_neighbours_of_a_named_class(classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), rng.choice(classes, 200)
    model = KNeighborsClassifier(30).fit(X, y)
    panel = VotesExplorer(lk.Explainer(model, X, y), X + 0.1, 5, for_class="<late>", noun="loan")
    share = model.predict_proba(X + 0.1)[5, 0]
    assert panel.outcomes.mean.get_ydata()[-1] == pytest.approx(share)
    assert panel.outcomes.ax.get_yticklabels()[1].get_text() in ("<late>", "this class")
    assert "Loan 5" in panel.readout.value and "<late>" not in panel.readout.value


def test_the_panel_of_networks_shows_the_heaviest_images():
    images = np.random.default_rng(0).uniform(size=(20, 64))

    def look(task, width, epoch, query):
        return np.eye(10) * epoch / 9, 0.5 - np.abs(np.arange(20) - width), 0.1

    panel = NetworkExplorer(look, ["odd", "large"], images, images[::-1], 9, digits=np.arange(20))
    start = pixels(panel)
    panel.set(width=8, query=1)
    strip = panel.views["odd"][1].image.get_array()
    np.testing.assert_array_equal(strip[:, 1:9].ravel(), images[18])
    np.testing.assert_array_equal(strip[:, 11:19].ravel(), images[8])
    assert panel.notes["odd"][0].get_text() == "“8” 50.0%"
    assert (pixels(panel) != start).any()
    panel.reset()
    np.testing.assert_array_equal(pixels(panel), start)


def test_the_panel_of_networks_gives_the_querys_digit_each_answer_and_a_scale():
    def look(task, width, epoch, query):
        return pd.DataFrame(np.eye(10), order, order), np.array([0.8, *[0.025] * 8]), 0.1

    order = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]
    labels = {"odd": np.eye(9)[0], "large": np.eye(9)[1] * 2}
    images = np.eye(9, 64)
    panel = NetworkExplorer(
        look, list(labels), images, images, 1, query_digits=[7] * 9, labels=labels
    )
    shown = plain(panel.readout.value)
    assert (
        "is a “7”" in shown
        and "yes, as the vote is 0.80" in shown
        and "no, as the vote is 0.05" in shown
    )
    kernel = panel.views["odd"][0]
    assert kernel.image.colorbar and kernel.ax.get_xticklabels()[1].get_text() == "2"


def test_the_panel_of_the_posterior_draws_the_band_of_its_covariance():
    def posterior(grid, x, y, length_scale, noise):
        model = GaussianProcessRegressor(1e4 * RBF(length_scale), alpha=noise**2, optimizer=None)
        return (model.fit(x[:, None], y) if len(x) else model).predict(grid[:, None], False, True)

    panel = PosteriorExplorer(posterior, np.array([4.0, 9.0]), np.array([200.0, 300.0]), seen=0)
    assert find(plain(panel.readout.value), "from ±") == 196
    panel.set(seen=1, noise=100)  # noise as large as the signal halves the variance at the block
    assert find(plain(panel.readout.value), "from ±") == round(196 / 2**0.5)

    x, y = three_dozen()
    panel = PosteriorExplorer(posterior, np.ravel(x), 100 * y, seen=36, noise=1)
    low, high = panel.fit.ax.get_ylim()
    assert low < panel.fit.curve.get_ydata().min() and panel.fit.curve.get_ydata().max() < high
    assert high - low > 1000


def test_the_panel_of_effects_names_each_curves_ends():
    X = np.random.default_rng(0).integers(0, 5, (100, 2))
    y = X @ [3.0, -1.0]
    explainer = lk.Explainer(Ridge(1e-9).fit(X, y), X, y)
    panel = EffectsExplorer({"$a_$": explainer.effect(0), "<b>": explainer.effect(1)})
    before = pixels(panel)
    assert find(plain(panel.readout.value), r"highest at 4: \+") == pytest.approx(
        3 * (4 - X[:, 0].mean()), abs=0.01
    )
    panel.set(feature="<b>")
    assert "&lt;b&gt;" in panel.readout.value and "lowest at 4" in panel.readout.value
    assert (pixels(panel) != before).any()


def test_the_panel_of_effects_gives_a_band_a_unit_and_the_features_name():
    X = np.random.default_rng(0).integers(0, 5, (100, 1))
    y = 3.0 * X[:, 0] + np.random.default_rng(1).normal(size=100)
    effect = lk.Explainer(lk.LearnedKernelRegressor().fit(X, y), X, y).effect(0)
    panel = EffectsExplorer({"dose": effect}, unit="grams")
    shown = plain(panel.readout.value)
    assert find(shown, r"highest at 4: \S+ ±") == pytest.approx(1.96 * effect.std[4], rel=0.05)
    assert shown.count("grams") == 2 and panel.controls["feature"].readout


@pytest.mark.parametrize("query", [7, 100, 1331])
def test_fields_are_the_weights_of_models_fitted_on_location(query):
    cases, y = RAW.X_train[fields.PLACE].to_numpy(), RAW.y_train.to_numpy()
    at = RAW.X_test[fields.PLACE].to_numpy()[query]
    voted = fields.gradient(cases, at, 500).weight_at(cases) @ y
    np.testing.assert_allclose(voted, Ridge(500).fit(cases, y).predict([at])[0])

    tree = DecisionTreeRegressor(max_depth=8, random_state=0).fit(cases, y)
    box, single = fields.box(tree, at), cases.astype(np.float32)
    inside = ((single > box.low) & (single <= box.high)).all(axis=1)
    np.testing.assert_allclose(y[inside].mean(), tree.predict([at])[0])

    distances, _ = NearestNeighbors(n_neighbors=30).fit(cases).kneighbors([at])
    np.testing.assert_allclose(fields.disk(cases, at, 30).radius, distances.max())


@pytest.mark.parametrize("value", [-1, 6, np.nan])
def test_a_whole_number_past_its_slider_is_refused_by_name(value):
    knob = knobs.whole_slider("epoch", 3, 0, 5)
    with pytest.raises(ValueError, match="epoch runs from 0 to 5"):
        knob.value = value
    assert knob.value == 3
