"""Run one measurement in a process of its own, so that its memory and its cache are its own."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

Figures = dict[str, Any]


def isolated(measure: Callable[..., Figures], **settings: Any) -> Figures:
    """`measure(**settings)` with an empty cache, and its peak memory in GB (10⁹ bytes)."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(_measure, measure, settings, cache).result()


def _measure(measure: Callable[..., Figures], settings: dict[str, Any], cache: str) -> Figures:
    import resource  # Windows has none, and must still be able to import this package

    import torch

    os.environ["PROMPTLIB_CACHE"] = cache
    figures = measure(**settings)
    unit = 1 if sys.platform == "darwin" else 1024  # macOS counts bytes, and Linux kibibytes
    figures["gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    if torch.cuda.is_available():
        figures["gpu_gb"] = torch.cuda.max_memory_allocated() / 1e9
    return figures
