"""From a user's own table to a report on the cases behind its predictions."""

from .casebook import Casebook, check_rows
from .models import fit_models
from .problem import as_list, understand
from .report import write_report

__all__ = ["Casebook", "as_list", "check_rows", "fit_models", "understand", "write_report"]
