"""The panel that steps through a casebook."""

from collections.abc import Iterator

from ..own_data.casebook import Casebook
from ..own_data.models import require_earlier_step
from .knobs import whole_slider
from .panel import Frame, Panel


class CasesExplorer(Panel):
    caption = (
        "Step through the cases. Read the past cases on each side: are their labels right, and are "
        "they fair comparables?"
    )

    def __init__(self, casebook: Casebook) -> None:
        require_earlier_step(casebook, "Taking the votes")
        # There are at most 50 cases, so every frame is made once, ahead of the slider.
        self.pages = [
            (picture, casebook.answer(case, picture=False))
            for case, picture in enumerate(casebook.pictures)
        ]
        super().__init__({"case": whole_slider("case", 1, 1, len(casebook))})

    def frames(self, case: int) -> Iterator[Frame]:
        yield self.pages[case - 1]
