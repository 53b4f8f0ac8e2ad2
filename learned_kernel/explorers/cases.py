"""The panel that steps through a casebook."""

from collections.abc import Iterator

from ..own_data.casebook import Casebook
from .panel import Frame, Panel, whole_slider

STYLE = "<style>.case :is(td, th) {padding-right:14px;text-align:left;white-space:nowrap}</style>"


class CasesExplorer(Panel):
    caption = (
        "Step through the chosen cases. Notice where the models give close predictions from "
        "different past cases, and where a few cases carry the whole answer."
    )

    def __init__(self, casebook: Casebook) -> None:
        # There are at most 50 cases, so every frame is made once, ahead of the slider.
        self.pages = [
            (casebook.pictures[case], casebook.overview(case) + casebook.details(case))
            for case in range(len(casebook))
        ]
        super().__init__({"case": whole_slider("case", 1, 1, len(casebook))})

    def frames(self, case: int) -> Iterator[Frame]:
        png, html = self.pages[case - 1]
        yield png, f'{STYLE}<div class="case">{html}</div>'
