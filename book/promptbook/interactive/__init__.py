"""Figures that compute in the reader's browser, with no kernel and no request."""

from promptbook.interactive.calculator import BoundCalculator
from promptbook.interactive.explorer import PromptExplorer

__all__ = ["BoundCalculator", "PromptExplorer"]
