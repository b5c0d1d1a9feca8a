"""What the measurements share: a step to time, the published way to count, and the clock."""

import time
from collections.abc import Callable
from itertools import repeat
from typing import Any

import torch

from promptlib import Features, Model
from promptlib.prompts import align_prompts
from promptlib.search.algorithm1 import algorithm_1
from promptlib.search.candidates import Candidates
from promptlib.search.counting import way_to_count
from promptlib.search.margins import Margins, tile_rows
from promptlib.search.objective import Objective
from promptlib.search.run import Step


def repeatable_step(
    model: Model, sample: Features, template: str, words: list[str], screen: bool
) -> Callable[[], Step]:
    """Class 0's first step, as a function. The set-up that all steps share is done now."""
    candidates, margins = Candidates(model, words), Margins(template, model, sample)
    count = way_to_count(model.device, candidates if screen else None)

    def step() -> Step:
        prompts = align_prompts(template, sample.class_names)
        parts = lambda *_: candidates, count, Objective(), margins  # noqa: E731
        return next(algorithm_1(prompts, repeat((1, 0)), *parts, errors=0))

    return step


def rescored_errors(candidates: torch.Tensor, margins: Margins) -> torch.Tensor:
    """The errors (c,) with each of `candidates` (c, d) as class 0, scoring every class again."""
    weights = margins.weights.repeat(len(candidates), 1, 1)
    weights[:, 0] = candidates
    size = tile_rows(len(candidates) * len(margins.weights), weights.device)
    wrong = margins.labels.new_zeros(len(candidates))
    for vectors, labels in zip(
        margins.vectors.split(size), margins.labels.split(size), strict=True
    ):
        scores = weights @ vectors.T  # (candidates, classes, examples)
        own = scores.gather(1, labels.expand(len(candidates), 1, -1))[:, 0]
        wrong += (own < scores.amax(dim=1)).sum(dim=1)
    return wrong


def matmul_gflops(device: torch.device) -> float:
    """The best rate of a large square product, at the precision that an exact step uses.

    On a CPU that is the best of the three libraries at hand: torch's default, oneDNN and NumPy's.
    """
    side, dtype = (8192, torch.float16) if device.type == "cuda" else (3072, torch.float32)
    square = torch.randn(side, side, device=device, dtype=dtype)
    products: list[Callable[[], Any]] = [lambda: float((square @ square)[0, 0])]
    if device.type == "cpu":
        products.append(lambda: square.numpy() @ square.numpy())
    if device.type == "cpu" and torch.backends.mkldnn.is_available():
        packed = square.to_mkldnn()
        products.append(lambda: torch.nn.functional.linear(packed, packed))
    return 2 * side**3 / min(best_seconds(product, repeats=10) for product in products) / 1e9


def best_seconds(work: Callable[[], Any], repeats: int = 2) -> float:
    """The best of a few runs. `work` returns a Python value, so a GPU has finished when it does."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
