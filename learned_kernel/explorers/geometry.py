"""The panel for ridge, a tree and k-NN: their true weights, and their fields."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .. import fields
from ..datasets import Dataset
from ..plots.charts import NumberLine
from ..plots.maps import EAST, NORTH, SOUTH, WEST, WeightMap, add_scale, field_maps, places
from ..plots.style import blank
from ..vote import effective_cases, negative_share
from .canvas import Canvas
from .panel import (
    Frame,
    Latest,
    Panel,
    log_slider,
    money,
    plain_slider,
    steps_slider,
    table,
    whole_slider,
)

MODELS = ("ridge", "tree", "k-NN")
MAX_DEPTH = 12


class Geometries:
    """Settings to arrays. The trees are fitted up front, one for each depth."""

    def __init__(self, data: Dataset, max_depth: int) -> None:
        self.X, self.queries, self.y, self.truth = data.standardized().arrays()
        self.places, self.query_places = places(data.X_train), places(data.X_test)
        self.mean = self.X.mean(axis=0)
        self.centred = self.X - self.mean
        self.scatter = self.centred.T @ self.centred
        self.leaves, self.place_trees = {}, {}
        for depth in range(1, max_depth + 1):
            tree = DecisionTreeRegressor(max_depth=depth, random_state=0)
            self.leaves[depth] = tree.fit(self.X, self.y).apply(self.X), tree.apply(self.queries)
            tree = DecisionTreeRegressor(max_depth=depth, random_state=0)
            self.place_trees[depth] = tree.fit(self.places, self.y)

    def weights(self, model: str, knob: float, query: int) -> np.ndarray:
        x, n = self.queries[query], len(self.X)
        if model == "ridge":
            system = self.scatter + knob * np.eye(len(x))
            return 1 / n + self.centred @ np.linalg.solve(system, x - self.mean)
        if model == "tree":
            train, test = self.leaves[int(knob)]
            inside = train == test[query]
        else:
            inside, k = np.zeros(n), int(knob)
            inside[np.argpartition(np.square(self.X - x).sum(axis=1), k - 1)[:k]] = 1
        return inside / inside.sum()

    def field(self, model: str, knob: float, place: np.ndarray) -> Any:
        if model == "ridge":
            return fields.gradient(self.places, place, knob)
        if model == "tree":
            return fields.box(self.place_trees[int(knob)], place)
        return fields.disk(self.places, place, int(knob))


class GeometryExplorer(Panel):
    """Give it California in raw units."""

    caption = (
        "Drag k and the depth: the disk and the box grow and shrink, and each prediction follows "
        "its vote. Raise λ until ridge's weights flatten to 1/n. The query picks another held-out "
        "block; longitude and latitude move the lower row alone."
    )

    def __init__(
        self, data: Dataset, query: int = 7, k: int = 30, depth: int = 6, ridge: float = 1.0
    ) -> None:
        self.models, self.latest = Geometries(data, max(depth, MAX_DEPTH)), Latest()
        cases = self.models.places
        figure = blank(5.9)
        grid = figure.add_gridspec(3, 3, height_ratios=[1, 1, 0.36])
        top, middle = ([figure.add_subplot(grid[row, j]) for j in range(3)] for row in (0, 1))
        self.maps = {
            name: WeightMap(ax, f"{name}, all features: true weights", name, cases)
            for name, ax in zip(MODELS, top, strict=True)
        }
        self.fields = field_maps(middle, cases)
        self.line = NumberLine(figure.add_subplot(grid[2, :]), MODELS)
        add_scale(figure, top + middle)
        self.canvas = Canvas(figure, [*self.maps.values(), *self.fields.values(), self.line])
        longitude, latitude = self.models.query_places[query]
        controls = {
            "k": steps_slider("k", k, len(cases)),
            "depth": whole_slider("tree depth", depth, 1, MAX_DEPTH),
            "ridge": log_slider("ridge λ", ridge, 0.01, 1e7),
            "query": whole_slider("query", query, 0, len(data.X_test) - 1),
            "longitude": plain_slider("longitude", longitude, WEST, EAST),
            "latitude": plain_slider("latitude", latitude, SOUTH, NORTH),
        }
        super().__init__(controls)

    def follow(self, settings: dict) -> dict:
        if "query" not in settings:
            return {}
        longitude, latitude = self.models.query_places[settings["query"]]
        return {"longitude": longitude, "latitude": latitude}

    def frames(
        self, k: int, depth: int, ridge: float, query: int, longitude: float, latitude: float
    ) -> Iterator[Frame]:
        knobs = zip(MODELS, (ridge, depth, k), strict=True)
        votes = {name: self._show(name, knob, query, (longitude, latitude)) for name, knob in knobs}
        self.predictions = {name: weights @ self.models.y for name, weights in votes.items()}
        truth = self.models.truth[query]
        self.line.show(self.predictions, truth)
        rows = [
            (
                name,
                money(self.predictions[name]),
                f"{effective_cases(w):,.0f}",
                f"{negative_share(w):.0%}",
            )
            for name, w in votes.items()
        ]
        yield (
            self.canvas.png(),
            f"<b>Block {query}, true value {money(truth)}</b> · k = {k} · depth {depth} · "
            f"λ = {ridge:.6g} · fields at {longitude:.2f}, {latitude:.2f}"
            + table(["model", "prediction", "effective cases", "negative weight"], rows),
        )

    def _show(self, name: str, knob: float, query: int, place: tuple[float, float]) -> np.ndarray:
        def vote() -> np.ndarray:
            weights = self.models.weights(name, knob, query)
            self.maps[name].show(weights, self.models.query_places[query])
            return weights

        def field() -> None:
            at = np.array(place)
            self.fields[name].show(self.models.field(name, knob, at), at)

        self.latest((name, "field"), (knob, place), field)
        return self.latest((name, "vote"), (knob, query), vote)
