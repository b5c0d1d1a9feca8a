"""Time CLIP ViT-B/32's architecture with RANDOM weights and synthetic features.

Timings do not depend on the weights, apart from how many examples can flip. So the features are
scattered round their class's prompt, which leaves nearly all of them in play: the slow case.
"""

import copy
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import open_clip
import torch
from torch.utils.flop_counter import FlopCounterMode

from promptbook.benchmark.isolation import Figures
from promptbook.benchmark.timing import (
    best_seconds,
    matmul_gflops,
    repeatable_step,
    rescored_errors,
)
from promptlib._runtime import full_precision
from promptlib.certificate.certify import certify
from promptlib.features.arrays import ROWS_AT_ONCE
from promptlib.features.sample import Features
from promptlib.models.clip import ClipModel, wrap_clip
from promptlib.priors import UniformPrior
from promptlib.search.margins import Margins
from promptlib.vocabulary import list_words

ARCHITECTURE = "ViT-B-32-quickgelu"
TEMPLATE = "a photo of a small {}"  # 7 tokens with the start marker


def time_step(examples: int = 50_000, baseline_words: int = 512) -> Figures:
    """Seconds for one step over the whole vocabulary by each method, and the rates of arithmetic.

    On a CPU the two baselines are timed on `baseline_words` words and scaled up.
    """
    model, words, sample = _problem(examples, classes=10)
    prompt = TEMPLATE.format(words[0])
    some = words[:baseline_words] if model.device.type == "cpu" else words

    with full_precision():
        margins = Margins(TEMPLATE, model, sample)
        figures: Figures = {"words": len(words), "baseline_words": len(some)}
        for name, trim in ("published", False), ("trimmed", True):
            seconds = best_seconds(partial(baseline_errors, model, margins, prompt, some, trim))
            figures[name] = seconds * len(words) / len(some)
        exact = repeatable_step(model, sample, TEMPLATE, words, screen=False)
        with FlopCounterMode(display=False) as counter:
            exact()
        figures["exact"] = best_seconds(exact)
        figures["exact_gflops"] = counter.get_total_flops() / figures["exact"] / 1e9
        figures["matmul_gflops"] = matmul_gflops(model.device)
        figures["screened"] = best_seconds(
            repeatable_step(model, sample, TEMPLATE, words, screen=True)
        )
    return figures


def time_imagenet_shape(examples: int = 1_281_167, classes: int = 1000) -> Figures:
    """Seconds to set up a screened search, take one step, and certify the result."""
    model, words, sample = _problem(examples, classes)
    prompts = {name: TEMPLATE.format(name) for name in sample.class_names}
    marks = [time.perf_counter()]
    with full_precision():
        step = repeatable_step(model, sample, TEMPLATE, words, screen=True)
        marks.append(time.perf_counter())
        word = step().word
    marks.append(time.perf_counter())
    prompts[words[0]] += f" {word}"
    certify(prompts, model, sample, UniformPrior(model, start=TEMPLATE))
    marks.append(time.perf_counter())
    stages = ("set_up", "step", "certificate")
    return {stage: marks[i + 1] - marks[i] for i, stage in enumerate(stages)}


def baseline_errors(
    model: ClipModel, margins: Margins, prompt: str, words: Sequence[str], trim: bool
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
        errors.append(rescored_errors(network.encode_text(batch, normalize=True), margins))
    return torch.cat(errors).tolist()


def _with_positions(network: Any, count: int) -> Any:
    short = copy.copy(network)  # shares the weights
    short._parameters, short._buffers = dict(network._parameters), dict(network._buffers)
    short.positional_embedding = torch.nn.Parameter(network.positional_embedding[:count], False)
    short.attn_mask = network.attn_mask[:count, :count]
    return short


def _problem(examples: int, classes: int) -> tuple[ClipModel, list[str], Features]:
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
    return model, words, Features(vectors, labels, words[:classes])
