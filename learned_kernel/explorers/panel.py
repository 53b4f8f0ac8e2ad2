"""The wiring that every panel shares: controls in, one Image and one HTML widget out.

Observers are synchronous and no Output widget is involved. That is what Colab supports, and it
lets an exception reach papermill and the tests.
"""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from typing import Any

import ipywidgets as widgets
import numpy as np

from ..plots.style import colour
from .._support.html import for_notebook as as_text

Frame = tuple[bytes, str]  # a PNG, and the numbers that go with it as HTML


class Panel(ABC):
    """`set(name=value)` moves controls from code, and `reset()` puts them back."""

    caption: str

    def __init__(self, controls: dict[str, Any], buttons: Sequence[Any] = ()) -> None:
        self.controls, self._quiet = controls, False
        self._initial = self.settings
        self.image = widgets.Image(
            format="png", layout={"max_width": "100%", "width": "900px", "margin": "4px 0"}
        )
        self.readout = widgets.HTML()
        self.reset_button = button("Reset", self.reset)
        row = widgets.Box([*controls.values(), *buttons, self.reset_button])
        row.layout.flex_flow = "row wrap"
        caption = widgets.HTML(f'<div style="line-height:1.4">{escape(self.caption)}</div>')
        self.widget = widgets.VBox([caption, row, self.image, self.readout])
        self.widget.layout.max_width = "920px"
        for name, control in controls.items():
            control.observe(lambda change, name=name: self._moved(name, change.new), "value")
        self.set()

    @abstractmethod
    def frames(self, *args: Any, **settings: Any) -> Iterator[Frame]:
        """What to show for these settings. Earlier frames stand in while later ones are made."""

    def follow(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The controls that should move along with these."""
        return {}

    @property
    def settings(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def set(self, **settings: Any) -> None:
        self._quiet = True
        try:
            for name, value in (self.follow(settings) | settings).items():
                self.controls[name].value = value
        finally:
            self._quiet = False
        try:
            for png, html in self.frames(**self.settings):
                self.image.value = png
                self.readout.value = as_text(f'<div style="line-height:1.5">{html}</div>')
        except np.linalg.LinAlgError as error:
            problem = "<b>No result at this setting; the picture is an earlier one.</b> "
            self.readout.value = problem + escape(str(error))

    def reset(self) -> None:
        self.set(**self._initial)

    def _moved(self, name: str, value: Any) -> None:
        if not self._quiet:
            self.set(**{name: value})

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """The live panel where widgets run, and its picture where they do not, as on GitHub."""
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {
            "application/vnd.jupyter.widget-view+json": view,
            "image/png": base64.b64encode(self.image.value).decode(),
            "text/plain": f"<{type(self).__name__}: run this cell to get its sliders>",
        }


class Latest:
    """Remembers one result for each name, so memory stays flat however far a slider goes."""

    def __init__(self) -> None:
        self._kept: dict[Any, tuple[Any, Any]] = {}

    def has(self, name: Any, key: Any) -> bool:
        return name in self._kept and self._kept[name][0] == key

    def __call__(self, name: Any, key: Any, make: Callable[[], Any]) -> Any:
        if not self.has(name, key):
            self._kept.pop(name, None)  # free the old result before making the new one
            self._kept[name] = (key, make())
        return self._kept[name][1]


def _looks(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "layout": {"width": "370px"},
        "style": {"description_width": "78px"},
    }


def whole_slider(label: str, value: int, low: int, high: int) -> Any:
    return widgets.IntSlider(value, min(low, value), max(high, value), **_looks(label))


def plain_slider(label: str, value: float, low: float, high: float) -> Any:
    return widgets.FloatSlider(value, min=low, max=high, step=0.01, **_looks(label))


def log_slider(label: str, value: float, low: float, high: float) -> Any:
    """The browser snaps a slider to its steps, so they are counted from the starting value."""
    if not value > 0:
        raise ValueError(f"The slider for {label} needs a positive value, not {value}.")
    step, start = 0.01, np.log10(value)
    down, up = (max(0, round(np.log10(ratio) / step)) for ratio in (value / low, high / value))
    return widgets.FloatLogSlider(
        value, min=start - down * step, max=start + up * step, step=step, **_looks(label)
    )


def steps_slider(label: str, value: int, high: int) -> Any:
    """Whole numbers from 1 to `high`, spaced evenly in their logarithm."""
    options = sorted({value, *np.geomspace(1, high, 120).round().astype(int).tolist()})
    return widgets.SelectionSlider(options=options, value=value, **_looks(label))


def button(label: str, action: Callable[[], None]) -> Any:
    made = widgets.Button(description=label, layout={"width": "auto", "margin": "2px 2px 2px 12px"})
    made.on_click(lambda _: action())
    return made


def money(value: float) -> str:
    """From $100k to text."""
    return f"{'−' * int(value < 0)}${abs(100 * value):,.1f}k"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Text takes the theme's colour; a swatch carries the model's."""
    cell = "padding:0 18px 0 0;text-align:left"
    html = "".join(f'<th style="{cell}">{escape(name)}</th>' for name in header)
    for name, *values in rows:
        swatch = f"background:{colour(name)};outline:1px solid #bbb;margin:0 6px 0 1px"
        dot = f'<span style="{swatch};display:inline-block;width:9px;height:9px"></span>'
        cells = [dot + escape(name), *map(escape, values)]
        html += "</tr><tr>" + "".join(f'<td style="{cell}">{text}</td>' for text in cells)
    return f"<table><tr>{html}</tr></table>"
