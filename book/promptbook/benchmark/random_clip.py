"""Time CLIP ViT-B/32's architecture with RANDOM weights and synthetic features.

Timings do not depend on the weights, apart from how many examples can flip. So the features are
scattered round their class's prompt, which leaves nearly all of them in play: the slow case.
"""

import copy
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import open_clip
import torch
from torch.utils.flop_counter import FlopCounterMode

from promptbook.benchmark.isolation import Figures
from promptlib._runtime import full_precision
from promptlib.certificate.certify import certify
from promptlib.features.sample import ROWS_AT_ONCE, Features
from promptlib.models.clip import ClipModel, wrap_clip
from promptlib.priors import UniformPrior
from promptlib.search.scoreboard import Scoreboard, tile_rows
from promptlib.search.step import Stepper
from promptlib.vocabulary import list_words

ARCHITECTURE = "ViT-B-32-quickgelu"
TEMPLATE = "a photo of a small {}"  # 7 tokens with the start marker


def time_step(examples: int = 50_000, baseline_words: int = 512) -> Figures:
    """Seconds for one step over the whole vocabulary by each method, and the rates of arithmetic.

    On a CPU the two baselines are timed on `baseline_words` words and scaled up.
    """
    model, words, sample, weights = _problem(examples, classes=10)
    prompt = TEMPLATE.format(words[0])
    some = words[:baseline_words] if model.device.type == "cpu" else words

    def stepper(screen: bool) -> Callable[[], Any]:
        ready = Stepper(model, Scoreboard(sample, weights), words, screen, None)
        return lambda: ready.step(0, words[0], prompt)

    with full_precision():
        board = Scoreboard(sample, weights)
        figures: Figures = {"words": len(words), "baseline_words": len(some)}
        for name, trim in ("published", False), ("trimmed", True):
            seconds = _seconds(partial(baseline_errors, model, board, prompt, some, trim))
            figures[name] = seconds * len(words) / len(some)
        exact = stepper(screen=False)
        with FlopCounterMode(display=False) as counter:
            exact()
        figures["exact"] = _seconds(exact)
        figures["exact_gflops"] = counter.get_total_flops() / figures["exact"] / 1e9
        figures["matmul_gflops"] = _matmul_gflops(model.device)
        figures["screened"] = _seconds(stepper(screen=True))
    return figures


def time_imagenet_shape(examples: int = 1_281_167, classes: int = 1000) -> Figures:
    """Seconds to set up a screened search, take one step, and certify the result."""
    model, words, sample, weights = _problem(examples, classes)
    prompts = {name: TEMPLATE.format(name) for name in sample.class_names}
    marks = [time.perf_counter()]
    with full_precision():
        stepper = Stepper(model, Scoreboard(sample, weights), words, True, None)
        marks.append(time.perf_counter())
        word, _ = stepper.step(0, words[0], prompts[words[0]])
    marks.append(time.perf_counter())
    prompts[words[0]] += f" {word}"
    certify(prompts, model, sample, UniformPrior(model, start=TEMPLATE))
    marks.append(time.perf_counter())
    stages = ("set_up", "step", "certificate")
    return {stage: marks[i + 1] - marks[i] for i, stage in enumerate(stages)}


def baseline_errors(
    model: ClipModel, board: Scoreboard, prompt: str, words: Sequence[str], trim: bool
) -> list[int]:
    """Class 0's step as published: encode each candidate whole, and score every class again.

    With `trim`, open_clip runs only the positions that the longest candidate uses.
    """
    network, tokens = model.network, model.tokenizer([f"{prompt} {word}" for word in words])
    if trim:
        used = int(tokens.argmax(dim=1).max()) + 1
        network, tokens = _with_positions(network, used), tokens[:, :used]
    positions, errors = 2560 if model.device.type == "cpu" else 81_920, []
    for batch in tokens.to(model.device).split(positions // tokens.shape[1]):
        weights = board.weights.repeat(len(batch), 1, 1)
        weights[:, 0] = network.encode_text(batch, normalize=True)
        size = tile_rows(len(batch) * len(board.weights), model.device)
        wrong = board.labels.new_zeros(len(batch))
        for vectors, labels in zip(
            board.vectors.split(size), board.labels.split(size), strict=True
        ):
            scores = weights @ vectors.T  # (candidates, classes, examples)
            own = scores.gather(1, labels.expand(len(batch), 1, -1))[:, 0]
            wrong += (own < scores.amax(dim=1)).sum(dim=1)
        errors.append(wrong)
    return torch.cat(errors).tolist()


def _with_positions(network: Any, count: int) -> Any:
    short = copy.copy(network)  # shares the weights
    short._parameters, short._buffers = dict(network._parameters), dict(network._buffers)
    short.positional_embedding = torch.nn.Parameter(network.positional_embedding[:count], False)
    short.attn_mask = network.attn_mask[:count, :count]
    return short


def _problem(examples: int, classes: int) -> tuple[ClipModel, list[str], Features, torch.Tensor]:
    torch.manual_seed(0)
    network, _, preprocess = open_clip.create_model_and_transforms(ARCHITECTURE)
    tokenizer = open_clip.get_tokenizer(ARCHITECTURE)
    model = wrap_clip(network, preprocess, tokenizer, name="random", revision="random")
    words = list_words("model", model)
    weights = model.encode_text([TEMPLATE.format(word) for word in words[:classes]])
    labels = torch.arange(examples) % classes
    vectors = weights.cpu().half()[labels]
    for chunk in vectors.split(ROWS_AT_ONCE):
        chunk += 0.02 * torch.randn(chunk.shape)
    return model, words, Features(vectors, labels, words[:classes]), weights


def _matmul_gflops(device: torch.device) -> float:
    """The best rate of a large square product, at the precision that an exact step uses."""
    side, dtype = (8192, torch.float16) if device.type == "cuda" else (3072, torch.float32)
    square = torch.randn(side, side, device=device, dtype=dtype)
    return 2 * side**3 / _seconds(lambda: float((square @ square)[0, 0]), repeats=10) / 1e9


def _seconds(work: Callable[[], Any], repeats: int = 2) -> float:
    """The best of a few runs. `work` returns a Python value, so a GPU has finished when it does."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
