"""One slider panel per file."""

from .blame import BlameExplorer
from .cases import CasesExplorer
from .curves import CurvesExplorer
from .cuts import CutsExplorer
from .depth import DepthExplorer
from .faces import FacesExplorer
from .geometry import GeometryExplorer
from .scales import ScalesExplorer
from .votes import VotesExplorer

__all__ = [
    "BlameExplorer",
    "CasesExplorer",
    "CurvesExplorer",
    "CutsExplorer",
    "DepthExplorer",
    "FacesExplorer",
    "GeometryExplorer",
    "ScalesExplorer",
    "VotesExplorer",
]
