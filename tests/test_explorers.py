"""The kernel side of the panels. `make test-colab` runs this under ipywidgets 7."""

import gc
import io
import itertools

import numpy as np
import psutil
import pytest
from PIL import Image
from references import check_faces, check_geometry, check_scales, find, plain
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeRegressor

import learned_kernel as lk
from learned_kernel import fields
from learned_kernel.explorers import FacesExplorer, GeometryExplorer, ScalesExplorer, faces

RAW = lk.load_california()


@pytest.fixture(scope="module")
def panels():
    return {
        "geometry": (GeometryExplorer(RAW), check_geometry),
        "faces": (FacesExplorer(RAW, 2.9, rows=1500), check_faces),
        "scales": (ScalesExplorer(RAW), check_scales),
    }


def ends(control):
    if hasattr(control, "options"):
        return [
            o[1] if isinstance(o, tuple) else o for o in (control.options[0], control.options[-1])
        ]
    limits = [control.min, control.max]
    return [control.base**limit for limit in limits] if hasattr(control, "base") else limits


def pixels(panel):
    return np.asarray(Image.open(io.BytesIO(panel.image.value)))


@pytest.mark.parametrize("name", ["geometry", "faces", "scales"])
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


@pytest.mark.parametrize("name", ["geometry", "faces", "scales"])
def test_corners(panels, name):
    panel, check = panels[name]
    corners = list(itertools.product(*map(ends, panel.controls.values())))
    for corner in [*corners[:: len(corners) // 64 + 1], corners[-1]]:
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
    assert not panel.controls["ridge"].continuous_update


def test_a_wrong_gram_matrix_opens_the_gap(monkeypatch):
    monkeypatch.setattr(faces, "similarity", lambda squares, _: np.exp(-0.55 * squares))
    assert find(plain(FacesExplorer(RAW, 2.9, rows=300).readout.value), "gap to KRR") > 10


def test_an_error_in_a_callback_is_not_swallowed(panels, monkeypatch):
    panel, _ = panels["geometry"]
    monkeypatch.setattr(panel.models, "weights", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        panel.controls["query"].value = 99


@pytest.mark.parametrize("name", ["geometry", "faces"])
def test_nothing_accumulates_as_sliders_move(panels, name):
    panel, _ = panels[name]
    panel.reset()

    def after_moves(ridges):
        for ridge in ridges:
            panel.set(ridge=ridge)
        gc.collect()
        return psutil.Process().memory_info().rss

    warm = after_moves(np.linspace(1, 2, 10))
    assert after_moves(np.linspace(3, 4, 100)) - warm < 50e6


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
