"""Vision-language models behind one protocol. `table.py` lists those that have a name."""

from promptlib.models.base import Model
from promptlib.models.table import MODELS, load_model

__all__ = ["MODELS", "Model", "load_model"]
