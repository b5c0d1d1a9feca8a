"""Time a whole search on bundled features."""

import time

import torch

from promptbook.benchmark.isolation import Figures
from promptlib.certificate.certify import certify
from promptlib.features.benchmarks import load_features
from promptlib.features.sample import Features
from promptlib.models import load_model
from promptlib.priors import UniformPrior
from promptlib.search import greedy_search
from promptlib.search import screen as screen_module
from promptlib.vocabulary import list_words


def time_search(
    model_name: str,
    dataset: str = "cifar10",
    length: int = 3,
    screen: bool = True,
    vocabulary: str = "model",
    copies: int = 1,
    full_shortlist: bool = False,
) -> Figures:
    """Seconds for `greedy_search` on all bundled images, set-up included, and its result.

    More `copies` of the images, each jittered, make a larger problem. They are no sample, so they
    get no bound. `full_shortlist` gives a slow encoder as many exact encodings as a fast one.
    """
    model = load_model(model_name)
    train, _ = load_features(dataset, model, n_test=1)
    if full_shortlist:
        screen_module.SLOW_ENCODER = screen_module.FAST_ENCODER  # this process is ours alone
    if copies > 1:
        torch.manual_seed(0)
        jittered = [train.vectors + 0.005 * torch.randn_like(train.vectors) for _ in range(copies)]
        train = Features(torch.cat(jittered), train.labels.repeat(copies), train.class_names)
    start = time.perf_counter()
    run = greedy_search(model, train, length, vocabulary=vocabulary, screen=screen, progress=False)
    figures: Figures = {"seconds": time.perf_counter() - start, "m": len(train)}
    figures["train_error"] = run.history[-1].errors / len(train)
    figures["words"] = len(list_words(vocabulary, model))
    if copies == 1:
        prior = UniformPrior(model if vocabulary == "model" else vocabulary)
        figures["bound"] = certify(run.prompts, model, train, prior).bound
    return figures
