"""One slider panel per file."""

from .cases import CasesExplorer
from .faces import FacesExplorer
from .geometry import GeometryExplorer
from .scales import ScalesExplorer

__all__ = ["CasesExplorer", "FacesExplorer", "GeometryExplorer", "ScalesExplorer"]
