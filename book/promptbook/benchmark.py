"""What `make bench` measures. Times are in seconds, and the notebook says what each includes."""

import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import open_clip
import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

import promptlib as pl

Figures = dict[str, Any]
CLIP = "ViT-B-32-quickgelu"
TEMPLATE = "a photo of a small {}"  # 7 of CLIP's tokens with the start marker
SHORTLIST = 192  # the words that a screened step counts exactly, with an encoder as fast as CLIP's
ROWS_AT_ONCE = 2048


def siglip_step(size: int | None, baseline_words: int, steps: int) -> Figures:
    """A step on CIFAR-10 by both methods, over the first `size` of the model's words."""
    model = pl.load_model("siglip-b16")
    words = pl.list_words("model", model)[:size]
    train, _ = pl.load_features("cifar10", model, n_test=1)
    repository, commit = model.revision.split()[-1].split("@")
    tokenizer = AutoTokenizer.from_pretrained(repository, revision=commit, local_files_only=True)
    plain = AutoModel.from_pretrained(repository, revision=commit, local_files_only=True)
    plain.to(model.device)

    def encode(texts: list[str]) -> torch.Tensor:
        tokens = tokenizer(texts, padding="max_length", return_tensors="pt")["input_ids"]
        return normalize(plain.get_text_features(input_ids=tokens.to(model.device)).pooler_output)

    return {
        "words": len(words),
        "precision": str(getattr(model, "ranking_dtype", torch.float32)),
        "published": published_step(encode, model, train, "{}", words, baseline_words),
        "screened": time_steps(model, train, "{}", words, steps)[1],
    }


def siglip_search(size: int | None, length: int, in_float32: bool) -> Figures:
    """The README's search, and its certificate."""
    model: Any = pl.load_model("siglip-b16")
    if in_float32:
        model.ranking_dtype = torch.float32
    words = pl.list_words("model", model)[:size]
    train, _ = pl.load_features("cifar10", model, n_test=1)
    took, run = timed(pl.greedy_search, model, train, length, vocabulary=words, progress=False)
    bound = pl.certify(run.prompts, model, train, pl.UniformPrior(model)).bound
    return {"precision": str(model.ranking_dtype), "seconds": took, "bound": bound}


def clip_steps(
    size: int | None, baseline_words: int, steps: int, small: Sequence[int], large: Sequence[int]
) -> Figures:
    """CLIP with random weights. `small` and `large` are each (examples, classes)."""
    torch.manual_seed(0)
    plain, tokenizer = open_clip.create_model(CLIP).eval(), open_clip.get_tokenizer(CLIP)
    with TemporaryDirectory() as folder:
        torch.save(plain.state_dict(), checkpoint := Path(folder, "random.pt"))
        model = pl.load_model(CLIP, weights=checkpoint)
    plain.to(model.device)
    words = pl.list_words("model", model)[:size]

    def encode(texts: list[str]) -> torch.Tensor:
        return plain.encode_text(tokenizer(texts).to(model.device), normalize=True)

    data = synthetic_features(model, words, *small)
    found: Figures = {"words": len(words)}
    found["published"] = published_step(encode, model, data, TEMPLATE, words, baseline_words)
    _, found["exact"] = time_steps(model, data, TEMPLATE, words, 1, screen=False)
    found["vocabulary"], found["screened"] = time_steps(model, data, TEMPLATE, words, steps)

    data, prior = synthetic_features(model, words, *large), pl.UniformPrior(model, start=TEMPLATE)
    found["set-up"], found["step"] = time_steps(model, data, TEMPLATE, words, steps)
    found["certificate"], _ = timed(pl.certify, TEMPLATE, model, data, prior)
    found["prompts"], _ = timed(pl.class_vectors, TEMPLATE, model, data.class_names)
    images = data.vectors.to(model.device)
    found["by classes"] = time_product(images, len(data.class_names))
    return found | {"by shortlist": time_product(images, SHORTLIST)}


def synthetic_features(model: pl.Model, words: list[str], m: int, classes: int) -> pl.Features:
    """Noise round each class's prompt. Nearly any example can change sides: the slow case."""
    centres = model.encode_text([TEMPLATE.format(word) for word in words[:classes]])
    labels = torch.randint(classes, (m,))
    vectors = centres.cpu().half()[labels]
    for rows in vectors.split(ROWS_AT_ONCE):
        rows += 0.02 * torch.randn(rows.shape)
    return pl.Features(vectors, labels, words[:classes])


@torch.no_grad()
def published_step(
    encode: Callable[[list[str]], torch.Tensor],
    model: pl.Model,
    data: pl.Features,
    template: str,
    words: list[str],
    count: int,
) -> float:
    """Class 0's step of Algorithm 1 in batches, timed on `count` words and scaled to them all."""
    vectors = pl.class_vectors(template, model, data.class_names).float().to(model.device)
    images, labels = data.vectors.to(model.device), data.labels.to(model.device)
    texts = [f"{template.format(data.class_names[0])} {word}" for word in words[:count]]
    size = 32 if model.device.type == "cpu" else 512
    # The first call reads the weights from disk, and a GPU loads its kernels for each shape.
    rescored_errors(encode(texts[:size]), vectors, images, labels)
    start = time.perf_counter()
    for first in range(0, len(texts), size):
        rescored_errors(encode(texts[first : first + size]), vectors, images, labels)
    return (time.perf_counter() - start) * len(words) / len(texts)


def rescored_errors(
    candidates: torch.Tensor, vectors: torch.Tensor, images: torch.Tensor, labels: torch.Tensor
) -> list[int]:
    """The errors with each of `candidates` (c, d) as row 0 of `vectors`, scoring every class."""
    classifiers, errors = vectors.repeat(len(candidates), 1, 1), labels.new_zeros(len(candidates))
    classifiers[:, 0] = candidates
    for rows, truth in zip(images.split(ROWS_AT_ONCE), labels.split(ROWS_AT_ONCE), strict=True):
        scores = classifiers @ rows.T  # (candidates, classes, examples)
        own = scores.gather(1, truth.expand(len(candidates), 1, -1))[:, 0]
        errors += (own < scores.amax(dim=1)).sum(dim=1)
    return errors.tolist()


def time_steps(
    model: pl.Model, data: pl.Features, template: str, words: list[str], steps: int, **options: Any
) -> tuple[float, float]:
    """The time before a search's first step, and the median of its first `steps` steps."""
    moments: list[float] = []

    class Stopwatch(pl.UniformPrior):
        """Each step begins by asking its prior for the nats of every word."""

        def word_nats(self, words: Sequence[str], device: torch.device) -> Any:
            nats_after = super().word_nats(words, device)

            def noting(prompt: str, class_name: str) -> Any:
                moments.append(time.perf_counter())
                if len(moments) > steps:
                    raise KeyboardInterrupt
                return nats_after(prompt, class_name)

            return noting

    prior = Stopwatch(model, start=template)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Interrupted")
        start = time.perf_counter()
        pl.greedy_search(model, data, vocabulary=words, prior=prior, progress=False, **options)
    return moments[0] - start, float(np.median(np.diff(moments)))


def time_product(images: torch.Tensor, columns: int) -> float:
    """`images` (m, d) times a (d, `columns`) matrix, in blocks of rows. The better of two runs."""
    matrix = torch.randn(images.shape[1], columns, device=images.device)

    def multiply() -> float:  # reading a value makes a GPU finish
        return float(sum((rows @ matrix)[0, 0] for rows in images.split(ROWS_AT_ONCE)))

    return min(timed(multiply)[0] for _ in range(2))


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def isolated(measure: Callable[..., Figures], *arguments: Any) -> Figures:
    """`measure` in a new process with an empty cache, and that process's peak memory in "GB"."""
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(_measure, measure, arguments, cache).result()


def _measure(measure: Callable[..., Figures], arguments: tuple[Any, ...], cache: str) -> Figures:
    import resource  # Windows has none, and must still be able to import this module

    os.environ["PROMPTLIB_CACHE"] = cache
    figures = measure(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024  # macOS counts bytes, and Linux kibibytes
    return figures | {"GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}
